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
	Fields  []*salesforce.Field
	Names   []string
	sources []source
	// direct is set when every column is one field as it stands.
	direct bool
	masks  []placedMask
}

// source is where one column's value comes from.
type source struct {
	index int
	parts []placedPart
	// For a base64 field, the value is a URL path: before, the row's Id, then after.
	before, after string
}

// placedPart is a component of a compound, with its index among the queried fields.
type placedPart struct {
	// key is spelled as JSON, with its colon.
	key   string
	index int
	kind  rows.Kind
}

// Project plans a read of the columns. root is the path of the API version.
func (o *Object) Project(columns []Column, root string) *Projection {
	p := &Projection{direct: true}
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
		var from source
		switch {
		case column.path:
			from.before = root + "/sobjects/" + o.Name + "/"
			from.after = "/" + column.Field.Name
		case column.parts == nil:
			from.index = place(column.Field)
		}
		for _, part := range column.parts {
			from.parts = append(from.parts, placedPart{`"` + part.key + `":`, place(part.field), part.field.Kind()})
		}
		if column.mask != nil {
			mask := placedMask{column: len(p.sources), rewrite: column.mask.NewRewrite()}
			for _, field := range column.mask.Inputs() {
				mask.inputs = append(mask.inputs, place(field))
			}
			p.masks = append(p.masks, mask)
		}
		p.direct = p.direct && !column.path && column.parts == nil
		p.Names = append(p.Names, column.Name)
		p.sources = append(p.sources, from)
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
	width := len(p.sources)
	out.Width = width
	out.Cells = slices.Grow(out.Cells[:0], in.Len()*width)[:in.Len()*width]
	for r := range in.Len() {
		fields := in.Row(r)
		columns := out.Row(r)
		for i := range p.sources {
			switch from := &p.sources[i]; {
			case p.direct || from.parts == nil && from.after == "":
				columns[i] = fields[from.index]
			case from.parts != nil:
				columns[i] = compound(in, fields, from.parts)
			default:
				start := len(in.Buf)
				in.Buf = append(append(append(in.Buf, from.before...), in.Text(fields[0])...), from.after...)
				columns[i] = rows.Span(start, len(in.Buf))
			}
		}
		for i := range p.masks {
			p.masks[i].apply(in, fields, columns)
		}
	}
	out.Buf = in.Buf
}

// compound writes an address or location as REST would: null if all its parts are.
func compound(b *rows.Batch, fields []rows.Cell, parts []placedPart) rows.Cell {
	start := len(b.Buf)
	empty := true
	buf := append(b.Buf, '{')
	for _, part := range parts {
		cell := fields[part.index]
		empty = empty && cell.IsNull()
		buf = append(scan.AppendCell(append(buf, part.key...), b, cell, part.kind), ',')
	}
	if empty {
		return rows.Null
	}
	buf[len(buf)-1] = '}'
	b.Buf = buf
	return rows.Span(start, len(buf))
}
