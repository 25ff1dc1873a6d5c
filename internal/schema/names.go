package schema

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"source-salesforce/internal/config"
)

// Names hands out names that are unique in any letter case.
type Names map[string]bool

// Reserve marks a name as taken.
func (n Names) Reserve(name string) { n[strings.ToLower(name)] = true }

// Claim returns wanted if it is free, and otherwise adds the API name to it.
func (n Names) Claim(wanted, apiName string) string {
	for n[strings.ToLower(wanted)] {
		wanted += " (" + apiName + ")"
	}
	n.Reserve(wanted)
	return wanted
}

// DisplayName is a label made fit for a table or column. A leading underscore
// is dropped, as such names belong to the columns that the loader adds.
func DisplayName(label, apiName string) string {
	words := strings.FieldsFunc(label, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	if strings.HasPrefix(label, "__MISSING LABEL__") {
		words = nil
	}
	return cmp.Or(strings.TrimLeft(strings.Join(words, " "), "_"), apiName)
}

// Rename names the columns in the given style and sorts them. In the label
// style, given maps fields to the names that they had before; the result is
// that map with the new ones added, so an edited label renames nothing.
func (o *Object) Rename(style string, given map[string]string) map[string]string {
	names := map[string]string{}
	taken := Names{"id": true, "isdeleted": true, "rowid": true}
	for field, name := range given {
		// A field whose letter case has changed is the same field.
		if i := slices.IndexFunc(o.Columns, func(c Column) bool { return strings.EqualFold(c.Field.Name, field) }); i >= 0 {
			field = o.Columns[i].Field.Name
		}
		names[field] = name
		taken.Reserve(name)
	}
	// Standard fields get first choice of a label.
	slices.SortFunc(o.Columns, func(a, b Column) int {
		return cmp.Or(strings.Count(a.Field.Name, "__")-strings.Count(b.Field.Name, "__"), strings.Compare(a.Field.Name, b.Field.Name))
	})
	for i := range o.Columns {
		column := &o.Columns[i]
		field := column.Field
		switch {
		case style == config.NamesAPI:
			column.Name = field.Name
		case style != config.NamesLabel || field.Name == "Id" || field == o.IsDeleted:
			column.Name = strings.ToLower(field.Name)
		default:
			if names[field.Name] == "" {
				names[field.Name] = taken.Claim(DisplayName(field.Label, field.Name), field.Name)
			}
			column.Name = names[field.Name]
		}
	}
	o.sortColumns()
	return names
}

func (o *Object) sortColumns() {
	slices.SortFunc(o.Columns, func(a, b Column) int { return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
}

// Select keeps the key and the columns that a catalog lists, spelled as it
// spells them, since the platform strips every other key. properties maps each
// property to its field's API name, where the catalog gives one. Select returns
// the properties that are no columns.
func (o *Object) Select(properties map[string]string) (unknown []string) {
	byField := map[string]string{}
	for property, field := range properties {
		field = strings.ToLower(cmp.Or(field, property))
		byField[field] = max(byField[field], property)
	}
	var kept []Column
	for _, column := range o.Columns {
		field := strings.ToLower(column.Field.Name)
		if _, listed := properties[column.Name]; listed && byField[field] == "" && properties[column.Name] == "" {
			field = strings.ToLower(column.Name)
		}
		if property := byField[field]; property != "" || column.Field == o.ID {
			column.Name = cmp.Or(property, column.Name)
			kept = append(kept, column)
			delete(byField, field)
		}
	}
	o.Columns = kept
	o.sortColumns()
	for _, property := range byField {
		if !strings.HasPrefix(property, "_") && !strings.EqualFold(property, "isdeleted") {
			unknown = append(unknown, property)
		}
	}
	slices.Sort(unknown)
	return unknown
}
