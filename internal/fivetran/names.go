package fivetran

import (
	"strconv"
	"strings"
	"unicode"
)

// snakeCase gives the name that Fivetran gives an object or a field. An underscore goes
// between a small letter and a capital, and on either side of a number. A run
// of capitals is never split, so LastCURequestDate is last_curequest_date.
func snakeCase(apiName string) string {
	var words []string
	for part := range strings.FieldsFuncSeq(apiName, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		start := 0
		var previous rune
		for i, r := range part {
			if i > 0 && (unicode.IsLower(previous) && unicode.IsUpper(r) || unicode.IsDigit(previous) != unicode.IsDigit(r)) {
				words = append(words, part[start:i])
				start = i
			}
			previous = r
		}
		words = append(words, part[start:])
	}
	return strings.ToLower(strings.Join(words, "_"))
}

// given remembers names, by API name in lower case.
type given map[string]string

// assign names each of the API names. One that was given a name keeps it, and no
// other ever gets that name. Of the others, the first to want a name has it, and
// each later one gets a number after two underscores, which snakeCase never makes.
func (g given) assign(apiNames []string, reserved ...string) []string {
	taken := map[string]bool{}
	for _, name := range reserved {
		taken[name] = true
	}
	for _, name := range g {
		taken[name] = true
	}
	names := make([]string, len(apiNames))
	for i, apiName := range apiNames {
		name, known := g[strings.ToLower(apiName)]
		if !known {
			wanted := snakeCase(apiName)
			name = wanted
			for n := 2; taken[name]; n++ {
				name = wanted + "__" + strconv.Itoa(n)
			}
			taken[name] = true
		}
		names[i] = name
	}
	return names
}

// rememberCollisions notes the names of all that wanted the same one.
func (g given) rememberCollisions(apiNames, names []string) {
	contested := map[string]bool{}
	for _, name := range names {
		if wanted, _, numbered := strings.Cut(name, "__"); numbered {
			contested[wanted] = true
		}
	}
	for i, name := range names {
		if wanted, _, _ := strings.Cut(name, "__"); contested[wanted] {
			g[strings.ToLower(apiNames[i])] = name
		}
	}
}
