package store

import (
	"context"
	"fmt"
	"slices"

	"source-salesforce/internal/rows"
)

// Encoding says how values leave the file, for a place that cannot hold them as
// they are. It applies alike to the rows that are written and to those that are compared.
type Encoding struct {
	// ReplaceNUL puts U+FFFD for each NUL, in text and in JSON.
	ReplaceNUL bool
	// JSONAsText and TimeAsText make such columns Text. A time reads 13:45:00.000Z.
	JSONAsText, TimeAsText bool
	// Spreadsheet keeps the live rows and the object's own fields, makes every
	// column Text, and puts an apostrophe before text that would run as a formula.
	Spreadsheet bool
}

// FormulaStarts holds the characters that make a spreadsheet run the text that they start.
const FormulaStarts = "=+-@\t\r\x00"

// Encoded returns the table as it is under the encoding.
func (t *ExportTable) Encoded(encoding Encoding) *ExportTable {
	commented := slices.ContainsFunc(t.Columns, func(column ExportColumn) bool { return column.Comment != "" })
	encoded := t.without(func(column ExportColumn) bool {
		// The flag that the store adds to an object without one is the only field with no label.
		addedFlag := sameName(column.Name, flagColumn) && commented && column.Comment == ""
		return encoding.Spreadsheet && (isMark(column.Name) || addedFlag)
	})
	encoded.liveOnly = encoding.Spreadsheet && !t.isMeta()
	for i, column := range encoded.Columns {
		encoded.Columns[i] = encoding.apply(column)
	}
	return encoded
}

func (e Encoding) apply(column ExportColumn) ExportColumn {
	kind := column.Kind
	if e.ReplaceNUL && kind == rows.Text {
		column.value = fmt.Sprintf("replace(%s, chr(0), chr(65533))", column.value)
	}
	if e.ReplaceNUL && kind == rows.JSON {
		column.value = fmt.Sprintf(`replace(replace(%s, '\u0000', '\ufffd'), chr(1), '\\')::JSON`, withoutEscapedBackslashes(column.value))
	}
	if e.Spreadsheet || e.JSONAsText && kind == rows.JSON || e.TimeAsText && kind == rows.Time {
		column = ExportColumn{Name: column.Name, Comment: column.Comment, value: convert(column.value, column.sqlType(), varchar)}
	}
	if e.Spreadsheet && (kind == rows.Text || kind == rows.JSON) {
		starts := joined([]byte(FormulaStarts), "", func(_ int, b byte) string { return fmt.Sprintf(`\x%02x`, b) })
		// A CASE for each column takes DuckDB many times as long to plan, which tells with hundreds of tables.
		column.value = fmt.Sprintf(`regexp_replace(%s, '^[%s]', '''\0')`, column.value, starts)
		// A spreadsheet may also split at a semicolon or a tab, and run what follows.
		column.quoted = true
	}
	return column
}

// withoutEscapedBackslashes hides them behind a byte that JSON never has, so that every backslash left starts an escape.
func withoutEscapedBackslashes(json string) string {
	return fmt.Sprintf(`replace(%s::VARCHAR, '\\', chr(1))`, json)
}

// ColumnsWithNUL names the columns in which the file has a NUL in any of the rows.
func (r ExportRows) ColumnsWithNUL(ctx context.Context) (names []string, err error) {
	var tests []string
	for _, column := range r.table.Columns {
		switch name := ident(column.Name); column.Kind {
		case rows.Text:
			tests = append(tests, fmt.Sprintf("CASE WHEN bool_or(contains(%s::VARCHAR, chr(0))) THEN %s END", name, literal(column.Name)))
		case rows.JSON:
			tests = append(tests, fmt.Sprintf(`CASE WHEN bool_or(contains(%s, '\u0000')) THEN %s END`, withoutEscapedBackslashes(name), literal(column.Name)))
		}
	}
	err = r.table.export.run(ctx, func(s *session) {
		var name string
		found := fmt.Sprintf("SELECT unnest([%s]::VARCHAR[]) AS name %s", list(tests, func(_ int, test string) string { return test }), r.from())
		s.each("FROM ("+found+") WHERE name IS NOT NULL", []any{&name}, func() { names = append(names, name) })
	})
	return names, err
}
