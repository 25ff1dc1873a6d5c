package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/rows"
)

func inspect(t testing.TB, db *DB, table rows.Table) rows.Stored {
	t.Helper()
	found, err := db.Inspect(t.Context(), []rows.Table{table})
	require.NoError(t, err)
	require.Len(t, found, 1)
	return found[0]
}

// fill writes rows as one complete read, whose state is 1.
func fill(t testing.TB, db *DB, table rows.Table, lines ...string) {
	t.Helper()
	w := writer(t, db, table)
	upsert(t, w, lines...)
	require.NoError(t, w.Complete(t.Context(), []byte(`1`)))
	flush(t, db)
	require.NoError(t, w.Wait(t.Context()))
}

// reopen closes the file and opens it again, so that only what is durable counts.
func reopen(t testing.TB, db *DB, o Options) *DB {
	t.Helper()
	require.NoError(t, db.Close())
	return open(t, db.file.path, o)
}

// requireRefused checks that Inspect and a write give the same refusal.
func requireRefused(t *testing.T, db *DB, table rows.Table, phrase string) {
	t.Helper()
	refusal := inspect(t, db, table).Refusal
	require.ErrorContains(t, refusal, phrase)
	assert.Equal(t, fault.Config, fault.KindOf(refusal))
	w := writer(t, db, table)
	_ = w.Complete(t.Context(), []byte(`2`)) // the refusal may come this early
	flush(t, db)
	require.EqualError(t, w.Wait(t.Context()), refusal.Error())
}

func keyless() rows.Table {
	return rows.Table{Stream: "Account", Name: "account", Columns: []rows.Column{{Name: "name"}}}
}

func withHistory(table rows.Table) rows.Table {
	table.History = true
	return table
}

// commented gives every column a comment, as the labels of a real object do.
func commented(table rows.Table) rows.Table {
	for i := range table.Columns {
		table.Columns[i].Comment = "Label of " + table.Columns[i].Name
	}
	return table
}

func withScore(table rows.Table) rows.Table {
	table.Columns = append(table.Columns, rows.Column{Name: "score", Kind: rows.Integer})
	return table
}

const everything = `SELECT sql FROM duckdb_tables() WHERE schema_name <> '_sync' AND database_name = current_database()
	UNION ALL SELECT sql FROM duckdb_views() WHERE NOT internal ORDER BY 1`

func TestWhatTheUserMadeIsRefusedByName(t *testing.T) {
	t.Parallel()
	longtest.SkipUnlessAsked(t)
	for name, c := range map[string]struct {
		table      rows.Table
		made, said string
	}{
		"table":            {account(), "CREATE TABLE Account AS SELECT 'mine' AS id", "table main.account was not made"},
		"keyless":          {keyless(), "CREATE TABLE ACCOUNT AS SELECT 'mine' AS name", "table main.account was not made"},
		"copy of a table":  {withScore(account()), "CREATE TABLE account AS FROM t", "table main.account was not made"},
		"view":             {account(), "CREATE VIEW account AS SELECT 1", "view main.account"},
		"macro":            {account(), "CREATE MACRO Account() AS TABLE SELECT 1", "macro main.account"},
		"view in live":     {keyless(), "CREATE VIEW live.Account AS SELECT 1", "view live.account"},
		"table in live":    {account(), "CREATE TABLE live.account (id VARCHAR)", "table live.account"},
		"table in history": {withHistory(account()), "CREATE SCHEMA history; CREATE TABLE history.account AS FROM t", "table history.account"},
	} {
		t.Run(name, func(t *testing.T) {
			db := open(t, tempPath(t), Options{})
			fill(t, db, valueTable(rows.Text, 0), "a|1")
			ask(t, db, c.made)
			before := ask(t, db, everything)
			requireRefused(t, db, c.table, c.said)

			require.NoError(t, db.Acknowledge(t.Context(), c.table, []byte(`{}`)))
			db = reopen(t, db, Options{})
			requireRefused(t, db, c.table, c.said)
			assert.Equal(t, before, ask(t, db, everything))
			streams, err := db.Streams(t.Context())
			require.NoError(t, err)
			assert.Equal(t, []bool{true, false}, []bool{streams[0].Gone, streams[1].Gone})
		})
	}
}

func TestOurTableIsRefusedOnceTheUserHasTakenItOver(t *testing.T) {
	t.Parallel()
	for changed, said := range map[string]string{
		"DROP TABLE account; CREATE TABLE account (id VARCHAR)":                "main.account lacks the column _synced_at",
		"ALTER TABLE account DROP _deleted_by":                                 "main.account lacks the column _deleted_by",
		"ALTER TABLE history.account ADD score DATE":                           "column score of the table history.account",
		"ALTER TABLE account DROP id":                                          "lost its key column id",
		"ALTER TABLE account DROP id; ALTER TABLE account ADD id VARCHAR":      "lost its key column id",
		"ALTER TABLE account ADD Score INTEGER":                                "column Score of the table main.account",
		"CREATE OR REPLACE VIEW live.account AS FROM account WHERE name = 'A'": "view live.account",
	} {
		db := open(t, tempPath(t), Options{})
		fill(t, db, withHistory(account()), "a|false|A|"+day1)
		ask(t, db, changed)
		before := ask(t, db, everything)
		requireRefused(t, db, withHistory(withScore(account())), said)
		assert.Equal(t, before, ask(t, db, everything), changed)
	}
}

func TestWhatIsNotInTheWayIsLeftAlone(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	fill(t, db, account(), "a|false|A|"+day1)
	ask(t, db, `ALTER TABLE account ADD note VARCHAR DEFAULT 'mine'; DROP VIEW live.account;
		CREATE SCHEMA history; CREATE TABLE history.account AS SELECT 'mine' AS id; CREATE TABLE "_sync_incoming:0:account" (id VARCHAR)`)
	db = reopen(t, db, Options{})
	fill(t, db, withScore(account()), "a|false|B|"+day2+"|1")
	assert.Equal(t, []string{"B|mine|1"}, ask(t, db, "SELECT name, note, score FROM live.account"))
	assert.Equal(t, []string{"mine"}, ask(t, db, `FROM history.account UNION ALL FROM "_sync_incoming:0:account"`))
}

func TestOnlyOurTablesMayBeCompacted(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	fill(t, db, withHistory(account()), "a|false|A|"+day1)
	ask(t, db, "CREATE TABLE backup AS FROM account; CREATE TABLE _sync.notes (text VARCHAR)")
	var compactable []string
	require.NoError(t, db.file.use(t.Context(), func(s *session) error {
		for p := range s.currentCatalog().tables {
			if s.mayCompact(p) {
				compactable = append(compactable, p.display())
			}
		}
		return nil
	}))
	assert.ElementsMatch(t, []string{"main.account", "history.account", "_sync.settings", "_sync.state", "_sync.runs", "_sync.tables"}, compactable)
}

func TestTablesOfTheFirstReleaseAreAdoptedAsTheyAre(t *testing.T) {
	t.Parallel()
	const names = `INSERT INTO _sync.settings VALUES ('destination_names', '[{"schema":"main","table":"account"}]')`
	for evidence, c := range map[string]struct {
		change string
		ours   bool
	}{
		"state":     {"DROP VIEW live.account", true},
		"live view": {"DELETE FROM _sync.state", true},
		"names":     {"DROP VIEW live.account; DELETE FROM _sync.state; " + names, true},
		"none":      {"DROP VIEW live.account; DELETE FROM _sync.state", false},
	} {
		t.Run(evidence, func(t *testing.T) {
			table := withHistory(commented(account()))
			db := open(t, tempPath(t), Options{})
			fill(t, db, table, "a|false|A|"+day1)
			ask(t, db, "DROP TABLE _sync.tables; ALTER TABLE account ADD score INTEGER; "+c.change)
			for _, readOnly := range []bool{true, false, true} {
				db = reopen(t, db, Options{ReadOnly: readOnly})
				if !c.ours {
					assert.ErrorContains(t, inspect(t, db, table).Refusal, "main.account")
					continue
				}
				assert.Equal(t, rows.Stored{Exists: true, Columns: []string{"id", "isdeleted", "name", "systemmodstamp"}}, inspect(t, db, table))
				assert.ErrorContains(t, inspect(t, db, withScore(table)).Refusal, "column score")
			}
		})
	}
}

func TestWritesOfTheFirstReleaseAreNoDamage(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	fill(t, db, account(), "a|false|A|"+day1)
	ask(t, db, "CREATE TABLE registry AS FROM _sync.tables")
	fill(t, db, withScore(account()), "b|false|B|"+day1+"|0.5")
	fill(t, db, valueTable(rows.Text, 0), "a|1")
	ask(t, db, "DELETE FROM _sync.tables; INSERT INTO _sync.tables FROM registry")

	assert.Equal(t, rows.Stored{Exists: true, Columns: []string{"id", "isdeleted", "name", "systemmodstamp", "score"}},
		inspect(t, db, withScore(account())))
	assert.Equal(t, rows.Stored{Exists: true, Columns: []string{"id", "v"}}, inspect(t, db, valueTable(rows.Text, 0)))
}

func TestReaderFindsNoRowsInATableThatIsNotOurs(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	ask(t, db, "CREATE TABLE account AS SELECT 'a' AS id")
	db = reopen(t, db, Options{ReadOnly: true})
	before := ask(t, db, everything)
	for _, table := range []rows.Table{account(), valueTable(rows.Text, 0)} {
		r, err := db.Reader(table)
		require.NoError(t, err)
		live, err := r.Live(t.Context(), []string{"a"}, "")
		require.NoError(t, err)
		assert.Empty(t, live)
		count, _, err := r.Count(t.Context())
		require.NoError(t, err)
		assert.Zero(t, count)
		c, err := r.Compare(t.Context(), []string{"id"})
		require.NoError(t, err)
		require.NoError(t, c.Add(t.Context(), batchOf(table.Columns[:1], "a", "b")))
		tally, err := c.Finish(t.Context())
		require.NoError(t, err)
		assert.Equal(t, rows.Tally{Missing: 2}, tally)
		require.NoError(t, c.Close())
	}
	assert.Equal(t, before, ask(t, db, everything))
}
