package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/rows"
)

// awkwardTexts have the spool's own punctuation, and what a CSV parser might trim or take for something else.
var awkwardTexts = []string{
	"", " ", "  both  ", "#hash", "a,b", "NULL", "\ufeffmark", `"`, `""`, `\`, `\N`, "\t", "\t\t\t\t", "\n", "\r", "a\r\n",
	"\x1f", "\x1f\x1f", " \x1fa\x1f ", "\x1f\n1\t\t\t\tx\t\x1f", "a\n\x1f\nb", "\x00",
}

func awkwardBatch() (batch *rows.Batch, want []string) {
	batch = &rows.Batch{Width: 3}
	for i, text := range awkwardTexts {
		id := fmt.Sprintf("%02d", i)
		batch.Cells = append(batch.Cells, batch.Store([]byte(id)))
		for range 2 {
			cell := batch.Store([]byte(text))
			if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
				cell = rows.PlainSpan(len(batch.Buf)-len(text), len(batch.Buf))
			}
			batch.Cells = append(batch.Cells, cell)
		}
		want = append(want, id+"|"+text+"|"+text)
	}
	return batch, want
}

func TestTextIsStoredAsItCameByEveryWayIntoATable(t *testing.T) {
	table := rows.Table{Stream: "T", Name: "t", Key: []string{"id"}, Columns: []rows.Column{{Name: "id"}, {Name: "middle"}, {Name: "last"}}}
	for name, prepare := range map[string]func(*testing.T, *DB, *Writer){
		"a few new rows": func(*testing.T, *DB, *Writer) {},
		"many new rows": func(t *testing.T, _ *DB, w *Writer) {
			upsert(t, w, "other|"+strings.Repeat("x", tinyLoadBytes)+"|x")
		},
		"rows that replace others": func(t *testing.T, db *DB, w *Writer) {
			upsert(t, w, "00|old|old")
			flush(t, db)
		},
	} {
		t.Run(name, func(t *testing.T) {
			// DuckDB can take such a folder for the value of a column.
			dir := filepath.Join(t.TempDir(), "last=folder [1]")
			require.NoError(t, os.Mkdir(dir, 0o700))
			db := open(t, filepath.Join(dir, "org.duckdb"), Options{})
			w := writer(t, db, table)
			prepare(t, db, w)
			batch, want := awkwardBatch()
			require.NoError(t, w.Upsert(t.Context(), batch))
			flush(t, db)
			assert.Equal(t, want, ask(t, db, "SELECT id, middle, last FROM t WHERE id <> 'other' AND _synced_at IS NOT NULL AND _deleted_at IS NULL ORDER BY id"))
		})
	}
}

func TestOnlyTheStartOfARowGetsTheLeadingCell(t *testing.T) {
	for name, test := range map[string]struct{ spooled, want string }{
		"no rows":                  {"", ""},
		"two rows":                 {"1\t\t\t\ta\tb\n2\t\t\t\t\t\n", "now\ta\tb\nnow\t\t\n"},
		"a line break in a value":  {"1\t\t\t\t\x1fa\n2\t\t\t\tb\x1f\n3\t\t\t\tc\n", "now\t\x1fa\n2\t\t\t\tb\x1f\nnow\tc\n"},
		"a quote before the break": {"1\t\t\t\t\x1f\x1f\x1f\n\x1f\n2\t\t\t\tc\n", "now\t\x1f\x1f\x1f\n\x1f\nnow\tc\n"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, string(withLeadingCell([]byte(test.spooled), "now")))
		})
	}
}

func TestAKeyIsOneKeyWhetherOrNotItIsKnownToBePlain(t *testing.T) {
	db := open(t, tempPath(t), Options{})
	w := writer(t, db, valueTable(rows.Text, 0))
	batch := batchOf(w.table.Columns, "a/b|old", "a/b|new")
	batch.Cells[0] = rows.PlainSpan(0, len("a/b"))
	require.NoError(t, w.Upsert(t.Context(), batch))
	flush(t, db)
	assert.Equal(t, []string{"a/b|new"}, ask(t, db, "SELECT id, v FROM t"))
}
