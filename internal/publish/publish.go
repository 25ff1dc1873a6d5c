package publish

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/store"
)

// Options shape a run.
type Options struct {
	// Objects limits the run to these names and patterns, of objects or of tables.
	Objects []string
	// Check compares the targets with the file, and changes nothing in them.
	Check bool
	// Watch, if set, is told how each table that needs work is getting on, from many goroutines.
	Watch func(Progress)
	// Finisher, if set, has its turn before the file is read.
	Finisher Finisher
	Log      logs.Logger
}

// Progress is how far one table has come.
type Progress struct {
	Target, Table string
	Done, Total   int64
	Ended         bool
}

// Run brings each target level with the DuckDB file at path, or checks that it is.
// The report is never nil. A check that finds a difference returns ErrDiffers.
func Run(ctx context.Context, path string, addresses []Address, o Options) (*Report, error) {
	report := &Report{Targets: []TargetReport{}}
	if o.Watch == nil {
		o.Watch = func(Progress) {}
	}
	for _, address := range addresses {
		began := time.Now()
		r := &run{Options: o, address: address, report: TargetReport{Target: address.String(), Tables: []TableReport{}}}
		r.execute(ctx, path)
		r.report.Seconds = time.Since(began).Seconds()
		report.Targets = append(report.Targets, r.report)
	}
	return report, report.outcome()
}

// run is the work on one target.
type run struct {
	Options
	address Address
	notes   *notes
	target  Target
	org     string
	report  TargetReport
}

// execute takes its turn at the target before it opens the file, so that an
// older state of the file never follows a newer one.
func (r *run) execute(ctx context.Context, path string) {
	path, err := store.ExistingPath(path)
	if err == nil {
		r.notes, err = openNotes(ctx, path, r.report.Target, r.Log)
	}
	if err != nil {
		r.report.conclude(err)
		return
	}
	defer r.notes.close()
	began := time.Now()
	if err = r.withSummary(ctx, path); errors.Is(err, errFileNeeded) {
		err = r.withFile(ctx, path)
	}
	r.report.conclude(err)
	if ctx.Err() == nil || r.report.err == nil {
		r.notes.record(&r.report, r.Options, began)
	}
}

func (r *run) withFile(ctx context.Context, path string) (err error) {
	file, err := r.openFinished(ctx, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	tables, err := chooseTables(ctx, file, r.Objects)
	if err != nil {
		return err
	}
	err = r.withTarget(ctx, file, tables, r.workOn)
	if err == nil && !r.Check && r.report.Count(Failed) == 0 {
		r.saveSummary(ctx, file, tables)
	}
	return err
}

// withTarget opens the target, and gives work the tables in its encoding, with what it holds of each.
func (r *run) withTarget(ctx context.Context, file *store.Export, tables []*Table, work func(context.Context, []*Table, []Held) error) (err error) {
	if r.org, err = file.Org(ctx); err != nil {
		return err
	}
	if r.target, err = r.address.Open(ctx, Session{ReadOnly: r.Check, File: file, Log: r.Log}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.target.Close()) }()
	encoded := make([]*Table, len(tables))
	for i, table := range tables {
		encoded[i] = table.Encoded(r.target.Traits().Encoding)
	}
	held, err := r.target.List(ctx, encoded)
	if err != nil {
		return err
	}
	encoded, held = r.withoutClean(encoded, held)
	return work(ctx, encoded, held)
}

// chooseTables fails for a pattern that fits no table, since a typo must not pass for a publish.
// It adds the tables that have had a purge, which the target may be due for.
func chooseTables(ctx context.Context, file *store.Export, patterns []string) ([]*Table, error) {
	tables, err := file.Tables(ctx, func(table *Table) bool {
		return isChosen(patterns, table) || table.Purge != ""
	})
	if err != nil {
		return nil, err
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(tables, func(table *Table) bool { return fits(pattern, table) }) {
			return nil, fault.Configf("--objects has %q, which fits no table of the file", pattern).Fix("Run status to see the file's objects.")
		}
	}
	if len(tables) == 0 {
		return nil, fault.Configf("the file holds no synced table").Fix("Check the path, or run sync first.")
	}
	return tables, nil
}

func isChosen(patterns []string, table *Table) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool { return fits(pattern, table) })
}

func fits(pattern string, table *Table) bool {
	return slices.ContainsFunc([]string{table.Object, table.Name}, func(name string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name)) // a broken pattern fits nothing
		return matched
	})
}
