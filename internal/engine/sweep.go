package engine

import (
	"context"
	"time"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/fetch"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/schema"
)

const (
	// A sweep that would delete over half of the live rows, and at least this
	// many, more likely shows lost access than deletes.
	minMassDelete = 5
	// maxRefetch is the number of rows past which a whole read costs fewer calls than asking by Id.
	maxRefetch = 50_000
	// historyMonths is how long Salesforce keeps field history.
	historyMonths = 18
	// differencesAtOnce bounds what is taken from a comparison in one go.
	differencesAtOnce = 10 * fetch.IDsPerQuery
)

func (r *replication) sweepDue() bool {
	interval := r.config.SweepInterval
	return r.mirrored() && !r.first && (r.State.SweepDue || interval != config.Never && r.Start.Sub(r.State.SweptAt) >= interval)
}

// listsEveryID reports that the read is about to bring every selected row, and so can stand in for a sweep's listing.
func (r *replication) listsEveryID(read *plan.Read) bool {
	selection := r.State.Selection
	return r.sweepDue() && read.Kind == plan.Whole && len(read.Ranges) == 1 &&
		read.Ranges[0] == plan.Range{From: selection.Start, To: selection.End}
}

// alsoListing wraps write so that the rows' Ids are kept for the sweep.
func (r *replication) alsoListing(ctx context.Context, write func(*rows.Batch) error) (_ func(*rows.Batch) error, err error) {
	r.listing, err = r.copy.Compare(ctx, r.table.Key)
	key, ids := r.table.Index(r.table.Key[0]), rows.Batch{Width: 1}
	return func(batch *rows.Batch) error {
		ids.Buf, ids.Cells = batch.Buf, ids.Cells[:0]
		for i := range batch.Len() {
			ids.Cells = append(ids.Cells, batch.Row(i)[key])
		}
		if err := r.listing.Add(ctx, &ids); err != nil {
			return err
		}
		return write(batch)
	}, err
}

func (r *replication) dropListing() {
	if r.listing != nil {
		_ = r.listing.Close() // it only holds scratch data
		r.listing = nil
	}
}

// stampColumns is what tells, short of every value, whether a row is current.
func (r *replication) stampColumns() []schema.Column {
	return r.columnsOf(r.object.Cursor, r.object.Stamp, r.object.IsDeleted)
}

// list starts a comparison of the columns, and fills it with the org's selected rows.
func (r *replication) list(ctx context.Context, columns []schema.Column) (err error) {
	if r.listing, err = r.writer.(rows.Copy).Compare(ctx, names(columns)); err != nil {
		return err
	}
	return r.fetcher.Run(ctx, r.listingTask(fetch.Task{Columns: columns, Rows: func(batch *rows.Batch) error {
		r.Checked.Add(int64(batch.Len()))
		return r.listing.Add(ctx, batch)
	}}))
}

// sweepIfDue compares all the org's Ids and stamps with the copy, and mends the differences.
func (r *replication) sweepIfDue(ctx context.Context) error {
	if !r.sweepDue() {
		r.State.SweepDue = false
		return nil
	}
	justRead := r.listing != nil
	if !justRead {
		r.log.Infof("%s: sweeping all its Ids", r.Name)
		if err := r.list(ctx, r.stampColumns()); err != nil {
			return err
		}
	}
	tally, err := r.listing.Finish(ctx)
	if err == nil && !justRead {
		err = r.fetchDiffering(ctx, tally, func(rows.Difference) bool { return true })
	}
	if err == nil {
		err = r.removeLeftovers(ctx, tally, nil)
	}
	if err == nil {
		r.State.SweptAt, r.State.SweepDue = r.Start, false
	}
	return err
}

// differences hands over those of one kind, some at a time.
func (r *replication) differences(ctx context.Context, kind rows.Mismatch, each func([]rows.Difference) error) error {
	for after := ""; ; {
		page, err := r.listing.Differences(ctx, kind, after, differencesAtOnce)
		if err != nil || len(page) == 0 {
			return err
		}
		after = page[len(page)-1].ID
		if err := each(page); err != nil {
			return err
		}
	}
}

// fetchDiffering writes the wanted ones of the missing and stale rows.
func (r *replication) fetchDiffering(ctx context.Context, tally rows.Tally, wanted func(rows.Difference) bool) error {
	switch differing := tally.Missing + tally.Stale; {
	case differing == 0:
		return nil
	case differing > maxRefetch || !r.object.ByID:
		return r.readAll(ctx)
	}
	refetch := func(page []rows.Difference) error {
		var ids []string
		for _, difference := range page {
			if wanted(difference) {
				ids = append(ids, difference.ID)
			}
		}
		_, err := r.refetch(ctx, ids)
		return err
	}
	if err := r.differences(ctx, rows.Missing, refetch); err != nil {
		return err
	}
	return r.differences(ctx, rows.Stale, refetch)
}

// leftovers hands over the rows that only the copy has, with what became of
// them, less expired history and those that are merely outside the dates.
func (r *replication) leftovers(ctx context.Context, tally rows.Tally, each func([]rows.Difference, map[string]fate) error) error {
	if tally.Leftover == 0 {
		return nil
	}
	spared, err := r.spared(ctx)
	if err != nil {
		return err
	}
	return r.differences(ctx, rows.Leftover, func(page []rows.Difference) error {
		var ids []string
		for _, difference := range page {
			if !spared(difference) {
				ids = append(ids, difference.ID)
			}
		}
		fates, err := r.fates(ctx, ids)
		if err != nil {
			return err
		}
		var gone []rows.Difference
		for _, difference := range page {
			if !spared(difference) && fates[difference.ID].kind != present {
				gone = append(gone, difference)
			}
		}
		return each(gone, fates)
	})
}

// spared returns the test for leftovers whose absence from the org's listing means no delete.
func (r *replication) spared(ctx context.Context) (func(rows.Difference) bool, error) {
	selection := r.selection()
	if !r.object.ByID && (!selection.Start.IsZero() || !selection.End.IsZero()) {
		return func(rows.Difference) bool { return true }, nil
	}
	var horizon time.Time
	if r.object.Expires() && r.object.Cursor != nil {
		// Retention differs by object and by contract, so the org's oldest row marks it too.
		oldest, err := r.fetcher.Oldest(ctx, fetch.Task{Object: r.object})
		if err != nil {
			return nil, err
		}
		if horizon = r.Start.AddDate(0, -historyMonths, 0); oldest.After(horizon) {
			horizon = oldest
		}
	}
	return func(d rows.Difference) bool { return !d.CopyStamp.IsZero() && d.CopyStamp.Before(horizon) }, nil
}

// removeLeftovers marks the leftovers as deleted, other than those that skip picks.
func (r *replication) removeLeftovers(ctx context.Context, tally rows.Tally, skip func(rows.Difference, fate) bool) error {
	massive := func(count int64) bool { return count >= minMassDelete && 2*count > tally.Live }
	if massive(tally.Leftover) && !r.target.AllowMassDelete {
		var vanished int64
		err := r.leftovers(ctx, tally, func(page []rows.Difference, fates map[string]fate) error {
			for _, difference := range page {
				if f := fates[difference.ID]; f.kind == absent && (skip == nil || !skip(difference, f)) {
					vanished++
				}
			}
			if !massive(vanished) {
				return nil
			}
			return fault.Configf("refusing a mass delete: %d of its %d live rows are no longer in the org, which suggests that the user has lost access to them", tally.Leftover, tally.Live).
				Fix("Restore the user's access, or pass --allow-mass-delete if the rows are really gone.")
		})
		if err != nil {
			return err
		}
	}
	return r.leftovers(ctx, tally, func(page []rows.Difference, fates map[string]fate) error {
		var gone []rows.Tombstone
		for _, difference := range page {
			if f := fates[difference.ID]; skip == nil || !skip(difference, f) {
				gone = append(gone, rows.Tombstone{ID: difference.ID, At: r.discovered(difference.ID), By: f.by(rows.BySweep)})
			}
		}
		return r.delete(ctx, gone)
	})
}
