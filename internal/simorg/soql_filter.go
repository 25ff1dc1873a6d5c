package simorg

import (
	"slices"
	"strings"
)

// filter is a WHERE clause bound to a table.
type filter struct {
	op       string
	operands []*filter
	test     func(rowRef) bool
	// side is set for a comparison on a sorted generated field. Rows between two
	// of the same side all pass or all fail.
	side func(rowRef) int
	// For = and IN, the field and the cells that it may hold.
	fixes *column
	cells []string
}

func (f *filter) matches(r rowRef) bool {
	switch f.op {
	case "AND", "OR":
		for _, operand := range f.operands {
			if operand.matches(r) == (f.op == "OR") {
				return f.op == "OR"
			}
		}
		return f.op == "AND"
	case "NOT":
		return !f.operands[0].matches(r)
	}
	return f.test(r)
}

// settles says whether all generated rows from first to last give one answer, and which.
func (f *filter) settles(first, last rowRef) (answer, settled bool) {
	switch f.op {
	case "AND", "OR":
		settled = true
		for _, operand := range f.operands {
			got, sure := operand.settles(first, last)
			if sure && got == (f.op == "OR") {
				return got, true
			}
			settled = settled && sure
		}
		return f.op == "AND", settled
	case "NOT":
		answer, settled = f.operands[0].settles(first, last)
		return !answer, settled
	}
	if first.position != last.position && (f.side == nil || f.side(first) != f.side(last)) {
		return false, false
	}
	return f.test(first), true
}

// fixed returns the cells to which the filter confines a field.
func (f *filter) fixed(field string) ([]string, bool) {
	if f.fixes != nil && strings.EqualFold(f.fixes.Name, field) {
		return f.cells, true
	}
	if f.op == "AND" {
		for _, operand := range f.operands {
			if cells, ok := operand.fixed(field); ok {
				return cells, true
			}
		}
	}
	return nil, false
}

func (b *binder) filter(c *condition) (*filter, *apiError) {
	if c == nil {
		return &filter{op: "AND"}, nil
	}
	if c.operands == nil {
		return b.comparison(c)
	}
	f := &filter{op: c.op}
	for _, operand := range c.operands {
		bound, err := b.filter(operand)
		if err != nil {
			return nil, err
		}
		f.operands = append(f.operands, bound)
	}
	return f, nil
}

func (b *binder) comparison(c *condition) (*filter, *apiError) {
	col, read, err := b.path(c.field)
	if err != nil {
		return nil, err
	}
	if !col.filterable() || col.class == classCompound {
		return nil, b.errorAt(c.field, "INVALID_FIELD", "field '%s' can not be filtered in a query call", col.Name)
	}
	values, err := b.literals(col, c)
	if err != nil {
		return nil, err
	}
	test := cellTest(col, c, values)
	if test == nil {
		return nil, b.errorAt(c.field, "INVALID_QUERY_FILTER_OPERATOR", "invalid operator on %s field", col.Type)
	}
	f := &filter{test: func(r rowRef) bool { return test(read(r)) }}
	if b.table.column(c.field.text) != col {
		return f, nil
	}
	if c.op == "=" || c.op == "IN" {
		f.fixes = col
		for _, value := range values {
			f.cells = append(f.cells, value.cell)
		}
	}
	if generators := b.table.generators; len(values) == 1 && c.op != "LIKE" && col.slot < len(generators) && generators[col.slot].sorted {
		f.side = func(r rowRef) int { return values[0].compare(col, read(r)) }
	}
	return f, nil
}

func (b *binder) literals(col *column, c *condition) ([]literal, *apiError) {
	if c.subquery != nil {
		return b.semiJoin(col, c.subquery)
	}
	values := make([]literal, len(c.values))
	for i, t := range c.values {
		var err *apiError
		if values[i], err = b.literal(col, t); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (b *binder) semiJoin(col *column, s *statement) ([]literal, *apiError) {
	inner, err := b.org.bind(b.soql, s, false)
	if err != nil {
		return nil, err
	}
	if col.class != classID || len(s.selected) != 1 || s.aggregates() || inner.outputs[0].class != classID || s.order != nil || s.limit >= 0 {
		return nil, malformed("a semi join takes one Id or reference field, and no ORDER BY or LIMIT")
	}
	var values []literal
	for _, position := range inner.match() {
		values = append(values, literal{cell: inner.table.row(position).cell(inner.outputs[0].column)})
	}
	return values, nil
}

// cellTest gives nil where the operator does not suit the field.
func cellTest(col *column, c *condition, values []literal) func(cell string) bool {
	switch c.op {
	case "=", "IN", "!=", "<>", "NOT IN":
		wanted := c.op == "=" || c.op == "IN"
		keys := map[string]bool{}
		var ranges []literal
		for _, value := range values {
			if keys[col.key(value.cell)] = true; value.until != "" {
				ranges = append(ranges, value)
			}
		}
		return func(cell string) bool {
			within := func(l literal) bool { return l.compare(col, cell) == 0 }
			return wanted == (keys[col.key(cell)] || slices.ContainsFunc(ranges, within))
		}
	case "LIKE":
		pattern, err := likePattern(c.values[0].pattern)
		if err != nil || col.class != classText || col.Type == MultiPicklist {
			return nil
		}
		return func(cell string) bool { return cell != "" && pattern.MatchString(cell) }
	case "INCLUDES", "EXCLUDES":
		if col.Type != MultiPicklist {
			return nil
		}
		return func(cell string) bool { return includes(cell, values) == (c.op == "INCLUDES") }
	}
	if col.class == classBool || col.Type == MultiPicklist {
		return nil
	}
	passes := [3]bool{c.op[0] == '<', len(c.op) == 2, c.op[0] == '>'}
	return func(cell string) bool {
		return cell != "" && (values[0].cell != "" || col.class == classID) && passes[values[0].compare(col, cell)+1]
	}
}

func includes(cell string, values []literal) bool {
	chosen := strings.Split(strings.ToLower(cell), ";")
	return slices.ContainsFunc(values, func(l literal) bool {
		return !slices.ContainsFunc(strings.Split(strings.ToLower(l.cell), ";"), func(item string) bool {
			return !slices.Contains(chosen, item)
		})
	})
}
