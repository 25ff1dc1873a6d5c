package engine

import (
	"context"
	"maps"
	"slices"
	"time"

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
	return target.Flush(ctx)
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
		err = r.applyDeletes(ctx, news.Deleted)
	}
	if err != nil {
		return err
	}
	if news.ReplayID != nil {
		r.State.ReplayID = news.ReplayID
	}
	return r.save(ctx)
}

// applyDeletes trusts an event only if no poll has passed it. After an older
// one the row may have been restored, which no later poll would bring again.
func (r *replication) applyDeletes(ctx context.Context, deleted []rows.Tombstone) error {
	var fresh []rows.Tombstone
	replayed := map[string]time.Time{}
	for _, gone := range deleted {
		if gone.At.Before(r.State.Through) {
			replayed[gone.ID] = gone.At
		} else {
			fresh = append(fresh, gone)
		}
	}
	if err := r.confirm(ctx, slices.Sorted(maps.Keys(replayed)), rows.ByChangeEvent, func(id string) time.Time { return replayed[id] }); err != nil {
		return err
	}
	return r.delete(ctx, fresh)
}
