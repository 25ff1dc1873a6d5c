package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"source-salesforce/internal/fetch"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

// task is the fetch of a planned read, without its callbacks.
func (r *replication) task(read *plan.Read) fetch.Task {
	task := fetch.Task{Object: r.object, Columns: r.object.Columns, Selection: r.State.Selection, Read: read}
	if read.Fields != nil {
		task.Columns = r.columns(func(field *salesforce.Field) bool { return read.Fields[field.Name] != "" })
	}
	// A mirror has to hear of the rows that went to the bin, even if it stores none.
	if read.Kind == plan.Changes && r.mirrored() {
		task.Selection.SkipDeleted = false
	}
	return task
}

// listingTask is the fetch of some columns of every selected row.
func (r *replication) listingTask(task fetch.Task) fetch.Task {
	selection := r.selection()
	task.Object, task.Selection = r.object, selection
	task.Read = &plan.Read{Ranges: []plan.Range{{From: selection.Start, To: selection.End}}}
	return task
}

func (r *replication) read(ctx context.Context, read *plan.Read) error {
	task := r.task(read)
	task.Probed, r.probed, task.Expect = r.probed, nil, r.expect
	if r.resumable() {
		task.Progress = func() error { return r.save(ctx) }
	}
	task.Rows = func(batch *rows.Batch) error { return r.upsert(ctx, batch) }
	switch fields := strings.Join(slices.Sorted(maps.Keys(read.Fields)), ", "); {
	case read.Fields != nil:
		verb := map[plan.Kind]string{plan.Backfill: "filling in", plan.Formulas: "refreshing"}[read.Kind]
		r.log.Infof("%s: %s %s", r.Name, verb, fields)
		columns := names(task.Columns)
		task.Rows = func(batch *rows.Batch) error {
			return r.count(batch, r.copy.Patch(ctx, columns, batch, read.Kind == plan.Backfill))
		}
	case r.listsEveryID(read):
		var err error
		if task.Rows, err = r.alsoListing(ctx, task.Rows); err != nil {
			return err
		}
	}
	if err := r.fetcher.Run(ctx, task); err != nil {
		return err
	}
	if read.Kind == plan.Changes {
		return r.applyFilterExits(ctx)
	}
	return nil
}

func (r *replication) expect(count int64, by fetch.API) {
	if r.API != fetch.Bulk {
		r.API = by
	}
	r.Expected.Store(r.Rows.Load() + count)
	r.target.tell(r.Stream, Estimated)
}

// upsert writes whole rows.
func (r *replication) upsert(ctx context.Context, batch *rows.Batch) error {
	// Rows that outlive a crash need a state that says from when to look for their deletes.
	if !r.noted && (r.copy != nil || r.config.EmitPurged) {
		if err := r.save(ctx); err != nil {
			return err
		}
	}
	if r.copy != nil && r.selection().SkipDeleted {
		if err := r.delete(ctx, r.takeBinned(batch)); err != nil {
			return err
		}
	}
	return r.count(batch, r.writer.Upsert(ctx, batch))
}

func (r *replication) count(batch *rows.Batch, err error) error {
	if err == nil {
		r.unsaved = true
		r.Rows.Add(int64(batch.Len()))
		r.target.tell(r.Stream, Advanced)
	}
	return err
}

// takeBinned removes the rows that are in the recycle bin from the batch.
func (r *replication) takeBinned(batch *rows.Batch) []rows.Tombstone {
	key, deleted := r.table.Index(r.table.Key[0]), r.table.Index(r.table.Deleted)
	var binned []rows.Tombstone
	kept := batch.Cells[:0]
	for i := range batch.Len() {
		if row := batch.Row(i); deleted >= 0 && string(batch.Text(row[deleted])) == "true" {
			binned = append(binned, rows.Tombstone{ID: string(batch.Text(row[key])), At: r.Client.Clock(), By: rows.ByRecycleBin})
		} else {
			kept = append(kept, row...)
		}
	}
	batch.Cells = kept
	return binned
}

func (r *replication) delete(ctx context.Context, gone []rows.Tombstone) error {
	if len(gone) == 0 {
		return nil
	}
	r.Deletes.Add(int64(len(gone)))
	return r.writer.Delete(ctx, gone)
}

// refetch writes the selected rows that have one of the Ids, and returns the Ids that gave none.
func (r *replication) refetch(ctx context.Context, ids []string) (unanswered []string, err error) {
	key, answered := r.table.Index(r.table.Key[0]), map[string]bool{}
	task := r.listingTask(fetch.Task{Columns: r.object.Columns, Rows: func(batch *rows.Batch) error {
		for i := range batch.Len() {
			answered[string(batch.Text(batch.Row(i)[key]))] = true
		}
		return r.upsert(ctx, batch)
	}})
	task.Selection.SkipDeleted = task.Selection.SkipDeleted && r.copy == nil
	err = r.fetcher.RunIDs(ctx, task, ids)
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return answered[id] }), err
}

// readAll writes every selected row, outside the plan.
func (r *replication) readAll(ctx context.Context) error {
	return r.fetcher.Run(ctx, r.listingTask(fetch.Task{
		Columns: r.object.Columns, Expect: r.expect,
		Rows: func(batch *rows.Batch) error { return r.upsert(ctx, batch) },
	}))
}
