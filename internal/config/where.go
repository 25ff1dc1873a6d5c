package config

import (
	"regexp"
	"strings"

	"source-salesforce/internal/fault"
)

const (
	// maxWhereBytes is Salesforce's limit for a whole statement.
	maxWhereBytes = 100_000
	maxWhereDepth = 100
)

var (
	leadingWhere = regexp.MustCompile(`(?i)^where\b\s*`)
	// SOQL allows none of these in a condition, nor in a semi-join's subquery.
	// The first group keeps a path such as Order.Limit from counting.
	otherClause = regexp.MustCompile(`(?i)(?:^|[^\w.])((?:order|group)\s+by|(?:limit|offset)\s*\d+|having|union|with|all\s+rows|for\s+(?:view|reference|update)|update\s+(?:tracking|viewstat))(?:$|[^\w.])`)
	wholeQuery  = regexp.MustCompile(`(?i)^select\s`)
	comment     = regexp.MustCompile(`--|//|/\*|\*/`)
)

// checkWhere returns a row filter on one line, provided that it stays inside
// a pair of parentheses put around it.
func checkWhere(text string) (string, *fault.Error) {
	if len(text) > maxWhereBytes {
		return "", fault.Configf("is longer than the %d characters that Salesforce takes", maxWhereBytes).Fix("Shorten it.")
	}
	condition := []byte(leadingWhere.ReplaceAllString(text, ""))
	code, problem := blankLiterals(condition)
	if problem != nil {
		return "", problem
	}
	const remedy = "Give only a condition, such as Type = 'Customer'."
	clause := otherClause.FindStringSubmatch(code)
	switch {
	case text != "" && strings.TrimSpace(code) == "":
		return "", fault.Configf("has no condition").Fix(remedy)
	case clause != nil:
		return "", fault.Configf("holds the clause %.40q", clause[1]).Fix(remedy)
	case wholeQuery.MatchString(code):
		return "", fault.Configf("is a whole query").Fix(remedy)
	case comment.MatchString(code):
		return "", fault.Configf("holds a comment").Fix(remedy)
	}
	return string(condition), checkParentheses(code)
}

// blankLiterals returns the condition without the contents of its string
// literals. It turns line breaks outside them into spaces, in place.
func blankLiterals(condition []byte) (string, *fault.Error) {
	var code strings.Builder
	var quoted, escaped bool
	for i, c := range condition {
		switch {
		case quoted && c < ' ':
			return "", fault.Configf("has a line break or control character inside quotes").Fix(`Close the quote, or use a SOQL escape such as \n.`)
		case escaped:
			escaped = false
		case c == '\'':
			quoted = !quoted
			code.WriteByte(c)
		case quoted:
			escaped = c == '\\'
		case c == '\n' || c == '\r' || c == '\t':
			condition[i] = ' '
			code.WriteByte(' ')
		case c < ' ' || c > '~' || strings.IndexByte("\"`;\\#", c) >= 0:
			return "", fault.Configf("has %.1q outside quotes", condition[i:]).Fix("Give one condition, with text in straight single quotes.")
		default:
			code.WriteByte(c)
		}
	}
	if quoted {
		return "", fault.Configf("has a quote that is never closed").Fix(`Close it; an apostrophe inside text is \' in SOQL, so \\' in JSON.`)
	}
	return code.String(), nil
}

func checkParentheses(code string) *fault.Error {
	depth := 0
	for _, c := range code {
		switch c {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth < 0 {
			return fault.Configf("closes a parenthesis that it did not open").Fix("Balance the parentheses.")
		}
		if depth > maxWhereDepth {
			return fault.Configf("nests more than %d parentheses", maxWhereDepth).Fix("Simplify it.")
		}
	}
	if depth > 0 {
		return fault.Configf("leaves a parenthesis open").Fix("Balance the parentheses.")
	}
	return nil
}
