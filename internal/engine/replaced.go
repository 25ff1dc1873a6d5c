package engine

import (
	"context"
	"maps"
	"slices"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/reconcile"
)

// countReplaced counts the rows that the run is about to replace, if the table has no key.
func (r *objectRun) countReplaced(ctx context.Context) (int64, error) {
	if r.to.kind(r.stream) != plan.ReplacedTable || !r.stored.Exists {
		return 0, nil
	}
	return r.to.liveRows(ctx, r.stream)
}

// warnOfReplaced says what a table without a key has lost. It can keep neither
// a row nor a column that the org no longer gives, so this is the only notice.
func (r *objectRun) warnOfReplaced(rowsBefore int64, before, after plan.State) {
	if rowsBefore == 0 {
		return
	}
	for _, field := range slices.Sorted(maps.Keys(before.Fields)) {
		if after.Fields[field] == "" {
			r.engine.log.Warnf("%s: the field %s is removed, hidden or left out. The table has no key and is replaced whole, so its column is gone", r.stream.Name, field)
		}
	}
	rowsNow := r.stream.Rows.Load()
	guard := reconcile.MassDeleteGuard{Live: rowsBefore}
	if guard.CouldRefuse(rowsBefore-rowsNow, r.stream.object.Retention()) && 2*rowsNow < rowsBefore {
		r.engine.log.Warnf("%s: its table has no key and is replaced whole, and went from %d rows to %d. Check that the user has not lost access", r.stream.Name, rowsBefore, rowsNow)
	}
}
