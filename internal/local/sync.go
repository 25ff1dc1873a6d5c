package local

import (
	"cmp"
	"context"
	"slices"
	"time"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/fetch"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/store"
)

// Options shape one run.
type Options struct {
	// Objects is names and patterns; none means the file's usual objects.
	Objects         []string
	AllowMassDelete bool
	// Only, if set, narrows the run to these names after the choice is made.
	Only []string
	// Described, if set, may adjust the streams before they are read.
	Described func([]*engine.Stream)
	Watch     func(*engine.Stream, engine.Event)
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
}

// Report is the result of a sync.
type Report struct {
	Objects []Synced `json:"objects"`
	Work
	// Quota is the org's daily API usage at the end.
	Quota salesforce.Usage `json:"quota"`
	// Halted is set when the failure is the whole run's rather than some objects'.
	Halted bool `json:"-"`
}

// Sync brings the file up to date. It returns a report even when it fails.
func (m *Mirror) Sync(ctx context.Context, options Options) (*Report, error) {
	began, report := time.Now(), &Report{Objects: []Synced{}, Halted: true}
	err := m.connect(ctx)
	if err == nil {
		err = m.sync(ctx, &options, report)
		report.APICalls, report.Quota = m.org.Client.Calls(), m.org.Client.Limits().Calls
	}
	report.Seconds, report.Failure = time.Since(began).Seconds(), FailureOf(err)
	if unrecorded := m.record(ctx, "sync", began, report.Work); err == nil && unrecorded != nil {
		err, report.Failure, report.Halted = unrecorded, FailureOf(unrecorded), true
	}
	return report, err
}

func (m *Mirror) sync(ctx context.Context, options *Options, report *Report) error {
	chosen, held, err := m.pick(ctx, options.Objects, false)
	if err == nil && m.db == nil {
		// Another process may have made the file meanwhile, so what it holds is read again.
		if err = m.openFile(ctx); err == nil {
			err = m.bind(ctx)
		}
		if err == nil {
			held, err = readHoldings(ctx, m.db)
		}
	}
	if err == nil {
		err = held.remember(ctx, m.db, options.Objects, chosen.byName)
	}
	if err != nil {
		return err
	}
	if options.Only != nil {
		chosen.names = slices.DeleteFunc(chosen.names, func(name string) bool { return !slices.Contains(options.Only, name) })
	}
	streams := m.describe(ctx, chosen, held)
	if options.Described != nil {
		options.Described(streams)
	}
	before := make([]store.Changes, len(streams))
	for i, stream := range streams {
		before[i] = m.db.Changes(stream.Name)
	}
	halt := m.org.Run(ctx, m.target(options), streams)
	for i, stream := range streams {
		changes := m.db.Changes(stream.Name)
		work := Work{
			Read: stream.Rows.Load(), Rows: changes.Written - before[i].Written, Deletes: changes.Deleted - before[i].Deleted,
			APICalls: stream.Calls.Load(), Seconds: stream.Took.Seconds(), Failure: FailureOf(stream.Err),
		}
		report.Objects = append(report.Objects, Synced{stream.Name, stream.State.Naming.Table, cmp.Or(stream.API, fetch.REST), work})
		report.Read, report.Rows, report.Deletes = report.Read+work.Read, report.Rows+work.Rows, report.Deletes+work.Deletes
	}
	report.Halted = halt != nil
	return engine.Outcome(streams, halt)
}

// record adds a run to the file's record of them, unless the file is another org's.
func (m *Mirror) record(ctx context.Context, command string, began time.Time, work Work) error {
	if m.db == nil || m.foreign {
		return nil
	}
	run := store.Run{Command: command, Started: began, Ended: time.Now(), Rows: work.Rows, Deletes: work.Deletes, APICalls: work.APICalls, Error: work.Error}
	return m.finishing(ctx, func(ctx context.Context) error { return m.db.RecordRun(ctx, run) })
}

// Apply writes change events' news about streams of earlier syncs. A stream's failure is in its Err.
func (m *Mirror) Apply(ctx context.Context, news []engine.News) error {
	return m.org.Apply(ctx, m.target(&Options{}), news)
}

// Quota is the org's daily API usage at the latest call.
func (m *Mirror) Quota() salesforce.Usage {
	if m.org == nil {
		return salesforce.Usage{}
	}
	return m.org.Client.Limits().Calls
}
