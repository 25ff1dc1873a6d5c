package store

// The companions in the schema meta go to every target along with the objects' tables.
// Most targets have one namespace, so there meta.fields is named meta_fields. A view
// goes as a table, since what it reads may be bookkeeping, which stays in the file.

import (
	"cmp"
	"fmt"
)

const metaSchema = "meta"

func (l *listedCompanion) isMeta() bool { return l.Schema == metaSchema && l.Kind != CompanionMacro }

func (l *listedCompanion) exportName() string { return l.Schema + "_" + l.Name }

func (t *ExportTable) isMeta() bool { return sameName(t.place.schema, metaSchema) }

// source is the SQL for the table's rows, which have a rowid.
func (t *ExportTable) source() string { return cmp.Or(t.viewRows, t.place.String()) }

// metaTables lists those that wanted picks. One whose name an object's table has is left out.
func (e *Export) metaTables(s *session, wanted func(*ExportTable) bool) (tables []*ExportTable) {
	for _, entry := range s.ownCompanions() {
		if !entry.isMeta() || s.owns(qualifiedName{"main", entry.exportName()}) {
			continue
		}
		table := e.newTable(s.shapeOf(entry.place()), exportState{object: entry.place().display(), keyless: true})
		table.Name = entry.exportName()
		if !wanted(table) {
			continue
		}
		if entry.Kind == CompanionView {
			table.viewRows = e.scratchTable()
			s.withEnoughMemory(func() { s.execf("CREATE TABLE %s AS FROM %s", table.viewRows, table.place) })
		}
		tables = append(tables, table)
	}
	return tables
}

// shapeOf is table for a name that may be a view's.
func (s *session) shapeOf(p qualifiedName) *shape {
	if table := s.table(p); table != nil {
		return table
	}
	view := newShape(p)
	var column storedColumn
	s.each(fmt.Sprintf("SELECT column_name, column_type FROM (DESCRIBE %s)", p), []any{&column.name, &column.sqlType}, func() { view.add(column) })
	return view
}
