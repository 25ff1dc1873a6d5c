package store

// Replaying applies the staged rows of keys that arrive more than once, in any
// mix of whole rows, partial rows and deletes. What each row does depends on the
// ones before it, which SQL could only follow with a pass for each repeat. So:
//
//  1. The rows' masks, marks and cursor ranks are read in order, without their values.
//  2. A rowState follows each key, and writes recipes: for each version of the row,
//     which staged row supplies which columns. Without a history, only the last
//     version of a key gets a recipe.
//  3. DuckDB builds the versions from the recipes, leaves out those that change
//     nothing, and replaces each stored row with its last version.

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The temporary tables of a replay, besides those of any merge.
const (
	// builtVersions has the columns of the table, after a rowid of key_id, version and removed.
	builtVersions = "_sync_built_versions"
	// effectiveVersions lists the built versions that differ from the one before.
	effectiveVersions = "_sync_effective_versions"
)

// replay applies the staged rows that groupByKey has marked as replayed.
func (l *load) replay() {
	s, now := l.s, l.s.nextSyncedAt()
	l.findMatches(stagedWhere("replayed AND seq = key_id"), true)
	l.fetchStoredRows()
	recipes := filepath.Join(s.scratchDir, "recipes.csv")
	defer func() { _ = os.Remove(recipes) }() // Closing the file removes the whole directory anyway.
	if l.writeRecipes(recipes, now) == 0 {
		return
	}
	l.buildVersions(recipes, now)
	l.findEffectiveVersions()
	if !l.countChanges(effectiveVersions) {
		return
	}
	l.deleteMatches("SELECT key_id FROM " + effectiveVersions)
	s.execf(`INSERT INTO %s SELECT * EXCLUDE (rowid) FROM %s
		WHERE NOT rowid.removed AND rowid.version IN (SELECT max(version) FROM %s GROUP BY key_id)`, l.target.fullName, builtVersions, effectiveVersions)
	l.empty = false
	if l.history != nil {
		l.addEffectiveVersions(now)
	}
}

// eventsQuery selects each replayed key's stored row, if it has one, and then its staged rows in order.
func (l *load) eventsQuery(now string) string {
	return fmt.Sprintf(`SELECT key_id, seq, coalesce(keep, ''), coalesce(why, ''), epoch_us(deleted_at), epoch_us(cursor_time),
			CASE WHEN position IS NOT NULL THEN dense_rank() OVER (ORDER BY position) END
		FROM (SELECT *, %s AS position FROM (
			SELECT k.key_id, s.seq, s.keep, s.why, coalesce(s."at", %s) AS deleted_at, %s AS cursor_time, %s AS cursor_value
			FROM %s s JOIN %s k ON k.seq = s.seq WHERE k.replayed
			UNION ALL
			SELECT m.seq, %d, NULL, CASE WHEN o._deleted_at IS NOT NULL THEN coalesce(o._deleted_by, 'unknown') END, o._deleted_at, NULL, %s
			FROM %s o JOIN %s m ON m.row_id = o.rowid))
		ORDER BY key_id, seq`,
		l.cursorOrder("cursor_value", "key_id"), now, l.arrivingTime(), l.arrivingCursor(), stage, repeatedKeys, fromStoredRow, l.storedCursor(), storedRows, matches)
}

// writeRecipes follows every replayed key, and returns the number of versions that it wrote to the file.
func (l *load) writeRecipes(path, now string) int {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		l.s.fail(err)
		return 0
	}
	recipes := recipeWriter{out: bufio.NewWriterSize(file, 64<<10), everyVersion: l.history != nil, row: l.newRowState()}
	var keyID int64
	var e rowEvent
	l.s.each(l.eventsQuery(now), []any{&keyID, &e.seq, &e.keep, &e.deletedBy, &e.deletedAt, &e.cursorTime, &e.cursorRank},
		func() { recipes.take(keyID, &e) })
	recipes.writePending()
	l.s.fail(errors.Join(recipes.out.Flush(), file.Close()))
	return recipes.written
}

func (l *load) newRowState() rowState {
	row := rowState{cursor: l.cursor, hardDelete: l.db.options.HardDelete, sources: make([]int64, len(l.layout.columns)+1)}
	for i := range l.layout.columns {
		row.canKeep = append(row.canKeep, l.canKeep(i))
	}
	return row
}

// recipeWriter turns events into CSV, with a line for each version and each of its sources:
//
//	key_id, version  the key, and the seq of the event that made the version
//	removed          whether the version leaves the table
//	extends_stored   as in rowState
//	keep             a 1 for each of rowState.sources that is fromStoredRow, else a 0
//	source, supplies a staged row's seq, and a 1 for each of rowState.sources that is that row
type recipeWriter struct {
	out          *bufio.Writer
	everyVersion bool
	row          rowState
	keyID        int64
	// pending is the version that row describes, or 0 if that needs no recipe.
	pending int64
	written int
}

func (w *recipeWriter) take(keyID int64, e *rowEvent) {
	if keyID != w.keyID {
		w.writePending()
		w.keyID = keyID
		w.row.reset()
	}
	if e.seq == fromStoredRow {
		w.row.startFrom(e)
	} else if w.row.apply(e) {
		w.pending = e.seq
	}
	if w.everyVersion {
		w.writePending()
	}
}

func (w *recipeWriter) writePending() {
	if w.pending == 0 {
		return
	}
	keep := w.mask(fromStoredRow)
	for _, source := range slices.Compact(slices.Sorted(slices.Values(w.row.sources))) {
		if source != fromStoredRow {
			// The writer keeps its first error for Flush to return.
			fmt.Fprintf(w.out, "%d,%d,%t,%t,%s,%d,%s\n", w.keyID, w.pending, !w.row.exists, w.row.extendsStored, keep, source, w.mask(source))
		}
	}
	w.pending = 0
	w.written++
}

func (w *recipeWriter) mask(source int64) []byte {
	mask := make([]byte, len(w.row.sources))
	for i, seq := range w.row.sources {
		mask[i] = '0'
		if seq == source {
			mask[i] = '1'
		}
	}
	return mask
}

// buildVersions fills builtVersions from the recipes.
func (l *load) buildVersions(recipes, now string) {
	values := map[string]string{syncedAtColumn: now}
	var incomingRows []string
	gather := func(column string, position int, staged string) {
		name := cell(len(incomingRows))
		// One source supplies the column, and the others give null, which any_value skips.
		incomingRows = append(incomingRows, fmt.Sprintf("any_value(CASE WHEN r.supplies[%d] = '1' THEN %s END) AS %s", position+1, staged, name))
		values[fold(column)] = fmt.Sprintf("CASE WHEN v.keep[%d] = '1' THEN o.%s ELSE v.%s END", position+1, ident(column), name)
	}
	for i, column := range l.layout.columns {
		gather(column.Name, i, "s."+cell(i))
	}
	marks := len(l.layout.columns)
	gather(deletedAtColumn, marks, fmt.Sprintf(`CASE WHEN s.why IS NOT NULL THEN coalesce(s."at", %s) END`, now))
	gather(deletedByColumn, marks, "s.why")
	l.s.execf(`CREATE OR REPLACE TEMP TABLE %s AS
		SELECT {key_id: v.key_id, version: v.version, removed: v.removed} AS rowid, %s
		FROM (
			SELECT r.key_id, r.version, r.removed, r.extends_stored, r.keep, %s
			FROM read_csv(%s, auto_detect = false, header = false, hive_partitioning = false, buffer_size = 4194304, columns = {
				key_id: 'BIGINT', version: 'BIGINT', removed: 'BOOLEAN', extends_stored: 'BOOLEAN', keep: 'VARCHAR', source: 'BIGINT', supplies: 'VARCHAR'}) r
			JOIN %s s ON s.seq = r.source GROUP BY ALL) v
		LEFT JOIN (SELECT seq, row_id FROM %s WHERE newest) m ON m.seq = CASE WHEN v.extends_stored THEN v.key_id END
		LEFT JOIN %s o ON o.rowid = m.row_id`,
		builtVersions, l.targetColumns(values), strings.Join(incomingRows, ", "), literal(globEscapes.Replace(recipes)), stage, matches, storedRows)
}

// findEffectiveVersions compares each built version with the one before it, which for the first is the stored row.
func (l *load) findEffectiveVersions() {
	var compared []string
	for _, column := range l.target.columns {
		if column.name != syncedAtColumn {
			compared = append(compared, "o."+ident(column.name))
		}
	}
	l.s.execf(`CREATE OR REPLACE TEMP TABLE %s AS
		SELECT key_id, version, deleted, lag(removed) OVER in_order IS NOT FALSE AS is_new, lag(deleted) OVER in_order IS FALSE AS was_live
		FROM (
			SELECT o.rowid.key_id, o.rowid.version, o.rowid.removed, o._deleted_at IS NOT NULL AS deleted, row(%s) AS content FROM %s o
			UNION ALL
			SELECT m.seq, %d, false, o._deleted_at IS NOT NULL, row(%[2]s) FROM %[5]s o JOIN %[6]s m ON m.row_id = o.rowid)
		WINDOW in_order AS (PARTITION BY key_id ORDER BY version)
		QUALIFY version <> %[4]d AND CASE WHEN is_new THEN NOT removed
			ELSE removed OR content IS DISTINCT FROM lag(content) OVER in_order OR lag(version) OVER in_order = %[4]d AND %[7]s END`,
		effectiveVersions, strings.Join(compared, ", "), builtVersions, fromStoredRow, storedRows, matches, isStoredTwice("key_id"))
}

// addEffectiveVersions is addVersionsFrom for many versions of a key at once.
//
// The rule is the same: a version starts when the org says that the row changed
// or, if that is not after the version before, when the change was seen. From the
// first such version on, none can start before now. The running maximum of
// (earliest - n) + n then puts each at least a microsecond after the one before.
func (l *load) addEffectiveVersions(now string) {
	s, history := l.s, l.history.fullName
	changedAt := "t._deleted_at"
	if l.cursor >= 0 && l.target.column(l.table.Cursor).sqlType == timestampTZ {
		changedAt = fmt.Sprintf("greatest(t._deleted_at, t.%s)", ident(l.table.Cursor))
	}
	keys := list(l.table.Key, func(_ int, name string) string { return ident(name) })
	s.execf(`CREATE OR REPLACE TEMP TABLE %s AS
		WITH dated AS (
			SELECT t.rowid.key_id, t.rowid.version, epoch_us(%s) AS changed_at, epoch_us(h._valid_from) AS current_since
			FROM %s t LEFT JOIN (SELECT %s, max(_valid_from) AS _valid_from FROM %s WHERE _valid_to IS NULL GROUP BY ALL) h ON %s
			WHERE t.rowid.version IN (SELECT version FROM %s)
		), checked AS (
			SELECT *, row_number() OVER in_order AS n,
				changed_at IS NULL OR (changed_at <= greatest(current_since, max(changed_at) OVER (in_order ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING))) IS TRUE AS out_of_order
			FROM dated WINDOW in_order AS (PARTITION BY key_id ORDER BY version)
		), bounded AS (
			SELECT *, CASE WHEN bool_or(out_of_order) OVER (PARTITION BY key_id ORDER BY n) THEN greatest(changed_at, epoch_us(%s)) ELSE changed_at END AS earliest
			FROM checked
		), started AS (
			SELECT key_id, version, n, make_timestamptz(n + greatest(current_since, max(earliest - n) OVER (PARTITION BY key_id ORDER BY n))) AS valid_from
			FROM bounded)
		SELECT version, n, valid_from, lead(valid_from) OVER (PARTITION BY key_id ORDER BY n) AS valid_to FROM started`,
		newVersions, changedAt, builtVersions, keys, history, l.sameRow("t", "h"), effectiveVersions, now)
	s.execf(`UPDATE %s h SET _valid_to = v.valid_from FROM %s t JOIN %s v ON v.version = t.rowid.version
		WHERE v.n = 1 AND h._valid_to IS NULL AND %s`, history, builtVersions, newVersions, l.sameRow("t", "h"))
	s.execf("INSERT INTO %s (%s, _valid_from, _valid_to) SELECT %s, v.valid_from, v.valid_to FROM %s t JOIN %s v ON v.version = t.rowid.version",
		history,
		list(l.target.columns, func(_ int, column storedColumn) string { return ident(column.name) }),
		list(l.target.columns, func(_ int, column storedColumn) string {
			return convert("t."+ident(column.name), column.sqlType, l.history.column(column.name).sqlType)
		}),
		builtVersions, newVersions)
}
