//go:build linux

package store

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"source-salesforce/internal/logs"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/rows"
)

// filled returns the path of a closed file whose table t has the row a, and the state 1.
func filled(t *testing.T) string {
	path := tempPath(t)
	db := open(t, path, Options{})
	require.NoError(t, poll(t, db, valueTable(rows.Text, 0), `1`, "a|old"))
	require.NoError(t, db.Close())
	return path
}

// poll is one complete read of a table.
func poll(t *testing.T, db *DB, table rows.Table, state string, lines ...string) error {
	t.Helper()
	w := writer(t, db, table)
	upsert(t, w, lines...)
	require.NoError(t, w.Complete(t.Context(), json.RawMessage(state)))
	require.NoError(t, db.Flush(t.Context()))
	return w.Wait(t.Context())
}

func stat(t *testing.T, path string) os.FileInfo {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	return info
}

// peek asks as a reader that comes and goes.
func peek(t *testing.T, path, sql string) []string {
	t.Helper()
	db := open(t, path, Options{ReadOnly: true})
	defer func() { require.NoError(t, db.Close()) }()
	return ask(t, db, sql)
}

func TestWriterGoesOnBesideAReaderWhoKeepsItsAnswers(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, o := range map[string]Options{"a run": {}, "a follower": {Share: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filled(t)
			link := filepath.Join(t.TempDir(), "link.duckdb")
			require.NoError(t, os.Symlink(path, link))
			require.NoError(t, os.Chmod(path, 0o640))
			hasAttributes := unix.Setxattr(path, "user.note", []byte("kept"), 0) == nil
			_ = os.Chown(path, 1234, 2345) // only root can
			var before, after unix.Stat_t
			require.NoError(t, unix.Stat(path, &before))
			other(t, "reader", path)
			reader := open(t, path, Options{Snapshot: true})

			db := open(t, link, o)
			require.NoError(t, poll(t, db, valueTable(rows.Text, 0), `2`, "a|new"))
			require.NoError(t, db.Close())

			assert.Equal(t, []string{"old"}, ask(t, reader, "SELECT v FROM t"))
			assert.Equal(t, []string{"new"}, peek(t, path, "SELECT v FROM t"))
			require.NoError(t, unix.Stat(path, &after))
			assert.NotEqual(t, before.Ino, after.Ino)
			assert.Equal(t, []uint32{before.Mode, before.Uid, before.Gid}, []uint32{after.Mode, after.Uid, after.Gid})
			_, err := unix.Getxattr(path, "user.note", nil)
			assert.Equal(t, hasAttributes, err == nil)
			_, err = os.Readlink(link)
			assert.NoError(t, err)
			left, err := os.ReadDir(filepath.Dir(path))
			require.NoError(t, err)
			assert.Len(t, left, 1)
		})
	}
}

func TestCommitsInTheLogOutlastACopy(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, o := range map[string]Options{"a run": {}, "a follower": {Share: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := tempPath(t)
			_, _, kill := other(t, "widener", path)
			kill()
			require.FileExists(t, path+walSuffix)
			other(t, "reader", path)
			require.NoError(t, open(t, path, o).Close())
			assert.NoFileExists(t, path+walSuffix)
			assert.Equal(t, []string{day1 + "|both", "never|both"}, peek(t, path, "SELECT v, state FROM live.t, _sync.state ORDER BY id"))
		})
	}
}

func TestNoRoomForTheCopyIsSaidAndLosesNothing(t *testing.T) {
	t.Parallel()
	path := filled(t)
	_, _, kill := other(t, "reader", path)
	before := stat(t, path)
	report, _, _ := other(t, "copier", path)
	assert.Contains(t, report, "The disk is too full to go on in a copy")
	assert.True(t, isUnchanged(before, stat(t, path)))
	assert.NoDirExists(t, path+spoolSuffix)
	kill()
}

func TestCopyKeepsWritersOutAndYieldsToARestoredFile(t *testing.T) {
	t.Parallel()
	path := filled(t)
	c, err := newWorkCopy(path, t.TempDir())
	require.NoError(t, err)
	defer c.close()
	require.NoError(t, c.fill(t.Context()))
	editor := newFile(path, t.TempDir(), Options{})
	require.NoError(t, editor.connect(t.Context()))
	assert.ErrorContains(t, editor.attach(t.Context(), forWriting), "is locked by")
	require.NoError(t, editor.close())

	require.NoError(t, os.Rename(filled(t), path))
	assert.ErrorIs(t, c.install(), errSwapped)
}

func TestKillAroundTheRenameLosesNothing(t *testing.T) {
	t.Parallel()
	for name, installed := range map[string]bool{"before": false, "after": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := tempPath(t)
			_, _, kill := other(t, "widener", path)
			kill()
			require.FileExists(t, path+walSuffix)
			c, err := newWorkCopy(path, path+spoolSuffix)
			require.NoError(t, err)
			require.NoError(t, c.fill(t.Context()))
			if installed {
				require.NoError(t, c.install())
			}
			// A kill closes the files and removes none.
			require.NoError(t, errors.Join(c.file.Close(), c.lock.release()))

			assert.Equal(t, []string{"a|both", "b|both"}, peek(t, path, "SELECT id, state FROM t, _sync.state ORDER BY id"))
			require.NoError(t, open(t, path, Options{}).Close())
			left, err := os.ReadDir(filepath.Dir(path))
			require.NoError(t, err)
			assert.Len(t, left, 1)
		})
	}
}

func TestReaderInTheFollowersOwnProcessGetsItsTurn(t *testing.T) {
	t.Parallel()
	path := filled(t)
	before := stat(t, path)
	db := open(t, path, Options{Share: true})
	require.NoError(t, poll(t, db, valueTable(rows.Text, 0), `2`, "a|new"))
	assert.Equal(t, []string{"new"}, peek(t, path, "SELECT v FROM t"))
	assert.True(t, os.SameFile(before, stat(t, path)), "nobody was in the way, so nothing was copied")
}

func TestFollowerGoesOnBesideAnExport(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	path := filled(t)
	db := open(t, path, Options{Share: true})
	table := valueTable(rows.Text, 0)
	require.NoError(t, poll(t, db, table, `2`, "a|exported"))
	export, err := OpenExport(t.Context(), path, t.TempDir(), logs.Logger{})
	require.NoError(t, err)
	defer func() { assert.NoError(t, export.Close()) }()

	require.NoError(t, poll(t, db, table, `3`, "a|later"))

	var exported string
	require.NoError(t, export.run(t.Context(), func(s *session) { s.one("SELECT v FROM "+alias+".t", &exported) }))
	assert.Equal(t, "exported", exported)
	assert.Equal(t, []string{"later"}, peek(t, path, "SELECT v FROM t"))
}

func TestProbeCopiesNothingBesideAReader(t *testing.T) {
	t.Parallel()
	path := filled(t)
	other(t, "reader", path)
	before := stat(t, path)
	require.NoError(t, Probe(t.Context(), path, Options{}))
	assert.True(t, isUnchanged(before, stat(t, path)))
}

func TestPatienceFollowsTheSizeOfTheFile(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		size           int64
		lockWait, want time.Duration
	}{
		{1 << 20, defaultLockWait, minPatience},
		{200 << 20, defaultLockWait, 2 * time.Second},
		{1 << 40, time.Minute, maxPatience},
		{1 << 40, time.Second, time.Second / 2},
	} {
		assert.Equal(t, c.want, patience(c.size, c.lockWait), "%+v", c)
	}
}
