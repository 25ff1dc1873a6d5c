package store

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/rows"
)

// incompressibleText is the same for the same arguments.
func incompressibleText(length, id, version int) string {
	random := rand.New(rand.NewPCG(uint64(id), uint64(version)))
	raw := make([]byte, length*3/4)
	for i := range raw {
		raw[i] = byte(random.Uint32())
	}
	return base64.StdEncoding.EncodeToString(raw)
}

// commitAndRelease ends a run as far as the file is concerned, and returns its size.
func commitAndRelease(t *testing.T, db *DB) int64 {
	t.Helper()
	flush(t, db)
	// Unlike releaseIfIdle, this waits for a release that the loader has begun.
	require.NoError(t, db.file.use(t.Context(), func(s *session) error { return s.detach() }))
	info, err := os.Stat(db.file.path)
	require.NoError(t, err)
	return info.Size()
}

// rowGroupSizes returns how many rows each row group has, dead ones included.
func rowGroupSizes(t *testing.T, db *DB, table string) (sizes []int) {
	t.Helper()
	for _, text := range ask(t, db, fmt.Sprintf("SELECT sum(count) FROM pragma_storage_info('%s') WHERE column_path = '[0]' GROUP BY row_group_id ORDER BY row_group_id", table)) {
		size, err := strconv.Atoi(text)
		require.NoError(t, err)
		sizes = append(sizes, size)
	}
	return sizes
}

func TestFileOfLongRowsStaysNearItsSizeAsTheyAreEdited(t *testing.T) {
	t.Parallel()
	longtest.SkipUnlessAsked(t)
	const count, length = 4200, 30_000
	db := open(t, tempPath(t), Options{})
	w := writer(t, db, valueTable(rows.Text, 0))
	versions := make([]int, count)
	write := func(first, step, version int) int64 {
		for id := first; id < count; id += step {
			versions[id] = version
			upsert(t, w, fmt.Sprint(id, "|", incompressibleText(length, id, version)))
		}
		return commitAndRelease(t, db)
	}
	first := write(0, 1, 0)
	for round := 1; round <= 7; round++ {
		// Without compaction the seven rounds would double the file.
		limit := 1.85
		if round <= 2 {
			limit = 1.4
		}
		assert.Less(t, float64(write(round-1, 7, round))/float64(first), limit, "round %d", round)
	}
	var want []string
	for id, version := range versions {
		want = append(want, fmt.Sprint(id, "|", length, "|", incompressibleText(12, id, version)))
	}
	assert.Equal(t, want, ask(t, db, "SELECT id, strlen(v), v[:12] FROM t ORDER BY id::INTEGER"))
	for _, size := range rowGroupSizes(t, db, "t") {
		assert.Less(t, size*length, 2*stepBytes, "a row group of long rows must fit in memory")
	}
}

func TestTinyRowGroupsAreMergedUnlessTheTableHasAnIndex(t *testing.T) {
	t.Parallel()
	const commits = 2 * maxTinyGroups
	db := open(t, tempPath(t), Options{})
	table := account()
	table.History = true
	plain, indexed := writer(t, db, table), writer(t, db, valueTable(rows.Text, 0))
	require.NoError(t, indexed.Checkpoint(t.Context(), nil))
	flush(t, db)
	ask(t, db, "CREATE INDEX by_value ON t (v)")
	for id := range commits {
		upsert(t, plain, fmt.Sprint(id, "|false|A|", day1))
		upsert(t, indexed, fmt.Sprint(id, "|x"))
		require.NoError(t, db.SetSetting(t.Context(), wasteKey, "1000000000"))
		commitAndRelease(t, db)
	}
	for _, name := range []string{"account", "history.account"} {
		assert.LessOrEqual(t, len(rowGroupSizes(t, db, name)), maxTinyGroups, name)
		assert.Equal(t, []string{fmt.Sprint(commits, "|", commits)}, ask(t, db, "SELECT count(*), count(DISTINCT id) FROM "+name))
	}
	assert.Equal(t, []string{strconv.Itoa(commits - 1)}, ask(t, db, "SELECT max(rowid) FROM t"), "no row of the indexed table has moved")
}

func TestShortRowsThatCopyLongOnesCommitInPieces(t *testing.T) {
	t.Parallel()
	longtest.SkipUnlessAsked(t)
	const count, length = 80, 1 << 20
	for name, markAll := range map[string]func(*testing.T, *Writer, []string){
		"partial rows": func(t *testing.T, w *Writer, ids []string) {
			for _, id := range ids {
				note := Note{Keep: []byte("01"), DeletedBy: rows.ByChangeEvent}
				require.NoError(t, w.Write(t.Context(), batchOf(w.table.Columns, id+"|"+null), []Note{note}))
			}
		},
		"tombstones with a history": func(t *testing.T, w *Writer, ids []string) { purge(t, w, ids...) },
	} {
		t.Run(name, func(t *testing.T) {
			db := open(t, tempPath(t), Options{})
			table := valueTable(rows.Text, 0)
			table.History = strings.Contains(name, "history")
			w := writer(t, db, table)
			var ids []string
			for id := range count {
				ids = append(ids, strconv.Itoa(id))
				upsert(t, w, ids[id]+"|"+strings.Repeat("x", length))
			}
			flush(t, db)

			markAll(t, w, append(ids, "0"))
			upsert(t, w, "1|back")
			require.NoError(t, w.Checkpoint(t.Context(), []byte(`{"n":1}`)))
			assert.Equal(t, []string{"false|4|1", fmt.Sprint("true|", length, "|", count-1)},
				ask(t, db, "SELECT isdeleted, strlen(v), count(*) FROM t GROUP BY ALL ORDER BY ALL"))
			assert.Equal(t, []string{"true"}, ask(t, db, fmt.Sprintf("SELECT max(bytes) <= %d FROM (SELECT sum(strlen(v)) AS bytes FROM t GROUP BY _synced_at)", stepBytes)))
			assert.Equal(t, []string{`{"n":1}`}, ask(t, db, "SELECT state FROM _sync.state"))
		})
	}
}
