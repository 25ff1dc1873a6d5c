package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"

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
	// A deleted row keeps its last values, but may gain those of a new column.
	count := s.scratch(changed, `SELECT s.* FROM %s s JOIN %s t ON t.%s = s.c0 AND (t._deleted_at IS NULL OR `+strconv.FormatBool(layout.purpose == backfilling)+`)
		WHERE s.seq IN (SELECT max(seq) FROM %[1]s GROUP BY c0) AND row(%[4]s) IS DISTINCT FROM row(%[5]s)`, stage, table, key,
		list(patched, func(_, i int) string { return "s." + cell(i) }), list(patched, func(_, i int) string { return "t." + name(i) }))
	if count == 0 {
		return
	}
	update := func(p qualifiedName, condition string) int64 {
		return s.execf("UPDATE %s t SET %s, _synced_at = %s FROM %s s WHERE t.%s = s.c0 AND %s",
			p, list(patched, func(_, i int) string { return name(i) + " = s." + cell(i) }), now, changed, key, condition)
	}
	l.changes.Written += update(table, "true")
	if l.history != nil && layout.purpose == backfilling {
		// The row had these values all along, so they complete its current version.
		update(l.history.fullName, "t._valid_to IS NULL")
	} else {
		l.addVersions(now)
	}
}
