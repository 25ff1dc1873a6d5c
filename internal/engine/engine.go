// Package engine brings a sink up to date with an org, object by object: rows,
// deletes, formulas and new fields. It also verifies a copy and forecasts a run.
package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fetch"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// workers is the number of objects that are read side by side. Most of an
// object's time is spent waiting for its Bulk job.
const workers = 24

// Engine is one run's connection to an org.
type Engine struct {
	Client *salesforce.Client
	// Start is the run's start on the server's clock.
	Start time.Time

	// began is Start on the local clock.
	began   time.Time
	config  *config.Source
	log     logs.Logger
	fetcher *fetch.Fetcher
}

// Connect logs in and reads the org's clock and limits. Close the Engine's
// Client when it is no longer needed.
func Connect(ctx context.Context, cfg *config.Source, sessions salesforce.Sessions, log logs.Logger) (*Engine, error) {
	client := salesforce.New(cfg, sessions, log)
	start, err := client.Begin(ctx)
	if err != nil {
		client.Close()
		return nil, err
	}
	return &Engine{Client: client, Start: start, began: time.Now().UTC(), config: cfg, log: log, fetcher: fetch.New(client, cfg, log)}, nil
}

// Stream is one object in a run. The caller fills in the first group of fields.
type Stream struct {
	// Name is the object's API name.
	Name  string
	State *plan.State
	// Shape names and selects the object's columns, and declares its table. It
	// runs again when the fields change, and never for two streams at once
	// during Describe.
	Shape func(*schema.Object) rows.Table
	// Whole asks for every row, whatever the state says.
	Whole bool
	// Fleeting says that the next run ignores this one's state.
	Fleeting bool
	// NeedsKey makes rows without Ids a failure, rather than a table without a key.
	NeedsKey bool

	// Rows and Deletes count what the sink was given; Expected is Rows' goal so far.
	Rows, Deletes, Expected, Calls atomic.Int64
	// Checked counts the org's rows that were compared with the copy.
	Checked atomic.Int64
	// API is Bulk if any rows came that way.
	API  fetch.API
	Took time.Duration
	Err  error

	object *schema.Object
	table  rows.Table
	// saved lists the Bulk jobs that the last checkpoint refers to.
	saved []string
}

// Columns is the number of the stream's columns, once it is described.
func (s *Stream) Columns() int { return len(s.table.Columns) }

// Event is a step in the life of a Stream.
type Event int

const (
	// Started comes first, for every stream.
	Started Event = iota
	// Estimated says that Expected has grown.
	Estimated
	// Advanced says that Rows has.
	Advanced
	// Ended comes last, for every stream, with Err set if it failed.
	Ended
)

// Target is where a run's rows go.
type Target struct {
	Sink rows.Sink
	// Mirror says that the sink's writers are rows.Copy, and are to be kept equal to the org.
	Mirror          bool
	AllowMassDelete bool
	// Flush, if set, makes the sink's checkpoints durable, also after ctx has ended.
	Flush func(context.Context) error
	// Watch, if set, is called from many goroutines, but from one at a time for each stream.
	Watch func(*Stream, Event)
}

func (t *Target) tell(stream *Stream, event Event) {
	if t.Watch != nil {
		t.Watch(stream, event)
	}
}

// Describe describes and shapes the streams' objects, and sets Err where that
// fails. raw, if set, gets each describe as it came.
func (e *Engine) Describe(ctx context.Context, streams []*Stream, raw func(name string, reply json.RawMessage)) {
	var names []string
	for _, stream := range streams {
		names = append(names, stream.Name)
	}
	for i, described := range e.Client.Describes(ctx, names, raw) {
		if stream := streams[i]; stream.Err == nil {
			stream.Err = e.shape(stream, described)
		}
	}
}

func (e *Engine) shape(stream *Stream, described salesforce.Described) error {
	if described.Err != nil {
		return fmt.Errorf("cannot describe it: %w", described.Err)
	}
	object, err := schema.Build(described.Describe, e.config, e.log)
	if err != nil {
		return err
	}
	if stream.State.Keyless {
		object.ID, object.ByID = nil, false
	}
	stream.object, stream.table = object, stream.Shape(object)
	return nil
}

// Run replicates the described streams. One's failure is in its Err and does
// not stop the others. The error returned is a failure of the whole run.
func (e *Engine) Run(ctx context.Context, target *Target, streams []*Stream) error {
	var pool, probers errgroup.Group
	pool.SetLimit(workers)
	probers.SetLimit(4)
	for group := range slices.Chunk(streams, salesforce.MaxQueriesInOneCall) {
		probers.Go(func() error {
			var replications []*replication
			for _, stream := range group {
				replications = append(replications, e.prepare(target, stream))
			}
			if len(streams) > 1 {
				e.prefetch(ctx, replications)
			}
			for _, r := range replications {
				pool.Go(func() error { r.watched(ctx, r.run); return nil })
			}
			return nil
		})
	}
	_, _ = probers.Wait(), pool.Wait() // failures are in the streams
	return e.finish(ctx, target, streams)
}

// finish deletes the Bulk jobs that no durable state refers to.
func (e *Engine) finish(ctx context.Context, target *Target, streams []*Stream) error {
	if target.Flush != nil {
		if err := target.Flush(ctx); err != nil {
			return err
		}
	}
	var keep []string
	failed := false
	for _, stream := range streams {
		keep, failed = append(keep, stream.saved...), failed || stream.Err != nil
	}
	e.fetcher.RemoveJobs(ctx, keep)
	if !failed {
		return nil
	}
	return e.stopped(ctx)
}

// stopped returns the failure that ends every call, or nil.
func (e *Engine) stopped(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return e.Client.Halted()
}
