package engine

import (
	"context"
	"errors"

	"source-salesforce/internal/fetch"
	"source-salesforce/internal/listing"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/schema"
)

// sweep is the step that compares all the org's Ids and stamps with a table. It
// reads the rows that are missing or stale, and deletes those that are gone.
type sweep struct {
	table           openTable
	allowMassDelete bool
	// database is the path beside which a listing is kept, if there is one.
	database string
	// comparison is filled ahead of the step if a whole read came first.
	comparison *comparison
}

func (s *sweep) run(ctx context.Context, step *plan.Step) (plan.Outcome, error) {
	var err error
	if step.KeepsIDs {
		// Every listed row has just been written, so only leftovers can differ.
		err = s.comparison.finish(ctx)
	} else {
		err = s.listAndRead(ctx, step)
	}
	if err != nil {
		return plan.Outcome{}, err
	}
	outcome, err := s.comparison.deleteLeftovers(ctx, s.table, s.allowMassDelete, func(leftover) bool { return true })
	if err == nil && s.database != "" {
		err = s.newListing().Remove()
	}
	return outcome, err
}

func (s *sweep) newListing() *listing.File {
	from := s.table.rows.source
	return listing.New(s.database, from.stream.Name, schema.ColumnNames(from.stampColumns()))
}

func (s *sweep) listAndRead(ctx context.Context, step *plan.Step) (err error) {
	from := s.table.rows.source
	if s.comparison, err = newComparison(ctx, s.table.copy, schema.ColumnNames(from.stampColumns())); err != nil {
		return err
	}
	task := from.allRows(from.stampColumns(), nil)
	var resumedAfter int64
	if s.database != "" && from.object.ByID && s.table.rows.output.resumable {
		kept, err := s.resume(ctx, step)
		if err != nil {
			return err
		}
		defer kept.Close()
		task = s.resumableTask(ctx, step, kept)
		resumedAfter = kept.Rows()
	}
	if resumedAfter > 0 {
		from.log.Infof("%s: carrying on with its sweep, after %d Ids", from.stream.Name, resumedAfter)
	} else {
		from.log.Infof("%s: sweeping all its Ids", from.stream.Name)
	}
	if err := s.comparison.list(ctx, from, task); err != nil {
		return err
	}
	differing := s.comparison.tally.Missing + s.comparison.tally.Stale
	return s.comparison.readDiffering(ctx, s.table.rows, differing, func(rows.Difference) bool { return true })
}

// resumableTask lists what is left of the step, keeps the listing and saves its progress.
func (s *sweep) resumableTask(ctx context.Context, step *plan.Step, kept *listing.File) fetch.Task {
	task := s.table.rows.source.task(step)
	task.Rows = kept.Add
	task.Progress = func() error {
		if kept.Rows() < plan.MinResumedRows {
			return nil
		}
		mark, err := kept.Mark()
		if err != nil {
			return err
		}
		step.NoteListed(mark)
		return s.table.rows.output.checkpoint(ctx, step.Progress())
	}
	return task
}

// resume gives the comparison what earlier attempts have listed, and returns the listing to add to.
func (s *sweep) resume(ctx context.Context, step *plan.Step) (*listing.File, error) {
	if step.Listed.Rows > 0 {
		kept := s.newListing()
		err := kept.Resume(step.Listed, func(batch *rows.Batch) error { return s.comparison.listing.Add(ctx, batch) })
		if err == nil {
			return kept, nil
		}
		kept.Close()
		if !errors.Is(err, listing.ErrLost) {
			return nil, err
		}
		step.ListAgain(s.table.rows.source.org.Start)
	}
	return s.newListing(), nil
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
