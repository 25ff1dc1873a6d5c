package store

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/rows"
)

// held is what Inspect says of an account with a score that has lost these columns.
func held(lost ...string) rows.Stored {
	columns := []string{"id", "isdeleted", "name", "systemmodstamp", "score"}
	return rows.Stored{Exists: true, Columns: slices.DeleteFunc(columns, func(name string) bool { return slices.Contains(lost, name) })}
}

func altered() rows.Stored {
	stored := held()
	stored.RowsAltered = true
	return stored
}

// scored returns a file whose account gained its score in a second run, and a backup of it from before a third.
func scored(t *testing.T) (*DB, rows.Table) {
	db := open(t, tempPath(t), Options{})
	table := withScore(account())
	fill(t, db, account(), "a|false|A|"+day1, "gone|true|G|"+day1)
	fill(t, db, table, "b|false|B|"+day1+"|1")
	ask(t, db, "CREATE TABLE backup AS FROM account")
	fill(t, db, table, "b|false|B|"+day2+"|2")
	return db, table
}

func TestDamageIsReportedUntilItIsAcknowledged(t *testing.T) {
	t.Parallel()
	longtest.SkipUnlessAsked(t)
	for damage, want := range map[string]rows.Stored{
		"ALTER TABLE account DROP name":                                       held("name"),
		"ALTER TABLE account RENAME name TO title":                            held("name"),
		"ALTER TABLE account DROP name; ALTER TABLE account ADD name VARCHAR": held("name"),
		"ALTER TABLE account DROP score; ALTER TABLE account ADD score INT8":  held("score"),
		"ALTER TABLE account ALTER systemmodstamp TYPE DATE":                  held("systemmodstamp"),
		"DELETE FROM account WHERE id = 'a'":                                  altered(),
		"INSERT INTO account FROM account WHERE id = 'a'":                     altered(),
		"INSERT INTO account (id, _synced_at) VALUES ('x', now())":            altered(),
		"UPDATE account SET _deleted_at = NULL":                               altered(),
		"CREATE OR REPLACE TABLE account AS FROM backup":                      altered(),
	} {
		t.Run(damage, func(t *testing.T) {
			db, table := scored(t)
			ask(t, db, damage)
			db = reopen(t, db, Options{ReadOnly: true})
			assert.Equal(t, want, inspect(t, db, table))

			db = reopen(t, db, Options{})
			fill(t, db, table, "c|false|C|"+day1+"|3")
			db = reopen(t, db, Options{})
			assert.Equal(t, want, inspect(t, db, table), "a write must not cover the traces")

			require.NoError(t, db.Acknowledge(t.Context(), table, []byte(`2`)))
			db = reopen(t, db, Options{})
			assert.Equal(t, held(), inspect(t, db, table))
			assert.Equal(t, []string{"2"}, ask(t, db, "SELECT state FROM _sync.state"))
		})
	}
}

func TestLostColumnComesBackAfterItIsAcknowledged(t *testing.T) {
	t.Parallel()
	db, table := scored(t)
	ask(t, db, "ALTER TABLE account DROP name")
	assert.Equal(t, held("name"), inspect(t, db, table))
	require.NoError(t, db.Acknowledge(t.Context(), table, []byte(`2`)))
	fill(t, db, table)
	assert.Equal(t, held(), inspect(t, reopen(t, db, Options{}), table))
}

func TestOurOwnWritesAndHarmlessChangesAreNoDamage(t *testing.T) {
	t.Parallel()
	db, table := scored(t)
	w := writer(t, db, table)
	upsert(t, w, "c|false|C|"+day1+"|0.5", "d|false|D|"+day1+"|∅")
	purge(t, w, "a")
	require.NoError(t, w.Delete(t.Context(), []rows.Tombstone{{ID: "d", Remove: true}}))
	require.NoError(t, w.Patch(t.Context(), []string{"id", "score"}, batchOf(make([]rows.Column, 2), "b|∅", "c|∅"), false))
	ask(t, db, "DELETE FROM account WHERE isdeleted; ALTER TABLE account ADD note VARCHAR; CREATE OR REPLACE TABLE account AS FROM account")
	assert.Equal(t, held(), inspect(t, reopen(t, db, Options{}), table))
}

func TestCopyThatIsNewerThanTheTableIsNoticedToo(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"CREATE OR REPLACE TABLE account AS FROM backup", "DROP TABLE account"} {
		db, table := scored(t)
		ask(t, db, "CREATE TABLE newer AS FROM account; "+first)
		inspect(t, db, table)
		require.NoError(t, db.Acknowledge(t.Context(), table, []byte(`2`)))
		fill(t, db, table)
		ask(t, db, "CREATE OR REPLACE TABLE account AS FROM newer")
		assert.True(t, inspect(t, db, table).RowsAltered, first)
	}
}

func TestDamageAfterInspectOutlastsAcknowledge(t *testing.T) {
	t.Parallel()
	db, table := scored(t)
	ask(t, db, "DELETE FROM account WHERE id = 'a'")
	assert.Equal(t, altered(), inspect(t, db, table))
	ask(t, db, "ALTER TABLE account DROP name")
	require.NoError(t, db.Acknowledge(t.Context(), table, []byte(`2`)))
	assert.Equal(t, held("name"), inspect(t, db, table))
}

func TestDroppedFlagIsRefilledFromTheMarks(t *testing.T) {
	t.Parallel()
	for _, damage := range []string{"", "; ALTER TABLE account ADD isdeleted BOOLEAN"} {
		db, table := scored(t)
		ask(t, db, "ALTER TABLE account DROP isdeleted"+damage)
		assert.Equal(t, held("isdeleted"), inspect(t, db, table))
		require.NoError(t, db.Acknowledge(t.Context(), table, []byte(`2`)))
		fill(t, db, table)
		assert.Equal(t, []string{"a|false", "b|false", "gone|true"}, ask(t, db, "SELECT id, isdeleted FROM account ORDER BY id"))
		assert.Equal(t, held(), inspect(t, db, table))
	}
}

func TestReplacementLeavesNoDamageBehind(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	table := withScore(keyless())
	for _, damage := range []string{"DELETE FROM account", "ALTER TABLE account DROP score"} {
		fill(t, db, table, "A|1")
		ask(t, db, damage)
		whole := rows.Stored{Exists: true, Columns: []string{"name", "score"}}
		assert.NotEqual(t, whole, inspect(t, db, table))
		fill(t, db, table, "B|2")
		db = reopen(t, db, Options{})
		assert.Equal(t, whole, inspect(t, db, table))
	}
}

func TestStreamOfADroppedTableStaysListed(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	listed := func() string {
		streams, err := db.Streams(t.Context())
		require.NoError(t, err)
		require.Len(t, streams, 1)
		return fmt.Sprintf("%s gone=%t", streams[0].State, streams[0].Gone)
	}
	fill(t, db, account(), "a|false|A|"+day1)
	ask(t, db, "DROP TABLE account")
	assert.Equal(t, "1 gone=true", listed())
	assert.Equal(t, rows.Stored{}, inspect(t, db, account()))
	reopened := writer(t, db, account())
	assert.Equal(t, "1 gone=true", listed(), "no table is made before the first write")
	upsert(t, reopened, "b|false|B|"+day1)
	assert.Equal(t, "{} gone=false", listed(), "the new table must not get the old state")

	ask(t, db, "DROP TABLE account")
	require.NoError(t, db.Acknowledge(t.Context(), account(), []byte(`2`)))
	db = reopen(t, db, Options{})
	upsert(t, writer(t, db, account()), "c|false|C|"+day1)
	assert.Equal(t, "2 gone=false", listed(), "a state that knew of the drop stays")
}

func TestStreamNamesMatchInAnyLetterCase(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	table := account()
	fill(t, db, table, "a|false|A|"+day1)
	ask(t, db, "INSERT INTO _sync.state SELECT schema_name, 'aCCOUNT', table_name, '2', updated_at + INTERVAL 1 MICROSECOND FROM _sync.state")
	streams, err := db.Streams(t.Context())
	require.NoError(t, err)
	require.Len(t, streams, 1)
	assert.Equal(t, "aCCOUNT", streams[0].Stream)

	table.Stream = "ACCOUNT"
	fill(t, db, table, "b|false|B|"+day1)
	assert.Equal(t, []string{"ACCOUNT"}, ask(t, db, "SELECT stream FROM _sync.state"))
	assert.Equal(t, Changes{Written: 2}, db.Changes("account"))
}

func BenchmarkInspectManyTables(b *testing.B) {
	w, db := newWorkload(), open(b, tempPath(b), Options{})
	tables := make([]rows.Table, 400)
	for i := range tables {
		tables[i] = w.table
		tables[i].Stream = fmt.Sprint("S", i)
		tables[i].Name = fmt.Sprint("t", i)
		into := writer(b, db, tables[i])
		w.each(50, 1, func(batch *rows.Batch) { require.NoError(b, into.Upsert(b.Context(), batch)) })
	}
	for b.Loop() {
		b.StopTimer()
		db = reopen(b, db, Options{})
		b.StartTimer()
		_, err := db.Inspect(b.Context(), tables)
		require.NoError(b, err)
	}
}
