package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"source-salesforce/internal/fetch"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/reconcile"
	"source-salesforce/internal/salesforce"
)

// deletesAtOnce bounds the Ids that are looked up in the table in one go.
const deletesAtOnce = 20 * fetch.IDsPerQuery

func (s *source) deleteWindow(since, until time.Time) salesforce.DeleteWindow {
	return salesforce.NewDeleteWindow(s.object.Name, since, until)
}

// readDeleteLog hands over the rows that a window of the log lists, some at a
// time. The reply is nil if the object turns out to have no log.
func (s *source) readDeleteLog(ctx context.Context, window salesforce.DeleteWindow, prefetched []byte, each func([]suspect) error) (*plan.LogReply, error) {
	reply := &plan.LogReply{}
	var eachErr error
	err := s.org.Client.Deleted(ctx, window, prefetched, func(log *salesforce.DeleteLog) error {
		if log.Earliest.After(reply.Earliest) {
			reply.Earliest = log.Earliest.Time
		}
		reply.Covered = log.Covered.Time
		for chunk := range slices.Chunk(log.Deletions, deletesAtOnce) {
			if eachErr = each(loggedRows(chunk)); eachErr != nil {
				return eachErr
			}
		}
		return nil
	})
	switch {
	case eachErr != nil || !s.refused(err):
		return reply, err
	case salesforce.IsNotReplicable(err):
		return nil, nil
	}
	refusal, _ := errors.AsType[*salesforce.APIError](err)
	return &plan.LogReply{Refusal: refusal.Error(), WindowRefused: refusal.Code == "INVALID_REPLICATION_DATE"}, nil
}

// loggedRows returns each row once, with the time of its last entry.
func loggedRows(entries []salesforce.Deletion) []suspect {
	deletedAt := map[string]time.Time{}
	for _, entry := range entries {
		if salesforce.IsID(entry.ID) {
			deletedAt[salesforce.LongID(entry.ID)] = entry.At.Time
		}
	}
	var suspects []suspect
	for _, id := range slices.Sorted(maps.Keys(deletedAt)) {
		suspects = append(suspects, suspect{id: id, signal: reconcile.DeleteLogEntry, at: deletedAt[id]})
	}
	return suspects
}

// runDeleteLog reads the log of a step, and has apply deal with its rows. gap
// says why deletes may have gone unseen, or is empty.
func (s *source) runDeleteLog(ctx context.Context, step *plan.Step, apply func(context.Context, []suspect) (plan.Outcome, error)) (outcome plan.Outcome, gap string, err error) {
	if !step.Since.IsZero() {
		outcome.Log, err = s.readDeleteLog(ctx, s.deleteWindow(step.Since, s.org.Start), s.takePrefetched(step.Kind), func(logged []suspect) error {
			found, err := apply(ctx, logged)
			outcome.Unstamped = append(outcome.Unstamped, found.Unstamped...)
			return err
		})
	}
	if err != nil {
		return outcome, "", err
	}
	return outcome, step.Progress().DeleteGap(s.org.Start, outcome.Log), nil
}

// deleteLogStart is the step that asks how far back the log reaches before a first load.
type deleteLogStart struct{ source *source }

func (d deleteLogStart) run(ctx context.Context, step *plan.Step) (plan.Outcome, error) {
	outcome, _, err := d.source.runDeleteLog(ctx, step, func(context.Context, []suspect) (plan.Outcome, error) { return plan.Outcome{}, nil })
	if err != nil {
		// The load can do without the answer: the next run then reads the log from the load's start.
		outcome.Log = nil
	}
	return outcome, nil
}

// deleteLog is the step that deletes the logged rows from a table.
type deleteLog struct{ table openTable }

func (d deleteLog) run(ctx context.Context, step *plan.Step) (plan.Outcome, error) {
	from := d.table.rows.source
	outcome, gap, err := from.runDeleteLog(ctx, step, d.table.deleteIfGone)
	if gap != "" {
		from.log.Infof("%s: a sweep is due, because %s", from.stream.Name, gap)
	}
	return outcome, err
}

// tombstoneLog is the step that sends tombstones for the logged rows that no read brings as deleted.
type tombstoneLog struct {
	rows  rowWriter
	judge judge
}

func (t tombstoneLog) run(ctx context.Context, step *plan.Step) (plan.Outcome, error) {
	from := t.rows.source
	outcome, gap, err := from.runDeleteLog(ctx, step, t.send)
	if gap != "" {
		from.log.Warnf("%s: rows may have been purged without a tombstone, because %s. Refresh the stream to be sure.", from.stream.Name, gap)
	}
	return outcome, err
}

func (t tombstoneLog) send(ctx context.Context, logged []suspect) (plan.Outcome, error) {
	rulings, err := t.judge.rule(ctx, logged)
	if err != nil {
		return plan.Outcome{}, err
	}
	outcome := plan.Outcome{Unstamped: unstamped(rulings)}
	// A tombstone carries no values, so a row that still exists goes as a whole
	// record where it can. The read of the changes has sent those with a new stamp.
	var asRecords []ruling
	var asTombstones []ruling
	for _, r := range rulings {
		switch {
		case r.lookup == reconcile.FilteredOut:
		case r.lookup == reconcile.InRecycleBin && t.readsAsDeleted(r.answer):
			asRecords = append(asRecords, r)
		default:
			asTombstones = append(asTombstones, r)
		}
	}
	if _, err := t.rows.readByID(ctx, unstamped(asRecords)); err != nil {
		return outcome, err
	}
	return outcome, t.rows.output.delete(ctx, asTombstones)
}

// readsAsDeleted reports that a read returns a row of the recycle bin, as a record that says so.
func (t tombstoneLog) readsAsDeleted(binned answer) bool {
	from := t.rows.source
	selection := from.selection
	inDates := binned.stamp.IsZero() || !binned.stamp.Before(selection.Start) && (selection.End.IsZero() || binned.stamp.Before(selection.End))
	return !selection.SkipDeleted && binned.matchesFilter && inDates && from.object.Column(from.object.IsDeleted) != nil
}
