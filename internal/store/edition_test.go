package store

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/rows"
)

const rowA, rowB = "a|false|A|" + day1, "b|false|B|" + day1

func editionAt(t *testing.T, path string) editionNote {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	return editionOf(file)
}

// published returns a closed file with two rows, and its edition.
func published(t *testing.T, table rows.Table) (string, editionNote) {
	path := tempPath(t)
	db := open(t, path, Options{})
	fill(t, db, table, rowA, rowB)
	require.NoError(t, db.Close())
	require.NoError(t, os.Mkdir(path+NotesSuffix, 0o700))
	return path, editionAt(t, path)
}

func TestASyncThatFindsNothingKeepsTheEdition(t *testing.T) {
	t.Parallel()
	path, before := published(t, withHistory(account()))
	for range 2 {
		db := open(t, path, Options{})
		fill(t, db, withHistory(account()), rowA)
		require.NoError(t, db.RecordRun(t.Context(), Run{Command: "sync"}))
		require.NoError(t, db.Close())

		after := editionAt(t, path)
		require.NotEqual(t, before.Stamp, after.Stamp)
		require.Equal(t, before.Edition, after.Edition)
		before = after
	}
}

func TestAnyOtherWriteEndsTheEdition(t *testing.T) {
	t.Parallel()
	longtest.SkipUnlessAsked(t)
	table := withHistory(account())
	for name, write := range map[string]func(*testing.T, *DB){
		"an edited row":  func(t *testing.T, db *DB) { fill(t, db, table, "a|false|A2|"+day2) },
		"a deleted row":  func(t *testing.T, db *DB) { purge(t, writer(t, db, table), "b") },
		"a new label":    func(t *testing.T, db *DB) { fill(t, db, commented(withHistory(account()))) },
		"the user's SQL": func(t *testing.T, db *DB) { ask(t, db, "DELETE FROM history.account WHERE id = 'b'") },
		"another org":    func(t *testing.T, db *DB) { require.NoError(t, db.BindOrg(t.Context(), "00D000000000001", "")) },
		"a lost key": func(t *testing.T, db *DB) {
			require.NoError(t, writer(t, db, table).Checkpoint(t.Context(), []byte(`{"keyless":true}`)))
		},
		"a feature's write": func(t *testing.T, db *DB) {
			require.NoError(t, db.Work(t.Context(), func(w *Workbench) error {
				w.Exec("UPDATE account SET name = 'scrubbed'")
				return nil
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			path, before := published(t, table)
			db := open(t, path, Options{})
			write(t, db)
			flush(t, db)
			require.NoError(t, db.RecordRun(t.Context(), Run{Command: "sync"}))
			require.NoError(t, db.Close())
			require.NotEqual(t, before.Edition, editionAt(t, path).Edition)
		})
	}
}

func TestAHistoryThatCatchesUpEndsTheEdition(t *testing.T) {
	t.Parallel()
	path, _ := published(t, withHistory(account()))
	db := open(t, path, Options{})
	fill(t, db, account(), "a|false|A2|"+day2)
	require.NoError(t, db.Close())
	before := editionAt(t, path)

	db = open(t, path, Options{})
	fill(t, db, withHistory(account()))
	require.NoError(t, db.Close())
	require.NotEqual(t, before.Edition, editionAt(t, path).Edition)
}

func TestAStampMovesThoughTheClockStandsStill(t *testing.T) {
	t.Parallel()
	path, before := published(t, account())
	info, err := os.Stat(path)
	require.NoError(t, err)
	db := open(t, path, Options{})
	ask(t, db, "DELETE FROM account WHERE id = 'b'")
	require.NoError(t, db.Close())
	require.NoError(t, os.Truncate(path, info.Size()))
	require.NoError(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	after := editionAt(t, path)
	require.NotEqual(t, before.Edition, after.Edition)

	require.NoError(t, os.WriteFile(path+walSuffix, []byte("a commit"), 0o600))
	require.NotEqual(t, after.Edition, editionAt(t, path).Edition)
}
