package store

import (
	"context"
	"fmt"
	"slices"

	"source-salesforce/internal/rows"
)

// Patch implements rows.Copy.
func (w *Writer) Patch(ctx context.Context, columns []string, batch *rows.Batch, backfill bool) error {
	purpose := patching
	if backfill {
		purpose = backfilling
	}
	l, err := w.subset(columns, purpose)
	switch {
	case err != nil:
		return err
	case len(w.key) == 0:
		return fmt.Errorf("%s cannot be patched, as it has no key", w.table.Name)
	case batch.Len() == 0 || len(columns) == 1:
		return nil
	case w.lastPatch == nil || w.lastPatch.purpose != purpose || !slices.Equal(w.lastPatch.columns, l.columns):
		w.lastPatch = l
	}
	e, err := encodePlain(w.lastPatch, batch, &w.seq)
	if err != nil {
		return err
	}
	defer e.recycle()
	return w.db.queue.addRows(ctx, w, w.lastPatch, e)
}

// patch sets some columns of stored rows from the stage table. Of several patches
// to one row, the last counts. Unlike a merge it uses an UPDATE, because that
// rewrites only the patched columns.
func (l *load) patch(gs segments) {
	s, table, layout := l.s, l.target.fullName, gs[0].layout
	key, now := ident(layout.columns[0].Name), s.nextSyncedAt()
	// The deleted flag must agree with _deleted_at, which a patch leaves alone.
	var patched []int
	for i, column := range layout.columns {
		if i > 0 && l.layout.index(column.Name) != l.flag {
			patched = append(patched, i)
		}
	}
	if len(patched) == 0 {
		return
	}
	name := func(i int) string { return ident(layout.columns[i].Name) }
	stored := func(_, i int) string { return "t." + name(i) }
	// A deleted row keeps its last values. A backfill gives it only those that it lacks.
	patchedValue := func(_, i int) string {
		return fmt.Sprintf("CASE WHEN t._deleted_at IS NULL OR t.%s IS NULL THEN s.%s ELSE t.%[1]s END", name(i), cell(i))
	}
	overwrites := joined(patched, " OR ", func(_, i int) string {
		return fmt.Sprintf("t.%s IS NOT NULL AND t.%[1]s IS DISTINCT FROM s.%s", name(i), cell(i))
	})
	backfill := layout.purpose == backfilling
	// A row that only gains values had them all along, so they complete its current version.
	completes := "false"
	if backfill {
		completes = fmt.Sprintf("t._deleted_at IS NOT NULL OR NOT (%s)", overwrites)
	}
	count := s.scratch(changed, `SELECT s.c0, %[7]s AS completes, %[8]s FROM %[1]s s JOIN %[2]s t ON t.%[3]s = s.c0 AND (t._deleted_at IS NULL OR %[6]t)
		WHERE s.seq IN (SELECT max(seq) FROM %[1]s GROUP BY c0) AND row(%[4]s) IS DISTINCT FROM row(%[5]s)`,
		stage, table, key, list(patched, patchedValue), list(patched, stored), backfill, completes,
		list(patched, func(n, i int) string { return patchedValue(n, i) + " AS " + cell(i) }))
	if count == 0 {
		return
	}
	update := func(p qualifiedName, condition string) int64 {
		return s.execf("UPDATE %s t SET %s, _synced_at = %s FROM %s s WHERE t.%s = s.c0 AND %s",
			p, list(patched, func(_, i int) string { return name(i) + " = s." + cell(i) }), now, changed, key, condition)
	}
	l.changes.Written += update(table, "true")
	if l.history == nil {
		return
	}
	if backfill {
		update(l.history.fullName, "s.completes AND t._valid_to IS NULL")
	}
	l.addVersionsFrom(fmt.Sprintf("(FROM %s WHERE _synced_at = %s AND %s IN (SELECT c0 FROM %s WHERE NOT completes))", table, now, key, changed))
}
