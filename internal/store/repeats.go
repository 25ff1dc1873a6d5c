package store

// A merge keeps each key once. This file removes the repeats from rows that were
// stored without one: the rows of a replacement, and those of a table that gains a key.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/rows"
)

// extractedAtColumn, where a table has it, orders the rows that one commit has stored.
const extractedAtColumn = "_airbyte_extracted_at"

// Identity is a column that tells rows apart, except where it is null or holds the placeholder.
type Identity struct{ Column, Placeholder string }

// NestedColumn is a column that repeats the value at Path within the JSON column Parent.
type NestedColumn struct {
	Name, Parent string
	Path         []string
}

// dropRepeatedIdentities leaves the newest row for each identity in a complete replacement.
func (l *load) dropRepeatedIdentities() {
	id := l.table.Identity
	if id.Column == "" {
		return
	}
	if l.findRepeats([]string{id.Column}, fmt.Sprintf("o.%s::VARCHAR <> %s", ident(id.Column), literal(id.Placeholder))) {
		removed := l.deleteRepeats("NOT newest")
		l.replaced += removed
		l.changes.Written -= removed
	}
}

// Deduplicate leaves the newest of the stored rows for each value of the writer's
// key, and returns the number that it removed. Rows that have no key stay.
func (w *Writer) Deduplicate(ctx context.Context, nested []NestedColumn) (removed int64, err error) {
	// A table that is yet to be made is left to the first rows, whose values choose its types.
	var exists bool
	err = w.db.file.use(ctx, func(s *session) error {
		exists = s.owns(w.fullName)
		return nil
	})
	if err != nil || !exists {
		return 0, err
	}
	err = w.ask(ctx, func(s *session) {
		s.transaction(func() {
			l := &load{Writer: w, pendingWrites: &pendingWrites{}, s: s, target: s.table(w.fullName)}
			l.deduplicate(nested)
			removed = l.replaced
		})
	})
	return removed, err
}

func (l *load) deduplicate(nested []NestedColumn) {
	s := l.s
	for _, column := range nested {
		l.fillNested(column)
	}
	// Rows that were appended have the flag only if their source has it.
	s.execf("UPDATE %s SET %s = _deleted_at IS NOT NULL WHERE %[2]s IS NULL", l.fullName, ident(l.layout.columns[l.flag].Name))
	hasKey := joined(l.table.Key, " OR ", func(_ int, name string) string { return "o." + ident(name) + " IS NOT NULL" })
	if slices.ContainsFunc(l.table.Key, l.isNewColumn) || !l.findRepeats(l.table.Key, hasKey) {
		return
	}
	superseded := "NOT newest"
	if l.db.options.HardDelete {
		superseded += " OR deleted"
	} else {
		l.keepLastValues()
	}
	l.replaced = l.deleteRepeats(superseded)
	s.noteWrittenTables([]*load{l})
	s.registerRows([]*load{l})
	s.saveEntries()
	s.addWaste(l.replaced * l.rowBytes())
	s.exec("DROP TABLE " + matches)
}

// fillNested gives the stored rows the value that arriving rows bring in a column of its own.
func (l *load) fillNested(column NestedColumn) {
	escape := strings.NewReplacer("~", "~0", "/", "~1")
	pointer := literal(joined(column.Path, "", func(_ int, step string) string { return "/" + escape.Replace(step) }))
	stored := l.target.column(column.Name).sqlType
	extract := "json_extract_string"
	if stored == jsonType {
		extract = "json_extract"
	}
	value := fmt.Sprintf("TRY_CAST(%s(TRY_CAST(%s AS JSON), %s) AS %s)", extract, ident(column.Parent), pointer, stored)
	l.s.execf("UPDATE %s SET %s = %s WHERE %[2]s IS NULL AND %[3]s::VARCHAR <> 'null'", l.target.fullName, ident(column.Name), value)
}

// isNewColumn reports a column that was added after the stored rows. They cannot
// be told apart by a key that it is a part of.
func (l *load) isNewColumn(name string) (isNew bool) {
	if slices.ContainsFunc(l.target.lateColumns(), func(column storedColumn) bool { return sameName(column.name, name) }) {
		l.s.one(fmt.Sprintf("SELECT count(%s) = 0 FROM %s", ident(name), l.target.fullName), &isNew)
	}
	return isNew
}

// findRepeats fills matches with the stored rows o that meet the condition and share
// their key with another, and reports whether there are any. A row's key_id stands for
// its key, and its age counts from 1 for the newest.
func (l *load) findRepeats(key []string, condition string) bool {
	keys := list(key, func(_ int, name string) string { return "o." + ident(name) })
	var repeats int64
	l.s.one(fmt.Sprintf("SELECT count(*) - count(DISTINCT row(%s)) FROM %s o WHERE %s", keys, l.target.fullName, condition), &repeats)
	if repeats == 0 {
		return false
	}
	extractedAt := "NULL::INTEGER"
	if l.target.column(extractedAtColumn) != nil {
		extractedAt = "o." + extractedAtColumn
	}
	return l.s.scratch(matches, `SELECT row_id, key_id, deleted,
			row_number() OVER (PARTITION BY key_id ORDER BY position DESC NULLS LAST, _synced_at DESC, extracted_at DESC, row_id DESC) AS age, age = 1 AS newest
		FROM (
			SELECT o.rowid AS row_id, min(o.rowid) OVER (PARTITION BY %[1]s) AS key_id, o._deleted_at IS NOT NULL AS deleted,
				%[2]s AS position, o._synced_at, %[3]s AS extracted_at
			FROM %[4]s o WHERE %[5]s QUALIFY count(*) OVER (PARTITION BY %[1]s) > 1)`,
		keys, l.cursorOrder(l.storedCursor(), keys), extractedAt, l.target.fullName, condition) > 0
}

// keepLastValues fills the nulls of a delete that is its key's newest row from the
// last row that was not deleted, as a merge would have. A row from the recycle bin is whole.
func (l *load) keepLastValues() {
	var assignments []string
	for i, column := range l.layout.columns {
		if l.canKeep(i) {
			assignments = append(assignments, fmt.Sprintf("%s = coalesce(o.%[1]s, live.%[1]s)", ident(column.Name)))
		}
	}
	if len(assignments) == 0 {
		return
	}
	l.s.execf(`UPDATE %[1]s o SET %[2]s FROM %[1]s live, (
			SELECT arg_min(row_id, age) AS deleted_row, arg_min(row_id, age) FILTER (NOT deleted) AS live_row
			FROM %[3]s GROUP BY key_id HAVING bool_or(newest AND deleted)) pair
		WHERE o.rowid = pair.deleted_row AND live.rowid = pair.live_row AND o._deleted_by <> '%[4]s'`,
		l.target.fullName, strings.Join(assignments, ", "), matches, rows.ByRecycleBin)
}

// deleteRepeats removes the rows whose entry in matches meets the condition, and returns their number.
func (l *load) deleteRepeats(condition string) int64 {
	return l.s.execf("DELETE FROM %s WHERE rowid IN (SELECT row_id FROM %s WHERE %s)", l.target.fullName, matches, condition)
}
