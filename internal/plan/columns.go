package plan

import (
	"cmp"
	"strings"

	"source-salesforce/internal/config"
)

// Column returns the name of a field's column in a DuckDB table.
func (n Naming) Column(field string) string {
	switch n.Style {
	case config.NamesAPI:
		return field
	case config.NamesLabel:
		return cmp.Or(n.Columns[field], strings.ToLower(field))
	}
	return strings.ToLower(field)
}

// FieldsByColumn maps the columns of a DuckDB table, in lower case, to their
// fields. Those that are being filled, or are no longer refreshed, are among them.
func (s State) FieldsByColumn() map[string]string {
	fields := make(map[string]string, len(s.Fields))
	for field, column := range s.StaleColumns {
		fields[strings.ToLower(column)] = field
	}
	add := func(definitions map[string]string) {
		for field := range definitions {
			fields[strings.ToLower(s.Naming.Column(field))] = field
		}
	}
	add(s.Fields)
	if s.Unfinished != nil {
		add(s.Unfinished.Fields)
	}
	return fields
}
