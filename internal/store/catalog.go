package store

import (
	"slices"
	"strings"
)

// catalog is what the file holds. It is read once, and kept in step with the
// store's own changes. Its keys are folded.
type catalog struct {
	tables map[place]*shape
	views  map[place]bool
}

// shape is a table's definition.
type shape struct {
	place   place
	comment string
	columns []storedColumn
	// index gives each column's position by its folded name.
	index map[string]int
}

type storedColumn struct {
	name, comment string
	sqlType       sqlType
}

func newShape(p place) *shape { return &shape{place: p, index: map[string]int{}} }

func (t *shape) add(column storedColumn) {
	t.index[fold(column.name)] = len(t.columns)
	t.columns = append(t.columns, column)
}

// column returns nil for a column that the table lacks.
func (t *shape) column(name string) *storedColumn {
	if i, ok := t.index[fold(name)]; ok {
		return &t.columns[i]
	}
	return nil
}

// table returns nil for a table that the file lacks.
func (s *session) table(p place) *shape { return s.known().tables[p.folded()] }

func (s *session) known() *catalog {
	if s.catalog != nil {
		return s.catalog
	}
	c := &catalog{tables: map[place]*shape{}, views: map[place]bool{}}
	const here = " WHERE database_name = '" + alias + "' AND NOT internal"
	var p place
	var column storedColumn
	s.each("SELECT schema_name, view_name FROM duckdb_views()"+here, []any{&p.schema, &p.name}, func() { c.views[p.folded()] = true })
	s.each("SELECT schema_name, table_name, coalesce(comment, '') FROM duckdb_tables()"+here, []any{&p.schema, &p.name, &column.comment}, func() {
		table := newShape(p)
		table.comment = column.comment
		c.tables[p.folded()] = table
	})
	s.each("SELECT schema_name, table_name, column_name, data_type, coalesce(comment, '') FROM duckdb_columns()"+here+" ORDER BY table_oid, column_index",
		[]any{&p.schema, &p.name, &column.name, &column.sqlType, &column.comment}, func() {
			if table := c.tables[p.folded()]; table != nil {
				table.add(column)
			}
		})
	if s.err == nil {
		s.catalog = c
	}
	return c
}

// inspect takes in a file that others may have changed.
func (s *session) inspect() {
	before := s.catalog
	s.catalog = nil
	s.checkFormat()
	if s.options.ReadOnly {
		return
	}
	if before != nil {
		for p := range before.tables {
			if s.table(p) == nil {
				s.dropped[p] = true
			}
		}
	}
	if slices.ContainsFunc([]place{settingsTable, stateTable, runsTable}, func(p place) bool { return s.table(p) == nil }) {
		s.checkpointed(func() { s.exec(metaTables) })
		s.catalog = nil
	}
	if s.released == nil {
		s.dropIncoming(isFleeting)
	}
}

// dropIncoming drops the unfinished replacements that unwanted picks.
func (s *session) dropIncoming(unwanted func(place) bool) {
	for p := range s.known().tables {
		if strings.HasPrefix(p.name, incomingPrefix) && unwanted(p) {
			s.drop(p)
		}
	}
}

func (s *session) drop(p place) {
	s.execf("DROP TABLE IF EXISTS %s", p)
	delete(s.known().tables, p.folded())
}
