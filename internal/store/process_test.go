//go:build unix

package store

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/rows"
)

// TestOtherProcess is the body of the processes that the tests below start. It
// prints a line when it has done its part, and then waits.
func TestOtherProcess(t *testing.T) {
	role, path, _ := strings.Cut(os.Getenv("STORE_TEST_ROLE"), ":")
	var report error
	switch role {
	case "":
		t.Skip("only runs as another test's process")
	case "reader":
		open(t, path, Options{ReadOnly: true})
	case "editor":
		f := newFile(path, t.TempDir(), Options{LockWait: time.Minute})
		require.NoError(t, f.connect(t.Context()))
		require.NoError(t, f.use(t.Context(), func(*session) error { return nil }))
	case "copier":
		// A limit on the size of files fails a copy as a full disk does.
		signal.Ignore(syscall.SIGXFSZ)
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 16, Max: 1 << 16}))
		_, report = Open(t.Context(), path, Options{LockWait: time.Second})
	case "verifier":
		db := open(t, path, Options{Snapshot: true})
		report = fmt.Errorf("%s", ask(t, db, "SELECT count(*) = (SELECT state::INTEGER FROM _sync.state) FROM t"))
	case "dropper":
		f := newFile(path, t.TempDir(), Options{LockWait: time.Minute})
		require.NoError(t, f.connect(t.Context()))
		require.NoError(t, f.use(t.Context(), func(s *session) error { s.drop(qualifiedName{"main", "account"}); return nil }))
		require.NoError(t, f.close())
	case "widener":
		db := open(t, path, Options{})
		w := writer(t, db, valueTable(rows.Timestamp, 0))
		upsert(t, w, "a|"+day1)
		flush(t, db)
		upsert(t, w, "b|never")
		require.NoError(t, w.Checkpoint(t.Context(), []byte(`"both"`)))
		flush(t, db)
	case "filler":
		signal.Ignore(syscall.SIGXFSZ)
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 3 << 20, Max: 3 << 20}))
		db := open(t, path, Options{})
		w := writer(t, db, valueTable(rows.Text, 0))
		for n := 1; report == nil; n++ {
			upsert(t, w, fmt.Sprint(n, "|", strings.Repeat("x", 500_000)))
			require.NoError(t, w.Checkpoint(t.Context(), fmt.Append(nil, n)))
			report = db.Flush(t.Context())
		}
		_ = db.Close()
	}
	fmt.Println("done:", report)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// other starts a process, and returns what it reported and the way to kill it.
func other(t *testing.T, role, path string) (report string, pid int, kill func()) {
	command := exec.Command(os.Args[0], "-test.run=^TestOtherProcess$")
	command.Env = append(os.Environ(), "STORE_TEST_ROLE="+role+":"+path, "TMPDIR="+t.TempDir())
	_, err := command.StdinPipe()
	require.NoError(t, err)
	out, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	kill = func() { _, _ = command.Process.Kill(), command.Wait() }
	t.Cleanup(kill)
	lines := bufio.NewReader(out)
	if report, _ = lines.ReadString('\n'); !strings.HasPrefix(report, "done:") {
		rest, _ := io.ReadAll(lines)
		t.Fatalf("%s%s", report, rest)
	}
	return report, command.Process.Pid, kill
}

func TestKilledAfterAColumnChangedType(t *testing.T) {
	path := tempPath(t)
	_, _, kill := other(t, "widener", path)
	kill()
	require.FileExists(t, path+".wal")
	if cli, err := exec.LookPath("duckdb"); err == nil {
		out, err := exec.Command(cli, "-readonly", "-csv", "-noheader", path, "SELECT v FROM live.t ORDER BY id").CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Equal(t, day1+"\nnever\n", string(out))
	}
	db := open(t, path, Options{})
	assert.Equal(t, []string{day1 + "|both", "never|both"}, ask(t, db, "SELECT v, state FROM live.t, _sync.state ORDER BY id"))
}

func TestWriterThatHoldsTheFileIsNamed(t *testing.T) {
	path := tempPath(t)
	require.NoError(t, open(t, path, Options{}).Close())
	_, pid, _ := other(t, "editor", path)
	var err error
	for _, o := range []Options{{}, {Share: true}, {ReadOnly: true}} {
		o.LockWait = 100 * time.Millisecond
		_, err = Open(t.Context(), path, o)
		assert.ErrorContains(t, err, fmt.Sprintf("PID %d", pid))
		assert.ErrorContains(t, err, "publish --to duckdb:PATH")
	}
	assert.Equal(t, fault.Transient, fault.KindOf(err))
	assert.NoFileExists(t, path+".lock")
}

func TestSharedFileWaitsForAnEditorAndExcludesWriters(t *testing.T) {
	path := tempPath(t)
	var waits atomic.Int32
	waiting := make(chan struct{}, 9)
	db := open(t, path, Options{Share: true, LockWait: time.Millisecond, Log: logs.To(func(_ slog.Level, message string) {
		if strings.HasSuffix(message, "waiting") {
			waits.Add(1)
			waiting <- struct{}{}
		}
	})})
	_, _, kill := other(t, "editor", path)
	_, err := Open(t.Context(), path, Options{LockWait: time.Millisecond})
	assert.ErrorContains(t, err, fmt.Sprintf("locked by another writer: store.test (PID %d)", os.Getpid()))

	w := writer(t, db, account())
	upsert(t, w, "a|false|A|"+day1)
	require.NoError(t, w.Checkpoint(t.Context(), []byte(`1`)))
	<-waiting
	kill()
	assert.Equal(t, []string{"A"}, ask(t, db, "SELECT name FROM account"))
	assert.Equal(t, int32(1), waits.Load())

	other(t, "dropper", path)
	require.NoError(t, w.Complete(t.Context(), []byte(`2`)))
	streams, err := db.Streams(t.Context())
	require.NoError(t, err)
	require.Len(t, streams, 1)
	assert.Equal(t, `{}`, string(streams[0].State), "the writer's state claims a row that was dropped")
	assert.True(t, inspect(t, db, account()).RowsAltered)
}

func TestSnapshotNeitherWaitsForABusyWriterNorHoldsItUp(t *testing.T) {
	path := tempPath(t)
	db := open(t, path, Options{Share: true})
	table := valueTable(rows.Text, 0)
	fill(t, db, table, "1|")
	w := writer(t, db, table)
	var commits atomic.Int64
	var stop atomic.Bool
	var busy errgroup.Group
	busy.Go(func() error {
		for n := 2; !stop.Load(); n++ {
			err := errors.Join(w.Upsert(t.Context(), batchOf(table.Columns, fmt.Sprint(n, "|"))), w.Checkpoint(t.Context(), fmt.Append(nil, n)), db.Flush(t.Context()))
			if err != nil {
				return err
			}
			commits.Add(1)
		}
		return nil
	})
	defer func() {
		stop.Store(true)
		assert.NoError(t, busy.Wait())
	}()
	report, _, kill := other(t, "verifier", path)
	defer kill()
	assert.Equal(t, "done: [true]\n", report, "the state and the rows are of one moment")
	before := commits.Load()
	assert.Eventually(t, func() bool { return commits.Load() > before+2 }, time.Minute, 10*time.Millisecond)
}

func TestSnapshotTakesInTheLogAndLeavesNothing(t *testing.T) {
	path := tempPath(t)
	_, _, kill := other(t, "widener", path)
	kill()
	require.FileExists(t, path+walSuffix)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	db := open(t, path, Options{Snapshot: true})
	// This is what Open does on a system whose writers cannot go on in a copy.
	require.NoError(t, db.file.use(t.Context(), func(s *session) error {
		s.fail(s.ensureScratchDir())
		s.moveToSnapshot()
		return s.readLock.release()
	}))
	other(t, "dropper", path)
	assert.Equal(t, []string{day1 + "|both", "never|both"}, ask(t, db, "SELECT v, state FROM live.t, _sync.state ORDER BY id"))
	table := valueTable(rows.Text, 0)
	assert.Equal(t, rows.Stored{Exists: true, Columns: []string{"id", "v"}}, inspect(t, db, table))
	r, err := db.Reader(table)
	require.NoError(t, err)
	c, err := r.Compare(t.Context(), []string{"id"})
	require.NoError(t, err)
	require.NoError(t, c.Add(t.Context(), batchOf(table.Columns[:1], "a", "c")))
	tally, err := c.Finish(t.Context())
	require.NoError(t, err)
	assert.Equal(t, rows.Tally{Live: 2, Missing: 1, Leftover: 1}, tally)
	require.NoError(t, db.Close())
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestFullDiskLeavesAFileThatOpens(t *testing.T) {
	path := tempPath(t)
	report, _, kill := other(t, "filler", path)
	kill()
	assert.Contains(t, report, "the disk is full")
	db := open(t, path, Options{})
	assert.Equal(t, []string{"true"}, ask(t, db, "SELECT count(*) > 0 AND count(*) = (SELECT state::INTEGER FROM _sync.state) FROM t"))
}
