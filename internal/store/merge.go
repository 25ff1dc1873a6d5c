package store

import (
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/rows"
)

// merge applies the staged rows. Where a key comes more than once, its rows go
// into layers, each of which has any key once at most.
func (l *load) merge(gs segments) {
	total := gs.total()
	var keys int64
	l.s.one(fmt.Sprintf("SELECT count(*) FROM (SELECT DISTINCT %s FROM %s)", l.keyCells(), stage), &keys)
	if keys == total.rows {
		l.mergeLayer(stage, total.partial)
		return
	}
	var depth int
	l.layer()
	l.s.one("SELECT max(layer) FROM "+repeatedKeys, &depth)
	for layer := 1; layer <= depth && l.s.err == nil; layer++ {
		l.mergeLayer(fmt.Sprintf("(FROM %s WHERE seq IN (SELECT seq FROM %s WHERE layer = %d))", stage, repeatedKeys, layer), total.partial)
	}
}

// layer numbers the rows of each key. Of a run of rows that set the same
// columns, only the winner needs applying, unless the history wants them all.
func (l *load) layer() {
	order, newest := "NULL", "seq DESC"
	if l.table.NewestWins && l.cursor >= 0 {
		order, newest = l.ordered(cell(l.cursor)), "rank DESC, seq DESC"
	}
	l.s.scratch(repeatedKeys, `SELECT seq, layer FROM (
			SELECT *, sum(starts::INTEGER) OVER (PARTITION BY %[1]s ORDER BY seq) AS layer FROM (
				SELECT *, %[5]t OR %[6]s OR lane IS DISTINCT FROM lag(lane) OVER (PARTITION BY %[1]s ORDER BY seq) AS starts
				FROM (SELECT %[1]s, seq, keep, %[3]s AS rank, concat(keep, '/', %[3]s IS NULL, '/', why) AS lane FROM %[2]s)))
		QUALIFY row_number() OVER (PARTITION BY %[1]s, layer ORDER BY %[4]s) = 1`,
		l.keyCells(), stage, order, newest, l.history != nil, isTombstone)
}

// ordered returns a cursor value in a form that sorts as the source's does.
func (l *load) ordered(value string) string {
	declared := l.layout.columns[l.cursor]
	switch stored := l.target.column(declared.Name).sqlType; {
	case declared.Kind == rows.JSON:
		return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN {n: coalesce(TRY_CAST(%[1]s::VARCHAR AS DOUBLE), 0), t: %[1]s::VARCHAR} END", value)
	case stored != varchar || declared.Kind == rows.Text:
		return value
	case declaredType(declared).isNumber():
		return fmt.Sprintf("TRY_CAST(%s AS DOUBLE)", value)
	}
	return fmt.Sprintf("TRY_CAST(%s AS %s)", value, declaredType(declared))
}

// mergeLayer replaces the stored rows that the source changes, and adds its new
// ones. It deletes and inserts, as an UPDATE would have the next checkpoint
// rewrite every row group that it touched.
func (l *load) mergeLayer(source string, partial bool) {
	s, table := l.s, l.target.place
	if partial {
		var tombstones, others int64
		s.one(fmt.Sprintf("SELECT count(*) FILTER (%s), count(*) FILTER (NOT %[1]s) FROM %s", isTombstone, source), &tombstones, &others)
		if tombstones > 0 {
			l.applyTombstones(fmt.Sprintf("(FROM %s WHERE %s)", source, isTombstone))
		}
		if source = fmt.Sprintf("(FROM %s WHERE NOT %s)", source, isTombstone); others == 0 {
			return
		}
	}
	if l.empty || !l.fetchOlds(source, partial) {
		l.insert(source)
		return
	}
	now := s.tick()
	s.execf("CREATE OR REPLACE TEMP TABLE %s AS %s", changed, l.changedRows(source, partial, now))
	var count, written, deleted int64
	s.one(`SELECT count(*), count(*) FILTER (NOT (rowid.was_live AND _deleted_at IS NOT NULL)),
		count(*) FILTER ((rowid.was_live OR rowid.is_new) AND _deleted_at IS NOT NULL) FROM `+changed, &count, &written, &deleted)
	if count == 0 {
		return
	}
	l.changes.add(Changes{written, deleted})
	l.replaced += s.execf("DELETE FROM %s WHERE rowid IN (SELECT row_id FROM %s WHERE seq IN (SELECT rowid.seq FROM %s))", table, matches, changed)
	s.execf("INSERT INTO %s SELECT * EXCLUDE (rowid) FROM %s WHERE NOT %t OR _deleted_at IS NULL", table, changed, l.db.options.HardDelete)
	l.empty = false
	if l.history != nil {
		l.addVersionsFrom("(SELECT * EXCLUDE (rowid) FROM " + changed + ")")
	}
}

// fetchOlds gathers the stored rows that have the source's keys, and reports
// whether there are any. A whole row whose cursor has moved is known to have
// changed, so the values that it replaces are not read at all.
func (l *load) fetchOlds(source string, partial bool) bool {
	table, newest, moved := l.target.place, "t.rowid DESC", "false"
	if l.cursor >= 0 && !partial {
		moved = fmt.Sprintf("t.%s IS DISTINCT FROM s.%s", ident(l.table.Cursor), cell(l.cursor))
	}
	// A table that once had no key may hold one many times; the newest row stands for them all.
	if l.table.NewestWins && l.cursor >= 0 {
		newest = l.ordered("t."+ident(l.table.Cursor)) + " DESC NULLS LAST, " + newest
	}
	if l.s.scratch(matches, `SELECT t.rowid AS row_id, s.seq, %s AS moved, row_number() OVER (PARTITION BY s.seq ORDER BY %s) = 1 AS stands
		FROM %s t JOIN %s s ON %s`, moved, newest, table, source, l.sameKey("t", "s")) == 0 {
		return false
	}
	var replaced []string
	for i, column := range l.layout.columns {
		if i != l.cursor && !slices.Contains(l.key, i) {
			replaced = append(replaced, ident(column.Name))
		}
	}
	l.s.execf(`CREATE OR REPLACE TEMP TABLE %s AS
		SELECT rowid AS rowid, * FROM %s WHERE %s UNION ALL BY NAME SELECT rowid AS rowid, * EXCLUDE (%s) FROM %[2]s WHERE %[5]s`,
		storedRows, table, l.s.among("stands AND NOT moved"), strings.Join(append(replaced, syncedAtColumn), ", "), l.s.among("stands AND moved"))
	return true
}

// among is the condition for the rows of some hits. Its range lets DuckDB skip
// row groups: rows that come back unchanged were mostly written last.
func (s *session) among(condition string) string {
	var first, last int64
	s.one(fmt.Sprintf("SELECT coalesce(min(row_id), 1), coalesce(max(row_id), 0) FROM %s WHERE %s", matches, condition), &first, &last)
	return fmt.Sprintf("rowid BETWEEN %d AND %d AND rowid IN (SELECT row_id FROM %s WHERE %s)", first, last, matches, condition)
}

// changedRows is the query for the rows as they will be, less those that stay
// as they are. Its first column, named rowid since no table can have one of
// that name, says where each came from.
func (l *load) changedRows(source string, partial bool, now string) string {
	values := map[string]string{
		syncedAtColumn:  now,
		deletedAtColumn: fmt.Sprintf(`CASE WHEN s.why IS NOT NULL THEN coalesce(o._deleted_at, s."at", %s) END`, now),
		deletedByColumn: "CASE WHEN s.why IS NOT NULL THEN coalesce(o._deleted_by, s.why) END",
	}
	arriving, stored := []string{"s.why IS NULL"}, []string{"o._deleted_at IS NULL"}
	for i, column := range l.layout.columns {
		value, old := "s."+cell(i), "o."+ident(column.Name)
		if partial && i != l.flag && !slices.Contains(l.key, i) {
			value = fmt.Sprintf("CASE WHEN s.keep[%d] = '1' THEN %s ELSE %s END", i+1, old, value)
		}
		values[fold(column.Name)] = value
		arriving, stored = append(arriving, value), append(stored, old)
	}
	conditions := []string{
		fmt.Sprintf("(o.rowid IS NULL OR row(%s) IS DISTINCT FROM row(%s) OR %t AND s.why IS NOT NULL OR s.seq IN (SELECT seq FROM %s WHERE NOT stands))",
			strings.Join(arriving, ", "), strings.Join(stored, ", "), l.db.options.HardDelete, matches),
		l.notOlder(),
	}
	if l.db.options.HardDelete {
		conditions = append(conditions, "(s.why IS NULL OR o.rowid IS NOT NULL)")
	}
	return fmt.Sprintf(`SELECT {seq: s.seq, is_new: o.rowid IS NULL, was_live: o.rowid IS NOT NULL AND o._deleted_at IS NULL} AS rowid, %s
		FROM %s s LEFT JOIN %s o ON %s WHERE %s`,
		list(l.target.columns, func(_ int, column storedColumn) string {
			if value, set := values[fold(column.name)]; set {
				return value + " AS " + ident(column.name)
			}
			return "o." + ident(column.name)
		}), source, storedRows, l.sameKey("o", "s"), strings.Join(conditions, " AND "))
}

// notOlder is false where the arriving row s must yield to the stored row o. A
// tombstone leaves the cursor as it was, so for a purged row, which cannot come
// back, the time of the delete counts too.
func (l *load) notOlder() string {
	if !l.table.NewestWins || l.cursor < 0 {
		return "true"
	}
	arriving := l.ordered("s." + cell(l.cursor))
	older := arriving + " < " + l.ordered("o."+ident(l.table.Cursor))
	if l.layout.columns[l.cursor].Kind == rows.Timestamp {
		older += fmt.Sprintf(" OR o._deleted_by = '%s' AND TRY_CAST(%s AS TIMESTAMPTZ) < o._deleted_at", rows.ByDeleteLog, arriving)
	}
	return "(" + older + ") IS NOT TRUE"
}
