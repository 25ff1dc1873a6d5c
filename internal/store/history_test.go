package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/rows"
)

func TestCurrentVersionsEndAsTheLiveRows(t *testing.T) {
	t.Parallel()
	longtest.SkipUnlessAsked(t)
	for name, part := range map[string]func(*testing.T, *DB){
		"table dropped": func(t *testing.T, db *DB) { ask(t, db, "DROP TABLE account") },
		"row removed while history was off": func(t *testing.T, db *DB) {
			require.NoError(t, writer(t, db, account()).Delete(t.Context(), []rows.Tombstone{{ID: "b", Remove: true}}))
		},
		"row marked while history was off": func(t *testing.T, db *DB) { purge(t, writer(t, db, account()), "b") },
		"row deleted by the user":          func(t *testing.T, db *DB) { ask(t, db, "DELETE FROM account WHERE id = 'b'") },
		"column dropped from the history": func(t *testing.T, db *DB) {
			purge(t, writer(t, db, withHistory(account())), "b")
			ask(t, db, "ALTER TABLE history.account DROP systemmodstamp")
		},
	} {
		t.Run(name, func(t *testing.T) {
			db := open(t, tempPath(t), Options{})
			table := withHistory(account())
			fill(t, db, table, "a|false|A|"+day1, "b|false|B|"+day1, "b|false|B2|"+day2)
			part(t, db)
			fill(t, db, table, "a|false|A|"+day1)

			const current = "SELECT id, name, systemmodstamp FROM history.account WHERE _valid_to IS NULL AND NOT isdeleted"
			assert.Equal(t, []string{"a|A|" + day1}, ask(t, db, current))
			assert.Equal(t, []string{"B|false|false", "B2|false|false", "B2|true|true"},
				ask(t, db, "SELECT name, isdeleted, _deleted_at IS NOT NULL FROM history.account WHERE id = 'b' ORDER BY _valid_from"))
			assert.Empty(t, ask(t, db, "FROM history.account QUALIFY _valid_to IS DISTINCT FROM lead(_valid_from) OVER (PARTITION BY id ORDER BY _valid_from)"))

			const all = "FROM history.account ORDER BY ALL"
			before := ask(t, db, all)
			fill(t, db, table)
			assert.Equal(t, before, ask(t, db, all))
		})
	}
}

func TestVersionsStayOpenWhileTheirTableIsLoadedAgain(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	table := withHistory(account())
	fill(t, db, table, "a|false|A|"+day1, "b|false|B|"+day1)
	ask(t, db, "DROP TABLE account")
	w := writer(t, db, table)
	upsert(t, w, "a|false|A|"+day1)
	require.NoError(t, w.Checkpoint(t.Context(), []byte(`2`)))
	db = reopen(t, db, Options{})
	fill(t, db, table, "b|false|B|"+day1)
	assert.Empty(t, ask(t, db, "FROM history.account WHERE isdeleted"))
}
