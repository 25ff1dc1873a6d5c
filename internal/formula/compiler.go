package formula

import (
	"cmp"
	"errors"
	"slices"
)

// Compiler compiles the formulas of one org for one file.
type Compiler struct {
	Schema Schema
	// TimeZone is the user's TimeZoneSidKey, which TODAY and DATEVALUE need. It
	// must be a name in DuckDB's pg_timezone_names(), or their SQL does not bind.
	TimeZone string
	// Now is SQL for the TIMESTAMPTZ that the clock shows, and may read the row as RowAlias. The default is now().
	Now string
}

// Formula is a compiled formula field.
type Formula struct {
	Object string
	Field  Field
	// Table holds the object's rows.
	Table Table

	// Value is the field's value as the API would give it: NULL for a blank or an error, or false for a checkbox.
	Value *Expr
	// Matches holds where the field's column has that value, rounded to the
	// field's scale or to more digits. It is never NULL.
	Matches *Expr

	// Joins lists the parents that the formula reads, each after the one that leads to it.
	Joins []*Join
	// Inputs lists the columns that it reads, also through other formulas and to find parents.
	Inputs []Input
	// ReadsClock is set if the value can change with no change to any input.
	ReadsClock bool
	// ReadsTimeOfDay is set if it can do so at any moment, and not only at the user's midnight.
	ReadsTimeOfDay bool
}

// SQL is a query that stands alone, of each row's key and the formula's value.
func (f *Formula) SQL() string { return Select(f.Table, f) }

// Join is a parent that a formula reads. Among the formulas of one object, joins with the same Alias are the same.
type Join struct {
	// From is the parent that names this one, or nil if the formula's own row does.
	From *Join
	// Reference is the field of that row that holds this parent's Id.
	Reference Field
	Object    string
	Table     Table
	// Alias is the quoted name that SQL gives the parent.
	Alias string
	// SQL is the LEFT JOIN clause. It follows the row, as RowAlias, and From's clause.
	SQL string

	// path is Alias without its quotes.
	path string
}

// Input is a column that a formula reads.
type Input struct {
	// Join is the parent that has the column, or nil for the formula's own row.
	Join   *Join
	Object string
	Field  Field
}

// Compile compiles a field that has a Formula or Mirrors. The error is always an *Unsupported.
func (c Compiler) Compile(object, name string) (*Formula, error) {
	f, refusal := c.compile(object, name)
	if refusal != nil {
		return nil, refusal
	}
	return f, nil
}

func (c Compiler) compile(object, name string) (*Formula, *Unsupported) {
	table, err := c.Schema.Table(object)
	if err != nil {
		return nil, missingInput(object, err)
	}
	run := compilation{Compiler: c, computed: map[fieldOfRow]value{}}
	own := row{object: object}
	field, refusal := run.lookUp(own, name)
	switch {
	case refusal != nil:
		return nil, refusal
	case !field.isComputed():
		return nil, missingInput(own.nameOf(field.Name), errors.New("it has no formula"))
	case field.Column == "":
		return nil, missingInput(own.nameOf(field.Name), errNoColumn)
	}
	computed, refusal := run.compute(own, field)
	if refusal != nil {
		return nil, refusal
	}
	f := &run.formula
	f.Object = object
	f.Field = field
	f.Table = table
	f.Value, f.Matches = result(computed, field)
	if max(layersOf(f.Value), layersOf(f.Matches)) > maxLayers {
		return nil, pastLimit(maxLayers, "steps that each build on the one before")
	}
	return f, nil
}

// compilation is the state of one call of Compile.
type compilation struct {
	Compiler
	// formula gathers the joins, inputs and uses of the clock.
	formula Formula
	// computed holds the formulas that are done, so that each is compiled once however often it is read.
	computed map[fieldOfRow]value
	// chain names the formulas that are being compiled, the outermost first.
	chain []string
	terms int
}

type fieldOfRow struct {
	join *Join
	name string
}

// scope is what the names in one formula's text depend on.
type scope struct {
	row          row
	blanksAsZero bool
}

// compute gives a formula's value before it is rounded, as other formulas see it.
func (c *compilation) compute(at row, field Field) (value, *Unsupported) {
	key := fieldOfRow{at.join, field.Name}
	if known, ok := c.computed[key]; ok {
		return known, nil
	}
	name := at.nameOf(field.Name)
	if slices.Contains(c.chain, name) {
		return value{}, unsupported(CauseCycle, name, "%s reads itself", name)
	}
	if len(c.chain) == maxChain {
		return value{}, pastLimit(maxChain, "formulas that read one another in a row")
	}
	c.chain = append(c.chain, name)
	v, refusal := c.definition(at, field)
	c.chain = c.chain[:len(c.chain)-1]
	if refusal != nil {
		if len(c.chain) > 0 && refusal.Cause != CauseLimit {
			refusal.Via = cmp.Or(refusal.Via, name)
		}
		return value{}, refusal
	}
	c.computed[key] = v
	return v, nil
}

func (c *compilation) definition(at row, field Field) (value, *Unsupported) {
	if field.Formula == "" {
		return c.mirror(at, field)
	}
	tree, refusal := parse(field.Formula)
	if refusal != nil {
		return value{}, refusal
	}
	v, refusal := c.evaluate(tree, scope{at, field.BlanksAsZero})
	if refusal != nil {
		return value{}, refusal
	}
	return asDeclared(v, field)
}

func (c *compilation) evaluate(t term, in scope) (value, *Unsupported) {
	c.terms++
	if c.terms > maxTerms {
		return value{}, pastLimit(maxTerms, "values, operators and calls, with the formulas that it reads")
	}
	switch t := t.(type) {
	case numberTerm:
		return numberLiteral(string(t))
	case textTerm:
		return textLiteral(string(t)), nil
	case keywordTerm:
		if t == "NULL" {
			return value{kind: nullKind}, nil
		}
		return boolean(sql(string(t))), nil
	case Reference:
		return c.reference(t, in)
	}
	return c.call(t.(callTerm), in)
}
