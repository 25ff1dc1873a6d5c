package store

import (
	"fmt"
	"path/filepath"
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
	p, stored := wanted.fullName, s.table(wanted.fullName)
	var statements []string
	add := func(format string, parts ...any) { statements = append(statements, fmt.Sprintf(format, parts...)) }
	created := stored == nil
	if created {
		stored = newShape(p)
		add("CREATE SCHEMA IF NOT EXISTS %s.%s", alias, ident(p.schema))
		add("CREATE TABLE %s (%s)", p, list(wanted.columns, func(_ int, c storedColumn) string { return ident(c.name) + " " + string(c.sqlType) }))
	}
	for i, column := range wanted.columns {
		var was storedColumn
		switch name := ident(column.name); {
		case i < len(stored.columns):
			was = stored.columns[i]
			if was.sqlType != column.sqlType {
				add("ALTER TABLE %s ALTER %s TYPE %s USING %s", p, name, column.sqlType, convert(name, was.sqlType, column.sqlType))
				s.options.Log.Warnf("%s.%s: widening column %s from %s to %s to hold its values", p.schema, displayName(p), column.name, was.sqlType, column.sqlType)
			}
		case !created:
			add("ALTER TABLE %s ADD COLUMN %s %s", p, name, column.sqlType)
		}
		if was.comment != column.comment {
			add("COMMENT ON COLUMN %s.%s IS %s", p, ident(column.name), literal(column.comment))
		}
	}
	if stored.comment != wanted.comment {
		add("COMMENT ON TABLE %s IS %s", p, literal(wanted.comment))
	}
	if len(statements) > 0 {
		s.exec(strings.Join(statements, ";\n"))
	}
	s.currentCatalog().tables[p.folded()] = wanted
}

// createView makes the view of a table's live rows. It is made anew after every
// change of the table, as a view remembers its columns.
func (s *session) createView(p qualifiedName) {
	view := p.inSchemaFor("live")
	// A client names the database after the file, so live.duckdb makes live.account ambiguous.
	stem, _, _ := strings.Cut(fold(filepath.Base(s.path)), ".")
	if stem != "main" && (stem == fold(p.schema) || stem == fold(view.schema)) && !s.warnedOfName {
		s.warnedOfName = true
		s.options.Log.Warnf("%s has the name of one of its schemas, which DuckDB's clients find ambiguous. Rename the file.", s.path)
	}
	s.execf("CREATE SCHEMA IF NOT EXISTS %s.%s; CREATE OR REPLACE VIEW %s AS %s", alias, ident(view.schema), view, liveQuery(p))
	s.currentCatalog().views[view.folded()] = "CREATE VIEW " + view.String() + " AS " + liveQuery(p)
}

// liveQuery leaves out the database, which every client knows by another name.
func liveQuery(p qualifiedName) string {
	return fmt.Sprintf("SELECT * FROM %s.%s WHERE _deleted_at IS NULL", ident(p.schema), ident(p.name))
}
