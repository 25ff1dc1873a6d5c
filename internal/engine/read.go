package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/reconcile"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/schema"
)

// rowWriter writes whole rows of the org.
type rowWriter struct {
	source *source
	output *output
	// binJudge is set for a table that stores no rows of the recycle bin. Such
	// a row then only deletes the stored one.
	binJudge *judge
}

func (w rowWriter) upsert(ctx context.Context, batch *rows.Batch) error {
	if w.binJudge != nil {
		if err := w.output.delete(ctx, w.takeBinned(batch)); err != nil {
			return err
		}
	}
	return w.output.writeRows(ctx, batch, w.output.writer.Upsert)
}

// takeBinned removes the rows that are in the recycle bin from the batch.
func (w rowWriter) takeBinned(batch *rows.Batch) []ruling {
	table := &w.source.stream.table
	key, deleted := table.Index(table.Key[0]), table.Index(table.Deleted)
	var binned []ruling
	kept := batch.Cells[:0]
	for i := range batch.Len() {
		row := batch.Row(i)
		if deleted < 0 || string(batch.Text(row[deleted])) != "true" {
			kept = append(kept, row...)
			continue
		}
		arrived := suspect{id: string(batch.Text(row[key])), signal: reconcile.ArrivedDeleted}
		binned = append(binned, w.binJudge.decide(arrived, time.Time{}, answer{}))
	}
	batch.Cells = kept
	return binned
}

// readByID writes the selected rows that have one of the Ids, and returns the Ids that gave none.
func (w rowWriter) readByID(ctx context.Context, ids []string) (unanswered []string, err error) {
	table := &w.source.stream.table
	key := table.Index(table.Key[0])
	answered := map[string]bool{}
	task := w.source.allRows(w.source.object.Columns, func(batch *rows.Batch) error {
		for i := range batch.Len() {
			answered[string(batch.Text(batch.Row(i)[key]))] = true
		}
		return w.upsert(ctx, batch)
	})
	if w.binJudge != nil {
		task.Selection.SkipDeleted = false
	}
	err = w.source.org.Fetcher.RunIDs(ctx, task, ids)
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return answered[id] }), err
}

// readAll writes every selected row, outside the plan's reads.
func (w rowWriter) readAll(ctx context.Context) error {
	task := w.source.allRows(w.source.object.Columns, func(batch *rows.Batch) error { return w.upsert(ctx, batch) })
	task.Expect = w.output.expect
	return w.source.org.Fetcher.Run(ctx, task)
}

// rowRead is the step that reads whole rows: all of them, the changed ones or a gap.
type rowRead struct{ rows rowWriter }

func (r rowRead) run(ctx context.Context, step *plan.Step) (plan.Outcome, error) {
	return plan.Outcome{}, r.read(ctx, step, r.rows.upsert)
}

func (r rowRead) read(ctx context.Context, step *plan.Step, write func(context.Context, *rows.Batch) error) error {
	task := r.rows.source.task(step)
	task.Probed = r.rows.source.takePrefetched(step.Kind)
	task.Rows = func(batch *rows.Batch) error { return write(ctx, batch) }
	r.rows.output.track(ctx, &task)
	return r.rows.source.org.Fetcher.Run(ctx, task)
}

// fieldRead is the step that patches single columns: a backfill, or a refresh of formulas.
type fieldRead struct {
	source *source
	output *output
	copy   rows.Copy
}

func (r fieldRead) run(ctx context.Context, step *plan.Step) (plan.Outcome, error) {
	backfill := step.Kind == plan.Backfill
	verb := "refreshing"
	if backfill {
		verb = "filling in"
	}
	r.source.log.Infof("%s: %s %s", r.source.stream.Name, verb, strings.Join(slices.Sorted(maps.Keys(step.Read.Fields)), ", "))
	task := r.source.task(step)
	task.Probed = r.source.takePrefetched(step.Kind)
	task.Rows = r.patcher(ctx, task.Columns, backfill)
	r.output.track(ctx, &task)
	return plan.Outcome{}, r.source.org.Fetcher.Run(ctx, task)
}

// patcher returns what writes a task's rows of those columns.
func (r fieldRead) patcher(ctx context.Context, columns []schema.Column, backfill bool) func(*rows.Batch) error {
	names := schema.ColumnNames(columns)
	patch := func(ctx context.Context, batch *rows.Batch) error { return r.copy.Patch(ctx, names, batch, backfill) }
	return func(batch *rows.Batch) error { return r.output.writeRows(ctx, batch, patch) }
}
