package store

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/rows"
)

const secret = "zq7Secret-Xv91kPw"

// purgeAccount commits a purge of the table account, and leaves the rewrite due.
func purgeAccount(t *testing.T, db *DB, action func(*Workbench, *Place)) {
	t.Helper()
	require.NoError(t, db.Work(t.Context(), func(w *Workbench) error {
		holdings := slices.DeleteFunc(w.Holdings(), func(h Holding) bool { return h.Table != "account" })
		w.Purge(holdings, func() {
			for i := range holdings[0].Places {
				action(w, &holdings[0].Places[i])
			}
		})
		return nil
	}))
}

func deleteSecret(w *Workbench, place *Place) {
	w.Exec(fmt.Sprintf("DELETE FROM %s WHERE name = ?", place.SQL()), secret)
}

func rewriteIfDue(t *testing.T, db *DB) (due bool) {
	t.Helper()
	require.NoError(t, db.Work(t.Context(), func(w *Workbench) error {
		if due = w.RewriteDue(); due {
			w.Rewrite()
		}
		return nil
	}))
	return due
}

func fileHasSecret(t *testing.T, path string) bool {
	t.Helper()
	contents, err := os.ReadFile(path)
	require.NoError(t, err)
	// Statistics keep a value's first eight bytes.
	return bytes.Contains(contents, []byte(secret[:8]))
}

func withSecret(t *testing.T) (*DB, rows.Table) {
	t.Helper()
	db := open(t, tempPath(t), Options{})
	table := withHistory(account())
	fill(t, db, table, "a|false|Acme|"+day1, "b|false|"+secret+"|"+day1)
	return db, table
}

func TestARewriteShedsThePurgedBytesWhicheverWriterDoesIt(t *testing.T) {
	t.Parallel()
	db, table := withSecret(t)
	path := db.file.path
	require.NoError(t, os.Chmod(path, 0o640))
	purgeAccount(t, db, deleteSecret)
	require.NoError(t, db.Close())
	require.True(t, fileHasSecret(t, path))

	db = open(t, path, Options{Share: true})
	require.True(t, rewriteIfDue(t, db))
	require.False(t, rewriteIfDue(t, db))
	require.False(t, inspect(t, db, table).RowsAltered)
	fill(t, db, table, "c|false|Core|"+day2)
	require.Equal(t, []string{"Acme", "Core"}, ask(t, db, "SELECT name FROM history.account ORDER BY id"))
	require.NoError(t, db.Close())
	require.False(t, fileHasSecret(t, path))
	require.EqualValues(t, 0o640, stat(t, path).Mode().Perm())
}

func TestAPurgeHidesNoChangeOfTheUsers(t *testing.T) {
	t.Parallel()
	db, table := withSecret(t)
	define(t, db, "DELETE FROM "+alias+".account WHERE id = 'a'")
	db = reopen(t, db, Options{})
	purgeAccount(t, db, deleteSecret)
	rewriteIfDue(t, db)
	require.True(t, inspect(t, db, table).RowsAltered)
}

func TestAPurgedColumnIsNotTakenForLost(t *testing.T) {
	t.Parallel()
	db, table := withSecret(t)
	table = withScore(table)
	fill(t, db, table, "a|false|Acme|"+day2+"|7")
	score := table.Columns[len(table.Columns)-1].Name
	purgeAccount(t, db, func(w *Workbench, place *Place) {
		w.DropColumn(place, "name")
		w.EmptyColumn(place, rows.Column{Name: score, Kind: rows.Date})
	})
	rewriteIfDue(t, db)
	db = reopen(t, db, Options{})
	require.Equal(t, rows.Stored{Exists: true, Columns: []string{"id", "isdeleted", "systemmodstamp", score}}, inspect(t, db, table))
	require.Equal(t, []string{"2|0"}, ask(t, db, "SELECT count(*), count("+score+") FROM live.account"))
}

const usersOwn = `
	CREATE SCHEMA mine; CREATE SCHEMA empty;
	CREATE TYPE mine.mood AS ENUM ('low', 'high');
	CREATE SEQUENCE mine.numbers;
	CREATE TABLE mine.z_parent (id INTEGER PRIMARY KEY DEFAULT nextval('mine.numbers'), mood mine.mood NOT NULL, twice INTEGER AS (id * 2), tags VARCHAR[], CHECK (id > 0));
	CREATE TABLE mine.a_child (parent INTEGER REFERENCES mine.z_parent (id), "rowid" VARCHAR, "a ""b""" STRUCT(x JSON));
	CREATE TABLE mine.tree (id INTEGER PRIMARY KEY, parent INTEGER REFERENCES mine.tree (id));
	INSERT INTO mine.tree VALUES (1, NULL); INSERT INTO mine.tree VALUES (2, 1); INSERT INTO mine.tree VALUES (3, 2);
	INSERT INTO mine.z_parent (mood, tags) VALUES ('high', ['a']), ('low', NULL);
	INSERT INTO mine.a_child VALUES (2, 'own', {x: '[1]'});
	CREATE TABLE mine.sorted AS SELECT hash(range) AS n FROM range(300000);
	CREATE TABLE mine.no_rows (n INTEGER);
	CREATE INDEX by_name ON account (name);
	CREATE UNIQUE INDEX by_parent ON mine.a_child (parent);
	CREATE VIEW mine.names (who) AS SELECT name FROM org.main.account;
	CREATE VIEW mine.a_on_view AS FROM mine.names;
	CREATE TABLE gone (n INTEGER); CREATE VIEW mine.broken AS FROM gone;
	CREATE MACRO mine.from_gone() AS TABLE FROM gone; DROP TABLE gone;
	CREATE MACRO mine.plus(a, b := 1) AS a + b;
	CREATE MACRO mine.named(n) AS TABLE FROM org.main.account WHERE name = n;
	COMMENT ON TABLE mine.z_parent IS 'a table'; COMMENT ON COLUMN mine.z_parent.mood IS 'a column';
	COMMENT ON VIEW mine.names IS 'a view'; COMMENT ON COLUMN mine.names.who IS 'its column';
	COMMENT ON MACRO mine.plus IS 'a macro'; COMMENT ON INDEX by_name IS 'an index'; COMMENT ON SEQUENCE mine.numbers IS 'a sequence'`

const usersOwnSummary = `
	SELECT concat_ws(' ', sql, comment) AS line FROM duckdb_tables() WHERE schema_name = 'mine'
	UNION ALL SELECT concat_ws(' ', sql, comment) FROM duckdb_views() WHERE NOT internal
	UNION ALL SELECT concat_ws(' ', sql, comment) FROM duckdb_indexes()
	UNION ALL SELECT concat_ws(' ', sequence_name, comment) FROM duckdb_sequences()
	UNION ALL SELECT concat_ws(' ', table_name, column_name, comment) FROM duckdb_columns() WHERE comment IS NOT NULL
	UNION ALL SELECT concat_ws(' ', function_name, macro_definition, comment) FROM duckdb_functions() WHERE NOT internal
	UNION ALL SELECT schema_name FROM duckdb_schemas() WHERE database_name = 'org'
	UNION ALL SELECT tags['storage_version'] FROM duckdb_databases() WHERE database_name = 'org'
	UNION ALL SELECT t::VARCHAR FROM mine.z_parent t
	UNION ALL SELECT t::VARCHAR FROM mine.a_child t
	UNION ALL SELECT t::VARCHAR FROM mine.tree t
	UNION ALL SELECT sum(hash(n, rowid))::VARCHAR FROM mine.sorted
	UNION ALL SELECT who FROM mine.a_on_view WHERE who = 'Acme'
	UNION ALL SELECT mine.plus(count(*))::VARCHAR FROM mine.named('Acme')`

// asClient runs statements as a client does that has opened the file by its name, and returns the text that the last one gives.
func asClient(t *testing.T, path, statements string) (answer string) {
	t.Helper()
	client, err := sql.Open("duckdb", path+"?storage_compatibility_version=v1.2.0")
	require.NoError(t, err)
	defer func() { require.NoError(t, client.Close()) }()
	require.NoError(t, client.QueryRowContext(t.Context(), statements).Scan(&answer))
	return answer
}

func TestARewriteKeepsAllThatTheUserMade(t *testing.T) {
	t.Parallel()
	db, _ := withSecret(t)
	path := db.file.path
	require.NoError(t, db.Close())
	summary := "SELECT string_agg(line, chr(10) ORDER BY line) FROM (" + usersOwnSummary + ")"
	asClient(t, path, usersOwn+"; SELECT ''")
	before := asClient(t, path, summary)

	db = open(t, path, Options{})
	purgeAccount(t, db, deleteSecret)
	require.True(t, rewriteIfDue(t, db))
	require.NoError(t, db.Close())

	require.False(t, fileHasSecret(t, path))
	require.Equal(t, before, asClient(t, path, summary))
	require.Equal(t, "3", asClient(t, path, "INSERT INTO mine.z_parent (mood) VALUES ('low') RETURNING id::VARCHAR"))
}

func TestAnIndexOfTheUsersOutlastsADroppedColumn(t *testing.T) {
	t.Parallel()
	db, _ := withSecret(t)
	path := db.file.path
	require.NoError(t, db.Close())
	asClient(t, path, "CREATE INDEX by_stamp ON account (systemmodstamp); CREATE INDEX by_name ON account (name); SELECT ''")
	db = open(t, path, Options{})
	require.NoError(t, db.Work(t.Context(), func(w *Workbench) error {
		w.SetAsideIndexes(w.Holdings()[0].Places)
		return nil
	}))
	purgeAccount(t, db, func(w *Workbench, place *Place) { w.DropColumn(place, "name") })
	rewriteIfDue(t, db)
	require.Equal(t, []string{"by_stamp"}, ask(t, db, "SELECT index_name FROM duckdb_indexes()"))
}
