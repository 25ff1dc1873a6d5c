package store

import (
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/rows"
)

var (
	markColumns = []storedColumn{
		{name: syncedAtColumn, sqlType: timestampTZ}, {name: deletedAtColumn, sqlType: timestampTZ}, {name: deletedByColumn, sqlType: varchar},
	}
	validityColumns = []storedColumn{{name: validFromColumn, sqlType: timestampTZ}, {name: validToColumn, sqlType: timestampTZ}}
)

func isMark(name string) bool {
	return slices.ContainsFunc(markColumns, func(mark storedColumn) bool { return sameName(mark.name, name) })
}

// wantedShape returns the table at p as it has to be to take the columns and
// their values. Stored columns stay, in their order.
func (s *session) wantedShape(p qualifiedName, comment string, columns []rows.Column, requirements []columnRequirements) *shape {
	wanted := newShape(p)
	if stored := s.table(p); stored != nil {
		wanted.comment = stored.comment
		for _, column := range stored.columns {
			wanted.add(column)
		}
	}
	setComment(&wanted.comment, comment)
	for i, declared := range columns {
		measure := func() columnRequirements { return s.measure(p, declared.Name) }
		if wanted.column(declared.Name) == nil {
			wanted.add(storedColumn{name: declared.Name, sqlType: declaredType(declared)})
			measure = func() columnRequirements { return columnRequirements{} }
		}
		column := wanted.column(declared.Name)
		column.sqlType = widen(column.sqlType, declaredType(declared), requirements[i], measure)
		setComment(&column.comment, declared.Comment)
	}
	wanted.addMissing(markColumns)
	return wanted
}

// setComment leaves a comment that the user wrote where the source has none.
func setComment(comment *string, declared string) {
	if declared != "" {
		*comment = cleanComment(declared)
	}
}

func cleanComment(text string) string { return strings.ReplaceAll(text, "\x00", "") }

func (t *shape) addMissing(columns []storedColumn) {
	for _, column := range columns {
		if t.column(column.name) == nil {
			t.add(column)
		}
	}
}

func (t *shape) sameAs(other *shape) bool {
	return other != nil && t.comment == other.comment && slices.Equal(t.columns, other.columns)
}

// reshape creates or alters the table. wanted starts with the stored columns.
func (s *session) reshape(wanted *shape) {
	statements := tableDefinition(wanted)
	if stored := s.table(wanted.fullName); stored != nil {
		statements = s.alterations(stored, wanted)
	}
	if len(statements) > 0 {
		s.exec(strings.Join(statements, ";\n"))
	}
	s.currentCatalog().tables[wanted.fullName.folded()] = wanted
}

// tableDefinition returns the statements that create a table, with its comments.
func tableDefinition(table *shape) []string {
	p := table.fullName
	columns := list(table.columns, func(_ int, column storedColumn) string { return ident(column.name) + " " + string(column.sqlType) })
	statements := []string{
		fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS %s.%s", alias, ident(p.schema)),
		fmt.Sprintf("CREATE TABLE %s (%s)", p, columns),
	}
	return append(statements, table.comments("TABLE", p.String())...)
}

// comments returns the statements that give the named TABLE or VIEW the comments of t.
func (t *shape) comments(keyword, name string) (statements []string) {
	if t.comment != "" {
		statements = append(statements, fmt.Sprintf("COMMENT ON %s %s IS %s", keyword, name, literal(t.comment)))
	}
	for _, column := range t.columns {
		if column.comment != "" {
			statements = append(statements, fmt.Sprintf("COMMENT ON COLUMN %s.%s IS %s", name, ident(column.name), literal(column.comment)))
		}
	}
	return statements
}

// alterations returns the statements that turn a stored table into the wanted one.
func (s *session) alterations(stored, wanted *shape) (statements []string) {
	p := wanted.fullName
	add := func(format string, parts ...any) { statements = append(statements, fmt.Sprintf(format, parts...)) }
	for i, column := range wanted.columns {
		name := ident(column.name)
		was := storedColumn{sqlType: column.sqlType}
		if i < len(stored.columns) {
			was = stored.columns[i]
		} else {
			add("ALTER TABLE %s ADD COLUMN %s %s", p, name, column.sqlType)
		}
		if was.sqlType != column.sqlType {
			add("ALTER TABLE %s ALTER %s TYPE %s USING %s", p, name, column.sqlType, convert(name, was.sqlType, column.sqlType))
			s.options.Log.Warnf("%s.%s: widening column %s from %s to %s to hold its values", p.schema, displayName(p), column.name, was.sqlType, column.sqlType)
		}
		if was.comment != column.comment {
			add("COMMENT ON COLUMN %s.%s IS %s", p, name, literal(column.comment))
		}
	}
	if stored.comment != wanted.comment {
		add("COMMENT ON TABLE %s IS %s", p, literal(wanted.comment))
	}
	return statements
}
