package store

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/rows"
)

func TestAnyPathWorksAndNothingElseIsLeft(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "it's [a] x=1 #%*")
	path := filepath.Join(dir, "live.duckdb")
	require.NoError(t, os.MkdirAll(path+".spool", 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(path+".spool", "1.csv"), []byte("left by a kill"), 0o600))
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	db := open(t, path, Options{})
	upsert(t, writer(t, db, account()), "a|false|A|"+day1)
	require.NoError(t, db.Close())
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
	assert.Equal(t, []string{"A"}, ask(t, open(t, path, Options{ReadOnly: true}), "SELECT name FROM live.account"))
}

func TestFilesThatCannotBeOpened(t *testing.T) {
	t.Parallel()
	path := tempPath(t)
	_, err := Open(t.Context(), path, Options{ReadOnly: true})
	assert.ErrorContains(t, err, "does not exist")
	assert.NoFileExists(t, path)
	_, err = Open(t.Context(), path+"?threads=1", Options{})
	assert.ErrorContains(t, err, "question mark")

	db := open(t, path, Options{})
	require.NoError(t, db.SetSetting(t.Context(), "format_version", "2"))
	require.NoError(t, db.Close())
	for _, readOnly := range []bool{false, true} {
		_, err = Open(t.Context(), path, Options{ReadOnly: readOnly})
		assert.ErrorContains(t, err, `has format version "2"`)
	}

	for _, content := range []string{"Id,Name\n", strings.Repeat("Id,Name\n", 9999), "SQLite format 3\x00" + strings.Repeat("\x00", 9999)} {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		_, err = Open(t.Context(), path, Options{})
		assert.ErrorContains(t, err, "is not a valid DuckDB file")
		assert.Equal(t, fault.Config, fault.KindOf(err))
	}
}

func TestFileBelongsToOneOrg(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	bind := func(id, url string) error { return db.BindOrg(t.Context(), id, url) }
	require.NoError(t, bind("", "https://one.example"))
	assert.ErrorContains(t, bind("00D000000000002", "https://two.example"), "another org (https://one.example)")
	require.NoError(t, bind("00D000000000001EAA", "https://One.example/"))
	require.NoError(t, bind("00D000000000001", "https://renamed.example"))
	assert.ErrorContains(t, bind("00D000000000002", "https://renamed.example"), "another org (00D000000000001)")
}

func TestRunsAreRecordedUpToABound(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	ask(t, db, "INSERT INTO _sync.runs SELECT range + 1, 'old', now(), now(), 0, 0, 0, NULL FROM range(1000)")
	run := Run{Command: "sync", Started: purgedAt, Ended: purgedAt.Add(time.Second), Rows: 1, Deletes: 2, APICalls: 3, Error: "it's over"}
	require.NoError(t, db.RecordRun(t.Context(), run))
	runs, err := db.Runs(t.Context(), 5000)
	require.NoError(t, err)
	assert.Len(t, runs, maxRuns)
	assert.Equal(t, run, runs[0])
}

func TestQueryGivesExactValues(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	for sql, want := range map[string]string{
		`SELECT 12345678901234567890.123456789::DECIMAL(38,9) a, 170141183460469231731687303715884105727 a, NULL b; -- end`: `[a a b] 12345678901234567890.123456789 170141183460469231731687303715884105727 null`,
		`SELECT TIMESTAMPTZ '2024-05-01 14:00:00+02' t, DATE '1700-01-01' d, 'nan'::DOUBLE n, E'a\t"b"\n' s`:                `[t d n s] "2024-05-01T12:00:00.000Z" "1700-01-01" "NaN" "a\t\"b\"\n"`,
		`SELECT E'{"n":\n0.10000000000000000001}'::JSON j, [0.5::DECIMAL(4,2)] l`:                                           `[j l] {"n":0.10000000000000000001} [0.5]`,
		`SELECT 0.5::DECIMAL(2,2) d, 1234567890123456.78::DECIMAL(18,2) e`:                                                  `[d e] 0.5 1234567890123456.78`,
		`SELECT 1 a WHERE false`:                      `[a]`,
		`SET VARIABLE x = 1.25; SELECT 1.25 d, 'x' s`: `[d s] 1.25 "x"`,
	} {
		var got string
		require.NoError(t, db.Query(t.Context(), sql, func(names []string) error { got = fmt.Sprint(names); return nil }, func(values []json.RawMessage) error {
			got += " " + joined(values, " ", func(_ int, value json.RawMessage) string { return string(value) })
			return nil
		}), sql)
		assert.Equal(t, want, got)
	}
	assert.NotEmpty(t, ask(t, db, "EXPLAIN SELECT 1"))
	assert.NotEmpty(t, ask(t, db, "PRAGMA database_size"))
	assert.Equal(t, "0", ask(t, db, "FROM range(200000) ORDER BY 1 DESC")[199999])
	err := db.Query(t.Context(), "FROM nowhere", nil, nil)
	assert.ErrorContains(t, err, "Table with name nowhere does not exist")
	assert.Equal(t, fault.Config, fault.KindOf(err))
}

// BenchmarkChurn goes on for longer.
func TestFileSizeLevelsOffUnderChurn(t *testing.T) {
	t.Parallel()
	longtest.SkipUnlessAsked(t)
	early, late := churn(t, 40)
	assert.LessOrEqual(t, late, early+early/4)
}

func BenchmarkChurn(b *testing.B) {
	for b.Loop() {
		early, late := churn(b, 2000)
		b.ReportMetric(float64(late)/float64(early), "late/early")
		b.ReportMetric(float64(late)/1e6, "MB")
	}
}

// churn rewrites most of 1,000 rows again and again, and returns the file's largest size in each half of the rounds.
func churn(t testing.TB, rounds int) (early, late int64) {
	path := tempPath(t)
	db := open(t, path, Options{Share: true})
	w := writer(t, db, valueTable(rows.Text, 0))
	var largest [2]int64
	for round := range rounds {
		var lines []string
		for id := round % 1000; id < round%1000+990; id++ {
			lines = append(lines, fmt.Sprintf("%d|%d of %d", id%1000, id, round))
		}
		upsert(t, w, append(lines, fmt.Sprintf("survivor %d|", round))...)
		require.NoError(t, w.Checkpoint(t.Context(), []byte(`{}`)))
		flush(t, db)
		db.file.release(t.Context())
		info, err := os.Stat(path)
		require.NoError(t, err)
		largest[2*round/rounds] = max(largest[2*round/rounds], info.Size())
	}
	return largest[0], largest[1]
}
