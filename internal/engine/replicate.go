package engine

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/fetch"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// replication is the work on one stream in one run.
type replication struct {
	*Engine
	*Stream
	target *Target
	plan   *plan.Plan

	writer rows.Writer
	// copy is the writer, when it holds a keyed table that mirrors the org.
	copy rows.Copy
	// first is set when nothing was delivered before this run.
	first bool
	// noted is set once the sink has a state, and unsaved while it has rows beyond it.
	noted, unsaved bool
	// listing holds the Ids of a whole read that doubles as a sweep.
	listing rows.Comparison

	// These are what prefetch got, each for one use.
	probed, probedExits, deleteLog json.RawMessage
}

func (e *Engine) replication(target *Target, stream *Stream) *replication {
	first := stream.State.Fields == nil && stream.State.Through.IsZero()
	return &replication{Engine: e, Stream: stream, target: target, first: first, noted: !first}
}

// prepare also plans the stream's reads, which changes its state.
func (e *Engine) prepare(target *Target, stream *Stream) *replication {
	r := e.replication(target, stream)
	stream.saved = stream.State.Jobs()
	e.fetcher.Own(stream.saved...)
	if stream.Err == nil {
		r.plan = plan.New(stream.State, r.goal())
	}
	return r
}

func (r *replication) selection() plan.Selection {
	object := r.object
	selection := plan.Selection{Where: object.Settings.Where, Scope: object.Scope}
	selection.SkipDeleted = !r.config.IncludeDeleted && object.IsDeleted != nil && object.IsDeleted.Filterable.On()
	if object.Cursor != nil {
		selection.Cursor, selection.Start, selection.End = object.Cursor.Name, r.config.StartDate, r.config.EndDate
	}
	return selection
}

func (r *replication) goal() plan.Goal {
	return plan.Goal{
		Now: r.Start, Selection: r.selection(), Fields: r.object.Definitions(), Derived: r.object.Derived(),
		Lookback: r.config.Lookback, FormulaInterval: r.config.FormulaRefreshInterval,
		Patchable: r.mirrored(), Whole: r.Whole || r.replaced(),
	}
}

// mirrored reports that the sink holds the stream's rows by key; replaced that it holds them without one.
func (r *replication) mirrored() bool { return r.target.Mirror && r.object.ID != nil }
func (r *replication) replaced() bool { return r.target.Mirror && r.object.ID == nil }

// resumable reports that the next run would carry on from a checkpoint within a read.
func (r *replication) resumable() bool { return !r.Fleeting && !r.replaced() && r.object.Cursor != nil }

// watched runs work between the stream's first and last event.
func (r *replication) watched(ctx context.Context, work func(context.Context) error) {
	began := time.Now()
	r.target.tell(r.Stream, Started)
	if r.Err == nil {
		r.Err = r.stopped(ctx)
	}
	if r.Err == nil {
		r.Err = work(salesforce.WithMeter(ctx, &r.Calls))
	}
	r.Took = time.Since(began)
	r.target.tell(r.Stream, Ended)
}

func (r *replication) run(ctx context.Context) error {
	defer r.dropListing()
	err := r.open(ctx)
	if err == nil {
		r.startDeleteLog(ctx)
		err = r.replicate(ctx)
	}
	for tries := 1; tries < salesforce.Attempts && (salesforce.IsUnknownField(err) || errors.Is(err, fetch.ErrPlaceholderID)); tries++ {
		if err = r.reshape(ctx, err); err != nil {
			break
		}
		err = r.replicate(ctx)
	}
	if err == nil {
		if r.saved = nil; r.target.Mirror {
			r.State.CurrentAt = r.began
		}
		return r.writer.Complete(ctx, r.State.JSON())
	}
	if r.resumable() && (r.unsaved || !slices.Equal(r.saved, r.State.Jobs())) {
		_ = r.save(context.WithoutCancel(ctx)) // err is the news, and the earlier checkpoint still holds
	}
	return err
}

func (r *replication) open(ctx context.Context) (err error) {
	r.copy = nil
	if r.writer, err = r.target.Sink.Open(ctx, r.table); err == nil && r.mirrored() {
		r.copy = r.writer.(rows.Copy)
	}
	return err
}

func (r *replication) replicate(ctx context.Context) error {
	for read := r.plan.Next(); read != nil; read = r.plan.Next() {
		if err := r.read(ctx, read); err != nil {
			return err
		}
		r.plan.Finish()
		r.unsaved = true
	}
	if err := r.applyDeleteLog(ctx); err != nil {
		return err
	}
	return r.sweepIfDue(ctx)
}

func (r *replication) save(ctx context.Context) error {
	if err := r.writer.Checkpoint(ctx, r.State.JSON()); err != nil {
		return err
	}
	r.noted, r.unsaved, r.saved = true, false, r.State.Jobs()
	return nil
}

// reshape adapts to what a failed query showed of the object, or returns cause.
func (r *replication) reshape(ctx context.Context, cause error) error {
	was, selection := r.object, r.selection()
	if errors.Is(cause, fetch.ErrPlaceholderID) {
		if r.NeedsKey {
			return fault.Configf("%w", cause).Fix("Sync it as a full refresh without deduplication.")
		}
		r.State.Keyless = true
	}
	if err := r.shape(r.Stream, r.Client.Describes(ctx, []string{r.Name}, nil)[0]); err != nil {
		return err
	}
	switch definitions := r.object.Definitions(); {
	case (was.ID == nil) != (r.object.ID == nil) || selection != r.selection():
		r.plan = plan.New(r.State, r.goal())
	case maps.Equal(definitions, was.Definitions()), r.object.ID == nil && !r.target.Mirror && r.Rows.Load() > 0:
		return cause
	case r.replaced():
		r.plan = plan.New(r.State, r.goal())
	default:
		r.plan.Refit(definitions, r.object.Derived())
	}
	r.log.Infof("%s: its fields are not as they were described; carrying on with those it has now", r.Name)
	r.probed = nil
	r.dropListing()
	return r.open(ctx)
}

// columns returns the key's column followed by those of the wanted fields.
func (r *replication) columns(wanted func(*salesforce.Field) bool) []schema.Column {
	columns := []schema.Column{*r.object.Column(r.object.ID)}
	for _, column := range r.object.Columns {
		if column.Field != r.object.ID && wanted(column.Field) {
			columns = append(columns, column)
		}
	}
	return columns
}

// columnsOf is columns for a list of fields, which may hold nil.
func (r *replication) columnsOf(fields ...*salesforce.Field) []schema.Column {
	return r.columns(func(field *salesforce.Field) bool { return slices.Contains(fields, field) })
}

func names(columns []schema.Column) []string {
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names
}
