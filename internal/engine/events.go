package engine

import (
	"context"
	"slices"
	"time"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/reconcile"
	"source-salesforce/internal/rows"
)

// ErrPollNeeded is the failure of a ChangeSet whose table has been changed by
// somebody else since the last sync, so that only a sync can plan what it needs.
var ErrPollNeeded = rows.ErrChangedElsewhere

// ChangeSet is what change events told of one stream.
type ChangeSet struct {
	Stream *Stream
	// Changed rows are read again. Deleted maps the others to the times of their deletes.
	Changed []string
	Deleted map[string]time.Time
	// ReplayID is the last event that the set covers.
	ReplayID []byte
}

// Apply writes change sets to the tables that Sync has filled, each with its
// replay id. It moves no cursor: the next Sync reads the same rows again. It
// reports failures as Sync does.
func (e *Engine) Apply(ctx context.Context, mirror rows.Mirror, sets []ChangeSet, options Options) error {
	to := tableDestination{mirror: mirror}
	streams := make([]*Stream, len(sets))
	for i, set := range sets {
		streams[i] = set.Stream
		streams[i].Err = nil
	}
	tables, err := to.inspect(ctx, e, streams)
	if err != nil {
		return err
	}
	pool := e.newPool(ctx, workers, options)
	for i, set := range sets {
		if set.Stream.Err == nil && tables[i].Changed(set.Stream.State) {
			set.Stream.Err = ErrPollNeeded
		}
		pool.start(ctx, set.Stream, &eventRun{set: set, to: to, source: e.newSource(set.Stream), options: options})
	}
	return pool.finish(ctx, to.flush)
}

// eventRun writes one ChangeSet.
type eventRun struct {
	set     ChangeSet
	to      tableDestination
	source  *source
	options Options
	table   openTable
}

func (r *eventRun) work(ctx context.Context) (err error) {
	r.table, err = r.to.openTable(ctx, r.source, r.options)
	if err != nil {
		return err
	}
	unanswered, err := r.table.rows.readByID(ctx, r.set.Changed)
	if err != nil {
		return err
	}
	state := r.set.Stream.State
	rulings, err := r.table.judge.rule(ctx, append(suspectAll(unanswered, reconcile.ChangeEvent), deleteEvents(r.set.Deleted, state.Through)...))
	if err != nil {
		return err
	}
	outcome := plan.Outcome{Unstamped: unstamped(rulings)}
	outcome.NeedsSweep, err = r.isMassDelete(ctx, rulings)
	if err != nil {
		return err
	}
	if outcome.NeedsSweep {
		// The sweep of the next poll counts the whole table, and reports its refusal.
		rulings = slices.DeleteFunc(rulings, func(r ruling) bool { return r.Vanished })
	}
	if err := r.table.rows.output.delete(ctx, rulings); err != nil {
		return err
	}
	state = state.With(outcome)
	if r.set.ReplayID != nil {
		state.ReplayID = r.set.ReplayID
	}
	return r.table.rows.output.checkpoint(ctx, state)
}

func (r *eventRun) commit(ctx context.Context) error {
	if r.table.copy == nil {
		return nil
	}
	return r.table.copy.Wait(ctx)
}

// deleteEvents tells the events that a poll has passed from the fresh ones.
func deleteEvents(deleted map[string]time.Time, polledThrough time.Time) []suspect {
	var suspects []suspect
	for id, at := range deleted {
		signal := reconcile.DeleteEvent
		if at.Before(polledThrough) {
			signal = reconcile.ReplayedDeleteEvent
		}
		suspects = append(suspects, suspect{id: id, signal: signal, at: at})
	}
	return suspects
}

func (r *eventRun) isMassDelete(ctx context.Context, rulings []ruling) (bool, error) {
	var guard reconcile.MassDeleteGuard
	for _, ruled := range rulings {
		guard.Count(ruled.Decision)
	}
	// With no live rows the guard is at its strictest, so its consent saves counting them.
	if r.options.AllowMassDelete || !guard.Refuses() {
		return false, nil
	}
	live, _, err := r.table.copy.Count(ctx)
	guard.Live = live
	return guard.Refuses(), err
}
