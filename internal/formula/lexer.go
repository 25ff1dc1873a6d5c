package formula

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	endToken tokenKind = iota
	nameToken
	numberToken
	textToken
	symbolToken
)

type token struct {
	kind tokenKind
	// text is the token as written, or a string's value without its quotes and escapes.
	text string
	// offset counts the bytes before the token.
	offset int
}

func (t token) is(symbol string) bool { return t.kind == symbolToken && t.text == symbol }

// SyntaxError says where a formula's text stops making sense.
type SyntaxError struct {
	// Position counts characters from 1.
	Position int
	Problem  string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("%s at character %d", e.Problem, e.Position)
}

func syntaxError(source string, offset int, problem string) *SyntaxError {
	return &SyntaxError{Position: utf8.RuneCountInString(source[:offset]) + 1, Problem: problem}
}

// symbols lists the longer ones first, so that <= is not read as < and =.
// The braces are those of a merge field, {!Name}, which old formulas have.
var symbols = strings.Fields("{! == != <> <= >= && || + - * / ^ & = < > ! ( ) , . : }")

type lexer struct {
	source string
	offset int
	tokens []token
	err    error
}

// lex splits a formula into tokens, of which the last is an endToken. It
// returns the first error, and carries on after each, so that References sees
// every name in a text that it does not understand.
func lex(source string) ([]token, error) {
	l := lexer{source: source}
	for l.offset < len(source) {
		l.next()
	}
	return append(l.tokens, token{kind: endToken, offset: len(source)}), l.err
}

func (l *lexer) next() {
	rest := l.source[l.offset:]
	first, size := utf8.DecodeRuneInString(rest)
	switch {
	case unicode.IsSpace(first):
		l.offset += size
	case strings.HasPrefix(rest, "/*"):
		l.comment(rest)
	case first == '"' || first == '\'':
		l.text(rest)
	case isDigit(first) || first == '.' && len(rest) > 1 && isDigit(rune(rest[1])):
		l.number(rest)
	case first == '$' || first == '_' || unicode.IsLetter(first):
		length := size + span(rest[size:], isNamePart)
		l.emit(nameToken, rest[:length], length)
	default:
		l.symbol(rest, size)
	}
}

func (l *lexer) emit(kind tokenKind, text string, length int) {
	l.tokens = append(l.tokens, token{kind: kind, text: text, offset: l.offset})
	l.offset += length
}

func (l *lexer) skipBad(length int, problem string) {
	if l.err == nil {
		l.err = syntaxError(l.source, l.offset, problem)
	}
	l.offset += length
}

func (l *lexer) comment(rest string) {
	// After an error comments are read as code. Searching again for an end that is not there would take quadratic time.
	if l.err == nil {
		if end := strings.Index(rest[2:], "*/"); end >= 0 {
			l.offset += end + 4
			return
		}
	}
	l.skipBad(2, "a comment that is not closed")
}

// text reads a string. Salesforce undoes only the escapes \" and \\, and the others keep their backslash.
func (l *lexer) text(rest string) {
	var value strings.Builder
	// After an error nobody knows which quote opens a string, so what they hold is read as code.
	for i := 1; i < len(rest) && l.err == nil; i++ {
		switch {
		case rest[i] == rest[0]:
			l.emit(textToken, value.String(), i+1)
			return
		case rest[i] == '\\' && i+1 < len(rest):
			i++
			if rest[i] != '"' && rest[i] != '\\' {
				value.WriteByte('\\')
			}
		}
		value.WriteByte(rest[i])
	}
	l.skipBad(1, "a string that is not closed")
}

func (l *lexer) number(rest string) {
	length := span(rest, isDigit)
	if strings.HasPrefix(rest[length:], ".") {
		length += 1 + span(rest[length+1:], isDigit)
	}
	l.emit(numberToken, rest[:length], length)
}

func (l *lexer) symbol(rest string, size int) {
	for _, symbol := range symbols {
		if strings.HasPrefix(rest, symbol) {
			l.emit(symbolToken, symbol, len(symbol))
			return
		}
	}
	l.skipBad(size, fmt.Sprintf("an unexpected %q", rest[:size]))
}

// span counts the bytes at the start of text whose characters all belong.
func span(text string, belongs func(rune) bool) int {
	return len(text) - len(strings.TrimLeftFunc(text, belongs))
}

func isDigit(r rune) bool    { return '0' <= r && r <= '9' }
func isNamePart(r rune) bool { return r == '_' || isDigit(r) || unicode.IsLetter(r) }
