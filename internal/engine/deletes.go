package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"source-salesforce/internal/fetch"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

// deletesAtOnce bounds the Ids that are looked up in the copy in one go.
const deletesAtOnce = 20 * fetch.IDsPerQuery

// tracksDeletes reports whether rows that are gone from queryAll concern the sink.
func (r *replication) tracksDeletes() bool {
	return r.object.ID != nil && !r.Fleeting && (r.target.Mirror || r.config.EmitPurged)
}

// deleteWindow returns the stretch of the delete log that is still to be read.
func (r *replication) deleteWindow() (window salesforce.DeleteWindow, wanted bool) {
	since := r.State.DeletesThrough
	if r.first {
		since = since.Add(-r.config.Lookback)
	}
	if reach := r.Start.Add(-salesforce.DeleteLogReach); since.Before(reach) {
		since = reach
	}
	// One history object's log holds the deletes of them all, which only a copy can sort out.
	shared := !r.target.Mirror && strings.HasSuffix(r.object.Name, "History") && r.object.Name != "OpportunityHistory"
	return salesforce.NewDeleteWindow(r.object.Name, since, r.Start), r.tracksDeletes() && r.object.Replicateable && !shared
}

// startDeleteLog sets where the log is read from after a first load: a lookback
// before it, for deletes that commit late, if the log reaches that far.
func (r *replication) startDeleteLog(ctx context.Context) {
	window, wanted := r.deleteWindow()
	if !r.first || !wanted {
		return
	}
	_ = r.Client.Deleted(ctx, window, r.deleteLog, func(log *salesforce.DeleteLog) error { // a refusal leaves the load's start
		if !log.Earliest.After(window.Start) {
			r.State.DeletesThrough = window.Start
		}
		return nil
	})
}

// readDeleteLog hands over the deletes since the last run. It returns where the
// next look starts, and why deletes may be missing from the log, or "".
func (r *replication) readDeleteLog(ctx context.Context, each func(map[string]time.Time) error) (next time.Time, gap string, err error) {
	since, next := r.State.DeletesThrough, r.Start
	if r.Start.Sub(since) > salesforce.DeleteLogReach {
		gap = "the last look at its deletes lies further back than the recycle bin and the delete log reach"
	}
	window, wanted := r.deleteWindow()
	if !wanted {
		return next, gap, nil
	}
	var inner error
	err = r.Client.Deleted(ctx, window, r.deleteLog, func(log *salesforce.DeleteLog) error {
		if log.Earliest.After(since) && gap == "" {
			gap = "Salesforce has trimmed its delete log since the last run"
		}
		if next = log.Covered.Time; next.IsZero() {
			next = since
		}
		for chunk := range slices.Chunk(log.Deletions, deletesAtOnce) {
			deleted := map[string]time.Time{}
			for _, deletion := range chunk {
				if salesforce.IsID(deletion.ID) {
					deleted[salesforce.LongID(deletion.ID)] = deletion.At.Time
				}
			}
			if inner = each(deleted); inner != nil {
				break
			}
		}
		return inner
	})
	r.deleteLog = nil
	if refusal, _ := errors.AsType[*salesforce.APIError](err); inner == nil && salesforce.IsRefusal(err) && r.Client.Halted() == nil {
		if salesforce.IsNotReplicable(err) {
			return r.Start, gap, nil
		}
		return r.Start, "its delete log cannot be read: " + refusal.Error(), nil
	}
	if gap != "" || next.After(r.Start) {
		next = r.Start
	}
	return next, gap, err
}

func (r *replication) applyDeleteLog(ctx context.Context) error {
	if !r.tracksDeletes() || r.first {
		return nil
	}
	if err := r.fetchRestored(ctx); err != nil {
		return err
	}
	next, gap, err := r.readDeleteLog(ctx, func(deleted map[string]time.Time) error {
		ids := slices.Sorted(maps.Keys(deleted))
		at := func(id string) time.Time {
			if deleted[id].IsZero() {
				return r.discovered(id)
			}
			return deleted[id]
		}
		if r.copy == nil {
			return r.emitPurged(ctx, ids, at)
		}
		return r.confirm(ctx, ids, rows.ByDeleteLog, at)
	})
	switch {
	case err != nil:
		return err
	case gap != "" && r.copy == nil:
		r.log.Warnf("%s: rows may have been purged without a tombstone, because %s. Refresh the stream to be sure.", r.Name, gap)
	case gap != "":
		r.log.Infof("%s: a sweep is due, because %s", r.Name, gap)
		r.State.SweepDue = true
	}
	r.State.DeletesThrough = next
	return nil
}

// emitPurged sends tombstones for the rows that no read will bring as deleted.
func (r *replication) emitPurged(ctx context.Context, ids []string, at func(string) time.Time) error {
	fates, err := r.fates(ctx, ids)
	if err != nil {
		return err
	}
	var gone []rows.Tombstone
	var unstamped []string
	for _, id := range ids {
		switch f := fates[id]; {
		case f.kind == absent, f.kind == binned && r.State.Selection.SkipDeleted:
			r.noteUnstamped(id, f, at(id))
			gone = append(gone, rows.Tombstone{ID: id, At: at(id), By: f.by(rows.ByDeleteLog)})
		case r.noteUnstamped(id, f, at(id)):
			unstamped = append(unstamped, id)
		}
	}
	if _, err := r.refetch(ctx, unstamped); err != nil {
		return err
	}
	return r.delete(ctx, gone)
}
