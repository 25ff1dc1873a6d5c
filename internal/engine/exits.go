package engine

import (
	"context"
	"errors"

	"source-salesforce/internal/fetch"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/reconcile"
	"source-salesforce/internal/rows"
)

// maxFilterExits is the number of changed rows past which a sweep is cheaper than looking each up.
const maxFilterExits = 20_000

var errTooManyChanges = errors.New("too many rows changed")

// filterExits is the step that lists every changed Id, whether its row matches
// the filter or not, and deletes the stored rows that no longer do.
type filterExits struct{ table openTable }

func (f filterExits) run(ctx context.Context, step *plan.Step) (plan.Outcome, error) {
	from := f.table.rows.source
	var changed []string
	task := from.task(step)
	task.Probed = from.takePrefetched(step.Kind)
	task.Rows = func(batch *rows.Batch) error {
		changed = fetch.AppendIDs(changed, batch)
		if len(changed) > maxFilterExits {
			return errTooManyChanges
		}
		return nil
	}
	err := from.org.Fetcher.Run(ctx, task)
	// Some objects refuse every query that lacks their filter.
	if errors.Is(err, errTooManyChanges) || from.refused(err) {
		return plan.Outcome{NeedsSweep: true}, nil
	}
	if err != nil {
		return plan.Outcome{}, err
	}
	return f.table.deleteIfGone(ctx, suspectAll(changed, reconcile.Edited))
}
