package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

const (
	// workers is the number of objects that are read side by side. Most of an
	// object's time is spent waiting for its Bulk job.
	workers = 24
	// prefetchers is the number of groups of objects whose first call is under way at once.
	prefetchers = 4
)

// Send gives a sink the records that the described streams' states lack. One
// stream's failure is in its Err, and does not stop the others. The error
// returned is a failure of the whole run.
func (e *Engine) Send(ctx context.Context, sink rows.Sink, streams []*Stream, options Options) error {
	return e.replicate(ctx, recordDestination{sink: sink, tombstones: e.config.EmitPurged}, streams, options)
}

// Sync brings a mirror's tables level with the org. It reports failures as Send does.
func (e *Engine) Sync(ctx context.Context, mirror rows.Mirror, streams []*Stream, options Options) error {
	return e.replicate(ctx, tableDestination{mirror: mirror}, streams, options)
}

func (e *Engine) replicate(ctx context.Context, to destination, streams []*Stream, options Options) error {
	runs, err := e.planRuns(ctx, to, streams, options)
	if err != nil {
		for _, stream := range streams {
			stream.Err = cmp.Or(stream.Err, err)
		}
		return err
	}
	pool := e.newPool(ctx, workers, options)
	var prefetching errgroup.Group
	prefetching.SetLimit(prefetchers)
	for group := range slices.Chunk(runs, salesforce.MaxQueriesInOneCall) {
		prefetching.Go(func() error {
			if len(runs) > 1 {
				e.prefetch(ctx, group)
			}
			for _, run := range group {
				pool.start(ctx, run.stream, run)
			}
			return nil
		})
	}
	_ = prefetching.Wait() // Failures are in the streams.
	if err := pool.finish(ctx, to.flush); err != nil {
		return err
	}
	return e.conclude(ctx, streams)
}

// planRuns makes a plan for each stream that has not failed yet.
func (e *Engine) planRuns(ctx context.Context, to destination, streams []*Stream, options Options) ([]*objectRun, error) {
	tables, err := to.inspect(ctx, e, streams)
	if err != nil {
		return nil, err
	}
	runs := make([]*objectRun, len(streams))
	for i, stream := range streams {
		e.org.Fetcher.Own(stream.State.Jobs()...)
		runs[i] = newObjectRun(e, to, stream, tables[i], options)
	}
	return runs, nil
}

// conclude deletes the Bulk jobs that no saved state refers to, and returns the
// failure of the whole run, if one has cut any stream short.
func (e *Engine) conclude(ctx context.Context, streams []*Stream) error {
	var keep []string
	for _, stream := range streams {
		keep = append(keep, stream.State.Jobs()...)
	}
	e.org.Fetcher.RemoveJobs(ctx, keep)
	if !slices.ContainsFunc(streams, func(stream *Stream) bool { return stream.Err != nil }) {
		return nil
	}
	return e.halted(ctx)
}

// job is the work on one stream.
type job interface {
	// work reads and writes.
	work(ctx context.Context) error
	// commit waits until what work wrote is durable.
	commit(ctx context.Context) error
}

// pool runs jobs side by side. A job gives up its place once it has written,
// and waits for its commit outside, so that many streams can share one commit.
type pool struct {
	engine  *Engine
	options Options
	working errgroup.Group

	committing sync.WaitGroup
	// commits outlasts an interrupt, since what was read before it is still saved.
	commits     context.Context
	stopCommits context.CancelCauseFunc
}

func (e *Engine) newPool(ctx context.Context, size int, options Options) *pool {
	p := &pool{engine: e, options: options}
	p.working.SetLimit(size)
	p.commits, p.stopCommits = context.WithCancelCause(context.WithoutCancel(ctx))
	return p
}

// start blocks until there is room for the job.
func (p *pool) start(ctx context.Context, stream *Stream, job job) {
	p.working.Go(func() error {
		began := time.Now()
		p.options.tell(stream, Started)
		if stream.Err == nil {
			stream.Err = p.engine.halted(ctx)
		}
		if stream.Err == nil {
			stream.Err = job.work(salesforce.WithMeter(ctx, &stream.Calls))
		}
		stream.Took = time.Since(began)
		p.committing.Go(func() {
			stream.Err = worse(stream.Err, job.commit(p.commits))
			stream.leaveOutIfRefused()
			p.options.tell(stream, Ended)
		})
		return nil
	})
}

// finish waits for every job and its commit. It returns the failure of flush.
func (p *pool) finish(ctx context.Context, flush func(context.Context) error) error {
	defer p.stopCommits(nil)
	_ = p.working.Wait() // Failures are in the streams.
	err := flush(ctx)
	if err != nil {
		p.stopCommits(err)
	}
	p.committing.Wait()
	return err
}
