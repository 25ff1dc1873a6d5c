package postgres

import (
	"cmp"
	"slices"

	"source-salesforce/internal/publish"
)

// relation is a table, a view, or whatever else has one of their names.
type relation struct {
	// kind is pg_class.relkind, and empty if nothing has the name.
	kind    string
	columns columns

	// Of a table:
	marked bool
	note   note
	// keyName names the primary key's constraint, and key its columns.
	keyName, key string
	// referenced is set if a foreign key points at the table.
	referenced bool

	// Of a view:
	comment, definition string
	// readsTable is set if it selects from the table of its own name.
	readsTable bool
}

const (
	tableKind = "r"
	viewKind  = "v"
)

var kindWords = map[string]string{tableKind: "table", "p": "table", "f": "foreign table", viewKind: "view", "m": "materialized view", "i": "index", "S": "sequence", "c": "type"}

func (r relation) exists() bool { return r.kind != "" }

// holding is what the database has under one name, in the two schemas.
type holding struct{ table, view relation }

const catalogQuery = `
SELECT c.relname::text, n.nspname = $1, c.relkind::text,
	coalesce(a.names, '{}'), coalesce(a.types, '{}'),
	mark.oid IS NOT NULL, coalesce(obj_description(mark.oid, 'pg_constraint'), ''),
	coalesce(pk.conname::text, ''),
	coalesce((SELECT string_agg(attname, ', ') FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (pk.conkey)), ''),
	c.oid IN (SELECT confrelid FROM pg_constraint WHERE contype = 'f'),
	CASE c.relkind WHEN 'v' THEN coalesce(obj_description(c.oid, 'pg_class'), '') ELSE '' END,
	CASE c.relkind WHEN 'v' THEN coalesce(pg_get_viewdef(c.oid), '') ELSE '' END,
	CASE c.relkind WHEN 'v' THEN coalesce(to_regclass(format('%I.%I', $1::text, c.relname))::oid = ANY (ARRAY(
		SELECT refobjid FROM pg_depend WHERE classid = 'pg_rewrite'::regclass AND objid = (SELECT min(oid) FROM pg_rewrite WHERE ev_class = c.oid))), false) ELSE false END
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN LATERAL (SELECT oid FROM pg_constraint WHERE conrelid = c.oid AND conname = '` + markName + `' LIMIT 1) mark ON true
LEFT JOIN LATERAL (SELECT conname, conkey FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' LIMIT 1) pk ON true
CROSS JOIN LATERAL (SELECT array_agg(attname::text ORDER BY attnum) AS names, array_agg(format_type(atttypid, atttypmod) ORDER BY attnum) AS types
	FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a
WHERE n.nspname IN ($1, $2) AND c.relname = ANY ($3::name[])`

// inspect looks the names up in the schema and in that of its views.
func inspect(tx *transaction, schema string, names ...string) (map[string]holding, error) {
	holdings := map[string]holding{}
	var r relation
	var name, noteText string
	var inTableSchema bool
	var columnNames, columnTypes []string
	targets := []any{&name, &inTableSchema, &r.kind, &columnNames, &columnTypes, &r.marked, &noteText,
		&r.keyName, &r.key, &r.referenced, &r.comment, &r.definition, &r.readsTable}
	err := tx.each(catalogQuery, []any{schema, schema + liveSuffix, names}, targets, func() {
		r.note = parseNote(noteText)
		r.columns = make(columns, len(columnNames))
		for i := range columnNames {
			r.columns[i] = column{columnNames[i], columnTypes[i]}
		}
		held := holdings[name]
		if inTableSchema {
			held.table = r
		} else {
			held.view = r
		}
		holdings[name] = held
	})
	return holdings, err
}

// refusal says why the table may not be written, or is nil.
func (h holding) refusal(want *layout) error {
	note := h.table.note
	if h.table.exists() && (h.table.kind != tableKind || !h.table.marked || !note.isLost() && note.Table != want.name) {
		return publish.NotOurs(cmp.Or(kindWords[h.table.kind], "relation"), want.schema+"."+want.name)
	}
	if h.view.exists() && !h.view.isOurView() {
		return publish.NotOurs(cmp.Or(kindWords[h.view.kind], "relation"), want.schema+liveSuffix+"."+want.name)
	}
	for _, c := range h.table.columns {
		if !note.isLost() && !note.owns(c.name) && want.columns.has(c.name) {
			return publish.NotOurs("column", want.schema+"."+want.name+"."+c.name)
		}
	}
	return nil
}

// ownColumns are the note's columns, with the types that they have now. A missing one has none.
func (h holding) ownColumns() columns {
	own := make(columns, len(h.table.note.Columns))
	for i, name := range h.table.note.Columns {
		own[i], _ = h.table.columns.find(name)
	}
	return own
}

// damage says how the table's definition or its view is no longer as it was written, or is empty.
func (h holding) damage() string {
	note := h.table.note
	switch own := h.ownColumns(); {
	case note.isLost():
		return "the comment of its constraint " + markName + " is lost"
	case slices.Contains(own, column{}):
		return "it lacks the column " + note.Columns[slices.Index(own, column{})]
	case own.hash() != note.TypesHash:
		return "the type of a column was changed"
	case note.Key != "" && h.table.key != note.Key:
		return "it lacks the primary key on " + note.Key
	case !h.view.shows(own):
		return "its view of live rows is missing or out of date"
	}
	return ""
}
