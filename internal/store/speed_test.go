package store

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/rows"
	"source-salesforce/internal/scan"
)

// workload makes rows of 50 mixed columns, about 780 bytes each as CSV.
type workload struct {
	table  rows.Table
	pool   rows.Batch
	random *rand.Rand
}

const poolRows = 20_000

func newWorkload() *workload {
	w := &workload{random: rand.New(rand.NewPCG(1, 2)), table: rows.Table{Stream: "T", Name: "t", Key: []string{"id"}, Cursor: "f49", Columns: []rows.Column{{Name: "id"}}}}
	for kind, count := range []int{rows.Text: 27, rows.Boolean: 4, rows.Integer: 3, rows.Double: 5, rows.Decimal: 3, rows.Date: 3, rows.Timestamp: 4} {
		for range count {
			w.table.Columns = append(w.table.Columns, rows.Column{Name: fmt.Sprint("f", len(w.table.Columns)), Kind: rows.Kind(kind), Scale: 2, Comment: "Label"})
		}
	}
	w.pool.Width = len(w.table.Columns)
	for range poolRows {
		for i, column := range w.table.Columns {
			start := len(w.pool.Buf)
			w.pool.Buf = append(w.pool.Buf, w.value(i, column.Kind)...)
			w.pool.Cells = append(w.pool.Cells, w.pool.Canonical(column.Kind, rows.PlainSpan(start, len(w.pool.Buf))))
		}
	}
	return w
}

func (w *workload) value(i int, kind rows.Kind) string {
	n := w.random.IntN(100_000_000)
	switch kind {
	case rows.Boolean:
		return strconv.FormatBool(n%2 == 0)
	case rows.Integer:
		return strconv.Itoa(n % 100_000)
	case rows.Double, rows.Decimal:
		return fmt.Sprintf("%d.%02d", n/100, n%100)
	case rows.Date:
		return time.Unix(int64(1.6e9+n), 0).UTC().Format(time.DateOnly)
	case rows.Timestamp:
		return time.Unix(int64(1.6e9+n), 0).UTC().Format(rows.TimestampLayout)
	}
	if i%3 == 0 {
		return fmt.Sprint("Choice ", n%8)
	}
	return strings.Repeat(fmt.Sprintf("word %x ", n), 1+10/i/i)
}

// each hands over the rows whose numbers are multiples of step.
func (w *workload) each(count, step int, take func(*rows.Batch)) {
	batch := rows.Batch{Width: w.pool.Width}
	for n := 0; n < count; n += step {
		batch.Cells = append(batch.Cells, batch.Store(fmt.Appendf(nil, "001%015d", n)))
		for _, cell := range w.pool.Row(w.random.IntN(poolRows))[1:] {
			batch.Cells = append(batch.Cells, batch.Adopt(&w.pool, cell))
		}
		if batch.Full() || n+step >= count {
			take(&batch)
			batch.Reset()
		}
	}
}

// sync writes rows as a sync would, with a checkpoint after each page.
func (w *workload) sync(b *testing.B, path string, count, step int) time.Duration {
	began := time.Now()
	db := open(b, path, Options{})
	writer, unsaved := writer(b, db, w.table), 0
	w.each(count, step, func(batch *rows.Batch) {
		require.NoError(b, writer.Upsert(b.Context(), batch))
		if unsaved += batch.Len(); unsaved >= 50_000 {
			require.NoError(b, writer.Checkpoint(b.Context(), []byte(`{}`)))
			unsaved = 0
		}
	})
	require.NoError(b, writer.Complete(b.Context(), []byte(`{}`)))
	require.NoError(b, db.Close())
	require.InEpsilon(b, count/step, db.Changes("T").Written, 0.01) // a few rows come up unchanged
	return time.Since(began)
}

// readCSV times DuckDB loading the rows from disk in one statement.
func (w *workload) readCSV(b *testing.B, count int) time.Duration {
	dir := b.TempDir()
	file, err := os.Create(filepath.Join(dir, "rows.csv"))
	require.NoError(b, err)
	w.each(count, 1, func(batch *rows.Batch) {
		var text []byte
		for i, cell := range batch.Cells {
			text = append(scan.AppendString(text, batch.Text(cell)), ",\n"[(i%batch.Width+1)/batch.Width])
		}
		_, err := file.Write(text)
		require.NoError(b, err)
	})
	require.NoError(b, file.Close())
	began := time.Now()
	db, err := sql.Open("duckdb", filepath.Join(dir, "plain.duckdb"))
	require.NoError(b, err)
	_, err = db.Exec(fmt.Sprintf(`CREATE TABLE t AS FROM read_csv(%s, auto_detect = false, header = false, columns = {%s})`, literal(file.Name()),
		list(w.table.Columns, func(_ int, c rows.Column) string { return fmt.Sprintf("%s: '%s'", c.Name, declaredType(c)) })))
	require.NoError(b, err)
	require.NoError(b, db.Close())
	return time.Since(began)
}

func BenchmarkFirstLoadAndMerge(b *testing.B) {
	const count = 500_000
	w := newWorkload()
	for b.Loop() {
		path := tempPath(b)
		first := w.sync(b, path, count, 1)
		b.ReportMetric(w.sync(b, path, count, count/1000).Seconds()/first.Seconds(), "merge/first")
		b.ReportMetric(first.Seconds()/w.readCSV(b, count).Seconds(), "first/read_csv")
		b.ReportMetric(first.Seconds(), "first-s")
	}
}

func BenchmarkUnchangedObjects(b *testing.B) {
	table, path := newWorkload().table, tempPath(b)
	run := func() {
		db := open(b, path, Options{})
		for i := range 200 {
			table.Stream, table.Name = fmt.Sprint("S", i), fmt.Sprint("t", i)
			require.NoError(b, writer(b, db, table).Complete(b.Context(), []byte(`{}`)))
		}
		require.NoError(b, db.Close())
	}
	began := time.Now()
	run()
	creating := time.Since(began)
	for b.Loop() {
		run()
	}
	b.ReportMetric(creating.Seconds(), "creating-s")
}
