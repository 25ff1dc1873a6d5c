package store

import (
	"regexp"
	"slices"
	"strings"
)

// This file splits the user's SQL into statements and tokens. It knows DuckDB's
// quoting and comments and no grammar, which is enough to find a file's name.

type tokenKind uint8

const (
	wordToken tokenKind = iota
	quotedNameToken
	stringToken
	symbolToken
)

type token struct {
	kind tokenKind
	// text is the token as written, and start its offset in the script.
	text  string
	start int
	// depth counts the brackets around the token. A bracket itself is outside its pair.
	depth int
}

// is reports whether the token is the given symbol, or the keyword given in lower case.
func (t token) is(text string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && fold(t.text) == text
}

// statement is one statement of a script, without its semicolon.
type statement struct {
	script string
	tokens []token
}

// text returns the script from the token at first up to the one before end.
func (s statement) text(first, end int) string {
	last := s.tokens[end-1]
	return s.script[s.tokens[first].start : last.start+len(last.text)]
}

func (s statement) String() string { return s.text(0, len(s.tokens)) }

// at reports whether the tokens from position i on are the given ones.
func (s statement) at(i int, texts ...string) bool {
	return 0 <= i && i+len(texts) <= len(s.tokens) && slices.EqualFunc(s.tokens[i:i+len(texts)], texts, token.is)
}

func (s statement) has(text string) bool {
	return slices.ContainsFunc(s.tokens, func(t token) bool { return t.is(text) })
}

// next returns the position of the first token from i on that is outside all
// brackets and is one of the given ones, or else the number of tokens.
func (s statement) next(i int, texts ...string) int {
	for i < len(s.tokens) && (s.tokens[i].depth > 0 || !slices.ContainsFunc(texts, s.tokens[i].is)) {
		i++
	}
	return min(i, len(s.tokens))
}

var (
	blankPattern      = regexp.MustCompile(`^(?:[\s\v\p{Z}\x{feff}\x{200b}-\x{200d}\x{2060}]+|--[^\r\n]*)`)
	stringPattern     = regexp.MustCompile(`(?s)^(?:[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*')`)
	quotedNamePattern = regexp.MustCompile(`^"(?:[^"]|"")*"`)
	dollarTagPattern  = regexp.MustCompile(`^\$(?:[\pL_][\pL\pN_]*)?\$`)
	wordPattern       = regexp.MustCompile(`^[\pL\pN\pM_][\pL\pN\pM_$]*`)
)

// splitStatements leaves out the empty ones. It accepts any text, and leaves errors to DuckDB.
func splitStatements(script string) (statements []statement) {
	var tokens []token
	finish := func() {
		if len(tokens) > 0 {
			statements = append(statements, statement{script, tokens})
		}
		tokens = nil
	}
	for at, depth := 0, 0; at < len(script); {
		if size := blankLength(script[at:]); size > 0 {
			at += size
			continue
		}
		t := firstToken(script[at:])
		t.start = at
		at += len(t.text)
		if t.is(")") {
			depth--
		}
		t.depth = depth
		if t.is("(") {
			depth++
		}
		if t.is(";") {
			finish()
		} else {
			tokens = append(tokens, t)
		}
	}
	finish()
	return statements
}

// blankLength measures the space or the comment that text starts with. Block comments nest.
func blankLength(text string) int {
	if !strings.HasPrefix(text, "/*") {
		return len(blankPattern.FindString(text))
	}
	at := len("/*")
	for depth := 1; depth > 0 && at < len(text); at++ {
		if strings.HasPrefix(text[at:], "/*") {
			depth++
			at++
		} else if strings.HasPrefix(text[at:], "*/") {
			depth--
			at++
		}
	}
	return at
}

func firstToken(text string) token {
	if found := stringPattern.FindString(text); found != "" {
		return token{kind: stringToken, text: found}
	}
	if tag := dollarTagPattern.FindString(text); tag != "" {
		if body, _, closed := strings.Cut(text[len(tag):], tag); closed {
			return token{kind: stringToken, text: tag + body + tag}
		}
	}
	if found := quotedNamePattern.FindString(text); found != "" {
		return token{kind: quotedNameToken, text: found}
	}
	if found := wordPattern.FindString(text); found != "" {
		return token{kind: wordToken, text: found}
	}
	return token{kind: symbolToken, text: text[:1]}
}
