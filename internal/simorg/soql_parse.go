package simorg

import (
	"slices"
	"strconv"
	"strings"
)

const maxNesting = 100

type statement struct {
	selected []selection
	object   token
	scope    string
	where    *condition
	order    []ordering
	limit    int // -1 when absent, as is offset
	offset   int
}

type selection struct {
	function string // COUNT, MIN, MAX, or empty for a plain field
	field    token  // empty in COUNT()
	alias    string
}

type ordering struct {
	field                 token
	descending, nullsLast bool
}

type condition struct {
	op       string // AND, OR, NOT, or a comparison
	operands []*condition
	field    token
	values   []token
	subquery *statement
}

func (s *statement) aggregates() bool {
	return slices.ContainsFunc(s.selected, func(sel selection) bool { return sel.function != "" })
}

// parser keeps its first error, and from then on sees only the end of the text.
type parser struct {
	tokens []token
	depth  int
	err    *apiError
}

func parseSOQL(soql string) (*statement, *apiError) {
	tokens, err := lex(soql)
	if err != nil {
		return nil, err
	}
	p := &parser{tokens: tokens}
	s := p.statement()
	if p.tokens[0].kind != tokenEnd {
		p.unexpected()
	}
	if p.err != nil {
		return nil, p.err
	}
	return s, nil
}

func (p *parser) fail(err *apiError) {
	if p.err == nil {
		p.err, p.tokens = err, p.tokens[len(p.tokens)-1:]
	}
}

func (p *parser) unexpected() { p.fail(malformed("unexpected token: %s", p.tokens[0].text)) }

func (p *parser) take() token {
	t := p.tokens[0]
	if t.kind != tokenEnd {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) sees(text string) bool {
	return p.tokens[0].kind != tokenString && strings.EqualFold(p.tokens[0].text, text)
}

// accept takes the next token if it is one of the choices, and returns that choice.
func (p *parser) accept(choices ...string) string {
	for _, choice := range choices {
		if p.sees(choice) {
			p.take()
			return choice
		}
	}
	return ""
}

func (p *parser) expect(choices ...string) string {
	choice := p.accept(choices...)
	if choice == "" {
		p.unexpected()
	}
	return choice
}

var reservedWords = strings.Fields(`AND ASC DESC EXCLUDES FIRST FROM HAVING IN INCLUDES LAST LIKE
	LIMIT NOT NULL NULLS OR SELECT USING WHERE WITH`)

func (p *parser) seesName() bool {
	return p.tokens[0].kind == tokenWord && !slices.ContainsFunc(reservedWords, p.sees)
}

func (p *parser) name() token {
	if !p.seesName() {
		p.unexpected()
	}
	return p.take()
}

func (p *parser) list(item func()) {
	for item(); p.accept(",") != ""; {
		item()
	}
}

func (p *parser) statement() *statement {
	s := &statement{}
	p.expect("SELECT")
	p.list(func() { s.selected = append(s.selected, p.selection()) })
	p.expect("FROM")
	s.object = p.name()
	if p.accept("USING") != "" {
		p.expect("SCOPE")
		s.scope = p.name().text
	}
	if p.accept("WHERE") != "" {
		s.where = p.condition()
	}
	if p.accept("ORDER") != "" {
		p.expect("BY")
		p.list(func() { s.order = append(s.order, p.ordering()) })
	}
	s.limit = p.count("LIMIT")
	s.offset = p.count("OFFSET")
	return s
}

func (p *parser) selection() selection {
	name := p.name()
	if !p.sees("(") {
		return selection{field: name}
	}
	sel := selection{function: strings.ToUpper(name.text)}
	if !slices.Contains([]string{"COUNT", "MIN", "MAX"}, sel.function) {
		p.fail(malformed("the simulated org has no function %s", name.text))
	}
	p.take()
	if sel.function != "COUNT" || !p.sees(")") {
		sel.field = p.name()
	}
	p.expect(")")
	if sel.field.text != "" && p.seesName() {
		sel.alias = p.take().text
	}
	return sel
}

func (p *parser) ordering() ordering {
	by := ordering{field: p.name()}
	by.descending = p.accept("ASC", "DESC") == "DESC"
	by.nullsLast = p.accept("NULLS") != "" && p.expect("FIRST", "LAST") == "LAST"
	return by
}

func (p *parser) count(keyword string) int {
	if p.accept(keyword) == "" {
		return -1
	}
	n, err := strconv.ParseUint(p.tokens[0].text, 10, 31)
	if err != nil || p.tokens[0].kind != tokenBare {
		p.unexpected()
	}
	p.take()
	return int(n)
}

// condition reads operands joined by one operator: SOQL refuses AND and OR
// side by side without parentheses.
func (p *parser) condition() *condition {
	first := p.operand()
	op := p.accept("AND", "OR")
	if op == "" {
		return first
	}
	joined := &condition{op: op, operands: []*condition{first, p.operand()}}
	for p.accept(op) != "" {
		joined.operands = append(joined.operands, p.operand())
	}
	return joined
}

func (p *parser) operand() *condition {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxNesting {
		p.fail(tooComplicated())
	}
	switch p.accept("NOT", "(") {
	case "NOT":
		return &condition{op: "NOT", operands: []*condition{p.operand()}}
	case "(":
		inner := p.condition()
		p.expect(")")
		return inner
	}
	return p.comparison()
}

func (p *parser) comparison() *condition {
	c := &condition{field: p.name()}
	c.op = p.expect("=", "!=", "<>", "<", "<=", ">", ">=", "LIKE", "IN", "NOT", "INCLUDES", "EXCLUDES")
	value := func() {
		if kind := p.tokens[0].kind; kind == tokenEnd || kind == tokenSymbol {
			p.unexpected()
		}
		c.values = append(c.values, p.take())
	}
	switch c.op {
	case "NOT":
		c.op += " " + p.expect("IN")
	case "IN", "INCLUDES", "EXCLUDES":
	default:
		value()
		return c
	}
	if p.expect("("); p.sees("SELECT") && strings.HasSuffix(c.op, "IN") {
		c.subquery = p.statement()
	} else {
		p.list(value)
	}
	p.expect(")")
	return c
}
