package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/fetch"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// objectRun takes one stream through its plan.
type objectRun struct {
	engine  *Engine
	to      destination
	stream  *Stream
	options Options
	stored  plan.Table
	plan    plan.Plan
	// source and output are replaced when the object is described again.
	source *source
	output *output
}

func newObjectRun(e *Engine, to destination, stream *Stream, stored plan.Table, options Options) *objectRun {
	r := &objectRun{engine: e, to: to, stream: stream, options: options, stored: stored}
	if stream.Err == nil {
		r.source = e.newSource(stream)
		r.plan = plan.New(stream.State, stored, e.goal(to.kind(stream), stream))
	}
	return r
}

// goal gathers what the settings and the describe say about a stream.
func (e *Engine) goal(to plan.Destination, stream *Stream) plan.Goal {
	object := stream.object
	return plan.Goal{
		Now:             e.org.Start,
		LocalNow:        e.org.LocalStart,
		Destination:     to,
		Request:         stream.Request,
		Selection:       selectionOf(object, e.config),
		Naming:          stream.Naming,
		Fields:          object.Definitions(),
		Masked:          object.MaskedFields(),
		Derived:         object.Derived(),
		Proof:           stream.Proof,
		KeyPrefix:       object.KeyPrefix,
		HasDeleteLog:    object.Replicateable && (to == plan.KeyedTable || !object.SharesDeleteLog()),
		CanLookUp:       object.ByID,
		Lookback:        e.config.Lookback,
		FormulaInterval: e.config.FormulaRefreshInterval,
		SweepInterval:   e.config.SweepInterval,
	}
}

func (r *objectRun) work(ctx context.Context) error {
	before := r.stream.State
	if err := r.to.acknowledge(ctx, r.stream, r.stored, r.plan.State); err != nil {
		return err
	}
	if r.plan.Reason != "" {
		r.engine.log.Infof("%s: reading every row again, because %s", r.stream.Name, r.plan.Reason)
	}
	if r.plan.SkipsToNow {
		r.engine.log.Warnf("%s: its state lies over a year ahead, so nothing before now is read. Clear the state to read every row.", r.stream.Name)
	}
	replaced, err := r.countReplaced(ctx)
	if err != nil {
		return err
	}
	var placeholders int
	for attempt := 1; ; attempt++ {
		reached, err := r.takeSteps(ctx)
		if err == nil {
			break
		}
		if errors.Is(err, fetch.ErrPlaceholderID) {
			placeholders++
			// A Bulk job would serve the same bad row to every later attempt.
			reached = reached.WithoutJobs()
		}
		if attempt < salesforce.Attempts {
			err = r.adapt(ctx, err, reached, placeholders)
		}
		if err != nil {
			r.saveProgress(ctx, reached)
			return err
		}
	}
	final := r.plan.Final()
	if err := r.output.complete(ctx, final); err != nil {
		return err
	}
	r.warnOfStaleColumns(before, final)
	r.warnOfReplaced(replaced, before, final)
	if final.Refused != nil {
		return MassDeleteError(*final.Refused)
	}
	return nil
}

func (r *objectRun) commit(ctx context.Context) error {
	if r.output == nil {
		return nil
	}
	return r.output.writer.Wait(ctx)
}

// takeSteps opens the stream and runs the steps that are left. If one fails, it
// returns the state that had been reached.
func (r *objectRun) takeSteps(ctx context.Context) (plan.State, error) {
	steps, err := r.to.open(ctx, r.source, r.options)
	if err != nil {
		return r.plan.State, err
	}
	defer steps.close()
	r.output = steps.output
	for step, due := r.plan.Next(); due; step, due = r.plan.Next() {
		r.output.begin(&step, r.plan)
		outcome, err := steps.byKind[step.Kind].run(ctx, &step)
		if err != nil {
			return step.Progress(), err
		}
		r.plan = r.plan.Advance(step, outcome)
		if step.Kind.IsRead() {
			r.stream.columnsRead = append(r.stream.columnsRead, step.Read)
		}
		r.output.noteStepDone(step.Kind)
	}
	return r.plan.State, nil
}

// saveProgress lets the next run carry on from a failure.
func (r *objectRun) saveProgress(ctx context.Context, reached plan.State) {
	if r.output == nil || r.stream.Stateless || !r.plan.Resumable() {
		return
	}
	if r.output.progressSinceCheckpoint || !slices.Equal(r.stream.State.Jobs(), reached.Jobs()) {
		// Ignore a failed save: the caller returns the step's error, and the previous checkpoint is still valid.
		_ = r.output.checkpoint(context.WithoutCancel(ctx), reached)
	}
}

// adapt revises the plan after a query showed that the object is not as it was
// described. It returns cause if nothing can be done about that.
func (r *objectRun) adapt(ctx context.Context, cause error, reached plan.State, placeholders int) error {
	key := keyOf(reached, r.stream.object.Settings)
	switch {
	case salesforce.IsUnknownField(cause):
	case !errors.Is(cause, fetch.ErrPlaceholderID):
		return cause
	case placeholders == 1 && (reached.Keyed || !reached.Through.IsZero()):
		// One bad reply is no reason to give up a key for good.
		r.plan = r.plan.Revise(reached, r.engine.goal(r.to.kind(r.stream), r.stream))
		return r.commit(ctx)
	default:
		if err := r.mayDropKey(ctx, cause); err != nil {
			return err
		}
		key = schema.KeyNone
		reached.Keyless = true
	}
	was := r.source
	if err := r.engine.describeAgain(ctx, r.stream, key); err != nil {
		return err
	}
	r.source = r.engine.newSource(r.stream)
	goal := r.engine.goal(r.to.kind(r.stream), r.stream)
	if !worthAnotherTry(was, r.source, goal.Destination, r.stream.Rows.Load()) {
		return cause
	}
	r.engine.log.Infof("%s: its fields are not as they were described; carrying on with those it has now", r.stream.Name)
	r.plan = r.plan.Revise(reached, goal)
	// Opening the stream again would forget a failure of what it has written so far.
	return r.commit(ctx)
}

// worthAnotherTry reports whether a new describe can mend a failed query without sending a keyless row twice.
func worthAnotherTry(was, is *source, to plan.Destination, rowsSent int64) bool {
	switch {
	case (was.object.ID == nil) != (is.object.ID == nil), was.selection != is.selection:
		return true
	case maps.Equal(was.object.Definitions(), is.object.Definitions()):
		return false
	}
	return is.object.ID != nil || to == plan.ReplacedTable || rowsSent == 0
}

// mayDropKey returns an error unless the stream can go on without a key and lose nothing by it.
func (r *objectRun) mayDropKey(ctx context.Context, cause error) error {
	if r.stream.NeedsKey {
		return fault.Configf("%w", cause).Fix("Sync it as a full refresh without deduplication.")
	}
	keyed, err := r.to.holdsKeyedRows(ctx, r.stream)
	if err != nil || !keyed {
		return err
	}
	return fault.Transientf("%w, though earlier rows had", cause).
		Fix("Run again. If it stays so, drop the table or reset the stream to load it without a key.")
}

func (r *objectRun) warnOfStaleColumns(before, after plan.State) {
	for _, field := range slices.Sorted(maps.Keys(after.StaleColumns)) {
		if before.StaleColumns[field] == "" {
			r.engine.log.Warnf("%s: %s", r.stream.Name, StaleColumnNote(field, after.StaleColumns[field]))
		}
	}
}
