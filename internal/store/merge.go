package store

// Merging applies staged rows to a table that has a key.
//
// A key that arrives once is merged directly: its stored row is looked up,
// compared, and replaced if it differs. A key that arrives several times is
// merged the same way if one of its rows makes all the others irrelevant, and is
// otherwise replayed (see replay.go). Either way the number of statements is
// fixed, so the time follows the number of rows.

import (
	"fmt"
	"slices"
	"strings"
)

// merge applies the rows in the stage table, which came from the given segments.
func (l *load) merge(staged segments) {
	total := staged.total()
	var keys int64
	l.s.one(fmt.Sprintf("SELECT count(*) FROM (SELECT DISTINCT %s FROM %s)", l.keyCells(), stage), &keys)
	if keys == total.rows {
		l.mergeDistinct(stage, total.partial)
		return
	}
	direct, replayed := l.groupByKey()
	if direct > 0 {
		l.mergeDistinct(stagedWhere("NOT replayed"), total.partial)
	}
	if replayed > 0 {
		l.replay()
	}
}

// groupByKey fills repeatedKeys with the staged rows that matter, and counts those
// to merge directly and those to replay. Each row's key_id is the first seq of its key.
//
// When all the rows of a key are whole and live, and no history wants them, only
// the newest matters. A row without a cursor replaces any other, so a key that
// has rows both with and without one is replayed.
func (l *load) groupByKey() (direct, replayed int64) {
	l.s.execf(`CREATE OR REPLACE TEMP TABLE %s AS
		SELECT seq, min(seq) OVER same_key AS key_id,
			count(*) OVER same_key > 1 AND (%t OR bool_or(special) OVER same_key OR count(position) OVER same_key NOT IN (0, count(*) OVER same_key)) AS replayed
		FROM (SELECT %s, seq, keep IS NOT NULL OR why IS NOT NULL AS special, %s AS position FROM %s s)
		WINDOW same_key AS (PARTITION BY %[3]s)
		QUALIFY replayed OR row_number() OVER (PARTITION BY %[3]s ORDER BY position DESC, seq DESC) = 1`,
		repeatedKeys, l.history != nil, l.keyCells(), l.cursorOrder(l.arrivingCursor(), l.keyCells()), stage)
	l.s.one("SELECT count(*) FILTER (NOT replayed), count(*) FILTER (replayed) FROM "+repeatedKeys, &direct, &replayed)
	return direct, replayed
}

// stagedWhere selects staged rows by a condition on repeatedKeys.
func stagedWhere(condition string) string {
	return fmt.Sprintf("(FROM %s WHERE seq IN (SELECT seq FROM %s WHERE %s))", stage, repeatedKeys, condition)
}

// mergeDistinct applies a source that has each key once at most. It deletes and
// inserts, because after an UPDATE the next checkpoint would rewrite every row
// group that was touched. partial says that some rows may have a keep mask.
func (l *load) mergeDistinct(source string, partial bool) {
	s, table := l.s, l.target.fullName
	if partial {
		var tombstones, others int64
		s.one(fmt.Sprintf("SELECT count(*) FILTER (%s), count(*) FILTER (NOT %[1]s) FROM %s", isTombstone, source), &tombstones, &others)
		if tombstones > 0 {
			l.applyTombstones(fmt.Sprintf("(FROM %s WHERE %s)", source, isTombstone))
		}
		if others == 0 {
			return
		}
		source = fmt.Sprintf("(FROM %s WHERE NOT %s)", source, isTombstone)
	}
	if l.empty || l.findMatches(source, partial) == 0 {
		l.insert(source, true)
		return
	}
	l.fetchStoredRows()
	s.execf("CREATE OR REPLACE TEMP TABLE %s AS %s", changed, l.changedRows(source, partial, s.nextSyncedAt()))
	if !l.countChanges("(SELECT rowid.was_live, rowid.is_new, _deleted_at IS NOT NULL AS deleted FROM " + changed + ")") {
		return
	}
	l.deleteMatches("SELECT rowid.seq FROM " + changed)
	s.execf("INSERT INTO %s SELECT * EXCLUDE (rowid) FROM %s WHERE NOT %t OR _deleted_at IS NULL", table, changed, l.db.options.HardDelete)
	l.empty = false
	if l.history != nil {
		l.addVersionsFrom("(SELECT * EXCLUDE (rowid) FROM " + changed + ")")
	}
}

// countChanges adds to the load's counts, and reports whether anything changes.
// The relation has the columns was_live, is_new and deleted.
func (l *load) countChanges(relation string) bool {
	var all int64
	var changes Changes
	l.s.one(`SELECT count(*), count(*) FILTER (NOT (was_live AND deleted)), count(*) FILTER ((was_live OR is_new) AND deleted) FROM `+relation,
		&all, &changes.Written, &changes.Deleted)
	l.changes.add(changes)
	return all > 0
}

// findMatches fills matches with the stored rows that have the source's keys,
// and returns their number.
//
// A table that once had no key may hold a key many times. The newest of those
// rows is the one that the source is compared with, and all are replaced.
func (l *load) findMatches(source string, partial bool) int64 {
	cursorMoved := "false"
	if l.cursor >= 0 && !partial {
		cursorMoved = fmt.Sprintf("o.%s IS DISTINCT FROM s.%s", ident(l.table.Cursor), cell(l.cursor))
	}
	return l.s.scratch(matches, `SELECT row_id, seq, cursor_moved,
			row_number() OVER (PARTITION BY seq ORDER BY position DESC NULLS LAST, _synced_at DESC, row_id DESC) = 1 AS newest
		FROM (SELECT o.rowid AS row_id, s.seq, %s AS cursor_moved, %s AS position, o._synced_at FROM %s o JOIN %s s ON %s)`,
		cursorMoved, l.cursorOrder(l.storedCursor(), "s.seq"), l.target.fullName, source, l.sameKey("o", "s"))
}

// fetchStoredRows copies the matched rows into storedRows. A whole row whose cursor
// has moved is known to have changed, so the values that it replaces are not read.
func (l *load) fetchStoredRows() {
	unread := []string{syncedAtColumn}
	for i, column := range l.layout.columns {
		if i != l.cursor && !slices.Contains(l.key, i) {
			unread = append(unread, ident(column.Name))
		}
	}
	l.s.execf(`CREATE OR REPLACE TEMP TABLE %s AS
		SELECT rowid AS rowid, * FROM %s WHERE %s UNION ALL BY NAME SELECT rowid AS rowid, * EXCLUDE (%s) FROM %[2]s WHERE %[5]s`,
		storedRows, l.target.fullName, l.s.isMatch("newest AND NOT cursor_moved"), strings.Join(unread, ", "), l.s.isMatch("newest AND cursor_moved"))
}

// isMatch is true for the stored rows whose entry in matches meets the condition.
// It includes a range of rowids, which lets DuckDB skip the other row groups.
func (s *session) isMatch(condition string) string {
	var first, last int64
	s.one(fmt.Sprintf("SELECT coalesce(min(row_id), 1), coalesce(max(row_id), 0) FROM %s WHERE %s", matches, condition), &first, &last)
	return fmt.Sprintf("rowid BETWEEN %d AND %d AND rowid IN (SELECT row_id FROM %s WHERE %s)", first, last, matches, condition)
}

// deleteMatches removes the stored rows that match the staged rows whose seq the query selects.
func (l *load) deleteMatches(query string) {
	l.replaced += l.s.execf("DELETE FROM %s WHERE rowid IN (SELECT row_id FROM %s WHERE seq IN (%s))", l.target.fullName, matches, query)
}

// isStoredTwice is true where the staged row with this seq matched more than one stored row.
func isStoredTwice(seq string) string {
	return fmt.Sprintf("%s IN (SELECT seq FROM %s WHERE NOT newest)", seq, matches)
}

// changedRows is the query for the rows as they will be, less those that stay
// as they are. Its first column says where each came from. That column is named
// rowid, because no table can declare one of that name.
func (l *load) changedRows(source string, partial bool, now string) string {
	values := map[string]string{
		syncedAtColumn:  now,
		deletedAtColumn: fmt.Sprintf(`CASE WHEN s.why IS NOT NULL THEN coalesce(o._deleted_at, s."at", %s) END`, now),
		deletedByColumn: "CASE WHEN s.why IS NOT NULL THEN coalesce(o._deleted_by, s.why) END",
	}
	arriving := []string{"s.why IS NULL"}
	stored := []string{"o._deleted_at IS NULL"}
	for i, column := range l.layout.columns {
		value, old := "s."+cell(i), "o."+ident(column.Name)
		if partial && l.canKeep(i) {
			value = fmt.Sprintf("CASE WHEN s.keep[%d] = '1' THEN %s ELSE %s END", i+1, old, value)
		}
		values[fold(column.Name)] = value
		arriving = append(arriving, value)
		stored = append(stored, old)
	}
	conditions := []string{
		fmt.Sprintf("(o.rowid IS NULL OR row(%s) IS DISTINCT FROM row(%s) OR %t AND s.why IS NOT NULL OR %s)",
			strings.Join(arriving, ", "), strings.Join(stored, ", "), l.db.options.HardDelete, isStoredTwice("s.seq")),
		l.notOlder(),
	}
	if l.db.options.HardDelete {
		conditions = append(conditions, "(s.why IS NULL OR o.rowid IS NOT NULL)")
	}
	return fmt.Sprintf(`SELECT {seq: s.seq, is_new: o.rowid IS NULL, was_live: o.rowid IS NOT NULL AND o._deleted_at IS NULL} AS rowid, %s
		FROM %s s LEFT JOIN %s o ON %s WHERE %s`,
		l.targetColumns(values), source, storedRows, l.sameKey("o", "s"), strings.Join(conditions, " AND "))
}

// canKeep reports whether a keep mask applies to the layout's column i. The key
// and the deleted flag always come from the arriving row.
func (l *load) canKeep(i int) bool { return i != l.flag && !slices.Contains(l.key, i) }

// targetColumns lists every column of the table: the expression that values has
// under its folded name, or else the value of the stored row o.
func (l *load) targetColumns(values map[string]string) string {
	return list(l.target.columns, func(_ int, column storedColumn) string {
		if value, set := values[fold(column.name)]; set {
			return value + " AS " + ident(column.name)
		}
		return "o." + ident(column.name)
	})
}
