// Package calc evaluates formula fields for the simulated org. It walks a
// formula's tree for each row, in exact fractions, and knows the operators and
// the most used functions. It shares no code with the client's compiler, so that
// each checks the other.
package calc

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// Formula is a parsed formula, or a part of one.
type Formula struct {
	constant Value
	path     []string // of a field, in lower case
	function string   // or an operator
	args     []*Formula
}

var tokenPattern = regexp.MustCompile(`(?s)/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w.]+|<=|>=|<>|!=|==|&&|\|\||\S`)

// levels lists the binary operators, loosest first.
var levels = [][]string{{"||"}, {"&&"}, {"=", "==", "<>", "!="}, {"<", "<=", ">", ">="}, {"+", "-", "&"}, {"*", "/"}}

var (
	synonyms  = map[string]string{"==": "=", "!=": "<>", "&&": "AND", "||": "OR"}
	keywords  = map[string]Value{"TRUE": true, "FALSE": false, "NULL": nil}
	unescaper = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
	pathShape = regexp.MustCompile(`^[A-Za-z][\w.]*$`)
)

type parser struct {
	tokens []string
	err    error
}

// Parse reads a formula's text. It refuses a function that Evaluate lacks.
func Parse(text string) (*Formula, error) {
	isComment := func(token string) bool { return strings.HasPrefix(token, "/*") }
	p := &parser{tokens: slices.DeleteFunc(tokenPattern.FindAllString(text, -1), isComment)}
	f := p.binary(0)
	p.expect("")
	return f, p.err
}

func (p *parser) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return p.tokens[0]
}

func (p *parser) take() string {
	token := p.peek()
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return token
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	p.tokens = nil
}

func (p *parser) expect(want string) {
	if got := p.take(); got != want {
		p.fail("found %q in place of %q", got, want)
	}
}

func (p *parser) binary(level int) *Formula {
	if level == len(levels) {
		return p.operand()
	}
	left := p.binary(level + 1)
	for slices.Contains(levels[level], p.peek()) {
		operator := p.take()
		if synonym, ok := synonyms[operator]; ok {
			operator = synonym
		}
		left = &Formula{function: operator, args: []*Formula{left, p.binary(level + 1)}}
	}
	return left
}

func (p *parser) operand() *Formula {
	token := p.take()
	keyword, isKeyword := keywords[strings.ToUpper(token)]
	number, isNumber := new(big.Rat).SetString(token)
	switch {
	case token == "(":
		inner := p.binary(0)
		p.expect(")")
		return inner
	case token == "-":
		return &Formula{function: "-", args: []*Formula{{constant: new(big.Rat)}, p.operand()}}
	case token == "!":
		return &Formula{function: "NOT", args: []*Formula{p.operand()}}
	case isKeyword:
		return &Formula{constant: keyword}
	case isNumber:
		return &Formula{constant: number}
	case len(token) > 1 && (token[0] == '"' || token[0] == '\''):
		return &Formula{constant: unescaper.Replace(token[1 : len(token)-1])}
	case !pathShape.MatchString(token):
		p.fail("found %q in place of a value", token)
		return nil
	case p.peek() == "(":
		return p.call(strings.ToUpper(token))
	}
	return &Formula{path: strings.Split(strings.ToLower(token), ".")}
}

func (p *parser) call(name string) *Formula {
	f := &Formula{function: name}
	if !known(name) {
		p.fail("the function %s is not simulated", name)
	}
	p.take()
	for p.err == nil && p.peek() != ")" {
		if len(f.args) > 0 {
			p.expect(",")
		}
		f.args = append(f.args, p.binary(0))
	}
	p.take()
	return f
}
