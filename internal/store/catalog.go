package store

import (
	"cmp"
	"maps"
	"slices"
)

// catalog is what the file holds, by folded name. It is read once and kept in
// step with the store's own changes. It is discarded when a transaction fails,
// and when another process has written the file.
type catalog struct {
	tables map[qualifiedName]*shape
	// views holds each view's definition.
	views map[qualifiedName]string
	// viewShapes holds each view's columns and comments.
	viewShapes map[qualifiedName]*shape
	// macros holds each macro's definition. It and entries are nil until they are first needed.
	macros  map[qualifiedName]string
	entries map[qualifiedName]*entry
	// history says how far each table's history is known to agree with it.
	history map[qualifiedName]historyProgress
}

// shape is a table's definition.
type shape struct {
	fullName qualifiedName
	comment  string
	columns  []storedColumn
	// index gives each column's position by its folded name.
	index map[string]int
}

type storedColumn struct {
	name, comment string
	sqlType       sqlType
}

func newShape(p qualifiedName) *shape { return &shape{fullName: p, index: map[string]int{}} }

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

// missing returns the first of the columns that the table lacks, or has with
// another type, and nil if there is none. A nil table lacks them all.
func (t *shape) missing(columns []storedColumn) *storedColumn {
	for i, wanted := range columns {
		if t == nil || t.column(wanted.name) == nil || t.column(wanted.name).sqlType != wanted.sqlType {
			return &columns[i]
		}
	}
	return nil
}

func (t *shape) hasAll(columns []storedColumn) bool { return t.missing(columns) == nil }

// lateColumns returns the columns behind the marks, with which a new table ends.
func (t *shape) lateColumns() []storedColumn {
	i := slices.IndexFunc(t.columns, func(column storedColumn) bool { return isMark(column.name) })
	for 0 <= i && i < len(t.columns) && isMark(t.columns[i].name) {
		i++
	}
	return t.columns[max(i, 0):]
}

func (s *session) hasMacro(p qualifiedName) bool {
	_, exists := s.macros()[p.folded()]
	return exists
}

// macros reads the macros only when they are asked for, because DuckDB lists its
// own thousands of functions along with the file's.
func (s *session) macros() map[qualifiedName]string {
	c := s.currentCatalog()
	if c.macros == nil && s.err == nil {
		macros := map[qualifiedName]string{}
		var macro qualifiedName
		var definition string
		s.each("SELECT schema_name, function_name, coalesce(macro_definition, '') FROM duckdb_functions() WHERE database_name = ?",
			[]any{&macro.schema, &macro.name, &definition}, func() { macros[macro.folded()] += definition }, alias)
		if s.err == nil {
			c.macros = macros
		}
	}
	return c.macros
}

// table returns nil for a table that the file lacks.
func (s *session) table(p qualifiedName) *shape { return s.currentCatalog().tables[p.folded()] }

// currentCatalog reads the catalog if it is not cached.
func (s *session) currentCatalog() *catalog {
	if s.catalog != nil {
		return s.catalog
	}
	c := &catalog{
		tables:     map[qualifiedName]*shape{},
		views:      map[qualifiedName]string{},
		viewShapes: map[qualifiedName]*shape{},
		history:    map[qualifiedName]historyProgress{},
	}
	const here = " WHERE database_name = '" + alias + "' AND NOT internal"
	var p qualifiedName
	var column storedColumn
	var definition string
	s.each("SELECT schema_name, view_name, sql, coalesce(comment, '') FROM duckdb_views()"+here, []any{&p.schema, &p.name, &definition, &column.comment}, func() {
		view := newShape(p)
		view.comment = column.comment
		c.views[p.folded()] = definition
		c.viewShapes[p.folded()] = view
	})
	s.each("SELECT schema_name, table_name, coalesce(comment, '') FROM duckdb_tables()"+here, []any{&p.schema, &p.name, &column.comment}, func() {
		table := newShape(p)
		table.comment = column.comment
		c.tables[p.folded()] = table
	})
	s.each("SELECT schema_name, table_name, column_name, data_type, coalesce(comment, '') FROM duckdb_columns()"+here+" ORDER BY table_oid, column_index",
		[]any{&p.schema, &p.name, &column.name, &column.sqlType, &column.comment}, func() {
			if relation := cmp.Or(c.tables[p.folded()], c.viewShapes[p.folded()]); relation != nil {
				relation.add(column)
			}
		})
	if s.err == nil {
		s.catalog = c
	}
	return c
}

// refresh takes in a file that others may have changed.
func (s *session) refresh() {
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
	if slices.ContainsFunc(bookkeepingTables, func(p qualifiedName) bool { return !s.has(p) }) {
		// What is adopted is saved along with the new registry, whose absence is part of the evidence.
		s.examine(slices.Collect(maps.Keys(s.entries())))
		s.checkpointed(func() {
			s.exec(metaTables)
			s.saveEntries()
		})
		s.catalog = nil
	}
	if s.released == nil {
		s.dropIncoming(isUnresumable)
	}
}

// dropIncoming drops the unfinished replacements that unwanted picks.
func (s *session) dropIncoming(unwanted func(qualifiedName) bool) {
	for p := range s.currentCatalog().tables {
		if s.isIncoming(p) && unwanted(p) {
			s.drop(p)
		}
	}
}

func (s *session) drop(p qualifiedName) {
	s.execf("DROP TABLE IF EXISTS %s", p)
	delete(s.currentCatalog().tables, p.folded())
}
