package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func tableOfNotes() Companion {
	return Companion{Kind: CompanionTable, Schema: "meta", Name: "notes", Comment: "Notes", Columns: []OwnColumn{{Name: "note", Type: "VARCHAR", Comment: "It's a note"}}}
}

func namesView(query string) Companion {
	return Companion{Kind: CompanionView, Schema: "meta", Name: "order", Query: query, Columns: []OwnColumn{{Name: "name", Comment: "A name"}}}
}

func namedMacro() Companion {
	return Companion{Kind: CompanionMacro, Schema: "meta", Name: "named", Comment: "By name", Parameters: []string{"t"}, Query: "SELECT id FROM main.account WHERE name = t"}
}

func keep(t *testing.T, db *DB, feature string, wanted ...Companion) (upkeep *Upkeep) {
	t.Helper()
	require.NoError(t, db.Work(t.Context(), func(w *Workbench) error {
		upkeep = w.Keep(feature, wanted)
		return nil
	}))
	return upkeep
}

func define(t *testing.T, db *DB, statements string) {
	t.Helper()
	require.NoError(t, db.Work(t.Context(), func(w *Workbench) error {
		w.Define(func() { w.Exec(statements) })
		return nil
	}))
}

func TestCompanionsFollowTheirDeclaration(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	fill(t, db, account(), "a|false|Acme|"+day1)
	view := namesView("SELECT name FROM main.account")
	assert.Len(t, keep(t, db, "one", tableOfNotes(), view, namedMacro()).Make, 3)
	assert.False(t, keep(t, db, "one", tableOfNotes(), view, namedMacro()).Due())
	define(t, db, "INSERT INTO "+alias+".meta.notes VALUES ('kept')")

	db = reopen(t, db, Options{Share: true})
	assert.False(t, keep(t, db, "one", tableOfNotes(), view, namedMacro()).Due())
	assert.False(t, keep(t, db, "other").Due(), "a feature drops only its own")
	assert.NotEqual(t, forWriting, db.file.access, "nothing to do takes no write lock")

	changed := namesView("SELECT upper(name) AS name FROM main.account")
	assert.Equal(t, []Companion{changed}, keep(t, db, "one", tableOfNotes(), changed, namedMacro()).Make)
	db = reopen(t, db, Options{ReadOnly: true})
	assert.Equal(t, []string{"kept|ACME|a"}, ask(t, db, `FROM meta.notes, meta."order", meta.named('Acme')`))
	assert.Equal(t, []string{"A name", "It's a note"}, ask(t, db, "SELECT comment FROM duckdb_columns() WHERE schema_name = 'meta' ORDER BY 1"))

	db = reopen(t, db, Options{})
	assert.True(t, keep(t, db, "one").Due())
	assert.Empty(t, ask(t, db, "SELECT table_name FROM duckdb_columns() WHERE schema_name = 'meta' UNION SELECT function_name FROM duckdb_functions() WHERE schema_name = 'meta'"))
}

func TestWhatTheUserPutInACompanionsPlaceIsLeftAlone(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	fill(t, db, account(), "a|false|Acme|"+day1)
	wanted := []Companion{tableOfNotes(), namesView("SELECT name FROM main.account"), namedMacro()}
	keep(t, db, "one", wanted...)
	define(t, db, `CREATE OR REPLACE TABLE `+alias+`.meta.notes AS SELECT 1 AS mine;
		CREATE OR REPLACE VIEW `+alias+`.meta."order" AS SELECT 2 AS name;
		CREATE OR REPLACE MACRO `+alias+`.meta.named(t) AS TABLE SELECT 3`)

	db = reopen(t, db, Options{})
	upkeep := keep(t, db, "one", wanted...)
	require.Len(t, upkeep.Clashes, 3)
	assert.ErrorContains(t, upkeep.Clashes[1].Err, "the view meta.order was not made by this program")
	assert.False(t, upkeep.Due())
	assert.False(t, keep(t, db, "one").Due())
	db = reopen(t, db, Options{ReadOnly: true})
	assert.Equal(t, []string{"1|2|3"}, ask(t, db, `FROM meta.notes, meta."order", meta.named('x')`))
}

func TestTableRevisionMovesOnlyWithItsRows(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	revisionAfter := func(line string) (revision string) {
		fill(t, db, account(), line)
		require.NoError(t, db.Work(t.Context(), func(w *Workbench) error {
			revision = w.Tables()[0].Revision
			return nil
		}))
		return revision
	}
	first := revisionAfter("a|false|Acme|" + day1)
	assert.Equal(t, first, revisionAfter("a|false|Acme|"+day1))
	assert.NotEqual(t, first, revisionAfter("a|false|Apex|"+day2))
}
