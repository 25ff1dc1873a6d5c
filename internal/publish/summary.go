package publish

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"source-salesforce/internal/store"
)

// Opening a file of hundreds of tables and finding their versions takes most of a
// publish that has nothing to write. So a publish leaves a summary of those, which
// holds while no table of the file changes. The target is listed all the same, and
// if any table there is not level, the publish starts again with the file itself.

const summaryFile = "summary"

// errFileNeeded ends a run that has only a summary, before it has written anything.
var errFileNeeded = errors.New("the file has to be read")

// request keeps a run with a Finisher from trusting one that never asked whether a purge was due.
func (r *run) request() string { return fmt.Sprintf("%q %t", r.Objects, r.Finisher != nil) }

// withSummary is withFile for a target that has nothing to be written. A check trusts no summary.
func (r *run) withSummary(ctx context.Context, path string) error {
	if r.Check {
		return errFileNeeded
	}
	saved, err := os.Open(filepath.Join(r.notes.dir, summaryFile))
	if err != nil {
		return errFileNeeded
	}
	file, tables := store.RecallExport(ctx, path, r.notes.scratchDir(), r.Log, saved, r.request())
	_ = saved.Close() // it was only read
	if file == nil {
		return errFileNeeded
	}
	return errors.Join(r.withTarget(ctx, file, tables, r.confirmLevel), file.Close())
}

// confirmLevel stands in for workOn where the tables' rows cannot be read.
func (r *run) confirmLevel(ctx context.Context, tables []*Table, held []Held) error {
	reports := make([]TableReport, len(tables))
	for i, table := range tables {
		if refusal(held[i], r.org) != nil || r.actionFor(table, held[i]) != leave {
			return errFileNeeded
		}
		reports[i] = TableReport{Object: table.Object, Table: table.Name, Rows: table.Rows, Result: Unchanged}
	}
	r.report.Tables = reports
	return r.commit(ctx)
}

// saveSummary passes over a failure, which only makes the next publish slower.
func (r *run) saveSummary(ctx context.Context, file *store.Export, tables []*Table) {
	fresh, err := os.Create(filepath.Join(r.notes.scratchDir(), summaryFile))
	if err != nil {
		return
	}
	if errors.Join(file.WriteSummary(ctx, fresh, r.request(), tables), fresh.Sync(), fresh.Close()) == nil {
		_ = os.Rename(fresh.Name(), filepath.Join(r.notes.dir, summaryFile))
	}
}
