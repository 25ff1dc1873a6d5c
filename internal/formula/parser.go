package formula

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A term is a node of the syntax tree: one of the five types below.
type term interface{ isTerm() }

type (
	// numberTerm holds the digits as they were written.
	numberTerm string
	textTerm   string
	// keywordTerm is TRUE, FALSE or NULL.
	keywordTerm string
	// callTerm is a function, named in capitals, or an operator, named by its symbol.
	callTerm struct {
		name string
		args []term
	}
)

func (numberTerm) isTerm()  {}
func (textTerm) isTerm()    {}
func (keywordTerm) isTerm() {}
func (callTerm) isTerm()    {}
func (Reference) isTerm()   {}

// precedence is higher for an operator that binds tighter. Unlike most
// languages, Salesforce's puts ^ below * and /.
var precedence = map[string]int{
	"||": 1,
	"&&": 2,
	"=":  3, "==": 3, "<>": 3, "!=": 3,
	"<": 4, "<=": 4, ">": 4, ">=": 4,
	"+": 5, "-": 5, "&": 5,
	"^": 6,
	"*": 7, "/": 7,
}

// synonyms gives the name under which the table of functions has an operator.
var synonyms = map[string]string{"||": "OR", "&&": "AND", "==": "=", "!=": "<>"}

type parser struct {
	source  string
	tokens  []token
	nesting int
}

func parse(source string) (term, *Unsupported) {
	if len(source) > maxTextBytes {
		return nil, pastLimit(maxTextBytes, "bytes of text")
	}
	if !utf8.ValidString(source) {
		return nil, unsupported(CauseSyntax, "", "its text is not valid UTF-8")
	}
	tokens, err := lex(source)
	if err != nil {
		return nil, unparsable(err)
	}
	p := parser{source: source, tokens: tokens}
	tree, refusal := p.expression(1)
	if refusal == nil && p.tokens[0].kind != endToken {
		return nil, p.expected("an operator")
	}
	return tree, refusal
}

func unparsable(err error) *Unsupported {
	return &Unsupported{Cause: CauseSyntax, Reason: fmt.Sprintf("its text has %v", err), Err: err}
}

func (p *parser) expected(what string) *Unsupported {
	found := fmt.Sprintf("%.40q", p.tokens[0].text)
	if p.tokens[0].kind == endToken {
		found = "its end"
	}
	return unparsable(syntaxError(p.source, p.tokens[0].offset, found+" in place of "+what))
}

// take moves past the next token if it is the symbol.
func (p *parser) take(symbol string) bool {
	if !p.tokens[0].is(symbol) {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

// expression reads operands joined by operators of at least the given precedence, which group to the left.
func (p *parser) expression(loosest int) (term, *Unsupported) {
	left, refusal := p.operand()
	for refusal == nil {
		operator := p.tokens[0].text
		level := precedence[operator]
		if level < loosest || !p.take(operator) {
			break
		}
		if synonym, ok := synonyms[operator]; ok {
			operator = synonym
		}
		var right term
		right, refusal = p.expression(level + 1)
		left = joined(operator, left, right)
	}
	return left, refusal
}

// joined makes one call of a run of && or of ||, as if it were written with AND or OR.
func joined(operator string, left, right term) term {
	if run, ok := left.(callTerm); ok && run.name == operator && (operator == "AND" || operator == "OR") && len(run.args) > 0 {
		return callTerm{operator, append(run.args, right)}
	}
	return callTerm{operator, []term{left, right}}
}

func (p *parser) operand() (term, *Unsupported) {
	p.nesting++
	defer func() { p.nesting-- }()
	if p.nesting > maxNesting {
		return nil, pastLimit(maxNesting, "levels of nesting")
	}
	next := p.tokens[0]
	switch {
	case p.take("("):
		return p.enclosed(")")
	case p.take("{!"):
		return p.enclosed("}")
	case p.take("-"), p.take("+"):
		return p.prefixed(next.text)
	case p.take("!"):
		return p.prefixed("NOT")
	case next.kind == numberToken:
		p.tokens = p.tokens[1:]
		return numberTerm(next.text), nil
	case next.kind == textToken:
		p.tokens = p.tokens[1:]
		return textTerm(next.text), nil
	case next.kind == nameToken:
		return p.named()
	}
	return nil, p.expected("a value")
}

func (p *parser) enclosed(closing string) (term, *Unsupported) {
	inner, refusal := p.expression(1)
	if refusal == nil && !p.take(closing) {
		return nil, p.expected(fmt.Sprintf("%q", closing))
	}
	return inner, refusal
}

func (p *parser) prefixed(operator string) (term, *Unsupported) {
	operand, refusal := p.operand()
	return callTerm{operator, []term{operand}}, refusal
}

// named reads what starts with a name: a keyword, a call or a reference.
func (p *parser) named() (term, *Unsupported) {
	var reference Reference
	reference, p.tokens = readReference(p.tokens)
	name := strings.ToUpper(reference.String())
	switch {
	case len(reference.Path) > 1 || reference.Global:
		return reference, nil
	case p.take("("):
		return p.call(name)
	case name == "NOT":
		return p.prefixed(name)
	case slices.Contains([]string{"TRUE", "FALSE", "NULL"}, name):
		return keywordTerm(name), nil
	}
	return reference, nil
}

func (p *parser) call(name string) (term, *Unsupported) {
	call := callTerm{name: name}
	for !p.take(")") {
		if len(call.args) > 0 && !p.take(",") {
			return nil, p.expected(`"," or ")"`)
		}
		arg, refusal := p.expression(1)
		if refusal != nil {
			return nil, refusal
		}
		call.args = append(call.args, arg)
	}
	return call, nil
}
