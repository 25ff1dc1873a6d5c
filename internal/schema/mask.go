package schema

import (
	"slices"
	"strings"

	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

// Mask hides the values of one column, in all rows or in some.
type Mask interface {
	// Inputs lists the other fields of a row that decide what becomes of its
	// value. They are queried with the column, whether or not they have one.
	Inputs() []*salesforce.Field
	// Definition is a short text that changes whenever the masked values would.
	Definition() string
	NewRewrite() Rewrite
}

// Rewrite returns what stands in for a value that is not null. It may add to the
// batch's buffer, and serves one goroutine at a time.
type Rewrite func(b *rows.Batch, value rows.Cell, inputs []rows.Cell) rows.Cell

// placedMask is a Mask at work, with the indexes of its inputs among the queried fields.
type placedMask struct {
	column  int
	inputs  []int
	rewrite Rewrite
	cells   []rows.Cell
}

func (m *placedMask) apply(b *rows.Batch, fields, columns []rows.Cell) {
	if columns[m.column].IsNull() {
		return
	}
	m.cells = m.cells[:0]
	for _, index := range m.inputs {
		m.cells = append(m.cells, fields[index])
	}
	columns[m.column] = m.rewrite(b, columns[m.column], m.cells)
}

// Masked reports that some of the column's values are not the org's.
func (c *Column) Masked() bool { return c.mask != nil }

// MaskedFields names the fields whose columns are masked.
func (o *Object) MaskedFields() []string {
	var fields []string
	for _, column := range o.Columns {
		if column.Masked() {
			fields = append(fields, column.Field.Name)
		}
	}
	return fields
}

// Mask puts a mask on a field's column, if it has one. hashed says that it makes a hash of every value.
func (o *Object) Mask(field *salesforce.Field, mask Mask, hashed bool) {
	if column := o.Column(field); column != nil {
		column.mask = mask
		column.Hashed = hashed
	}
	o.protect(field)
}

// Withhold takes away a field's column. It is not for the key, the cursor or IsDeleted.
func (o *Object) Withhold(field *salesforce.Field, reason string) {
	o.Columns = slices.DeleteFunc(o.Columns, func(column Column) bool { return column.Field == field })
	o.noteLeftOut(field, reason)
	o.protect(field)
}

// Protects reports that the field is masked or withheld.
func (o *Object) Protects(field *salesforce.Field) bool { return slices.Contains(o.protected, field) }

// protect also keeps queries from using the field to tell when a row was made or edited.
func (o *Object) protect(field *salesforce.Field) {
	o.protected = append(o.protected, field)
	if o.Stamp == field {
		o.Stamp = nil
	}
	if o.Created == field {
		o.Created = nil
	}
}

func (o *Object) noteLeftOut(field *salesforce.Field, reason string) {
	if o.leftOut == nil {
		o.leftOut = map[string]string{}
	}
	o.leftOut[strings.ToLower(field.Name)] = reason
}

// WhyLeftOut says which setting leaves a field without a column, in words that
// can follow "because". It returns "" for any other field.
func (o *Object) WhyLeftOut(field string) string { return o.leftOut[strings.ToLower(field)] }
