package formula

import "strings"

// Step is one name of a path: a relationship, or at the end a field.
type Step struct {
	Name string
	// Type is the object that a polymorphic relationship is narrowed to, as User is in Owner:User.
	Type string
}

// Reference is a field that a formula reads, in the letter case of the formula's text.
type Reference struct {
	// Path has at least one step. Account.Owner.Name has three.
	Path []Step
	// Global is set when the path starts at a global such as $User, and not at
	// the formula's own row. The first step's name keeps its dollar sign.
	Global bool
}

// String spells the reference as a formula does.
func (r Reference) String() string {
	names := make([]string, len(r.Path))
	for i, step := range r.Path {
		names[i] = step.Name
		if step.Type != "" {
			names[i] += ":" + step.Type
		}
	}
	return strings.Join(names, ".")
}

// References lists the fields and globals that a formula's text names, each
// once, in order. Comments, strings, function names, TRUE, FALSE and NULL are
// left out, and any other name is reported. The text need not parse.
//
// The error is a *SyntaxError for a character that the language lacks, or an
// unclosed string or comment. The list then also holds every name after that
// point, even in what looks like a string or a comment.
func References(text string) ([]Reference, error) {
	tokens, err := lex(text)
	var found []Reference
	seen := map[string]bool{}
	for tokens[0].kind != endToken {
		if tokens[0].kind != nameToken {
			tokens = tokens[1:]
			continue
		}
		var reference Reference
		reference, tokens = readReference(tokens)
		key := strings.ToLower(reference.String())
		isCall := tokens[0].is("(") && len(reference.Path) == 1 && !reference.Global
		isKeyword := key == "true" || key == "false" || key == "null" || key == "not"
		if !isCall && !isKeyword && !seen[key] {
			seen[key] = true
			found = append(found, reference)
		}
	}
	return found, err
}

// readReference reads the path that starts at the first token, a name, and returns the tokens after it.
func readReference(tokens []token) (Reference, []token) {
	reference := Reference{Global: strings.HasPrefix(tokens[0].text, "$")}
	for {
		step := Step{Name: tokens[0].text}
		tokens = tokens[1:]
		if tokens[0].is(":") && tokens[1].kind == nameToken {
			step.Type = tokens[1].text
			tokens = tokens[2:]
		}
		reference.Path = append(reference.Path, step)
		if !tokens[0].is(".") || tokens[1].kind != nameToken {
			return reference, tokens
		}
		tokens = tokens[1:]
	}
}
