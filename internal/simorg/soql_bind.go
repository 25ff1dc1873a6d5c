package simorg

import (
	"fmt"
	"slices"
	"strings"
)

const maxOffset = 2000

// query is a statement checked against the schema.
type query struct {
	*statement
	table   *table
	outputs []output // in the order of selected; COUNT() has none
	filter  *filter
	sortBy  []*column
	all     bool
}

type output struct {
	*column
	parts []part // of a compound
}

type part struct {
	key string
	*column
}

type binder struct {
	org   *Org
	soql  string
	table *table
}

const describeAdvice = "Please reference your WSDL or the describe call for the appropriate names."

func (b *binder) errorAt(t token, code, format string, args ...any) *apiError {
	from := max(0, t.offset-30)
	excerpt := strings.ToValidUTF8(b.soql[from:min(len(b.soql), t.offset+30)], "")
	return badRequest(code, "\n%s\n%s^\nERROR at Row:1:Column:%d\n%s",
		excerpt, strings.Repeat(" ", t.offset-from), t.offset+1, fmt.Sprintf(format, args...))
}

func (o *Org) bind(soql string, s *statement, all bool) (*query, *apiError) {
	b := &binder{org: o, soql: soql, table: o.queryTable(s.object.text)}
	if b.table == nil {
		return nil, b.errorAt(s.object, "INVALID_TYPE", "sObject type '%s' is not supported. If you are attempting to use a custom object, "+
			"be sure to append the '__c' after the entity name. %s", s.object.text, describeAdvice)
	}
	if b.table.NotQueryable {
		return nil, badRequest("INVALID_TYPE_FOR_OPERATION", "entity type %s does not support query", b.table.Name)
	}
	q := &query{statement: s, table: b.table, all: all}
	for _, step := range []func(*query) *apiError{b.bindOutputs, b.checkAggregates, b.bindFilter, b.checkPermissions, b.bindScope, b.bindOrder} {
		if err := step(q); err != nil {
			return nil, err
		}
	}
	if s.offset > maxOffset {
		return nil, badRequest("NUMBER_OUTSIDE_VALID_RANGE", "Maximum SOQL offset allowed is %d", maxOffset)
	}
	return q, nil
}

func (b *binder) column(name token) (*column, *apiError) {
	if c := b.table.column(name.text); c != nil {
		return c, nil
	}
	return nil, b.errorAt(name, "INVALID_FIELD", "No such column '%s' on entity '%s'. If you are attempting to use a custom field, "+
		"be sure to append the '__c' after the custom field name. %s", name.text, b.table.Name, describeAdvice)
}

// path resolves a field of the row, or of its parent as in Account.Name.
func (b *binder) path(name token) (*column, func(rowRef) string, *apiError) {
	c, err := b.column(name)
	if err == nil {
		return c, func(r rowRef) string { return r.cell(c) }, nil
	}
	relation, field, _ := strings.Cut(name.text, ".")
	for _, link := range b.table.visibleColumns() {
		if len(link.ReferenceTo) == 0 || !strings.EqualFold(link.relationship(), relation) {
			continue
		}
		parent := b.org.visibleTable(link.ReferenceTo[0])
		if parent == nil || parent.column(field) == nil {
			break
		}
		c = parent.column(field)
		return c, func(r rowRef) string {
			if position, ok := parent.find(r.cell(link)); ok && parent.row(position).visible(true) {
				return parent.row(position).cell(c)
			}
			return ""
		}, nil
	}
	return nil, nil, err
}

func (c *column) relationship() string {
	if c.NoRelationship || c.Relationship != "" {
		return c.Relationship
	}
	if base, custom := strings.CutSuffix(c.Name, "__c"); custom {
		return base + "__r"
	}
	return strings.TrimSuffix(c.Name, "Id")
}

func (b *binder) bindOutputs(q *query) *apiError {
	seen := map[*column]bool{}
	for _, sel := range q.selected {
		if sel.field.text == "" {
			continue
		}
		c, err := b.column(sel.field)
		if err != nil {
			return err
		}
		if seen[c] && sel.function == "" {
			return b.errorAt(sel.field, "INVALID_FIELD", "duplicate field selected: %s", c.Name)
		}
		seen[c] = true
		q.outputs = append(q.outputs, output{c, b.table.parts(c)})
	}
	return nil
}

func (t *table) parts(c *column) []part {
	if c.class != classCompound {
		return nil
	}
	var parts []part
	for _, key := range compoundKeys {
		if component := t.column(componentName(c.Field, key)); component != nil && component.Compound == c.Name {
			parts = append(parts, part{key, component})
		}
	}
	return parts
}

func (b *binder) checkAggregates(q *query) *apiError {
	switch {
	case !q.aggregates():
		return nil
	case q.table.NoCount:
		return badRequest("BIG_OBJECT_UNSUPPORTED_OPERATION", "Aggregate functions not supported")
	case len(q.outputs) < len(q.selected) && len(q.selected) > 1:
		return malformed("COUNT() must be the only element in the SELECT list")
	case q.order != nil:
		return malformed("COUNT() and other ungrouped aggregates can not be used with ORDER BY")
	case len(q.outputs) > 0 && q.limit >= 0:
		return malformed("Non-grouped query that uses overall aggregate functions cannot also use LIMIT")
	}
	for i, out := range q.outputs {
		sel := q.selected[i]
		if sel.function == "" {
			return malformed("Field must be grouped or aggregated: %s", out.Name)
		}
		if !out.sortable() || out.class == classBool {
			return b.errorAt(sel.field, "INVALID_FIELD", "field %s does not support aggregate operator %s", out.Name, sel.function)
		}
	}
	return nil
}

func (b *binder) bindFilter(q *query) (err *apiError) {
	if q.filter, err = b.filter(q.where); err != nil {
		return err
	}
	required := q.table.RequiresFilter
	isFixed := func(field string) bool { _, ok := q.filter.fixed(field); return ok }
	if len(required) > 0 && !slices.ContainsFunc(required, isFixed) {
		return b.restriction("%s requires a filter by a single Id on %s using the equals operator "+
			"or multiple Id's using the IN operator.", q.table.Name, strings.Join(required, " or "))
	}
	return nil
}

func (b *binder) bindScope(q *query) *apiError {
	named := func(scope string) bool { return strings.EqualFold(scope, q.scope) }
	if q.scope == "" || named("everything") {
		return nil
	}
	if !slices.ContainsFunc(q.table.Scopes, named) {
		return malformed("The filter scope '%s' is not supported for %s", q.scope, q.table.Name)
	}
	if owner := q.table.byName["ownerid"]; owner != nil {
		mine := &filter{test: func(r rowRef) bool { return r.cell(owner) == UserID }}
		q.filter = &filter{op: "AND", operands: []*filter{q.filter, mine}}
	}
	return nil
}

func (b *binder) bindOrder(q *query) *apiError {
	for _, by := range q.order {
		c, err := b.column(by.field)
		if err != nil {
			return err
		}
		if !c.sortable() {
			return b.errorAt(by.field, "INVALID_FIELD", "field '%s' can not be sorted in a query call", c.Name)
		}
		q.sortBy = append(q.sortBy, c)
	}
	return nil
}
