package postgres

import (
	"context"
	"slices"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
)

// talliesPerQuery keeps a query within the server's default number of locks for a transaction.
const talliesPerQuery = 20

// pendingTally is a table that looks intact in the catalog, and whose rows are yet to be tallied.
type pendingTally struct {
	query string
	noted tally
	held  *publish.Held
}

func (t *target) List(ctx context.Context, tables []*publish.Table) ([]publish.Held, error) {
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = fitName(table.Name)
		t.tables[table.Name] = table
	}
	var holdings map[string]holding
	err := t.server.transact(ctx, readOnly, func(tx *transaction) (err error) {
		holdings, err = inspect(tx, t.schema, names...)
		return err
	})
	if err != nil {
		return nil, err
	}
	all := make([]publish.Held, len(tables))
	var pending []pendingTally
	for i, table := range tables {
		found := holdings[names[i]]
		want, err := newLayout(t.schema, table)
		if err == nil {
			err = found.refusal(want)
		}
		if owner := t.tables[names[i]]; owner != nil && owner != table {
			err = fault.Configf("its name is too long for PostgreSQL, and the short form %s is another table's", names[i]).Fix("Leave one of them out with --objects.")
		}
		all[i] = publish.Held{Refusal: err, Exists: found.table.exists(), Record: found.table.note.Record}
		if err != nil || !found.table.exists() {
			continue
		}
		all[i].Disturbed = found.damage() != ""
		if !all[i].Disturbed {
			pending = append(pending, pendingTally{tallyQuery("ONLY "+want.table(), found.ownColumns()), found.table.note.Tally, &all[i]})
		}
	}
	for some := range slices.Chunk(pending, talliesPerQuery) {
		t.compareTallies(ctx, some)
	}
	return all, ctx.Err()
}

// compareTallies tries the tables one by one after a failure, so that a locked one fails alone.
func (t *target) compareTallies(ctx context.Context, tables []pendingTally) {
	queries := make([]string, len(tables))
	for i, table := range tables {
		queries[i] = table.query
	}
	var tallies []tally
	err := t.server.transact(ctx, readOnly, func(tx *transaction) (err error) {
		tallies, err = takeTallies(tx, queries...)
		return err
	})
	for i, table := range tables {
		switch {
		case err == nil:
			table.held.Disturbed = !tallies[i].equals(table.noted)
		case len(tables) == 1:
			table.held.Refusal = err
		default:
			t.compareTallies(ctx, tables[i:i+1])
		}
	}
}
