package engine

// This file serves a caller that knows which rows of a derived field are stale.
// Nothing in it changes a state.

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"source-salesforce/internal/fetch"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// Start is the run's start on the server's clock.
func (e *Engine) Start() time.Time { return e.org.Start }

// Clock is the server's time at its latest reply.
func (e *Engine) Clock() time.Time { return e.org.Client.Clock() }

// fieldsTask is the fetch of the key and some fields of every selected row, those in the recycle bin included.
func (s *source) fieldsTask(fields []string) fetch.Task {
	task := s.allRows(s.object.KeyAnd(func(field *salesforce.Field) bool { return slices.Contains(fields, field.Name) }), nil)
	task.Selection.SkipDeleted = false
	return task
}

// patching is a fieldsTask that writes what it reads.
func (r fieldRead) patching(ctx context.Context, fields []string) fetch.Task {
	task := r.source.fieldsTask(fields)
	task.Rows = r.patcher(ctx, task.Columns, false)
	return task
}

// formulaSample is the step that patches the proved fields of a few rows.
type formulaSample struct{ fields fieldRead }

func (s formulaSample) run(ctx context.Context, step *plan.Step) (plan.Outcome, error) {
	task := s.fields.patching(ctx, slices.Collect(maps.Keys(step.Read.Fields)))
	return plan.Outcome{}, s.fields.source.org.Fetcher.RunIDs(ctx, task, step.IDs)
}

// RefreshRows patches some fields of some rows of a stream that Sync has just finished, and commits them.
func (e *Engine) RefreshRows(ctx context.Context, mirror rows.Mirror, stream *Stream, fields, ids []string) error {
	return e.refresh(ctx, mirror, stream, fields, func(ctx context.Context, task fetch.Task) error {
		return e.org.Fetcher.RunIDs(ctx, task, ids)
	})
}

// RefreshColumns is RefreshRows for all rows.
func (e *Engine) RefreshColumns(ctx context.Context, mirror rows.Mirror, stream *Stream, fields []string) error {
	// Sync has let go of the jobs that states refer to, so only this read's are removed.
	defer e.org.Fetcher.RemoveJobs(ctx, nil)
	return e.refresh(ctx, mirror, stream, fields, e.org.Fetcher.Run)
}

func (e *Engine) refresh(ctx context.Context, mirror rows.Mirror, stream *Stream, fields []string, run func(context.Context, fetch.Task) error) error {
	from := e.newSource(stream)
	table, err := tableDestination{mirror: mirror}.openTable(ctx, from, Options{})
	if err != nil {
		return err
	}
	read := fieldRead{source: from, output: table.rows.output, copy: table.copy}
	failure := run(salesforce.WithMeter(ctx, &stream.Calls), read.patching(ctx, fields))
	if err := mirror.Flush(ctx); err != nil {
		return err
	}
	return cmp.Or(failure, table.copy.Wait(ctx))
}

// RefreshCalls forecasts, with no call, the calls that reading some fields of so many rows takes.
func (e *Engine) RefreshCalls(stream *Stream, fields []string, count int64) int64 {
	if len(fields) == 0 {
		return 0
	}
	api, calls := e.org.Fetcher.Cost(e.newSource(stream).fieldsTask(fields), count, false)
	if api == fetch.Bulk {
		_, polls, _ := salesforce.Polls(e.config.BulkPollInterval)
		calls += polls
	}
	return calls
}

// CompareRows asks the org for some rows of a described stream, and writes nothing.
// The result has each row that the org gave under the stream's filters: true
// if the mirror holds it with the same stamps, and the same values of the fields.
func (e *Engine) CompareRows(ctx context.Context, mirror rows.Mirror, stream *Stream, fields, ids []string) (map[string]bool, error) {
	from := e.newSource(stream)
	fields = slices.Clone(fields)
	for _, column := range from.stampColumns() {
		fields = append(fields, column.Field.Name)
	}
	task := from.fieldsTask(fields)
	reader, err := mirror.Reader(stream.table)
	if err != nil {
		return nil, err
	}
	compared, err := newComparison(ctx, reader, schema.ColumnNames(task.Columns))
	if err != nil {
		return nil, err
	}
	defer compared.close()
	same := map[string]bool{}
	task.Rows = func(batch *rows.Batch) error {
		for _, id := range fetch.AppendIDs(nil, batch) {
			same[id] = true
		}
		return compared.listing.Add(ctx, batch)
	}
	if err := e.org.Fetcher.RunIDs(salesforce.WithMeter(ctx, &stream.Calls), task, ids); err != nil {
		return nil, err
	}
	if err := compared.finish(ctx); err != nil {
		return nil, err
	}
	note := func(page []rows.Difference) error {
		for _, difference := range page {
			same[difference.ID] = false
		}
		return nil
	}
	return same, cmp.Or(compared.differences(ctx, rows.Missing, note), compared.differences(ctx, rows.Stale, note))
}
