package engine

import (
	"context"
	"errors"

	"source-salesforce/internal/fetch"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

// maxFilterExits is the number of changed rows past which a sweep is cheaper than looking each up.
const maxFilterExits = 20_000

// exitsTask is the fetch of all changed Ids, whether they match or not. It is
// wanted where an edit can take a stored row out of the row filter or the scope.
func (r *replication) exitsTask() (task fetch.Task, wanted bool) {
	if selection := r.State.Selection; !r.mirrored() || !r.object.ByID || selection.Where == "" && selection.Scope == "" {
		return task, false
	}
	read := &plan.Read{Ranges: []plan.Range{{From: r.State.Since(r.config.Lookback)}}}
	return fetch.Task{Object: r.object, Columns: r.columnsOf(), Short: true, Read: read}, true
}

func (r *replication) applyFilterExits(ctx context.Context) error {
	task, wanted := r.exitsTask()
	if !wanted {
		return nil
	}
	tooMany := errors.New("too many rows changed")
	var changed []string
	task.Probed, r.probedExits = r.probedExits, nil
	task.Rows = func(batch *rows.Batch) error {
		if changed = fetch.AppendIDs(changed, batch); len(changed) > maxFilterExits {
			return tooMany
		}
		return nil
	}
	err := r.fetcher.Run(ctx, task)
	// Some objects answer only with their filter.
	if errors.Is(err, tooMany) || salesforce.IsRefusal(err) && r.Client.Halted() == nil {
		r.State.SweepDue = true
		return nil
	}
	if err != nil {
		return err
	}
	return r.confirm(ctx, changed, rows.BySweep, r.discovered)
}
