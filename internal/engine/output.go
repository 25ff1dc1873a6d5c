package engine

import (
	"context"

	"source-salesforce/internal/fetch"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
)

// output is the one way by which a stream's rows, tombstones and states reach
// its writer. It counts them, and keeps the saved state in step with them.
type output struct {
	stream  *Stream
	writer  rows.Writer
	options Options

	// step is the one under way, or nil outside a plan.
	step *plan.Step
	// resumable is set when a state from the middle of a read is worth saving.
	resumable bool
	// saveFirst is set when no row may be written until hasCheckpoint is.
	saveFirst               bool
	hasCheckpoint           bool
	progressSinceCheckpoint bool
}

func newOutput(stream *Stream, writer rows.Writer, options Options) *output {
	return &output{stream: stream, writer: writer, options: options}
}

func (o *output) begin(step *plan.Step, of plan.Plan) {
	o.step = step
	o.resumable = of.Resumable() && !o.stream.Stateless
	o.saveFirst = of.SaveFirst
}

// noteStepDone makes a later failure save the state. Finding where the delete
// log starts is no progress by itself.
func (o *output) noteStepDone(kind plan.Kind) {
	o.progressSinceCheckpoint = o.progressSinceCheckpoint || kind != plan.DeleteLogStart
}

// beforeWriting saves the state that the plan started from. It waits until
// there is something to write, so that a run which fails at its first query, as
// with a mistyped filter, leaves the stored state as it was.
func (o *output) beforeWriting(ctx context.Context) error {
	if o.saveFirst && !o.hasCheckpoint {
		return o.checkpoint(ctx, o.step.Progress())
	}
	return nil
}

// writeRows sends a batch by way of write, and counts it.
func (o *output) writeRows(ctx context.Context, batch *rows.Batch, write func(context.Context, *rows.Batch) error) error {
	if err := o.beforeWriting(ctx); err != nil {
		return err
	}
	if err := write(ctx, batch); err != nil {
		return err
	}
	o.progressSinceCheckpoint = true
	o.stream.Rows.Add(int64(batch.Len()))
	o.options.tell(o.stream, Advanced)
	return nil
}

// delete writes a tombstone for each ruling that deletes its row.
func (o *output) delete(ctx context.Context, rulings []ruling) error {
	gone := tombstones(rulings)
	if len(gone) == 0 {
		return nil
	}
	if err := o.beforeWriting(ctx); err != nil {
		return err
	}
	o.stream.Deletes.Add(int64(len(gone)))
	return o.writer.Delete(ctx, gone)
}

// track adds to a step's task the callbacks that report and save its progress.
func (o *output) track(ctx context.Context, task *fetch.Task) {
	task.Expect = o.expect
	if o.resumable {
		task.Progress = func() error { return o.checkpoint(ctx, o.step.Progress()) }
	}
}

func (o *output) expect(count int64, by fetch.API) {
	if o.stream.API != fetch.Bulk {
		o.stream.API = by
	}
	o.stream.Expected.Store(o.stream.Rows.Load() + count)
	o.options.tell(o.stream, Estimated)
}

func (o *output) checkpoint(ctx context.Context, state plan.State) error {
	if err := o.writer.Checkpoint(ctx, state.JSON()); err != nil {
		return err
	}
	o.stream.State = state
	o.hasCheckpoint = true
	o.progressSinceCheckpoint = false
	return nil
}

func (o *output) complete(ctx context.Context, state plan.State) error {
	if err := o.writer.Complete(ctx, state.JSON()); err != nil {
		return err
	}
	o.stream.State = state
	return nil
}
