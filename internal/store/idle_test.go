//go:build linux

package store

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/rows"
)

const storedState = "SELECT state FROM _sync.state"

func endPoll(t *testing.T, db *DB) {
	t.Helper()
	require.NoError(t, db.RecordRun(t.Context(), Run{Command: "sync", Started: time.Now(), Ended: time.Now()}))
}

// progress returns the one state and the number of runs that status would show.
func progress(t *testing.T, path string) (state string, runs int) {
	t.Helper()
	db := open(t, path, Options{ReadOnly: true})
	defer func() { require.NoError(t, db.Close()) }()
	streams, err := db.Streams(t.Context())
	require.NoError(t, err)
	require.Len(t, streams, 1)
	recorded, err := db.Runs(t.Context(), maxRuns)
	require.NoError(t, err)
	return string(streams[0].State), len(recorded)
}

// copyFiles copies the database and those of its working files that have the suffixes.
func copyFiles(t *testing.T, from string, suffixes ...string) (to string) {
	t.Helper()
	to = tempPath(t)
	for _, suffix := range append(suffixes, "") {
		content, err := os.ReadFile(from + suffix)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(to+suffix, content, 0o600))
	}
	return to
}

// idleFollower has the state 1 in its file, and 2 as idle work.
func idleFollower(t *testing.T) (db *DB, path string) {
	path = filled(t)
	db = open(t, path, Options{Share: true})
	require.NoError(t, poll(t, db, valueTable(rows.Text, 0), `2`, "a|old"))
	endPoll(t, db)
	require.Equal(t, []string{"1"}, peek(t, path, storedState))
	return db, path
}

func TestPollThatChangesNoRowLeavesTheFileAlone(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	keyless, withHistory := account(), account()
	keyless.Key = nil
	withHistory.History = true
	const live, binned, edited = "a|false|A|" + day1, "b|true|B|" + day1, "a|false|edited|" + day1
	for name, c := range map[string]struct {
		table      rows.Table
		hardDelete bool
		again      []string
		writes     bool
	}{
		"no rows":                       {table: account()},
		"the same rows":                 {table: account(), again: []string{live, binned}},
		"with history":                  {table: withHistory, again: []string{live, binned}},
		"a removed row":                 {table: account(), hardDelete: true, again: []string{binned}},
		"no key":                        {table: keyless, again: []string{binned, live}},
		"no key, and a removed row":     {table: keyless, hardDelete: true, again: []string{binned, live}},
		"an edit":                       {table: account(), again: []string{edited}, writes: true},
		"an edit, with history":         {table: withHistory, again: []string{edited}, writes: true},
		"no key, and an edit":           {table: keyless, again: []string{edited, binned}, writes: true},
		"no key, and a row twice":       {table: keyless, again: []string{live, live, binned}, writes: true},
		"no key, and a row fewer":       {table: keyless, again: []string{live}, writes: true},
		"no key, and no rows are there": {table: keyless, writes: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := tempPath(t)
			db := open(t, path, Options{Share: true, HardDelete: c.hardDelete})
			require.NoError(t, poll(t, db, c.table, `1`, live, binned))
			require.NoError(t, db.SetSetting(t.Context(), "note", "same"))
			require.NoError(t, db.BindOrg(t.Context(), "00D", "https://example.test"))
			db.file.release(t.Context())
			before := stat(t, path)

			require.NoError(t, db.SetSetting(t.Context(), "note", "same"))
			require.NoError(t, db.BindOrg(t.Context(), "00D", "https://example.test"))
			w := writer(t, db, c.table)
			for _, line := range c.again {
				upsert(t, w, line)
				flush(t, db) // as another stream's checkpoint would
			}
			if len(c.table.Key) > 0 {
				require.NoError(t, w.Delete(t.Context(), []rows.Tombstone{{ID: "never stored"}}))
			}
			require.NoError(t, w.Complete(t.Context(), []byte(`2`)))
			require.NoError(t, w.Wait(t.Context()))
			endPoll(t, db)

			assert.Equal(t, c.writes, !isUnchanged(before, stat(t, path)))
			state, runs := progress(t, path)
			assert.Equal(t, `2`, state)
			assert.Equal(t, 1, runs)
		})
	}
}

func TestIdleWorkIsStored(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, then := range map[string]func(*testing.T, *DB, string) (path string){
		"at a stop": func(t *testing.T, db *DB, path string) string {
			require.NoError(t, db.Close())
			return path
		},
		"with the next write": func(t *testing.T, db *DB, path string) string {
			require.NoError(t, db.SetSetting(t.Context(), "note", "new"))
			db.file.release(t.Context())
			return path
		},
		"by the run after a kill": func(t *testing.T, _ *DB, path string) string {
			left := copyFiles(t, path, idleSuffix)
			require.NoError(t, open(t, left, Options{}).Close())
			return left
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db, path := idleFollower(t)
			path = then(t, db, path)
			assert.Equal(t, []string{"2|true"}, peek(t, path, "SELECT state, (SELECT count(*) > 0 FROM _sync.runs) FROM _sync.state"))
			assert.NoFileExists(t, path+idleSuffix)
		})
	}
}

func TestIdleFileCountsOnlyBesideTheRowsThatItExtends(t *testing.T) {
	t.Parallel()
	db, path := idleFollower(t)
	require.NoError(t, db.SetSetting(t.Context(), "note", "new"))
	db.file.release(t.Context())
	backup := copyFiles(t, path)
	// These rows come without a state, so only the registry tells the backup from the file.
	upsert(t, writer(t, db, valueTable(rows.Text, 0)), "b|later")
	flush(t, db)
	db.file.release(t.Context())
	require.NoError(t, poll(t, db, valueTable(rows.Text, 0), `3`, "b|later"))
	endPoll(t, db)
	idle, err := os.ReadFile(path + idleSuffix)
	require.NoError(t, err)
	for _, content := range [][]byte{idle, idle[:len(idle)/2]} {
		require.NoError(t, os.WriteFile(backup+idleSuffix, content, 0o600))
		state, _ := progress(t, backup)
		assert.Equal(t, `2`, state)
		require.NoError(t, open(t, backup, Options{}).Close())
		assert.Equal(t, []string{"2"}, peek(t, backup, storedState))
		assert.NoFileExists(t, backup+idleSuffix)
	}
}

func TestRestoredFileTakesNoWriteUntilItsStatesAreRead(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	table := valueTable(rows.Text, 0)
	overwrite := func(from, to string) error {
		content, err := os.ReadFile(from)
		return errors.Join(err, os.WriteFile(to, content, 0o600))
	}
	for name, c := range map[string]struct {
		restore func(from, to string) error
		lines   []string
	}{
		"a state alone":        {os.Rename, nil},
		"rows too":             {os.Rename, []string{"c|event"}},
		"copied over the file": {overwrite, []string{"c|event"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filled(t)
			backup := copyFiles(t, path)
			db := open(t, path, Options{Share: true})
			require.NoError(t, poll(t, db, table, `2`, "b|later"))
			endPoll(t, db)
			require.NoError(t, poll(t, db, table, `3`))
			require.NoError(t, c.restore(backup, path))

			err := poll(t, db, table, `4`, c.lines...)
			require.ErrorIs(t, err, rows.ErrChangedElsewhere)
			assert.Equal(t, fault.Transient, fault.KindOf(err))
			require.ErrorIs(t, db.Acknowledge(t.Context(), table, []byte(`4`)), rows.ErrChangedElsewhere)

			streams, err := db.Streams(t.Context())
			require.NoError(t, err)
			assert.Equal(t, `1`, string(streams[0].State))
			require.NoError(t, poll(t, db, table, `5`, "b|later"))
			require.NoError(t, db.Close())
			assert.Equal(t, []string{"a|5", "b|5"}, peek(t, path, "SELECT id, state FROM t, _sync.state ORDER BY id"))
		})
	}
}

func TestRunFailsIfItsFileIsReplacedUnderIt(t *testing.T) {
	t.Parallel()
	path := filled(t)
	backup := copyFiles(t, path)
	db := open(t, path, Options{})
	require.NoError(t, poll(t, db, valueTable(rows.Text, 0), `2`, "b|later"))
	require.NoError(t, os.Rename(backup, path))
	require.ErrorIs(t, db.Close(), rows.ErrChangedElsewhere)
	assert.Equal(t, []string{"a|1"}, peek(t, path, "SELECT id, state FROM t, _sync.state"))
}
