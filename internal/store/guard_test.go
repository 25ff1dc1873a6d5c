//go:build unix

package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
)

// guarded opens org.duckdb in the working folder for reading, with links to it around.
func guarded(t *testing.T) (db *DB, dir string) {
	path := tempPath(t)
	dir = filepath.Dir(path)
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	db = open(t, path, Options{})
	fill(t, db, account(), "a|false|A|"+day1)
	require.NoError(t, os.MkdirAll("linked/deep", 0o700))
	require.NoError(t, os.Link(path, "hard"))
	for link, target := range map[string]string{"soft": "org.duckdb", "log": "org.duckdb.wal", "down": "linked/deep", "linked/account.csv": path} {
		require.NoError(t, os.Symlink(target, link))
	}
	return reopen(t, db, Options{ReadOnly: true}), dir
}

func TestQueryCannotWriteOverTheFile(t *testing.T) {
	db, dir := guarded(t)
	before, err := os.ReadFile("org.duckdb")
	require.NoError(t, err)
	for _, query := range []string{
		`COPY (SELECT 1) TO 'org.duckdb'`,
		`copy account to 'DIR/./org.duckdb.wal' (FORMAT csv)`,
		`COPY account (id) TO org.duckdb`,
		`COPY account TO "org.duckdb".lock`,
		`COPY account TO 'org.duckdb.spool/1.csv'`,
		`COPY account TO 'soft'`,
		`COPY account TO 'hard'`,
		`COPY account TO 'log'`,
		`COPY account TO 'down/../../org.duckdb'`,
		`COPY account TO '~/org.duckdb'`,
		`COPY account TO 'file://DIR/org.duckdb'`,
		`COPY account TO $q$org.duckdb$q$`,
		`COPY account TO E'org\x2educkdb'`,
		"COPY account TO 'org'\n'.duckdb'",
		`SELECT ';' AS "'"; /* a /* nested */ ' */ COPY (SELECT 'to' AS "to") -- '` + "\nTO 'org.duckdb';",
		`SET VARIABLE f = 'org'; COPY account TO (getvariable('f') || '.duckdb')`,
		`EXPLAIN ANALYZE COPY account TO 'org.duckdb'`,
		`COPY account TO '.' (PARTITION_BY name, OVERWRITE)`,
		`EXPORT DATABASE 'org.duckdb.spool'`,
		`EXPORT DATABASE 'linked'`,
		`ATTACH IF NOT EXISTS 'hard' AS again (READ_WRITE)`,
		`ATTACH concat('org.duckdb', '.wal') (READ_WRITE)`,
		`SET log_query_path = 'org.duckdb'; SELECT 1`,
		`PRAGMA profiling_output = 'soft'`,
	} {
		err := db.Query(t.Context(), strings.ReplaceAll(query, "DIR", dir), nil, nil)
		require.ErrorContains(t, err, "the query would write to", query)
		assert.Equal(t, fault.Config, fault.KindOf(err))
	}
	assert.ErrorContains(t, db.Query(t.Context(), `PREPARE p AS COPY account TO $1; EXECUTE p('org.duckdb')`, nil, nil), "Give the path as a string")

	after, err := os.ReadFile("org.duckdb")
	require.NoError(t, err)
	assert.Equal(t, before, after)
	working, err := filepath.Glob("org.duckdb.*")
	require.NoError(t, err)
	assert.Empty(t, working)
}

func TestQueryStillWritesOtherFiles(t *testing.T) {
	db, _ := guarded(t)
	for query, made := range map[string]string{
		`COPY (SELECT 'org.duckdb') TO 'org.duckdb.csv'`:                                                 "org.duckdb.csv",
		`CREATE TEMP TABLE once AS SELECT 1; COPY once TO a.csv; COPY once TO b.csv; FROM 'a.csv'`:       "b.csv",
		`SET VARIABLE f = 'c'; SET threads = 1; COPY account TO (getvariable('f') || '.parquet') -- end`: "c.parquet",
		`COPY account TO '.' (PARTITION_BY name, OVERWRITE_OR_IGNORE)`:                                   "name=A/data_0.csv",
		`COPY account TO 'parts' (PARTITION_BY name, OVERWRITE)`:                                         "parts/name=A/data_0.csv",
		`EXPORT DATABASE 'exported'`:                                                                     "exported/schema.sql",
		`ATTACH 'other.db' AS other (READ_WRITE); CREATE TABLE other.t AS FROM account; DETACH other`:    "other.db",
	} {
		ask(t, db, query)
		assert.FileExists(t, made, query)
	}
	assert.Equal(t, []string{"COPY account TO 'org.duckdb'"}, ask(t, db, `SELECT 'COPY account TO ''org.duckdb''' AS copy`))
}
