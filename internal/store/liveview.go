package store

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// liveQuery leaves out the database, which every client knows by another name.
func liveQuery(p qualifiedName) string {
	return fmt.Sprintf("SELECT * FROM %s.%s WHERE _deleted_at IS NULL", ident(p.schema), ident(p.name))
}

// viewDefinition returns the statements that make a table's live view in a database, with the table's comments.
func viewDefinition(database string, table *shape) []string {
	view := table.fullName.inSchemaFor("live")
	statements := []string{
		fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS %s.%s", database, ident(view.schema)),
		fmt.Sprintf("CREATE OR REPLACE VIEW %s AS %s", view.in(database), liveQuery(table.fullName)),
	}
	return append(statements, table.comments("VIEW", view.in(database))...)
}

// createView makes the view of a table's live rows. It is made anew after every
// change of the table, as a view remembers its columns.
func (s *session) createView(p qualifiedName) {
	if table := s.table(p); s.err == nil {
		s.exec(strings.Join(viewDefinition(alias, table), ";\n"))
		s.noteView(table)
	}
}

// noteView keeps the catalog in step with a live view that is made.
func (s *session) noteView(table *shape) {
	view := table.fullName.inSchemaFor("live")
	c := s.currentCatalog()
	c.views[view.folded()] = "CREATE VIEW " + view.String() + " AS " + liveQuery(table.fullName)
	c.viewShapes[view.folded()] = table
	s.warnOfAmbiguousName(table.fullName.schema, view.schema)
}

// warnOfAmbiguousName is needed because a client names the database after the
// file, so live.duckdb makes live.account ambiguous.
func (s *session) warnOfAmbiguousName(schemas ...string) {
	stem, _, _ := strings.Cut(fold(filepath.Base(s.path)), ".")
	clashes := slices.ContainsFunc(schemas, func(schema string) bool { return stem == fold(schema) })
	if stem != "main" && clashes && !s.warnedOfName {
		s.warnedOfName = true
		s.options.Log.Warnf("%s has the name of one of its schemas, which DuckDB's clients find ambiguous. Rename the file.", s.path)
	}
}

// hasOurView reports whether the table's live view has exactly the query that createView gives it.
func (s *session) hasOurView(p qualifiedName) bool {
	// DuckDB prints the definition anew, with quotes and brackets of its own choosing.
	bare := func(sql string) string {
		return strings.Map(func(r rune) rune {
			if strings.ContainsRune(` "();`, r) {
				return -1
			}
			return r
		}, fold(sql))
	}
	definition, exists := s.currentCatalog().views[p.inSchemaFor("live").folded()]
	return exists && strings.HasSuffix(bare(definition), bare(p.name+" AS "+liveQuery(p)))
}

// hasCurrentView reports whether the table's live view is ours and has the table's comments.
func (s *session) hasCurrentView(table *shape) bool {
	view := s.currentCatalog().viewShapes[table.fullName.inSchemaFor("live").folded()]
	return s.hasOurView(table.fullName) && view.hasCommentsOf(table)
}

// hasCommentsOf disregards a comment that the other lacks, which is the user's.
func (t *shape) hasCommentsOf(other *shape) bool {
	if t == nil || other.comment != "" && t.comment != other.comment {
		return false
	}
	return !slices.ContainsFunc(other.columns, func(wanted storedColumn) bool {
		column := t.column(wanted.name)
		return wanted.comment != "" && (column == nil || column.comment != wanted.comment)
	})
}
