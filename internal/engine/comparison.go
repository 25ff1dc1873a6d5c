package engine

import (
	"context"

	"source-salesforce/internal/fetch"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/reconcile"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/schema"
)

const (
	// MaxReadByID is the number of rows past which a whole read costs fewer calls than asking by Id.
	MaxReadByID = 50_000
	// differencesAtOnce bounds what is taken from a comparison in one go.
	differencesAtOnce = 10 * fetch.IDsPerQuery
)

// comparison sets a complete listing of the org's selected rows against a
// table. A sweep and a repair mend what it finds in the same way.
type comparison struct {
	listing rows.Comparison
	// tally is set by finish.
	tally rows.Tally
}

func newComparison(ctx context.Context, table rows.Reader, columns []string) (*comparison, error) {
	listing, err := table.Compare(ctx, columns)
	if err != nil {
		return nil, err
	}
	return &comparison{listing: listing}, nil
}

// compare lists some columns of the org's selected rows, and works out the differences.
func compare(ctx context.Context, from *source, table rows.Reader, columns []schema.Column) (*comparison, error) {
	c, err := newComparison(ctx, table, schema.ColumnNames(columns))
	if err != nil {
		return nil, err
	}
	if err := c.list(ctx, from, from.allRows(columns, nil)); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// list adds the task's rows to the listing, after any Rows of its own, and finishes.
func (c *comparison) list(ctx context.Context, from *source, task fetch.Task) error {
	keep := task.Rows
	task.Rows = func(batch *rows.Batch) error {
		from.stream.Checked.Add(int64(batch.Len()))
		if keep != nil {
			if err := keep(batch); err != nil {
				return err
			}
		}
		return c.listing.Add(ctx, batch)
	}
	if err := from.org.Fetcher.Run(ctx, task); err != nil {
		return err
	}
	return c.finish(ctx)
}

func (c *comparison) finish(ctx context.Context) (err error) {
	c.tally, err = c.listing.Finish(ctx)
	return err
}

func (c *comparison) close() {
	_ = c.listing.Close() // It holds only scratch data.
}

// differences hands over those of one kind, some at a time.
func (c *comparison) differences(ctx context.Context, kind rows.Mismatch, each func([]rows.Difference) error) error {
	after := ""
	for {
		page, err := c.listing.Differences(ctx, kind, after, differencesAtOnce)
		if err != nil || len(page) == 0 {
			return err
		}
		after = page[len(page)-1].ID
		if err := each(page); err != nil {
			return err
		}
	}
}

// readDiffering writes the wanted ones of the missing and stale rows, of which there are count.
func (c *comparison) readDiffering(ctx context.Context, writer rowWriter, count int64, wanted func(rows.Difference) bool) error {
	switch {
	case count == 0:
		return nil
	case count > MaxReadByID || !writer.source.object.ByID:
		return writer.readAll(ctx)
	}
	read := func(page []rows.Difference) error {
		var ids []string
		for _, difference := range page {
			if wanted(difference) {
				ids = append(ids, difference.ID)
			}
		}
		_, err := writer.readByID(ctx, ids)
		return err
	}
	if err := c.differences(ctx, rows.Missing, read); err != nil {
		return err
	}
	return c.differences(ctx, rows.Stale, read)
}

// leftover is a row that is live in the table and that the org did not list.
type leftover struct {
	rows.Difference
	ruling ruling
}

// leftovers hands over the judge's rulings on the rows that only the table has, some at a time.
func (c *comparison) leftovers(ctx context.Context, j judge, each func([]leftover) error) error {
	if c.tally.Leftover == 0 {
		return nil
	}
	return c.differences(ctx, rows.Leftover, func(page []rows.Difference) error {
		ids := make([]string, len(page))
		byID := make(map[string]rows.Difference, len(page))
		for i, difference := range page {
			ids[i] = difference.ID
			byID[difference.ID] = difference
		}
		rulings, err := j.rule(ctx, suspectAll(ids, reconcile.NotListed))
		if err != nil {
			return err
		}
		ruled := make([]leftover, len(rulings))
		for i, r := range rulings {
			ruled[i] = leftover{Difference: byID[r.id], ruling: r}
		}
		return each(ruled)
	})
}

// deleteLeftovers carries out the rulings on the wanted leftovers, unless the
// mass-delete guard refuses them all.
func (c *comparison) deleteLeftovers(ctx context.Context, table openTable, allowMassDelete bool, wanted func(leftover) bool) (plan.Outcome, error) {
	var outcome plan.Outcome
	if !allowMassDelete {
		refused, err := c.isMassDelete(ctx, table.judge, wanted)
		if refused {
			outcome.Refused = &plan.MassDelete{At: table.judge.policy.Now, Gone: c.tally.Leftover, Live: c.tally.Live}
		}
		if refused || err != nil {
			return outcome, err
		}
	}
	err := c.leftovers(ctx, table.judge, func(page []leftover) error {
		var rulings []ruling
		for _, row := range page {
			if wanted(row) {
				rulings = append(rulings, row.ruling)
			}
		}
		return table.rows.output.delete(ctx, rulings)
	})
	return outcome, err
}

// isMassDelete makes a pass of its own over the leftovers, as their rulings need not fit in memory.
func (c *comparison) isMassDelete(ctx context.Context, j judge, wanted func(leftover) bool) (bool, error) {
	guard := reconcile.MassDeleteGuard{Live: c.tally.Live}
	if !guard.CouldRefuse(c.tally.Leftover, j.policy.Retention) {
		return false, nil
	}
	err := c.leftovers(ctx, j, func(page []leftover) error {
		for _, row := range page {
			if row.ruling.Expired || wanted(row) {
				guard.Count(row.ruling.Decision)
			}
		}
		if guard.Refuses() {
			return ErrMassDelete
		}
		return nil
	})
	if guard.Refuses() {
		return true, nil
	}
	return false, err
}
