package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/reconcile"
	"source-salesforce/internal/rows"
)

// maxLoggedDeletes bounds the Ids that are held to tell pending deletes from missed ones.
const maxLoggedDeletes = 1_000_000

var errLogBehind = errors.New("the delete log does not cover the listing yet")

// recentChanges tells the differences that arose after the last sync, which are
// pending, from those that the sync should have mended.
type recentChanges struct {
	source *source
	// state is that of the last sync.
	state plan.State
	// logged holds the Ids that the delete log lists since then.
	logged map[string]bool
}

// sort adds each difference of a comparison to the verdict.
func (r *recentChanges) sort(ctx context.Context, compared *comparison, j judge, verdict *Verdict) error {
	listedAt := r.source.org.Client.Clock()
	logBehind := false
	if compared.tally.Stale+compared.tally.Leftover > 0 && r.source.object.Replicateable {
		reply, err := r.readLog(ctx, listedAt)
		if err != nil {
			return err
		}
		logBehind = reply != nil && reply.Refusal == "" && !reply.Covered.After(listedAt)
	}
	err := r.sortLeftovers(ctx, compared, j, verdict, logBehind)
	if errors.Is(err, errLogBehind) {
		if err = r.awaitLog(ctx, listedAt); err == nil {
			err = r.sortLeftovers(ctx, compared, j, verdict, false)
		}
	}
	if err != nil {
		return err
	}
	for _, kind := range []rows.Mismatch{rows.Missing, rows.Stale} {
		err := compared.differences(ctx, kind, func(page []rows.Difference) error {
			for _, difference := range page {
				verdict.add(kind, difference, r.changed(difference))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// sortLeftovers starts the verdict afresh. While the log is behind, it stops at
// the first row that a later look at the log could still explain.
func (r *recentChanges) sortLeftovers(ctx context.Context, compared *comparison, j judge, verdict *Verdict, logBehind bool) error {
	verdict.Pending = 0
	clear(verdict.Counts)
	clear(verdict.Listed)
	return compared.leftovers(ctx, j, func(page []leftover) error {
		for _, row := range page {
			if !row.ruling.Deletes() {
				continue
			}
			pending := r.deleted(row)
			if logBehind && !pending && row.ruling.lookup != reconcile.FilteredOut {
				return errLogBehind
			}
			verdict.add(rows.Leftover, row.Difference, pending)
		}
		return nil
	})
}

func (r *recentChanges) readLog(ctx context.Context, until time.Time) (*plan.LogReply, error) {
	r.logged = map[string]bool{}
	window := r.source.deleteWindow(r.state.LogStart(r.source.org.Start), until)
	return r.source.readDeleteLog(ctx, window, nil, func(logged []suspect) error {
		for _, row := range logged {
			if len(r.logged) < maxLoggedDeletes {
				r.logged[row.id] = true
			}
		}
		return nil
	})
}

// awaitLog reads the log again once the minute of the listing has ended, since
// the log covers only whole minutes.
func (r *recentChanges) awaitLog(ctx context.Context, listedAt time.Time) error {
	org := r.source.org
	minuteEnd := listedAt.Truncate(time.Minute).Add(time.Minute)
	if wait := minuteEnd.Sub(org.Client.Clock()); wait > 0 {
		r.source.log.Infof("%s: waiting %v for the delete log to cover this minute", r.source.stream.Name, wait)
		if err := org.Sleep(ctx, wait+time.Second); err != nil {
			return err
		}
	}
	_, err := r.readLog(ctx, listedAt)
	return err
}

// changed reports that a missing or stale row changed in the org after the last sync saw it.
func (r *recentChanges) changed(d rows.Difference) bool {
	if r.logged[d.ID] && slices.Contains(d.Columns, r.source.stream.table.Deleted) {
		return true
	}
	return r.stampedSince(d.OrgStamp, d)
}

// deleted reports that a leftover was deleted, or left the filter, after the last sync saw it.
func (r *recentChanges) deleted(row leftover) bool {
	return r.logged[row.ID] || r.stampedSince(row.ruling.stamp, row.Difference)
}

// stampedSince allows equal times: stamps have whole seconds, so an edit in the
// second of the read leaves them equal.
func (r *recentChanges) stampedSince(stamp time.Time, d rows.Difference) bool {
	return !stamp.Before(d.CopyStamp) && !stamp.Before(r.state.Through)
}
