package simorg

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// literal is a value to compare cells with. A relative date is the range from
// cell up to until. The zero literal is null.
type literal struct{ cell, until string }

func (l literal) compare(c *column, cell string) int {
	order := c.compare(cell, l.cell)
	if l.until != "" && order > 0 && cell < l.until {
		return 0
	}
	return order
}

// compare orders two cells that are not null. Ids go bytewise; text ignores case.
func (c *column) compare(a, b string) int {
	if c.class == classInt || c.class == classDecimal {
		x, _ := strconv.ParseFloat(a, 64)
		y, _ := strconv.ParseFloat(b, 64)
		return cmp.Compare(x, y)
	}
	return strings.Compare(c.key(a), c.key(b))
}

// key is the same for cells that SOQL holds equal.
func (c *column) key(cell string) string {
	if c.class == classText {
		return strings.ToLower(cell)
	}
	return c.canonical(cell)
}

var (
	numberLiteral   = regexp.MustCompile(`^[+-]?\d+(\.\d+)?$`)
	dateTimeLiteral = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,3})?(Z|[+-]\d\d:?\d\d)$`)
)

func (b *binder) literal(c *column, t token) (literal, *apiError) {
	quoted := c.class == classText || c.class == classID
	wrongType := func() (literal, *apiError) {
		quotes := "should not be enclosed in quotes"
		if quoted {
			quotes = "should be enclosed in quotes"
		}
		return literal{}, b.errorAt(t, "INVALID_FIELD", "value of filter criterion for field '%s' must be of type %s and %s", c.Name, c.Type, quotes)
	}
	switch {
	case t.kind == tokenWord && strings.EqualFold(t.text, "null"):
		if c.class == classBool {
			return literal{cell: "false"}, nil
		}
		return literal{}, nil
	case quoted != (t.kind == tokenString):
		return wrongType()
	case quoted:
		cell, err := c.parse(t.text)
		if err != nil {
			return literal{}, b.errorAt(t, "INVALID_QUERY_FILTER_OPERATOR", "invalid ID field: %s", t.text)
		}
		return literal{cell: cell}, nil
	}
	if l, ok := bareLiteral(c, t.text, b.org.Now()); ok {
		return l, nil
	}
	return wrongType()
}

func bareLiteral(c *column, text string, now time.Time) (literal, bool) {
	if c.class == classDate || c.class == classDateTime {
		if from, until, ok := relativeDate(strings.ToUpper(text), now); ok {
			return literal{c.formatTime(from), c.formatTime(until)}, true
		}
	}
	switch c.class {
	case classDateTime:
		t, ok := parseTime(text, time.RFC3339, "2006-01-02T15:04:05-0700")
		ok = ok && dateTimeLiteral.MatchString(text) && t.Year() >= 1700 && t.Year() <= 4000
		return literal{cell: t.Format(dateTimeLayout)}, ok
	case classInt, classDecimal:
		return literal{cell: text}, numberLiteral.MatchString(text)
	case classBool:
		text = strings.ToLower(text)
	}
	cell, err := c.parse(text)
	return literal{cell: cell}, err == nil
}

func relativeDate(text string, now time.Time) (from, until time.Time, ok bool) {
	today := now.Truncate(day)
	month, year := today.AddDate(0, 0, 1-today.Day()), today.AddDate(0, 0, 1-today.YearDay())
	steps := map[string]int{"YESTERDAY": -1, "TOMORROW": 1, "LAST_MONTH": -1, "NEXT_MONTH": 1, "LAST_YEAR": -1, "NEXT_YEAR": 1}[text]
	switch text {
	case "YESTERDAY", "TODAY", "TOMORROW":
		return today.AddDate(0, 0, steps), today.AddDate(0, 0, steps+1), true
	case "LAST_MONTH", "THIS_MONTH", "NEXT_MONTH":
		return month.AddDate(0, steps, 0), month.AddDate(0, steps+1, 0), true
	case "LAST_YEAR", "THIS_YEAR", "NEXT_YEAR":
		return year.AddDate(steps, 0, 0), year.AddDate(steps+1, 0, 0), true
	}
	name, argument, _ := strings.Cut(text, ":")
	days, err := strconv.ParseUint(argument, 10, 16)
	if name == "NEXT_N_DAYS" {
		return today.AddDate(0, 0, 1), today.AddDate(0, 0, int(days)+1), err == nil
	}
	return today.AddDate(0, 0, -int(days)), today.AddDate(0, 0, 1), err == nil && name == "LAST_N_DAYS"
}

func likePattern(pattern string) (*regexp.Regexp, error) {
	var expr strings.Builder
	escaped := false
	for _, r := range pattern {
		switch {
		case escaped || !strings.ContainsRune(`\%_`, r):
			expr.WriteString(regexp.QuoteMeta(string(r)))
		case r == '%':
			expr.WriteString(".*")
		case r == '_':
			expr.WriteString(".")
		}
		escaped = !escaped && r == '\\'
	}
	return regexp.Compile("(?is)^" + expr.String() + "$")
}
