package snapshot

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/publishtest"
)

var account = publishtest.Plain("account")

// published returns a snapshot of ten accounts.
func published(t *testing.T) *harness {
	t.Parallel()
	h := newHarness(t)
	h.change("first")
	return h
}

// change renames every account, and publishes.
func (h *harness) change(label string) publishtest.Outcome {
	h.t.Helper()
	h.file.Upsert(account, publishtest.Numbered(0, 10, label)...)
	return h.file.MustPublish(h.Address())
}

func (h *harness) check() publishtest.Outcome {
	return h.file.Publish(h.Address(), publish.Options{Check: true})
}

// byBothPlans runs a test with a working file that can be copied whole, and with one that cannot.
func byBothPlans(t *testing.T, test func(*testing.T, *harness)) {
	t.Parallel()
	for name, statement := range map[string]string{"by bytes": "SELECT 1", "by tables": "CREATE TABLE private AS SELECT 'for my eyes only' AS secret"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHarness(t)
			h.file.Upsert(account, publishtest.Numbered(0, 3, "first")...)
			h.file.Exec(statement)
			test(t, h)
			require.NotContains(t, string(h.bytes(h.path)), "for my eyes only")
		})
	}
}

func TestDuckDBsOwnClientFindsViewsHistoryAndComments(t *testing.T) {
	byBothPlans(t, func(t *testing.T, h *harness) {
		kept := account
		kept.History = true
		h.file.Upsert(kept, publishtest.Numbered(0, 1, "second")...)
		h.file.Delete(kept, publishtest.ID(2))
		h.file.MustPublish(h.Address())
		require.Equal(t, "3|2|5|All of account|The record's name|_publish.tables,history.account,main.account|1",
			publishtest.AskDuckDBClient(t, "-readonly", h.path, `SELECT
				(SELECT count(*) FROM bi.main.account), (SELECT count(*) FROM live.account), (SELECT count(*) FROM history.account),
				(SELECT comment FROM duckdb_tables() WHERE schema_name = 'main'),
				(SELECT comment FROM duckdb_columns() WHERE schema_name = 'main' AND table_name = 'account' AND column_name = 'name'),
				(SELECT string_agg(schema_name || '.' || table_name, ',' ORDER BY schema_name) FROM duckdb_tables()),
				(SELECT count(published_at) FROM _publish.tables)`))
	})
}

func TestAHistoryIsFollowedAndCheckedOnItsOwn(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	byBothPlans(t, func(t *testing.T, h *harness) {
		kept := account
		kept.History = true
		h.file.Upsert(kept, publishtest.Numbered(0, 1, "second")...)
		h.file.MustPublish(h.Address())

		h.file.Exec("DELETE FROM history.account WHERE _valid_to IS NOT NULL")
		h.file.MustPublish(h.Address())
		require.Equal(t, "3", h.ask("SELECT count(*) FROM history.account"))

		for statement, reason := range map[string]string{"UPDATE history.account SET name = 'x'": "history", "DROP VIEW live.account": "live view", "ALTER TABLE account DROP name": "columns"} {
			h.exec(statement)
			require.Contains(t, h.check().Tables["account"].Reason, reason)
			h.file.MustPublish(h.Address())
		}

		h.file.Exec("DROP TABLE history.account")
		h.file.MustPublish(h.Address())
		require.Equal(t, "0", h.ask("SELECT count(*) FROM duckdb_tables() WHERE schema_name = 'history'"))
	})
}

func TestOnlyAFileWithNothingElseInItIsCopiedWhole(t *testing.T) {
	h := published(t)
	// Rows keep their places only in a copy of the bytes.
	h.file.Exec("DELETE FROM account WHERE rowid = 0")
	h.file.MustPublish(h.Address())
	require.Equal(t, "1", h.ask("SELECT min(rowid) FROM account"))
	h.file.Exec("DELETE FROM account WHERE rowid = 1; CREATE MACRO mine(x) AS x")
	h.file.MustPublish(h.Address())
	require.Equal(t, "0", h.ask("SELECT min(rowid) FROM account"))
}

func TestAFileOfTheUsersIsRefusedAndNothingIsMadeBesideIt(t *testing.T) {
	t.Parallel()
	file := publishtest.NewFile(t)
	file.Upsert(account)
	other := publishtest.NewFile(t)
	other.Upsert(account)
	dir := filepath.Dir(other.Path)
	require.NoError(t, os.WriteFile(dir+"/notes.txt", []byte("mine"), 0o600))
	require.NoError(t, os.Symlink("absent", dir+"/dangling"))
	require.NoError(t, os.Symlink(file.Path, dir+"/soft"))
	require.NoError(t, os.Link(file.Path, dir+"/hard"))
	before := publishtest.Tree(t, dir)
	for path, cause := range map[string]string{
		other.Path: "not made by this program", dir + "/notes.txt": "not made by this program", dir + "/dangling": "not made by this program", dir: "is a folder",
		file.Path: "being published", file.Path + ".wal": "being published", dir + "/soft": "being published", dir + "/hard": "being published",
	} {
		require.ErrorContains(t, file.Publish(address{path}, publish.Options{}).Err, cause, path)
	}
	require.Equal(t, before, publishtest.Tree(t, dir))
}

func TestAFileWrittenThroughTheLinkIsRefused(t *testing.T) {
	h := published(t)
	mine := h.bytes(h.file.Path)
	require.NoError(t, os.WriteFile(h.path, mine, 0o600))
	require.ErrorContains(t, h.file.Publish(h.Address(), publish.Options{}).Err, "not made by this program")
	require.Equal(t, mine, h.bytes(h.path))
}

func TestWhatTheUserMadeInTheSnapshotIsCarriedOver(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	h := published(t)
	h.exec("CREATE SCHEMA marts; CREATE VIEW marts.names AS SELECT name FROM live.account; CREATE MACRO shout(x) AS upper(x); CREATE TABLE backup AS FROM account")
	h.change("second")
	h.change("third")
	require.Equal(t, "THIRD 0 first 0", h.ask("SELECT shout(min(name)) || ' ' || (SELECT min(name) FROM backup) FROM marts.names"))
	require.Len(t, h.databases(), 1)
}

func TestAnEditOutsideTheChosenObjectsIsMendedLater(t *testing.T) {
	h := published(t)
	h.file.Upsert(publishtest.Plain("contact"))
	h.Tamper("account", publishtest.ID(1))
	h.file.MustPublish(h.Address(), "contact")
	require.Equal(t, publish.Replaced, h.file.MustPublish(h.Address()).Tables["account"].Result)
}

func TestAPlainCopyOfASnapshotIsTakenOver(t *testing.T) {
	h := published(t)
	h.MakeForeign("notes")
	saved := h.bytes(h.path)
	require.NoError(t, os.RemoveAll(h.dir()))
	require.NoError(t, os.Mkdir(h.dir(), 0o700))
	require.NoError(t, os.WriteFile(h.path, saved, 0o600))
	require.NoError(t, h.check().Err)
	h.change("second")
	require.Equal(t, "mine", h.ask("FROM notes"))
	require.Len(t, h.databases(), 1)
}

func TestADamagedOrRemovedSnapshotIsMadeAgain(t *testing.T) {
	h := published(t)
	for _, damage := range []func() error{
		func() error { return os.Remove(h.path) },
		func() error { return os.Truncate(h.path, 0) },
		func() error { return os.RemoveAll(shelf{path: h.path}.dir()) },
		func() error { return os.Truncate(h.path, 20_000) },
	} {
		require.Len(t, h.databases(), 1)
		require.NoError(t, damage())
		require.ErrorIs(t, h.check().Err, publish.ErrDiffers)
		h.file.MustPublish(h.Address())
	}
	require.Len(t, h.databases(), 2, "the one that cannot be read is kept")
}

func TestOldGenerationsAndDraftsGoAndAnUnchangedPublishWritesNothing(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	h := published(t)
	h.change("second")
	steady := len(publishtest.Tree(t, h.dir()))
	draft, err := shelf{path: h.path}.newGeneration()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(string(draft), []byte("half"), 0o600))
	h.change("third")
	before := publishtest.Tree(t, h.dir())
	require.Len(t, before, steady)
	require.Len(t, h.databases(), 1)
	h.change("third")
	require.Equal(t, before, publishtest.Tree(t, h.dir()))
}

func TestAClientThatFollowedTheOldLinkStillFindsASnapshot(t *testing.T) {
	h := published(t)
	followed, err := filepath.EvalSymlinks(h.path)
	require.NoError(t, err)
	h.change("second")
	require.Equal(t, h.bytes(h.path), h.bytes(followed))
}

func TestAPathThatCannotBeASnapshotIsRefusedAtOnce(t *testing.T) {
	for target, cause := range map[string]string{"duckdb:out/": "is a folder", "duckdb:bi.duckdb?read_only=1": "question mark", "duckdb:": "names no path"} {
		_, err := Parse(target)
		require.ErrorContains(t, err, cause)
	}
}
