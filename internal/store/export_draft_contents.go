package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
)

// SnapshotContents is what a snapshot holds.
type SnapshotContents struct {
	// Marked is set for a file that a publish made.
	Marked bool `json:"marked"`
	// Tables has those that were published to it, by folded name.
	Tables map[string]SnapshotTable `json:"tables"`
	// Foreign has all that somebody else made in it.
	Foreign []SnapshotObject `json:"foreign,omitempty"`
}

// SnapshotTable is a table that was published to a snapshot.
type SnapshotTable struct {
	Note json.RawMessage `json:"note"`
	// Gone is set if it has been dropped since, or another has its name.
	Gone bool `json:"gone,omitempty"`
}

// SnapshotObject is a table, view, macro, sequence, type or index.
type SnapshotObject struct {
	Kind   string `json:"kind"`
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

func (o SnapshotObject) String() string { return o.Schema + "." + o.Name }

func (o SnapshotObject) place() qualifiedName { return qualifiedName{o.Schema, o.Name}.folded() }

func (o SnapshotObject) isRelation() bool { return o.Kind == "table" || o.Kind == "view" }

func (o SnapshotObject) isAmong(relations map[qualifiedName]bool, companions snapshotCompanions) bool {
	_, isCompanion := companions[companionKey{o.place(), !o.isRelation()}]
	return o.isRelation() && relations[o.place()] || isCompanion && (o.isRelation() || o.Kind == "macro")
}

// FoldedName is the table's key in SnapshotContents.Tables.
func (t *ExportTable) FoldedName() string { return fold(t.Name) }

// InTheWay returns the foreign object that has a name which the table needs, or nil.
func (c SnapshotContents) InTheWay(t *ExportTable, withHistory bool) *SnapshotObject {
	p := t.place.folded()
	for i, object := range c.Foreign {
		if at := object.place(); object.isRelation() && (at == p || at == p.inSchemaFor("live") || withHistory && at == p.inSchemaFor("history")) {
			return &c.Foreign[i]
		}
	}
	return nil
}

// objects lists what a database holds.
func (s *session) objects(database string) (objects []SnapshotObject) {
	var object SnapshotObject
	s.each(`SELECT kind, schema_name, name FROM (
		SELECT 'table' AS kind, database_name, schema_name, table_name AS name FROM duckdb_tables()
		UNION ALL SELECT 'view', database_name, schema_name, view_name FROM duckdb_views() WHERE NOT internal
		UNION ALL SELECT 'macro', database_name, schema_name, function_name FROM duckdb_functions() WHERE NOT internal
		UNION ALL SELECT 'sequence', database_name, schema_name, sequence_name FROM duckdb_sequences()
		UNION ALL SELECT 'type', database_name, schema_name, type_name FROM duckdb_types() WHERE NOT internal
		UNION ALL SELECT 'index', database_name, schema_name, index_name FROM duckdb_indexes()
		) WHERE database_name = ? ORDER BY ALL`, []any{&object.Kind, &object.Schema, &object.Name}, func() { objects = append(objects, object) }, database)
	return objects
}

// Contents looks into the draft. For one that is not new, it comes before any Replace or Read.
func (d *Draft) Contents(ctx context.Context) (SnapshotContents, error) {
	err := d.run(ctx, func(s *session) {
		objects := s.objects(draftAlias)
		// The session's questions about tables and views are now answered of the draft.
		s.catalog = s.draftCatalog(objects)
		d.catalog = s.catalog
		d.contents = SnapshotContents{Marked: s.table(notesTable).hasAll([]storedColumn{{name: "note", sqlType: jsonType}}), Tables: map[string]SnapshotTable{}}
		ours := map[qualifiedName]bool{notesTable: d.contents.Marked, draftCompanionsTable: d.contents.Marked}
		if d.contents.Marked {
			d.companions = s.draftCompanions()
			metaNames := map[string]bool{}
			for _, companion := range d.companions {
				if companion.isMeta() {
					metaNames[companion.exportName()] = true
				}
			}
			var name, note string
			s.each("SELECT table_name, note::VARCHAR FROM "+notesTable.inDraft()+" WHERE table_name IS NOT NULL AND note IS NOT NULL", []any{&name, &note}, func() {
				p := qualifiedName{"main", fold(name)}
				ours[p] = s.table(p).hasAll(markColumns)
				ours[p.inSchemaFor("live")] = s.hasOurView(p)
				ours[p.inSchemaFor("history")] = s.ownsHistory(p)
				d.contents.Tables[p.name] = SnapshotTable{Note: json.RawMessage(note), Gone: !ours[p] && !metaNames[p.name]}
			})
		}
		d.contents.Foreign = slices.DeleteFunc(objects, func(o SnapshotObject) bool { return o.isAmong(ours, d.companions) })
	})
	return d.contents, err
}

func (s *session) draftCatalog(objects []SnapshotObject) *catalog {
	c := &catalog{tables: map[qualifiedName]*shape{}, views: map[qualifiedName]string{}, macros: map[qualifiedName]string{}}
	for _, object := range objects {
		if object.Kind == "table" {
			c.tables[object.place()] = newShape(qualifiedName{object.Schema, object.Name})
		}
	}
	here := fmt.Sprintf(" WHERE database_name = '%s' AND NOT internal", draftAlias)
	var p qualifiedName
	var column storedColumn
	var definition string
	s.each("SELECT schema_name, view_name, sql FROM duckdb_views()"+here, []any{&p.schema, &p.name, &definition}, func() { c.views[p.folded()] = definition })
	if slices.ContainsFunc(objects, func(o SnapshotObject) bool { return o.Kind == "macro" }) {
		s.each("SELECT schema_name, function_name, coalesce(macro_definition, '') FROM duckdb_functions()"+here,
			[]any{&p.schema, &p.name, &definition}, func() { c.macros[p.folded()] += definition })
	}
	s.each("SELECT schema_name, table_name, column_name, data_type FROM duckdb_columns()"+here+" ORDER BY table_oid, column_index",
		[]any{&p.schema, &p.name, &column.name, &column.sqlType}, func() {
			if table := c.tables[p.folded()]; table != nil {
				table.add(column)
			}
		})
	return c
}

// history returns our history of a table in the draft as Contents found it, or nil.
func (d *Draft) history(t *ExportTable) *shape {
	history := d.catalog.tables[t.place.inSchemaFor("history").folded()]
	if _, listed := d.contents.Tables[t.FoldedName()]; !listed || !history.hasAll(markColumns) || !history.hasAll(validityColumns) {
		return nil
	}
	return history
}
