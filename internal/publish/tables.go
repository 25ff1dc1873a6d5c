package publish

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"source-salesforce/internal/store"
)

// workOn publishes or checks the tables side by side. It returns only a failure of the target as a whole.
func (r *run) workOn(ctx context.Context, tables []*Table, held []Held) error {
	r.report.Tables = make([]TableReport, len(tables))
	var group errgroup.Group
	group.SetLimit(max(r.target.Traits().Parallel, 1))
	for i, table := range tables {
		report := &r.report.Tables[i]
		*report = TableReport{Object: table.Object, Table: table.Name, Rows: table.Rows}
		group.Go(func() error {
			job := &tableJob{run: r, table: table, held: held[i], report: report}
			if err := job.do(ctx); err != nil {
				report.fail(err)
			}
			return nil
		})
	}
	_ = group.Wait() // each table has its own error
	err := r.commit(ctx)
	if r.report.Count(Failed) > 0 && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (r *run) commit(ctx context.Context) error {
	committer, ok := r.target.(Committer)
	if !ok || r.Check {
		return nil
	}
	err := committer.Commit(ctx)
	for i, table := range r.report.Tables {
		if err != nil && (table.Result == Replaced || table.Result == Patched) {
			r.report.Tables[i].fail(err)
		}
	}
	return err
}

func (r *run) actionFor(table *Table, held Held) action {
	return decide(held, table.Version(), r.notes.suspects(table.Name) || needsPurge(held, table))
}

// tableJob is the work on one table of one target.
type tableJob struct {
	run    *run
	table  *Table
	held   Held
	report *TableReport
}

func (j *tableJob) do(ctx context.Context) error {
	// Whatever has taken the table's place, the target is not equal to the file.
	if j.run.Check && errors.Is(j.held.Refusal, errNotOurs) {
		j.report.Result = Different
		j.report.Reason = errors.Unwrap(j.held.Refusal).Error()
		return nil
	}
	if err := refusal(j.held, j.run.org); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if j.run.Check {
		return j.check(ctx)
	}
	chosen := j.run.actionFor(j.table, j.held)
	if chosen == leave {
		j.report.Result = Unchanged
		return nil
	}
	return j.write(ctx, chosen)
}

// watch starts telling of the table's progress. advance takes more rows that are done.
func (j *tableJob) watch(total int64) (advance func(rows int64), end func()) {
	var done atomic.Int64
	tell := func(rows int64, ended bool) {
		j.run.Watch(Progress{Target: j.run.report.Target, Table: j.table.Name, Done: min(done.Add(rows), total), Total: total, Ended: ended})
	}
	tell(0, false)
	return func(rows int64) { tell(rows, false) }, func() { tell(0, true) }
}

func (j *tableJob) write(ctx context.Context, chosen action) error {
	traits := j.run.target.Traits()
	change, err := j.plan(ctx, traits.Patches, chosen)
	if err != nil {
		return err
	}
	result, sent, removed := Replaced, j.table.Rows, int64(0)
	if change.Delta != nil {
		defer change.Delta.Close()
		result, sent, removed = Patched, change.Delta.Changed, change.Delta.Removed
	}
	if traits.Encoding.Spreadsheet {
		if sent, err = change.Rows.Count(ctx); err != nil {
			return err
		}
	}
	advance, end := j.watch(sent)
	defer end()
	change.Rows = change.Rows.Watched(advance)
	change.All = change.All.Watched(advance)
	if traits.Encoding.ReplaceNUL {
		if err := j.warnOfNUL(ctx, change.Rows); err != nil {
			return err
		}
	}
	if err := j.run.target.Write(ctx, change); err != nil {
		return err
	}
	j.report.Result = result
	j.report.Sent = sent
	j.report.Removed = removed
	if traits.Patches {
		j.run.notes.saveStamps(ctx, change.Table, change.Record.Version)
	}
	return nil
}

func (j *tableJob) plan(ctx context.Context, patches bool, chosen action) (change *Change, err error) {
	table := j.table
	if patches {
		if table, err = table.WithSoundKey(ctx); err != nil {
			return nil, err
		}
	}
	if table.Key != j.table.Key {
		j.run.Log.Warnf("%s: %s is null or repeated in some rows, so the table is published without a key", table.Name, j.table.Key)
	}
	record := Record{Org: j.run.org, Version: j.table.Version(), Shape: table.Shape(), Rows: table.Rows, At: time.Now().UTC().Truncate(time.Second)}
	record.Purge = table.Purge
	change = &Change{Table: table, Held: j.held, Rows: table.All(), All: table.All(), Record: record, Purge: needsPurge(j.held, table)}
	if patches && chosen == patch && table.Key != "" && record.Shape == j.held.Record.Shape {
		change.Delta, err = j.findDelta(ctx)
	}
	if change.Delta != nil {
		change.Rows = change.Delta.Rows()
	}
	return change, err
}

// findDelta returns nil where the table had better be replaced.
func (j *tableJob) findDelta(ctx context.Context) (*Delta, error) {
	delta := j.run.notes.deltaFromStamps(ctx, j.table, j.held.Record.Version)
	if delta == nil {
		stamps, err := j.table.Stamps().NewReadback(ctx, func(int64) {})
		if err != nil {
			return nil, err
		}
		defer stamps.Close()
		if err = j.run.target.Read(ctx, stamps); err == nil {
			delta, err = j.table.DeltaFromCopy(ctx, stamps)
		}
		if _, misshapen := errors.AsType[*store.ShapeError](err); misshapen || errors.Is(err, store.ErrNoDelta) {
			return nil, nil
		}
		if err != nil {
			return nil, fmt.Errorf("find the rows that changed: %w", err)
		}
	}
	if !worthPatching(delta.Changed, delta.Removed, j.table.Rows) {
		delta.Close()
		return nil, nil
	}
	return delta, nil
}

func (j *tableJob) warnOfNUL(ctx context.Context, rows Rows) error {
	columns, err := rows.ColumnsWithNUL(ctx)
	if len(columns) > 0 {
		j.run.Log.Warnf("%s: %s cannot hold the NUL character, so U+FFFD takes its place in %s", j.table.Name, j.run.report.Target, strings.Join(columns, ", "))
	}
	return err
}

func (j *tableJob) check(ctx context.Context) error {
	j.report.Result = Different
	if !j.held.Exists {
		j.report.Reason = "the target lacks the table"
		return nil
	}
	advance, end := j.watch(j.table.Rows)
	defer end()
	readback, err := j.table.NewReadback(ctx, advance)
	if err != nil {
		return err
	}
	defer readback.Close()
	err = j.run.target.Read(ctx, readback)
	if shape, misshapen := errors.AsType[*store.ShapeError](err); misshapen {
		j.report.Reason = shape.Reason
		return nil
	}
	if err != nil {
		return err
	}
	found, err := readback.Compare(ctx)
	j.report.Differences = found
	switch {
	case needsPurge(j.held, j.table):
		j.report.Reason = "it still has the bytes of what was erased or scrubbed in the file"
	case found.Missing+found.Different+found.Extra == 0 && hasOtherShape(j.held, j.table):
		j.report.Reason = "the file's columns have changed since the last publish"
	case found.Missing+found.Different+found.Extra == 0:
		j.report.Result = Equal
	case !j.held.Disturbed && j.held.Record.Version != j.table.Version():
		j.report.Reason = "the file has changed since the last publish"
	}
	return err
}
