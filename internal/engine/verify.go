package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

const (
	// MaxListed is how many differences of each kind a Verdict lists. All are counted.
	MaxListed = 1000
	// maxLoggedDeletes bounds the Ids that are held to tell pending deletes from missed ones.
	maxLoggedDeletes = 1_000_000
	// verifiers is fewer than workers, as each comparison takes memory in the copy.
	verifiers = 8
)

// Check is how far a verification goes.
type Check struct{ Deep, Repair bool }

// Verdict is how one stream's copy compares with the org. It means nothing if the stream has an Err.
type Verdict struct {
	// Counts and Listed hold the differences that no sync is bound to mend.
	Counts map[rows.Mismatch]int64
	Listed map[rows.Mismatch][]rows.Difference
	// Pending counts the rows that changed since the last sync.
	Pending int64
	// PendingFields lists the fields that the next sync will fill in.
	PendingFields []string
	Repaired      bool
}

// Differs reports whether the copy was found wrong.
func (v *Verdict) Differs() bool {
	return v.Counts[rows.Missing]+v.Counts[rows.Stale]+v.Counts[rows.Leftover] > 0
}

func (v *Verdict) add(kind rows.Mismatch, difference rows.Difference, pending bool) {
	if pending {
		v.Pending++
		return
	}
	if v.Counts[kind]++; len(v.Listed[kind]) < MaxListed {
		v.Listed[kind] = append(v.Listed[kind], difference)
	}
}

// Verify compares the described streams with a mirror, and returns a Verdict for each.
func (e *Engine) Verify(ctx context.Context, target *Target, streams []*Stream, check Check) ([]Verdict, error) {
	verdicts := make([]Verdict, len(streams))
	var pool errgroup.Group
	pool.SetLimit(verifiers)
	for i, stream := range streams {
		verdicts[i] = Verdict{Counts: map[rows.Mismatch]int64{}, Listed: map[rows.Mismatch][]rows.Difference{}}
		v := &verification{replication: e.replication(target, stream), Check: check, verdict: &verdicts[i]}
		pool.Go(func() error { v.watched(ctx, v.verify); return nil })
	}
	_ = pool.Wait() // failures are in the streams
	return verdicts, e.finish(ctx, target, streams)
}

type verification struct {
	*replication
	Check
	verdict *Verdict
	// logged holds the Ids that the delete log lists since the last sync.
	logged map[string]time.Time
}

func (v *verification) verify(ctx context.Context) error {
	defer v.dropListing()
	if v.State.Through.IsZero() {
		return fault.Configf("the file holds no finished load of it").Fix("Run sync first.")
	}
	v.leaveOutUnsynced()
	if err := v.open(ctx); err != nil {
		return err
	}
	if err := v.list(ctx, v.compared()); err != nil {
		return err
	}
	tally, err := v.listing.Finish(ctx)
	if err != nil {
		return err
	}
	if err := v.judge(ctx, tally); err != nil || !v.Repair || !v.verdict.Differs() {
		return err
	}
	if err := v.repair(ctx, tally); err != nil {
		return err
	}
	v.verdict.Repaired = true
	return v.writer.Complete(ctx, v.State.JSON())
}

// leaveOutUnsynced drops the columns that the copy does not hold yet, so that verifying alters no table.
func (v *verification) leaveOutUnsynced() {
	definitions := v.object.Definitions()
	v.object.Columns = slices.DeleteFunc(v.object.Columns, func(column schema.Column) bool {
		name := column.Field.Name
		unsynced := v.State.Fields[name] != definitions[name] && column.Field != v.object.ID
		if unsynced {
			v.verdict.PendingFields = append(v.verdict.PendingFields, name)
		}
		return unsynced
	})
	v.table = v.object.Table(v.table.Stream, v.table.Name)
	// A stamp that cannot be filtered on still tells what is pending.
	v.table.Cursor = cmp.Or(v.table.Cursor, v.object.NameOf(v.object.Stamp))
}

func (v *verification) compared() []schema.Column {
	switch {
	case v.object.ID == nil:
		return v.object.Columns
	case v.Deep || v.object.Cursor == nil:
		return v.columns(func(*salesforce.Field) bool { return true })
	}
	return v.stampColumns()
}

// judge sorts the differences into errors and changes since the last sync.
func (v *verification) judge(ctx context.Context, tally rows.Tally) error {
	if v.object.ID == nil {
		v.verdict.Counts = map[rows.Mismatch]int64{rows.Missing: tally.Missing, rows.Stale: tally.Stale, rows.Leftover: tally.Leftover}
		return nil
	}
	if tally.Stale+tally.Leftover > 0 {
		v.logged = map[string]time.Time{}
		_, _, err := v.readDeleteLog(ctx, func(deleted map[string]time.Time) error {
			if len(v.logged) < maxLoggedDeletes {
				maps.Copy(v.logged, deleted)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, kind := range []rows.Mismatch{rows.Missing, rows.Stale} {
		err := v.differences(ctx, kind, func(page []rows.Difference) error {
			for _, difference := range page {
				v.verdict.add(kind, difference, v.pending(difference))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return v.leftovers(ctx, tally, func(page []rows.Difference, fates map[string]fate) error {
		for _, difference := range page {
			v.verdict.add(rows.Leftover, difference, v.pendingDelete(difference, fates[difference.ID]))
		}
		return nil
	})
}

// pending reports that a missing or stale row changed in the org after the last sync saw it.
func (v *verification) pending(d rows.Difference) bool {
	if _, deleted := v.logged[d.ID]; deleted && slices.Contains(d.Columns, v.table.Deleted) {
		return true
	}
	// Stamps have whole seconds, so an edit in the second of the read leaves them equal.
	return !d.OrgStamp.Before(d.CopyStamp) && !d.OrgStamp.Before(v.State.Through)
}

func (v *verification) pendingDelete(d rows.Difference, f fate) bool {
	_, deleted := v.logged[d.ID]
	return deleted || f.kind != absent && !f.stamp.Before(d.CopyStamp) && !f.stamp.Before(v.State.Through)
}

func (v *verification) repair(ctx context.Context, tally rows.Tally) error {
	if v.object.ID == nil {
		return v.readAll(ctx)
	}
	wrong := tally
	wrong.Missing, wrong.Stale = v.verdict.Counts[rows.Missing], v.verdict.Counts[rows.Stale]
	if err := v.fetchDiffering(ctx, wrong, func(d rows.Difference) bool { return !v.pending(d) }); err != nil {
		return err
	}
	return v.removeLeftovers(ctx, tally, v.pendingDelete)
}
