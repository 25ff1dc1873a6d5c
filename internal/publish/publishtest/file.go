package publishtest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/rows"
	"source-salesforce/internal/store"
)

// Null stands for a null cell in the rows that a File takes.
const Null = "∅"

// File is a DuckDB file that a test fills as a sync would.
type File struct {
	Path       string
	Org        string
	HardDelete bool

	t testing.TB
}

// NewFile returns a file that does not exist yet.
func NewFile(t testing.TB) *File {
	return &File{Path: filepath.Join(t.TempDir(), "org.duckdb"), Org: "00D000000000001", t: t}
}

// Plain returns a table of the columns id, isdeleted and name, and then the given ones.
func Plain(name string, more ...rows.Column) rows.Table {
	columns := []rows.Column{{Name: "id", Comment: "Record ID"}, {Name: "isdeleted", Kind: rows.Boolean, Comment: "Deleted"}, {Name: "name", Comment: "The record's name"}}
	return rows.Table{Stream: name, Name: name, Comment: "All of " + name, Columns: append(columns, more...), Key: []string{"id"}, Deleted: "isdeleted"}
}

// ID returns the key of the nth row of Numbered.
func ID(n int) string { return fmt.Sprintf("001%015d", n) }

// Numbered returns rows for Plain, from first up to but without end, whose names start with label.
func Numbered(first, end int, label string) (lines [][]string) {
	for n := first; n < end; n++ {
		lines = append(lines, []string{ID(n), "false", fmt.Sprint(label, " ", n)})
	}
	return lines
}

// Upsert adds rows or replaces them, or replaces all those of a table without a key.
func (f *File) Upsert(table rows.Table, lines ...[]string) {
	f.t.Helper()
	batch := &rows.Batch{Width: len(table.Columns)}
	for _, line := range lines {
		require.Len(f.t, line, batch.Width)
		for i, text := range line {
			cell := rows.Null
			if text != Null {
				cell = batch.Canonical(table.Columns[i].Kind, batch.Store([]byte(text)))
			}
			batch.Cells = append(batch.Cells, cell)
		}
	}
	f.write(table, func(w rows.Writer) error { return w.Upsert(f.t.Context(), batch) })
}

// Delete marks rows as deleted or, with HardDelete, removes them.
func (f *File) Delete(table rows.Table, ids ...string) {
	f.t.Helper()
	var gone []rows.Tombstone
	for _, id := range ids {
		gone = append(gone, rows.Tombstone{ID: id, At: time.Now().Truncate(time.Second), By: rows.ByDeleteLog})
	}
	f.write(table, func(w rows.Writer) error { return w.Delete(f.t.Context(), gone) })
}

func (f *File) write(table rows.Table, action func(rows.Writer) error) {
	f.t.Helper()
	ctx := f.t.Context()
	db, err := store.Open(ctx, f.Path, store.Options{HardDelete: f.HardDelete})
	require.NoError(f.t, err)
	defer func() { require.NoError(f.t, db.Close()) }()
	require.NoError(f.t, db.BindOrg(ctx, f.Org, ""))
	w, err := db.OpenCopy(ctx, table)
	require.NoError(f.t, err)
	require.NoError(f.t, action(w))
	require.NoError(f.t, w.Complete(ctx, json.RawMessage(fmt.Sprintf(`{"version":1,"keyless":%t}`, len(table.Key) == 0))))
	require.NoError(f.t, db.Flush(ctx))
}

// Exec runs statements on the file, as the user's own client would.
func (f *File) Exec(statements string) {
	f.t.Helper()
	Exec(f.t, fmt.Sprintf("ATTACH %s AS file; USE file; %s", Literal(f.Path), statements))
}

// Backup saves the file alone, and returns what puts it back.
func (f *File) Backup() (restore func()) {
	saved, err := os.ReadFile(f.Path)
	require.NoError(f.t, err)
	return func() { require.NoError(f.t, os.WriteFile(f.Path, saved, 0o600)) }
}
