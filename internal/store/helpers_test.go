package store

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/rows"
)

// null stands for a null cell in the tests' rows.
const null = "∅"

const (
	day1 = "2024-05-01T12:00:00.000Z"
	day2 = "2024-05-02T12:00:00.000Z"
	day3 = "2024-05-03T12:00:00.000Z"
)

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "org.duckdb") }

func open(t testing.TB, path string, o Options) *DB {
	t.Helper()
	db, err := Open(t.Context(), path, o)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func account() rows.Table {
	return rows.Table{
		Stream: "Account", Name: "account", Key: []string{"id"}, Cursor: "systemmodstamp", Deleted: "isdeleted",
		Columns: []rows.Column{{Name: "id"}, {Name: "isdeleted", Kind: rows.Boolean}, {Name: "name"}, {Name: "systemmodstamp", Kind: rows.Timestamp}},
	}
}

// valueTable has a key and one more column.
func valueTable(kind rows.Kind, scale int) rows.Table {
	return rows.Table{Stream: "T", Name: "t", Key: []string{"id"}, Columns: []rows.Column{{Name: "id"}, {Name: "v", Kind: kind, Scale: scale}}}
}

func writer(t testing.TB, db *DB, table rows.Table) *Writer {
	t.Helper()
	w, err := db.OpenCopy(t.Context(), table)
	require.NoError(t, err)
	return w.(*Writer)
}

// batchOf makes rows of texts, whose cells are set apart by |.
func batchOf(columns []rows.Column, lines ...string) *rows.Batch {
	batch := &rows.Batch{Width: len(columns)}
	for _, line := range lines {
		for i, text := range strings.SplitN(line, "|", len(columns)) {
			cell := rows.Null
			if text != null {
				cell = batch.Canonical(columns[i].Kind, batch.Store([]byte(text)))
			}
			batch.Cells = append(batch.Cells, cell)
		}
	}
	return batch
}

func upsert(t testing.TB, w *Writer, lines ...string) {
	t.Helper()
	require.NoError(t, w.Upsert(t.Context(), batchOf(w.table.Columns, lines...)))
}

func flush(t testing.TB, db *DB) {
	t.Helper()
	require.NoError(t, db.Flush(t.Context()))
}

// ask returns a query's rows in the form that batchOf takes.
func ask(t testing.TB, db *DB, sql string) []string {
	t.Helper()
	var lines []string
	require.NoError(t, db.Query(t.Context(), sql, func([]string) error { return nil }, func(values []json.RawMessage) error {
		lines = append(lines, joined(values, "|", func(_ int, value json.RawMessage) string {
			text := string(value)
			if text == "null" {
				return null
			}
			_ = json.Unmarshal(value, &text) // only a string changes it
			return text
		}))
		return nil
	}))
	require.NoError(t, db.queue.finalFailures())
	return lines
}
