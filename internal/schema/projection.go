package schema

import (
	"slices"
	"strings"

	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/scan"
)

// part is one component of an address or location.
type part struct {
	key   string
	field *salesforce.Field
}

// compoundKeys is in the order in which REST writes them.
var compoundKeys = []string{"city", "country", "countryCode", "geocodeAccuracy", "latitude", "longitude", "postalCode", "state", "stateCode", "street"}

func partsOf(compound *salesforce.Field, describe *salesforce.Describe) []part {
	var parts []part
	for _, key := range compoundKeys {
		for i := range describe.Fields {
			field := &describe.Fields[i]
			name := strings.TrimSuffix(strings.ToLower(field.Name), "__s")
			if strings.EqualFold(field.Compound, compound.Name) && field != compound && strings.HasSuffix(name, strings.ToLower(key)) {
				parts = append(parts, part{key, field})
				break
			}
		}
	}
	return parts
}

// Projection says which fields to query for some columns, and makes the
// columns' rows from the fields' rows.
type Projection struct {
	// Fields starts with Id, if the object has a usable one.
	Fields []*salesforce.Field
	Names  []string
	// indexes has each column's field. That of a column in built only stands in until it is built.
	indexes []int
	built   []builtColumn
	masks   []placedMask
}

// builtColumn is a column that is not one field as it stands.
type builtColumn struct {
	column int
	// For an address or location, parts has the indexes of its components, and members their keys.
	parts   []int
	members []scan.Member
	// For a base64 field, the value is a URL path: before, the row's Id, then after.
	before, after string
}

// Project plans a read of the columns. root is the path of the API version.
func (o *Object) Project(columns []Column, root string) *Projection {
	p := &Projection{}
	places := map[*salesforce.Field]int{}
	place := func(field *salesforce.Field) int {
		if _, placed := places[field]; !placed {
			places[field] = len(p.Fields)
			p.Fields = append(p.Fields, field)
		}
		return places[field]
	}
	if o.ID != nil {
		place(o.ID)
	}
	for _, column := range columns {
		index := 0
		built := builtColumn{column: len(p.indexes)}
		switch {
		case column.path:
			built.before = root + "/sobjects/" + o.Name + "/"
			built.after = "/" + column.Field.Name
			p.built = append(p.built, built)
		case column.parts != nil:
			opener := "{"
			for _, part := range column.parts {
				built.parts = append(built.parts, place(part.field))
				built.members = append(built.members, scan.NewMember(opener+`"`+part.key+`":`, part.field.Kind()))
				opener = ","
			}
			p.built = append(p.built, built)
		default:
			index = place(column.Field)
		}
		if column.mask != nil {
			mask := placedMask{column: len(p.indexes), rewrite: column.mask.NewRewrite()}
			for _, field := range column.mask.Inputs() {
				mask.inputs = append(mask.inputs, place(field))
			}
			p.masks = append(p.masks, mask)
		}
		p.Names = append(p.Names, column.Name)
		p.indexes = append(p.indexes, index)
	}
	return p
}

// NeedsREST names a field that Bulk refuses, or returns "".
func NeedsREST(fields []*salesforce.Field) string {
	for _, field := range fields {
		if field.Type == "base64" || field.Kind() == rows.JSON {
			return field.Name
		}
	}
	return ""
}

// OneRowPerPage reports whether the fields make REST spend a call on each row.
func OneRowPerPage(fields []*salesforce.Field) bool {
	return slices.ContainsFunc(fields, func(field *salesforce.Field) bool { return field.Type == "base64" })
}

// Apply fills out with the columns of in's rows. The two share in's buffer.
// Every row passes here on its way to any destination or comparison, so this is
// the one place where masks are applied.
func (p *Projection) Apply(in, out *rows.Batch) {
	width := len(p.indexes)
	out.Width = width
	out.Cells = slices.Grow(out.Cells[:0], in.Len()*width)[:in.Len()*width]
	for r := range in.Len() {
		fields := in.Row(r)
		columns := out.Row(r)
		for i, index := range p.indexes {
			columns[i] = fields[index]
		}
		for i := range p.built {
			columns[p.built[i].column] = p.built[i].build(in, fields)
		}
		for i := range p.masks {
			p.masks[i].apply(in, fields, columns)
		}
	}
	out.Buf = in.Buf
}

// build writes the column's value at the end of the batch's buffer. An address or
// location is as REST would give it: null if all its parts are.
func (c *builtColumn) build(b *rows.Batch, fields []rows.Cell) rows.Cell {
	start := len(b.Buf)
	if c.parts == nil {
		b.Buf = append(append(append(b.Buf, c.before...), b.Text(fields[0])...), c.after...)
		return rows.Span(start, len(b.Buf))
	}
	var room [16]rows.Cell
	cells := room[:0]
	empty := true
	for _, index := range c.parts {
		cells = append(cells, fields[index])
		empty = empty && fields[index].IsNull()
	}
	if empty {
		return rows.Null
	}
	b.Buf = append(scan.AppendMembers(b.Buf, b, cells, c.members), '}')
	return rows.Span(start, len(b.Buf))
}
