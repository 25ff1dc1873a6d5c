package acceptance

import (
	"database/sql"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/local"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

// The ways in which a notebook opens the file.
const (
	forReading = "read_only"
	forWriting = "read_write"
)

// hold opens the file as a notebook would, at a moment when it can be had. Until
// the notebook is closed, the test's other queries get its answers too.
func (w *world) hold(mode string) (notebook *sql.DB) {
	w.t.Helper()
	eventually(w.t, "a notebook has the file", func() bool {
		var err error
		notebook, err = sql.Open("duckdb", w.db+"?threads=1&access_mode="+mode)
		return err == nil
	})
	return notebook
}

// digestOf reads every value of a table, which need not exist.
func digestOf(t *testing.T, notebook *sql.DB, table string) (digest string) {
	t.Helper()
	err := notebook.QueryRow(`SELECT coalesce(sum(hash(t)), 0)::VARCHAR FROM ` + table + ` t`).Scan(&digest)
	if err != nil {
		require.ErrorContains(t, err, "does not exist")
	}
	return digest
}

func (w *world) statusNow() local.Status {
	w.t.Helper()
	return decodeReport[local.Status](w.t, w.run("status", "--db", w.db, "--json").exits(0).stdout.String())
}

// awaitCount asks from a process of its own.
func (w *world) awaitCount(table, count string) {
	w.t.Helper()
	eventually(w.t, table+" has "+count+" rows", func() bool {
		return strings.Contains(w.run("sql", "--db", w.db, "SELECT 'rows=' || count(*) || ';' FROM live."+table).exits(0).output(), "rows="+count+";")
	})
}

func TestAReaderStopsNoSyncAndKeepsItsAnswers(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.set(settings{"poll_interval": "PT0.2S"})
	ids := w.fill("Account", 3)
	w.sync()
	for _, c := range []struct {
		rowsAfter string
		write     func()
	}{
		{"4", func() { w.add("Account", 1); w.sync() }},
		{"3", func() { w.Vanish("Account", ids[0]); w.runVerify(0, "--repair") }},
		{"5", func() {
			follower := w.follow()
			w.add("Account", 2)
			w.awaitCount("account", "5")
			follower.signal(syscall.SIGTERM).exits(0)
		}},
	} {
		notebook := w.hold(forReading)
		before := digestOf(t, notebook, "account")
		c.write()
		w.awaitCount("account", c.rowsAfter)
		require.Equal(t, before, digestOf(t, notebook, "account"))
		require.NoError(t, notebook.Close())
		w.requireMirrored("Account")
		w.requireOnlyTheDatabase()
	}
}

func TestAReaderStopsNoWrite(t *testing.T) {
	w := newWorld(t)
	w.foreign(`"n":{"type":"integer"}`, `"name":"things";"destination_sync_mode":"append"`)
	w.feed(0, recordLine("things", 1, `{"n":1}`), stateLine())
	notebook := w.hold(forReading)
	before := digestOf(t, notebook, "things")
	w.feed(0, recordLine("things", 2, `{"n":2}`), stateLine())
	require.Equal(t, before, digestOf(t, notebook, "things"))
	require.NoError(t, notebook.Close())
	require.Equal(t, []string{"1", "2"}, w.values(`SELECT n FROM things ORDER BY n`))
}

// besideABusyFollower runs the commands while every poll finds a new row, and requires that the polls go on.
func (w *world) besideABusyFollower(commands func()) {
	w.set(settings{"poll_interval": "PT0.01S", "follow_api_percent": 100})
	w.fill("Account", 3)
	busy := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Account", Times: simorg.Always, After: func(simorg.Request) { w.Insert("Account", nil) }})
	follower := w.follow()
	commands()
	follower.awaitSaying("Polled", strings.Count(follower.output(), "Polled")+2)
	follower.signal(syscall.SIGTERM).exits(0)
	require.Greater(w.t, busy.Fired(), 2)
	require.NotContains(w.t, follower.output(), "Still following")
}

func TestCommandsReadBesideABusyFollower(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.besideABusyFollower(func() {
		w.run("sql", "--db", w.db, "SELECT name FROM live.account").exits(0).says("row 0")
		require.Len(t, w.statusNow().Objects, 1)
		w.local("verify").exits(0)
	})
}

func TestPublishWorksBesideABusyFollower(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	eachTarget(t, func(w *world, to target) {
		w.besideABusyFollower(func() { w.publish(to).exits(0).says(tablesWritten(1)) })
	})
}

func TestIdlePollsLockNoReaderOut(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.set(settings{"poll_interval": "PT0.05S", "objects": settings{"Account": settings{"history": true}}})
	ids := w.fill("Account", 3)
	name := []simorg.Field{{Name: "Name"}}
	w.Define(simorg.Object{Name: "Cursorless__c", Fields: name, Omit: []string{"SystemModstamp", "LastModifiedDate", "CreatedDate"}})
	w.Define(simorg.Object{Name: "Keyless__x", Fields: name, Omit: []string{"Id"}})
	w.add("Cursorless__c", 3)
	w.add("Keyless__x", 3)
	// These stay within the lookback, so every poll reads them again.
	w.Update("Account", ids[0], simorg.Values{"Name": "edited"})
	w.Delete("Account", ids[1])
	follower := w.follow()
	require.Len(t, w.statusNow().Objects, 3)
	before, err := os.Stat(w.db)
	require.NoError(t, err)
	w.ResetLog()
	// A refused open fails the query.
	for until := strings.Count(follower.output(), "Polled") + 8; strings.Count(follower.output(), "Polled") < until; {
		w.query(`SELECT count(*) FROM account`)
	}
	require.Greater(t, w.served(), 7*6, "the polls did read rows")
	after, err := os.Stat(w.db)
	require.NoError(t, err)
	require.Equal(t, before.ModTime(), after.ModTime(), "no idle poll wrote the file")
}

func TestStatusKnowsOfIdlePolls(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"stopped": syscall.SIGTERM, "killed": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.set(settings{"poll_interval": "PT0.1S", "sweep_interval": "never"})
			ids := w.fill("Account", 3)
			w.sync()
			loaded := w.statusNow().Objects[0]
			follower := w.local("sync", "--follow")
			follower.awaitSaying("Polled", 6)
			requireLater := func() {
				status := w.statusNow()
				require.True(t, status.Objects[0].SyncedAt.After(loaded.SyncedAt))
				require.True(t, status.Objects[0].Through.After(loaded.Through.Add(time.Minute)))
				require.Len(t, status.Runs, 5)
				require.True(t, status.Runs[0].Started.After(status.Runs[4].Started))
			}
			requireLater()
			follower.signal(signal).wait()
			requireLater()

			w.Purge("Account", ids[0])
			w.Advance(time.Hour)
			w.sync()
			requireLater()
			w.requireMirrored("Account")
			w.requireOnlyTheDatabase()
		})
	}
}

// backUp returns the way to put the file back as it is now.
func (w *world) backUp() (restore func()) {
	content, err := os.ReadFile(w.db)
	require.NoError(w.t, err)
	return func() { require.NoError(w.t, os.Rename(w.file("restored", content), w.db)) }
}

func TestABackupRestoredBesideAStreamerCatchesUp(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	ids := w.fill("Account", 3)
	leads := w.fill("Lead", 3)
	w.sync()
	restore := w.backUp()
	w.add("Account", 2)
	w.add("Lead", 2)
	w.stream(nil, "Account", "Lead")
	w.follow()
	restore()
	w.Update("Account", ids[0], simorg.Values{"Name": "edited"})
	w.awaitMirrored("Account")
	// The poll of Account alone has not brought what is remembered of Lead up to date.
	w.Update("Lead", leads[0], simorg.Values{"Name": "edited"})
	w.awaitMirrored("Lead")
}

func TestABackupRestoredDuringAPollCatchesUp(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.set(settings{"poll_interval": "PT1H", "sweep_interval": "never"})
	w.fill("Account", 3)
	w.sync()
	restore := w.backUp()
	w.add("Account", 2)
	w.sync()
	w.add("Account", 1)
	trap := w.Inject(simorg.Fault{Kind: simorg.KindCount, Hold: true})
	follower := w.local("sync", "--follow")
	await(t, trap.Hit(), "the poll")
	restore()
	trap.Release()
	follower.awaitSaying("no longer holds the progress", 1)
	w.awaitMirrored("Account")
}
