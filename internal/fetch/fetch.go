// Package fetch gets the rows of some ranges of one object out of Salesforce.
//
// A range is an interval of the cursor, of Ids, or of both. The ranges of a
// Task are read one after another:
//  1. If a probe has already returned all of the range's rows, use those.
//  2. Otherwise count the rows. Read few by REST, and many by a Bulk job. REST
//     also takes over where the count or the job fails.
//  3. If Salesforce finds the query too slow, halve the range, by time and then
//     by Id. If it finds the query too wide, spread the columns over several
//     queries and join them by Id. If it refuses the query, try a LIMIT, and
//     page by Id (limited.go); then try it with fewer clauses (refused.go).
//  4. If a query gives fewer rows than were counted (counted.go), cut the range
//     into slices that each fit one query (slices.go).
//
// As rows are delivered, the Task's Read is updated to hold only what is left:
// the last Id of a REST read, or the job and the page of a Bulk read.
//
// Invariants:
//   - Read never runs ahead of the rows. A caller that saves it at Progress, with
//     the rows that came before, can resume from it and miss nothing.
//   - A row may be delivered again after a resumption. Within one Run it comes
//     once, while the Ids fit their bound (once.go). For an object without Ids,
//     a range is never split once it has delivered a row.
//   - Rows and Progress are never called concurrently.
//   - A read that falls short of its count, or of the total that it announced, is
//     completed, or shown to have lost only deleted rows, or fails.
package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// API is the Salesforce API that rows are read through.
type API string

// The two APIs.
const (
	REST API = "REST"
	Bulk API = "Bulk"
)

// ErrPlaceholderID is in the chain of an error when rows come without Ids of their own.
var ErrPlaceholderID = errors.New("its rows have no Ids of their own")

// Task is one read.
type Task struct {
	Object  *schema.Object
	Columns []schema.Column
	// Selection gives the row filter and the scope. Its dates add no condition:
	// they are already part of Read's ranges.
	Selection plan.Selection
	// Read holds the ranges that are left, and is updated as rows are delivered.
	Read *plan.Read
	// Short says that few rows are expected, so that counting them first would waste a call.
	Short bool
	// Probed, if set, is the answer to the task's Probe.
	Probed json.RawMessage

	// Rows gets batches of Columns, one at a time. It runs while a request is
	// open, and so may not call Salesforce.
	Rows func(*rows.Batch) error
	// Progress, if set, is called when Read has changed, never during Rows.
	Progress func() error
	// progressCalls is set for a Progress that calls Salesforce, which no other may.
	progressCalls bool
	// Expect, if set, is told how many rows are about to come.
	Expect func(rows int64, by API)
}

// Fetcher runs tasks, from any number of goroutines.
type Fetcher struct {
	client *salesforce.Client
	config *config.Source
	log    logs.Logger

	// sentIDs counts the Ids that the reads under way remember.
	sentIDs atomic.Int64

	mu     sync.Mutex
	jobs   []string
	learnt map[string]quirks
}

// New returns a Fetcher.
func New(client *salesforce.Client, cfg *config.Source, log logs.Logger) *Fetcher {
	return &Fetcher{client: client, config: cfg, log: log, learnt: map[string]quirks{}}
}

// reading is a Task under way, with what it has learnt of the object.
type reading struct {
	*Fetcher
	Task
	quirks
	projection *schema.Projection
	projected  rows.Batch
	// conditions are added to every range's query.
	conditions []string

	// manyIDs is set when the conditions alone may outgrow a URL, which fewer columns would not mend.
	manyIDs bool
	// isSlice is set for the reading of one slice of another's range.
	isSlice bool

	// delivered counts the rows of this reading, those that sent held back included.
	delivered int64
	sent      *sentIDs
	restOnly  bool
	// bulkIfMany is set while a query's total stands in for a count that failed.
	bulkIfMany bool
	// failedJobs counts the Bulk jobs that timed out in a row.
	failedJobs int
	// minMaxRefused is set once Salesforce has refused to sort a range for its
	// least and greatest value.
	minMaxRefused bool
	// parts is the number of queries that the columns are split over.
	parts int
}

func (f *Fetcher) reading(task Task, conditions ...string) *reading {
	r := &reading{Fetcher: f, Task: task, quirks: f.quirksOf(task.Object.Name), conditions: conditions, parts: 1}
	r.sent = &sentIDs{used: &f.sentIDs, groups: map[[5]byte]*idGroup{}}
	r.projection = task.Object.Project(task.Columns, f.client.Root())
	r.restOnly = f.config.API == config.APIRest || task.Short
	return r
}

// Run delivers the rows of the task's ranges.
func (f *Fetcher) Run(ctx context.Context, task Task) error {
	if parent, field := task.Object.Parent(); parent != "" {
		return f.throughParents(ctx, task, parent, field)
	}
	r := f.reading(task)
	defer r.sent.release()
	err := r.run(ctx)
	if r.sent.overflowed {
		f.log.Warnf("%s: it has too many Ids to remember, so a row that was edited during the read may have come twice", task.Object.Name)
	}
	return err
}

func (r *reading) run(ctx context.Context) error {
	for len(r.Read.Ranges) > 0 {
		// An edit can only move a row into a later range.
		if !r.isSlice {
			r.sent.remembering = len(r.Read.Ranges) > 1 && !r.Short
		}
		r.sent.seal()
		before := r.delivered
		err := r.readRange(ctx, &r.Read.Ranges[0])
		// Splitting may deliver rows again, which only an Id makes harmless.
		repeatable := r.Object.ID != nil || r.delivered == before
		switch {
		case err == nil:
			r.Read.Ranges = r.Read.Ranges[1:]
		case repeatable && salesforce.IsTooLarge(err):
			err = r.splitRange(ctx, err)
		case repeatable && (salesforce.IsTooWide(err) || errors.Is(err, salesforce.ErrTooLongForURL) && !r.manyIDs):
			err = r.splitColumns(err)
		}
		if err == nil && len(r.Read.Ranges) > 0 {
			err = r.progress()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) readRange(ctx context.Context, span *plan.Range) error {
	if handled, err := r.fromProbe(ctx, span); handled {
		return err
	}
	api, count, err := r.choose(ctx, span)
	switch {
	case err != nil:
		return err
	case count == 0:
		r.expect(0, REST)
		return nil
	case api == Bulk:
		return r.byBulkOrREST(ctx, span, count)
	}
	err = r.byRESTAnyWay(ctx, span, count)
	r.bulkIfMany = false
	if errors.Is(err, errManyRows) {
		return r.byBulkOrREST(ctx, span, uncounted)
	}
	return err
}

// deliver turns a batch of queried fields into the task's columns, and hands it on.
func (r *reading) deliver(fields *rows.Batch) error {
	if r.Object.ID != nil {
		for i := range fields.Len() {
			if id := fields.Row(i)[0]; id.IsNull() || string(fields.Text(id)) == salesforce.PlaceholderID {
				return r.placeholderError()
			}
		}
	}
	received := int64(fields.Len())
	if r.Object.ID != nil {
		r.sent.dropRepeats(fields)
	}
	r.projection.Apply(fields, &r.projected)
	if err := r.Rows(&r.projected); err != nil {
		return err
	}
	r.delivered += received
	return nil
}

func (r *reading) placeholderError() error {
	return fmt.Errorf("%s has an Id field, but %w", r.Object.Name, ErrPlaceholderID)
}

func (r *reading) progress() error {
	if r.Progress == nil {
		return nil
	}
	return r.Progress()
}

func (r *reading) expect(count int64, by API) {
	if r.Expect != nil {
		r.Expect(count, by)
	}
}
