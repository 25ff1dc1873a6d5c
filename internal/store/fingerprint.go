package store

import (
	"fmt"
	"slices"
	"strings"
)

// tablesPerQuery keeps a UNION well within DuckDB's limit on nesting.
const tablesPerQuery = 100

// fingerprint sums up a table's rows from the marks alone, which are stored in
// long runs of one value and so are quick to scan. Every write gives its rows a
// _synced_at of their own, so adding, removing or putting back a live row
// changes the fingerprint. Editing a value does not.
type fingerprint struct {
	live int64
	// checksum is the sum of the live rows' _synced_at, in microseconds.
	checksum string
	// newest is the latest _synced_at of any row, in microseconds.
	newest int64
}

var noRows = fingerprint{checksum: "0"}

func (f fingerprint) sameLiveRows(other fingerprint) bool {
	return f.live == other.live && f.checksum == other.checksum
}

// measured is what one scan finds in a table.
type measured struct {
	fingerprint
	// withValues names the registered late columns that are not null in every row.
	withValues []string
}

// takeFingerprints scans tables that are ours, many in one statement.
func (s *session) takeFingerprints(tables []qualifiedName) []measured {
	if s.err != nil {
		return nil
	}
	found := make([]measured, len(tables))
	var scans []string
	for i, p := range tables {
		found[i].fingerprint = noRows
		scans = append(scans, fmt.Sprintf("SELECT %d AS i, _synced_at, _deleted_at FROM %s", i, p))
	}
	// One aggregate over all the scans takes half as long to plan as one for each.
	const summary = `SELECT i, count(*) - count(_deleted_at), coalesce(sum(CASE WHEN _deleted_at IS NULL THEN epoch_us(_synced_at) END), 0)::VARCHAR,
		coalesce(epoch_us(max(_synced_at)), 0) FROM (%s) GROUP BY i`
	for some := range slices.Chunk(scans, tablesPerQuery) {
		var i int
		var rows fingerprint
		s.each(fmt.Sprintf(summary, strings.Join(some, " UNION ALL ")), []any{&i, &rows.live, &rows.checksum, &rows.newest}, func() { found[i].fingerprint = rows })
	}
	s.findColumnsWithValues(tables, found)
	if s.err != nil {
		return nil
	}
	return found
}

func (s *session) findColumnsWithValues(tables []qualifiedName, found []measured) {
	var queries []string
	for i, p := range tables {
		var names []string
		for _, column := range s.table(p).lateColumns() {
			if registered := s.entry(p).column(column.name); registered != nil {
				names = append(names, fmt.Sprintf("CASE WHEN count(%s) > 0 THEN %s END", ident(column.name), literal(registered.Name)))
			}
		}
		if len(names) > 0 {
			queries = append(queries, fmt.Sprintf("SELECT %d, coalesce(unnest([%s]), '') FROM %s", i, strings.Join(names, ", "), p))
		}
	}
	for some := range slices.Chunk(queries, tablesPerQuery) {
		var i int
		var name string
		s.each(strings.Join(some, " UNION ALL "), []any{&i, &name}, func() { found[i].withValues = append(found[i].withValues, name) })
	}
}

// examine compares those of the tables that are ours with their entries, and
// notes there what somebody else has changed. It must run before a table is
// written, since the write would cover the traces. Its findings hold for as long
// as the catalog does, so a follower scans nothing while the file is untouched.
func (s *session) examine(tables []qualifiedName) {
	var due []qualifiedName
	for _, p := range tables {
		if s.owns(p) && !s.entry(p).examined {
			due = append(due, p)
		}
	}
	for i, now := range s.takeFingerprints(due) {
		e, table := s.entry(due[i]), s.table(due[i])
		// Only this program stamps rows, so newer ones come from a release that keeps no registry.
		olderReleaseWrote := now.newest > e.rows.newest
		if !e.adopted {
			e.findLostColumns(table, now, olderReleaseWrote)
			// A state that was saved after such rows describes the table, as in any file of that release.
			accountedFor := olderReleaseWrote && s.stateSavedAt(due[i]) >= now.newest
			e.rowsAltered = e.rowsAltered || !now.sameLiveRows(e.rows) && !accountedFor
		}
		if olderReleaseWrote {
			e.register(table, table.looksWritten())
		}
		if e.adopted || olderReleaseWrote || !now.sameLiveRows(e.rows) {
			e.setRows(now)
		}
		e.adopted = false
		e.examined = true
	}
}

// findLostColumns marks the columns that no longer hold what was written.
func (e *entry) findLostColumns(table *shape, now measured, olderReleaseWrote bool) {
	// DuckDB adds a column at the end. So one that was dropped and added again is
	// either behind a column that it used to precede, or has lost all its values.
	position := make(map[string]int, len(e.columns))
	for i, column := range e.columns {
		position[fold(column.Name)] = i
	}
	moved := map[int]bool{}
	furthest, firstLate := 0, len(table.columns)-len(table.lateColumns())
	for at, stored := range table.columns {
		if i, registered := position[fold(stored.name)]; registered {
			moved[i] = at >= firstLate && i < furthest
			furthest = max(furthest, i)
		}
	}
	for i := range e.columns {
		column := &e.columns[i]
		stored := table.column(column.Name)
		lost := stored == nil || moved[i]
		if !lost && !olderReleaseWrote {
			emptied := column.HasValues && now.live > 0 && table.index[fold(column.Name)] >= firstLate && !slices.Contains(now.withValues, column.Name)
			lost = emptied || !holdsAllOf(stored.sqlType, column.Type)
		}
		if lost && !column.Lost {
			column.Lost = true
			e.unsaved = true
		}
	}
}

// holdsAllOf reports whether a column keeps its values when its type changes from was to is.
func holdsAllOf(is, was sqlType) bool {
	return is == was || widen(was, is, columnRequirements{}, func() columnRequirements { return columnRequirements{} }) == is
}
