package local

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"source-salesforce/internal/config"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/fetch"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
	"source-salesforce/internal/store"
)

// Options shape one run.
type Options struct {
	// Objects is names and patterns; none means the file's usual objects.
	Objects []string
	// Only, if set, narrows the run to these names after the choice is made.
	Only []string
	// Following is set for the polls of a follower, between which a feature may go on working.
	Following bool
	// Described, if set, may set the streams' requests before they are read.
	Described func([]*engine.Stream)
	engine.Options
}

// Failure is an error as scripts get it. Both fields are empty for none.
type Failure struct {
	Error string     `json:"error,omitempty"`
	Kind  fault.Kind `json:"failure_type,omitempty"`
}

// FailureOf describes err, which may be nil.
func FailureOf(err error) Failure {
	if err == nil {
		return Failure{}
	}
	return Failure{err.Error(), fault.KindOf(err)}
}

// Work is what a sync did, for one object or for all.
type Work struct {
	// Read counts rows that came from the org, and Rows those that were new or changed.
	Read     int64   `json:"rows_read"`
	Rows     int64   `json:"rows"`
	Deletes  int64   `json:"deletes"`
	APICalls int64   `json:"api_calls"`
	Seconds  float64 `json:"seconds"`
	Failure
}

// Synced is one object's part of a Report.
type Synced struct {
	Object string    `json:"object"`
	Table  string    `json:"table,omitempty"`
	API    fetch.API `json:"api,omitempty"`
	Work
	Doubts []Doubt `json:"doubts,omitempty"`
}

// Report is the result of a sync.
type Report struct {
	Objects  []Synced  `json:"objects"`
	LeftOut  []LeftOut `json:"left_out,omitempty"`
	Sections Sections  `json:"features,omitempty"`
	Work
	// Quota is the org's daily API usage at the end.
	Quota salesforce.Usage `json:"quota"`
	// Halted is set when the failure is the whole run's rather than some objects'.
	Halted bool `json:"-"`
}

// MadeProgress reports whether any object was brought up to date, or at least had rows written.
func (r *Report) MadeProgress() bool {
	return slices.ContainsFunc(r.Objects, func(object Synced) bool { return object.Error == "" || object.Rows+object.Deletes > 0 })
}

// Sync brings the file up to date. It returns a report even when it fails.
func (r *Replica) Sync(ctx context.Context, options Options) (*Report, error) {
	began := time.Now()
	report := &Report{Objects: []Synced{}, Halted: true}
	err := r.resume(ctx)
	if err == nil {
		err = r.connect(ctx)
	}
	if err == nil {
		err = r.sync(ctx, options, report)
		report.APICalls = r.client.Calls()
		report.Quota = r.Quota()
	}
	report.Seconds = time.Since(began).Seconds()
	report.Failure = FailureOf(err)
	if unrecorded := r.record(ctx, "sync", began, report.Work); err == nil && unrecorded != nil {
		report.Failure = FailureOf(unrecorded)
		report.Halted = true
		return report, unrecorded
	}
	return report, err
}

func (r *Replica) sync(ctx context.Context, options Options, report *Report) error {
	streams, inv, err := r.prepareSync(ctx, options)
	if err != nil {
		return err
	}
	run := r.newRun(streams, options)
	if err := r.beforeRows(ctx, run); err != nil {
		return err
	}
	if err := r.beforeSteps(ctx, run); err != nil {
		return err
	}
	file := r.ends.File
	before := make([]store.Changes, len(streams))
	for i, stream := range streams {
		before[i] = file.Changes(stream.Name)
	}
	halt := r.engine.Sync(ctx, file, streams, options.Options)
	var featureFailure error
	if halt == nil {
		report.Sections, featureFailure = r.afterRows(ctx, run)
	}
	report.LeftOut = r.leaveOut(streams)
	for i, stream := range streams {
		if stream.Refusal != nil {
			continue
		}
		object := synced(stream, before[i], file.Changes(stream.Name))
		report.Objects = append(report.Objects, object)
		report.Read += object.Read
		report.Rows += object.Rows
		report.Deletes += object.Deletes
	}
	if err := inv.rememberLeftOut(ctx, file, streams, halt != nil); halt == nil {
		halt = err
	}
	report.Halted = halt != nil
	failure := engine.Outcome(streams, halt)
	if failure == nil && options.Only == nil {
		failure = nothingReadable(streams)
	}
	return errors.Join(failure, featureFailure)
}

// prepareSync chooses the objects, notes them in the file and describes them.
func (r *Replica) prepareSync(ctx context.Context, options Options) ([]*engine.Stream, *inventory, error) {
	chosen, inv, err := r.choose(ctx, options.Objects, false)
	if err != nil {
		return nil, nil, err
	}
	if r.ends.File == nil {
		if r.ends.File, err = r.ends.Create(ctx); err != nil {
			return nil, nil, err
		}
		// Another process may have made the file meanwhile, so what it holds is read again.
		if inv, err = r.boundInventory(ctx); err != nil {
			return nil, nil, err
		}
	}
	if err := inv.remember(ctx, r.ends.File, chosen); err != nil {
		return nil, nil, err
	}
	if options.Only != nil {
		chosen.names = slices.DeleteFunc(chosen.names, func(name string) bool { return !schema.Named(options.Only, name) })
	}
	streams := r.describe(ctx, chosen, inv)
	if r.Config.FormulaRefreshInterval != config.Never && slices.ContainsFunc(streams, (*engine.Stream).HasUnrefreshedViewDates) {
		r.logOnce.Infof("LastViewedDate and LastReferencedDate hold only the login user's own views, so no object is read again for them alone; derived_fields can ask for that")
	}
	if options.Described != nil {
		options.Described(streams)
	}
	return streams, inv, nil
}

func synced(stream *engine.Stream, before, after store.Changes) Synced {
	object := Synced{Object: stream.Name, Table: stream.Naming.Table, API: cmp.Or(stream.API, fetch.REST)}
	object.Work = Work{
		Read:     stream.Rows.Load(),
		Rows:     after.Written - before.Written,
		Deletes:  after.Deleted - before.Deleted,
		APICalls: stream.Calls.Load(),
		Seconds:  stream.Took.Seconds(),
		Failure:  FailureOf(stream.Err),
	}
	if stream.Err == nil {
		object.Doubts = doubtsOf(stream.State, true)
	}
	return object
}

// record adds a run to the file's record of them, unless the file is another org's.
func (r *Replica) record(ctx context.Context, command string, began time.Time, work Work) error {
	if r.ends.File == nil || r.otherOrg {
		return nil
	}
	run := store.Run{Command: command, Started: began, Ended: time.Now(), Rows: work.Rows, Deletes: work.Deletes, APICalls: work.APICalls, Error: work.Error}
	return r.ends.File.RecordRun(ctx, run)
}

// Apply writes what change events told about streams of earlier syncs. A stream's failure is in its Err.
func (r *Replica) Apply(ctx context.Context, sets []engine.ChangeSet, options engine.Options) error {
	// A delete event is written with no call, which would notice a login to another org.
	if _, err := r.client.Session(ctx); fault.KindOf(err) == fault.Config {
		return err
	}
	return r.applyIfCurrent(ctx, sets, options)
}
