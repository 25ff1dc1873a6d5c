package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
)

// Temporary tables, which go with the transaction.
const (
	stagedRows = "pg_temp.staged_rows"
	stagedKeys = "pg_temp.staged_keys"
)

func (t *target) Write(ctx context.Context, change *publish.Change) error {
	want, err := newLayout(t.schema, change.Table)
	if err != nil {
		return err
	}
	if err := t.makeSchemas(ctx); err != nil {
		return err
	}
	return t.server.transact(ctx, readWrite, func(tx *transaction) error {
		w := &write{tx: tx, change: change, want: want}
		if err := w.prepare(); err != nil {
			return err
		}
		if w.plan.method != patch && len(want.renamed) > 0 {
			t.log.Warnf("%s: PostgreSQL reserves some names, and cuts them at %d bytes, so there %s", change.Table.Name, maxNameBytes, strings.Join(want.renamed, ", and "))
		}
		return w.run()
	})
}

// write is the transaction that brings one table level.
type write struct {
	tx     *transaction
	change *publish.Change
	want   *layout
	held   holding
	plan   plan
}

// prepare plans from a second look at the table, under locks that keep it as it
// is. A publisher that was killed may have committed since List.
func (w *write) prepare() error {
	locks := []string{fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", lockKey(w.want.table()))}
	if w.change.Held.Exists {
		locks = append(locks, fmt.Sprintf("LOCK %s IN ROW EXCLUSIVE MODE", w.want.table()))
	}
	if err := w.tx.exec(locks...); err != nil {
		return err
	}
	holdings, err := inspect(w.tx, w.want.schema, w.want.name)
	if err != nil {
		return err
	}
	w.held = holdings[w.want.name]
	if w.held.table.note.Org != w.change.Held.Record.Org && w.held.table.note.Org != w.change.Record.Org {
		return fault.Transientf("another publisher wrote the table meanwhile").Fix(publishAgain)
	}
	deltaBase := ""
	if w.change.Delta != nil {
		deltaBase = w.change.Held.Record.Version
	}
	w.plan = newPlan(w.want, w.held, deltaBase)
	if w.change.Purge {
		w.plan = w.plan.purging(w.want, w.held.table)
	}
	return w.held.refusal(w.want)
}

func (w *write) run() error {
	var rows tally
	var err error
	switch w.plan.method {
	case create:
		rows, err = w.create()
	case patch:
		rows, err = w.patch()
	case merge:
		rows, err = w.merge()
	case refill:
		rows, err = w.refill()
	case reload:
		rows, err = w.reload()
	}
	if err != nil {
		return err
	}
	if rows.Rows != w.change.Record.Rows {
		return fault.Transientf("it would have %d rows in PostgreSQL, and has %d in the file", rows.Rows, w.change.Record.Rows).
			Fix("Look for a trigger or another writer on the table, and publish again.")
	}
	if err := w.tx.exec(w.plan.purgeStatements(w.want)...); err != nil {
		return err
	}
	if w.plan.comment {
		if err := w.tx.exec(w.want.commentStatements()...); err != nil {
			return err
		}
	}
	return saveNote(w.tx, w.want, w.change.Record, rows)
}

// create builds the indexes after the load, which is quicker than keeping them up during it.
func (w *write) create() (tally, error) {
	table := w.want.table()
	definitions := w.want.columns.definitions()
	statements := []string{fmt.Sprintf("CREATE TABLE %s (%s, CONSTRAINT %s CHECK (true))", table, definitions, markName)}
	if w.want.key != "" {
		// This spares the primary key a scan for nulls.
		statements = append(statements, fmt.Sprintf("ALTER TABLE %s ALTER %s SET NOT NULL", table, quote(w.want.key)))
	}
	if err := w.tx.exec(statements...); err != nil {
		return tally{}, err
	}
	if err := w.load(table, w.change.All, frozen); err != nil {
		return tally{}, err
	}
	if slices.Contains(w.want.columns, stampColumn) {
		if err := w.tx.exec(fmt.Sprintf("CREATE INDEX ON %s (%s)", table, syncedAtColumn)); err != nil {
			return tally{}, err
		}
	}
	if err := w.reshape(); err != nil {
		return tally{}, err
	}
	return w.finish()
}

// reload relies on FREEZE. A transaction that began before a TRUNCATE, or before
// a change of type, sees the table empty, but frozen rows are visible to it.
func (w *write) reload() (tally, error) {
	truncate := "TRUNCATE ONLY " + w.want.table()
	if err := w.reshape(truncate); err != nil {
		return tally{}, err
	}
	// FREEZE needs a TRUNCATE to be the last thing that gave the table new storage.
	if err := w.tx.exec(truncate); err != nil {
		return tally{}, err
	}
	if err := w.load(w.want.table(), w.change.All, frozen); err != nil {
		return tally{}, err
	}
	return w.finish()
}

func (w *write) refill() (tally, error) {
	if w.held.table.referenced {
		return tally{}, fault.Configf("its rows have to be replaced, and a foreign key refers to them").Fix("Drop the foreign key, and publish again.")
	}
	if err := w.reshape("DELETE FROM ONLY " + w.want.table()); err != nil {
		return tally{}, err
	}
	if err := w.load(w.want.table(), w.change.All, plain); err != nil {
		return tally{}, err
	}
	return w.finish()
}

func (w *write) merge() (tally, error) {
	if err := w.stage(w.change.All); err != nil {
		return tally{}, err
	}
	if err := w.reshape(); err != nil {
		return tally{}, err
	}
	if err := w.tx.exec(mergeStatements(w.want, "true")...); err != nil {
		return tally{}, err
	}
	return w.finish()
}

// patch reads only the rows of the delta, so it works the new tally out from the old.
func (w *write) patch() (tally, error) {
	key := quote(w.want.key)
	if err := w.stage(w.change.Rows); err != nil {
		return tally{}, err
	}
	if err := w.tx.exec(fmt.Sprintf("CREATE TABLE %s (k text) ON COMMIT DROP", stagedKeys)); err != nil {
		return tally{}, err
	}
	if err := w.tx.copyIn(fmt.Sprintf("COPY %s FROM STDIN (%s)", stagedKeys, plain), w.change.Delta.WriteKeysCSV); err != nil {
		return tally{}, err
	}
	if err := w.tx.exec("ANALYZE " + stagedKeys); err != nil {
		return tally{}, err
	}
	if err := w.reshape(); err != nil {
		return tally{}, err
	}
	inDelta := fmt.Sprintf("t.%s IN (SELECT k FROM %s)", key, stagedKeys)
	query := tallyQuery(fmt.Sprintf("ONLY %s t WHERE %s", w.want.table(), inDelta), w.want.columns)
	before, err := takeTallies(w.tx, query)
	if err != nil {
		return tally{}, err
	}
	if err := w.tx.exec(mergeStatements(w.want, inDelta)...); err != nil {
		return tally{}, err
	}
	after, err := takeTallies(w.tx, query)
	if err != nil {
		return tally{}, err
	}
	return w.held.table.note.Tally.replacing(before[0], after[0]), nil
}

// mergeStatements make the rows within the scope equal to the staged ones. They
// update in place, so a user's own columns and foreign keys keep their rows.
// Rows are compared by their bytes, which tells -0 from 0.
func mergeStatements(want *layout, scope string) []string {
	table := want.table()
	all := want.columns
	match := fmt.Sprintf("t.%s = s.%[1]s", quote(want.key))
	return []string{
		fmt.Sprintf("DELETE FROM ONLY %s t WHERE %s AND NOT EXISTS (SELECT FROM %s s WHERE %s)", table, scope, stagedRows, match),
		fmt.Sprintf("UPDATE ONLY %s t SET %s FROM %s s WHERE %s AND record_image_ne(ROW(%s), ROW(%s))",
			table, all.list("%[1]s = s.%[1]s"), stagedRows, match, all.list("t.%[1]s"), all.list("s.%[1]s")),
		fmt.Sprintf("INSERT INTO %s (%s) SELECT * FROM %s s WHERE NOT EXISTS (SELECT FROM ONLY %[1]s t WHERE %[4]s)", table, all.quoted(), stagedRows, match),
	}
}

// Options of COPY.
const (
	plain  = "FORMAT csv"
	frozen = "FORMAT csv, FREEZE"
)

func (w *write) load(table string, rows publish.Rows, options string) error {
	return w.tx.copyIn(fmt.Sprintf("COPY %s (%s) FROM STDIN (%s)", table, w.want.columns.quoted(), options), rows.WriteCSV)
}

func (w *write) stage(rows publish.Rows) error {
	if err := w.tx.exec(fmt.Sprintf("CREATE TABLE %s (%s) ON COMMIT DROP", stagedRows, w.want.columns.definitions())); err != nil {
		return err
	}
	if err := w.load(stagedRows, rows, plain); err != nil {
		return err
	}
	return w.tx.exec(fmt.Sprintf("ANALYZE %s (%s)", stagedRows, quote(w.want.key)))
}

// reshape runs the statements, and then gives the table and its view their columns.
func (w *write) reshape(first ...string) error {
	view := w.held.view
	if view.exists() && w.plan.blocksReaders() {
		// A reader locks the view and then its table. The other order could deadlock with it.
		if err := w.tx.exec(fmt.Sprintf("LOCK %s IN ACCESS EXCLUSIVE MODE", w.want.view())); err != nil {
			return err
		}
	}
	statements := append(first, w.plan.alterStatements(w.want)...)
	if w.plan.dropView {
		view.columns = nil
	}
	if w.plan.makeView {
		statements = append(statements, viewStatements(w.want, view.columns)...)
	}
	if view.exists() && w.plan.makeView {
		return keepingAccess(w.tx, w.want, w.plan.dropView, func() error { return w.tx.exec(statements...) })
	}
	return w.tx.exec(statements...)
}

// finish adds the key, where that is missing, and tallies the whole table.
func (w *write) finish() (tally, error) {
	if w.plan.addKey {
		if err := w.tx.exec(fmt.Sprintf("ALTER TABLE %s ADD PRIMARY KEY (%s)", w.want.table(), quote(w.want.key))); err != nil {
			return tally{}, err
		}
	}
	tallies, err := takeTallies(w.tx, tallyQuery("ONLY "+w.want.table(), w.want.columns))
	return tallies[0], err
}
