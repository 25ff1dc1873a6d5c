package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// Delta is the keys by which a copy of a table differs from the file. Deleting
// the copy's rows of those keys, and adding Rows, makes it equal.
type Delta struct {
	// Changed counts the rows that are new or changed, and Removed the keys that left the file.
	Changed, Removed int64

	table *ExportTable
	// keys names a table of the key k and its row_id, which is null for a removed key.
	keys string
}

// ErrNoDelta says that no change by key would make a copy equal, as it has null or repeated keys.
var ErrNoDelta = errors.New("the copy's keys are null or repeated")

// SaveStamps writes the key and stamp of each row to a file, for a later DeltaFromStamps.
func (t *ExportTable) SaveStamps(ctx context.Context, path string) error {
	return t.export.run(ctx, func(s *session) {
		s.execf("COPY (SELECT %s FROM %s) TO %s (FORMAT parquet, USE_TMP_FILE false, DICTIONARY_SIZE_LIMIT 0)", t.Stamps().keyAndHash(storedValue), t.place, literal(path))
	})
}

// DeltaFromStamps returns what has changed since SaveStamps wrote the file.
func (t *ExportTable) DeltaFromStamps(ctx context.Context, path string) (*Delta, error) {
	return t.delta(ctx, readParquet(path))
}

// DeltaFromCopy returns what has changed since the rows of a Readback of Stamps were written.
func (t *ExportTable) DeltaFromCopy(ctx context.Context, stamps *Readback) (*Delta, error) {
	return t.delta(ctx, stamps.hashes)
}

func (t *ExportTable) delta(ctx context.Context, held string) (*Delta, error) {
	d := &Delta{table: t, keys: t.export.scratchTable()}
	var sound bool
	err := t.export.run(ctx, func(s *session) {
		stored := fmt.Sprintf("(SELECT %s, rowid AS row_id FROM %s)", t.Stamps().keyAndHash(storedValue), t.place)
		// The hash covers the key, so rows that match by it need no second look.
		s.execf(`CREATE OR REPLACE TABLE %s AS SELECT coalesce(f.k, c.k) AS k, max(f.row_id) AS row_id, count(c.h) AS replaced
			FROM %s f FULL JOIN %s c ON f.h = c.h WHERE f.h IS NULL OR c.h IS NULL GROUP BY 1`, d.keys, stored, held)
		s.one(fmt.Sprintf(`SELECT count(row_id), count(*) - count(row_id),
			count(k) = count(*) AND (SELECT count(*) FROM %s) - coalesce(sum(replaced), 0) + count(row_id) = %d FROM %s`, held, t.Rows, d.keys), &d.Changed, &d.Removed, &sound)
		// A key that the copy has twice, once as it should be, looks removed.
		if sound && d.Removed > 0 {
			s.one(fmt.Sprintf("SELECT count(*) = 0 FROM %s WHERE %s IN (SELECT k FROM %s WHERE row_id IS NULL)", t.place, ident(t.Key), d.keys), &sound)
		}
	})
	if err == nil && !sound {
		err = ErrNoDelta
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Close frees the keys.
func (d *Delta) Close() { d.table.export.dropScratchTable(d.keys) }

// Rows returns the rows that are new or changed.
func (d *Delta) Rows() ExportRows {
	changed := d.table.All().where(fmt.Sprintf("rowid IN (SELECT row_id FROM %s)", d.keys))
	changed.atMost = d.Changed
	return changed
}

// WriteKeysCSV writes every key, changed or removed, as a CSV of one column.
func (d *Delta) WriteKeysCSV(ctx context.Context, w io.Writer) error {
	path := d.table.export.ScratchPath(".csv")
	err := d.table.export.run(ctx, func(s *session) { s.execf("COPY (SELECT k FROM %s) TO %s (%s)", d.keys, literal(path), csvOut) })
	if err != nil {
		_ = os.Remove(path) // it may not have been made
		return explain(path, err)
	}
	return handOn(path, w)
}

// Touches reports, for each range, whether any changed or removed key is in it.
func (d *Delta) Touches(ctx context.Context, ranges []KeyRange) ([]bool, error) {
	touched := make([]bool, len(ranges))
	from := make([]string, len(ranges))
	to := make([]string, len(ranges))
	for i, keys := range ranges {
		from[i] = keys.From
		to[i] = keys.To
	}
	err := d.table.export.run(ctx, func(s *session) {
		var i int
		s.each(fmt.Sprintf(`SELECT DISTINCT i FROM (SELECT unnest(range(%d)) AS i, %s AS low, %[2]s AS high) JOIN %s ON k >= low AND (high = '' OR k < high)`,
			len(ranges), eachText, d.keys), []any{&i}, func() { touched[i] = true }, from, to)
	})
	return touched, err
}
