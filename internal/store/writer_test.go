package store

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"source-salesforce/internal/rows"
)

var _ rows.Mirror = (*DB)(nil)

var purgedAt = time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC)

func purge(t testing.TB, w *Writer, ids ...string) {
	t.Helper()
	var gone []rows.Tombstone
	for _, id := range ids {
		gone = append(gone, rows.Tombstone{ID: id, At: purgedAt, By: rows.ByDeleteLog})
	}
	require.NoError(t, w.Delete(t.Context(), gone))
}

func TestRowsAreMergedMarkedAndRevived(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	w := writer(t, db, account())
	upsert(t, w, "a|false|Acme|"+day1, "b|false|Bolt|"+day1, "c|false|Core|"+day1, "d|true|Dust|"+day1)
	before := ask(t, db, "SELECT _synced_at FROM account WHERE id = 'a'")
	assert.Equal(t, Changes{Written: 4, Deleted: 1}, db.Changes("Account"))

	upsert(t, w, "a|false|Acme|"+day1, "b|true|Bolt|"+day2, "d|false|Dust|"+day2)
	purge(t, w, "b", "c", "unknown")
	assert.Equal(t, []string{
		"a|false|Acme|∅|∅", "b|true|Bolt|" + day2 + "|recycle_bin", "c|true|Core|2024-06-01T00:00:00.000Z|delete_log", "d|false|Dust|∅|∅",
	}, ask(t, db, "SELECT id, isdeleted, name, _deleted_at, _deleted_by FROM account ORDER BY id"))
	assert.Equal(t, before, ask(t, db, "SELECT _synced_at FROM account WHERE id = 'a'"))
	assert.Equal(t, []string{"a", "d"}, ask(t, db, "SELECT id FROM live.account ORDER BY id"))
	assert.Equal(t, Changes{Written: 5, Deleted: 3}, db.Changes("Account"))

	live, err := w.Live(t.Context(), []string{"d", "b", "x", "a", "d"}, "systemmodstamp")
	require.NoError(t, err)
	first := time.Date(2024, 5, 1, 12, 0, 0, 0, time.UTC)
	assert.Equal(t, []rows.LiveRow{{ID: "d", Time: first.AddDate(0, 0, 1)}, {ID: "a", Time: first}}, live)
	alive, deleted, err := db.Count(t.Context(), "account")
	require.NoError(t, err)
	assert.Equal(t, [2]int64{2, 2}, [2]int64{alive, deleted})
}

func TestHardDeleteRemovesRows(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{HardDelete: true, Schema: "crm"})
	w := writer(t, db, account())
	upsert(t, w, "a|false|A|"+day1, "b|false|B|"+day1, "c|false|C|"+day1, "d|true|D|"+day1)
	flush(t, db)
	upsert(t, w, "a|true|A|"+day2, "d|true|D|"+day1)
	purge(t, w, "b")
	assert.Equal(t, []string{"c"}, ask(t, db, "SELECT id FROM crm.account"))
	assert.Equal(t, []string{"c"}, ask(t, db, "SELECT id FROM crm_live.account"))
	assert.Equal(t, Changes{Written: 3, Deleted: 2}, db.Changes("Account"))
}

func TestTextKeepsEveryByte(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	w := writer(t, db, valueTable(rows.Text, 0))
	var lines []string
	for i, text := range []string{"", null, "a\x00b", "a\r\nb\r", "\n", `"`, `""x"`, " a ", `\`, "NULL", "\ufeff😀", "x\n1,,,,\"y\",\"z\"\n", strings.Repeat("\"\n", 2<<20)} {
		lines = append(lines, fmt.Sprintf("%02d|%s", i, text))
	}
	upsert(t, w, lines...)
	assert.True(t, assert.ObjectsAreEqual(lines, ask(t, db, "SELECT id, v FROM t ORDER BY id")))
	upsert(t, w, lines...)
	flush(t, db)
	assert.Equal(t, int64(len(lines)), db.Changes("T").Written)
}

func TestRepeatedKeyInALargeLoadEndsAsOneRow(t *testing.T) {
	t.Parallel()
	path := tempPath(t)
	padding := strings.Repeat("x", 4000)
	page := func(w *Writer, from, to int, text string) {
		for i := from; i < to; i++ {
			upsert(t, w, fmt.Sprintf("%d|%s%s", i, text, padding))
		}
	}
	db := open(t, path, Options{})
	w := writer(t, db, valueTable(rows.Text, 0))
	page(w, 0, 2000, "a")
	page(w, 1999, 2000, "b")
	require.NoError(t, db.Close())

	db = open(t, path, Options{})
	w = writer(t, db, valueTable(rows.Text, 0))
	page(w, 2000, 4000, "c")
	flush(t, db)
	page(w, 3998, 6000, "d")
	assert.Equal(t, []string{"a|1999", "b|1", "c|1998", "d|2002"}, ask(t, db, "SELECT v[1], count(*) FROM t GROUP BY ALL ORDER BY ALL"))
}

func TestKeylessTableIsReplacedAtCompleteOnly(t *testing.T) {
	t.Parallel()
	path := tempPath(t)
	table := rows.Table{Stream: "K", Name: "k", Columns: []rows.Column{{Name: "v"}}}
	db := open(t, path, Options{})
	w := writer(t, db, table)
	upsert(t, w, "old", "old")
	require.NoError(t, w.Complete(t.Context(), []byte(`{"n":1}`)))

	w = writer(t, db, table)
	upsert(t, w, "abandoned")
	require.NoError(t, w.Checkpoint(t.Context(), []byte(`{"n":2}`)))
	assert.Equal(t, []string{"old", "old"}, ask(t, db, "SELECT v FROM live.k"))
	assert.Equal(t, []string{`{"n":1}`}, ask(t, db, "SELECT state FROM _sync.state"))

	retired := w
	w = writer(t, db, table)
	assert.ErrorIs(t, retired.Complete(t.Context(), []byte(`{}`)), errRetired)
	upsert(t, w, "new1")
	flush(t, db)
	upsert(t, w, "new2")
	require.NoError(t, w.Complete(t.Context(), []byte(`{"n":3}`)))
	assert.Equal(t, []string{"new1", "new2"}, ask(t, db, "SELECT v FROM live.k ORDER BY v"))

	w = writer(t, db, table)
	upsert(t, w, "at once")
	require.NoError(t, w.Complete(t.Context(), []byte(`{"n":4}`)))
	upsert(t, writer(t, db, table), "unfinished")
	require.NoError(t, db.Close())

	db = open(t, path, Options{ReadOnly: true})
	assert.Equal(t, []string{"at once"}, ask(t, db, "SELECT v FROM k"))
	assert.Equal(t, []string{"k"}, ask(t, db, "SHOW TABLES"))
}

func TestPatchTouchesOnlyStoredRowsThatDiffer(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	table := account()
	w := writer(t, db, table)
	upsert(t, w, "a|false|A|"+day1, "b|false|B|"+day1, "c|true|C|"+day1)
	columns := []rows.Column{table.Columns[0], table.Columns[2]}
	require.NoError(t, w.Patch(t.Context(), []string{"id", "name"}, batchOf(columns, "a|A", "b|x", "b|B2", "c|C2", "d|D"), false))
	assert.Equal(t, []string{"a|A|false", "b|B2|false", "c|C|true"}, ask(t, db, "SELECT id, name, isdeleted FROM account ORDER BY id"))
	assert.Equal(t, int64(4), db.Changes("Account").Written)
}

func TestHistoryKeepsEachVersionOnce(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	table := account()
	upsert(t, writer(t, db, table), "a|false|A|"+day1)
	table.History = true
	w := writer(t, db, table)
	upsert(t, w, "a|false|A|"+day1, "a|false|B|"+day2, "a|false|C|"+day3, "a|false|C|"+day3)
	purge(t, w, "a", "a")
	const versions = "SELECT name, isdeleted, _valid_from, _valid_to FROM history.account ORDER BY _valid_from"
	assert.Equal(t, []string{
		"A|false|" + day1 + "|" + day2, "B|false|" + day2 + "|" + day3,
		"C|false|" + day3 + "|2024-06-01T00:00:00.000Z", "C|true|2024-06-01T00:00:00.000Z|∅",
	}, ask(t, db, versions))

	table.Columns = append(table.Columns, rows.Column{Name: "score", Kind: rows.Integer})
	w = writer(t, db, table)
	score := []rows.Column{table.Columns[0], table.Columns[4]}
	require.NoError(t, w.Patch(t.Context(), []string{"id", "score"}, batchOf(score, "a|1"), true))
	flush(t, db)
	upsert(t, w, "a|false|C|2024-06-02T00:00:00.000Z|2")
	require.NoError(t, w.Patch(t.Context(), []string{"id", "score"}, batchOf(score, "a|2.5"), false))
	assert.Equal(t, []string{"∅|false", "∅|false", "∅|false", "1.0|false", "2.0|false", "2.5|true"},
		ask(t, db, "SELECT score, _valid_to IS NULL FROM history.account ORDER BY _valid_from"))
}

func TestHistoryCatchesUpAfterAPause(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	table := account()
	for i, name := range []string{"A", "B", "C", "C"} {
		table.History = i == 0 || i == 3
		upsert(t, writer(t, db, table), "a|false|"+name+"|"+day1)
	}
	assert.Equal(t, []string{"A|false", "C|true"}, ask(t, db, "SELECT name, _valid_to IS NULL FROM history.account ORDER BY _valid_from"))
}

func TestManyStreamsWriteAtOnce(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	var writers errgroup.Group
	for i := range 24 {
		writers.Go(func() error {
			table := valueTable(rows.Integer, 0)
			table.Stream, table.Name = fmt.Sprint("S", i), fmt.Sprint("t", i)
			w, err := db.OpenCopy(t.Context(), table)
			for n := 0; n < 20 && err == nil; n++ {
				if err = w.Upsert(t.Context(), batchOf(table.Columns, fmt.Sprintf("%d|%d", n%10, n))); err == nil {
					err = w.Checkpoint(t.Context(), json.RawMessage(fmt.Sprint(n)))
				}
			}
			return err
		})
	}
	require.NoError(t, writers.Wait())
	streams, err := db.Streams(t.Context())
	require.NoError(t, err)
	require.Len(t, streams, 24)
	for _, stream := range streams {
		assert.Equal(t, "19", string(stream.State))
		assert.Equal(t, []string{"10|145"}, ask(t, db, "SELECT count(*), sum(v) FROM "+stream.Table))
	}
}

func TestTombstoneRemovesItsRowOnRequest(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	table := account()
	table.History = true
	w := writer(t, db, table)
	upsert(t, w, "a|false|A|"+day1, "b|false|B|"+day1, "c|true|C|"+day1)
	require.NoError(t, w.Delete(t.Context(), []rows.Tombstone{{ID: "a", Remove: true}, {ID: "b"}, {ID: "c", Remove: true}}))
	assert.Equal(t, []string{"b|sweep", "c|recycle_bin"}, ask(t, db, "SELECT id, _deleted_by FROM account ORDER BY id"))
	assert.Equal(t, []string{"true"}, ask(t, db, "SELECT isdeleted FROM history.account WHERE id = 'a' AND _valid_to IS NULL"))
}
