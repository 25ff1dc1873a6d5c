package simorg

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxSOQLChars    = 100_000
	maxLiteralChars = 4_000
)

type tokenKind int

const (
	tokenEnd    tokenKind = iota
	tokenWord             // a name, a keyword or a relative date
	tokenBare             // a number, date, datetime or time
	tokenString           // text holds the unescaped value
	tokenSymbol
)

type token struct {
	kind    tokenKind
	text    string
	pattern string // a string as a LIKE pattern: \% \_ and \\ stay escaped
	offset  int
}

const (
	digitChars = "0123456789"
	wordChars  = base62 + "_.:"
	bareChars  = base62 + "+-.:"
)

func lex(soql string) ([]token, *apiError) {
	if utf8.RuneCountInString(soql) > maxSOQLChars {
		return nil, malformed("SOQL statements can not be longer than %d characters", maxSOQLChars)
	}
	var tokens []token
	for i := 0; i < len(soql); {
		rest := soql[i:]
		next, size := token{kind: tokenSymbol}, 1
		switch c := rest[0]; {
		case c == ' ' || c == '\t' || c == '\r' || c == '\n':
			i++
			continue
		case c == '\'':
			var err *apiError
			if next, size, err = lexString(rest); err != nil {
				return nil, err
			}
		case strings.IndexByte(digitChars+"+-", c) >= 0:
			next.kind, size = tokenBare, span(rest, bareChars)
		case strings.IndexByte(base62, c) >= 0:
			next.kind, size = tokenWord, span(rest, wordChars)
		case len(rest) > 1 && (rest[:2] == "<=" || rest[:2] == ">=" || rest[:2] == "!=" || rest[:2] == "<>"):
			size = 2
		case strings.IndexByte("(),=<>", c) < 0:
			r, _ := utf8.DecodeRuneInString(rest)
			return nil, malformed("unexpected token: '%c'", r)
		}
		if next.offset = i; next.kind != tokenString {
			next.text = rest[:size]
		}
		tokens, i = append(tokens, next), i+size
	}
	return append(tokens, token{kind: tokenEnd, text: "<EOF>", offset: len(soql)}), nil
}

func span(text, chars string) int { return len(text) - len(strings.TrimLeft(text, chars)) }

var escapes = map[byte]string{
	'n': "\n", 'N': "\n", 'r': "\r", 'R': "\r", 't': "\t", 'T': "\t", 'b': "\b", 'B': "\b",
	'f': "\f", 'F': "\f", '"': `"`, '\'': "'", '\\': `\`, '%': "%", '_': "_",
}

func lexString(rest string) (token, int, *apiError) {
	var text, pattern strings.Builder
	for i := 1; i < len(rest) && rest[i] != '\n' && rest[i] != '\r'; i++ {
		piece := rest[i : i+1]
		if piece == "'" {
			if utf8.RuneCountInString(text.String()) > maxLiteralChars {
				return token{}, 0, malformed("string literals can not be longer than %d characters", maxLiteralChars)
			}
			return token{kind: tokenString, text: text.String(), pattern: pattern.String()}, i + 1, nil
		}
		if piece == `\` {
			var size int
			if piece, size = unescape(rest[i+1:]); size == 0 {
				return token{}, 0, malformed("Invalid string literal. Illegal character sequence '%s' in string literal.", rest[i:min(i+2, len(rest))])
			}
			if i += size; strings.ContainsAny(piece, `\%_`) {
				pattern.WriteByte('\\')
			}
		}
		text.WriteString(piece)
		pattern.WriteString(piece)
	}
	return token{}, 0, malformed("mismatched character '<EOF>' expecting '''")
}

func unescape(rest string) (string, int) {
	if len(rest) >= 5 && rest[0] == 'u' {
		if code, err := strconv.ParseUint(rest[1:5], 16, 16); err == nil {
			return string(rune(code)), 5
		}
	}
	if rest != "" && escapes[rest[0]] != "" {
		return escapes[rest[0]], 1
	}
	return "", 0
}
