package engine

import (
	"context"

	"golang.org/x/sync/errgroup"

	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

// News is what change events told of one stream.
type News struct {
	Stream *Stream
	// Changed rows are read again. Deleted ones need no read.
	Changed []string
	Deleted []rows.Tombstone
	// ReplayID is the last event that the news covers.
	ReplayID []byte
}

// Streamable reports whether a stream that has been run can take News.
func (s *Stream) Streamable() bool { return s.object != nil && s.object.ByID }

// Apply writes news to the mirror that Run has filled, each stream's with its
// replay id. It moves no cursor: the next Run reads the same rows again.
func (e *Engine) Apply(ctx context.Context, target *Target, news []News) error {
	var pool errgroup.Group
	pool.SetLimit(workers)
	for _, item := range news {
		r := e.replication(target, item.Stream)
		pool.Go(func() error { r.Err = r.apply(salesforce.WithMeter(ctx, &r.Calls), item); return nil })
	}
	_ = pool.Wait() // failures are in the streams
	return target.Flush(context.WithoutCancel(ctx))
}

func (r *replication) apply(ctx context.Context, news News) error {
	if err := r.open(ctx); err != nil {
		return err
	}
	unanswered, err := r.refetch(ctx, news.Changed)
	if err == nil {
		err = r.confirm(ctx, unanswered, rows.ByChangeEvent, r.discovered)
	}
	if err == nil {
		err = r.delete(ctx, news.Deleted)
	}
	if err != nil {
		return err
	}
	if news.ReplayID != nil {
		r.State.ReplayID = news.ReplayID
	}
	return r.save(ctx)
}
