package engine

import (
	"context"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
)

// sweep is the step that compares all the org's Ids and stamps with a table. It
// reads the rows that are missing or stale, and deletes those that are gone.
type sweep struct {
	table           openTable
	allowMassDelete bool
	// comparison is filled ahead of the step if a whole read came first.
	comparison *comparison
}

func (s *sweep) run(ctx context.Context, step *plan.Step) (plan.Outcome, error) {
	var err error
	if step.KeepsIDs {
		// Every listed row has just been written, so only leftovers can differ.
		err = s.comparison.finish(ctx)
	} else {
		err = s.listAndRead(ctx)
	}
	if err != nil {
		return plan.Outcome{}, err
	}
	return s.comparison.deleteLeftovers(ctx, s.table, s.allowMassDelete, func(leftover) bool { return true })
}

func (s *sweep) listAndRead(ctx context.Context) (err error) {
	from := s.table.rows.source
	from.log.Infof("%s: sweeping all its Ids", from.stream.Name)
	s.comparison, err = compare(ctx, from, s.table.copy, from.stampColumns())
	if err != nil {
		return err
	}
	differing := s.comparison.tally.Missing + s.comparison.tally.Stale
	return s.comparison.readDiffering(ctx, s.table.rows, differing, func(rows.Difference) bool { return true })
}

func (s *sweep) close() {
	if s.comparison != nil {
		s.comparison.close()
	}
}

// listingRead is the step that reads all rows into a table. If a sweep is due,
// it keeps their Ids for it, which saves listing them again.
type listingRead struct {
	read  rowRead
	sweep *sweep
}

func (l listingRead) run(ctx context.Context, step *plan.Step) (outcome plan.Outcome, err error) {
	if !step.KeepsIDs {
		return l.read.run(ctx, step)
	}
	table := &l.read.rows.source.stream.table
	l.sweep.comparison, err = newComparison(ctx, l.sweep.table.copy, table.Key)
	if err != nil {
		return outcome, err
	}
	key := table.Index(table.Key[0])
	ids := rows.Batch{Width: 1}
	return outcome, l.read.read(ctx, step, func(ctx context.Context, batch *rows.Batch) error {
		ids.Buf = batch.Buf
		ids.Cells = ids.Cells[:0]
		for i := range batch.Len() {
			ids.Cells = append(ids.Cells, batch.Row(i)[key])
		}
		if err := l.sweep.comparison.listing.Add(ctx, &ids); err != nil {
			return err
		}
		return l.read.rows.upsert(ctx, batch)
	})
}
