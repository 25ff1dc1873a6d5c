//go:build unix

package store

import (
	"bufio"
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
	case "dropper":
		f, err := newFile(t.Context(), path, t.TempDir(), Options{LockWait: time.Minute})
		require.NoError(t, err)
		require.NoError(t, f.use(t.Context(), func(s *session) error { s.drop(place{"main", "account"}); return nil }))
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

func TestHolderOfTheFileIsNamed(t *testing.T) {
	path := tempPath(t)
	require.NoError(t, open(t, path, Options{}).Close())
	_, pid, _ := other(t, "reader", path)
	_, err := Open(t.Context(), path, Options{LockWait: 100 * time.Millisecond})
	assert.ErrorContains(t, err, fmt.Sprintf("PID %d", pid))
	assert.Equal(t, fault.Transient, fault.KindOf(err))
	assert.NoFileExists(t, path+".lock")
}

func TestSharedFileWaitsForReadersAndExcludesWriters(t *testing.T) {
	path := tempPath(t)
	var waits atomic.Int32
	waiting := make(chan struct{}, 9)
	db := open(t, path, Options{Share: true, LockWait: time.Millisecond, Log: logs.To(func(_ slog.Level, message string) {
		if strings.HasSuffix(message, "waiting") {
			waits.Add(1)
			waiting <- struct{}{}
		}
	})})
	_, _, kill := other(t, "reader", path)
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

func TestFullDiskLeavesAFileThatOpens(t *testing.T) {
	path := tempPath(t)
	report, _, kill := other(t, "filler", path)
	kill()
	assert.Contains(t, report, "the disk is full")
	db := open(t, path, Options{})
	assert.Equal(t, []string{"true"}, ask(t, db, "SELECT count(*) > 0 AND count(*) = (SELECT state::INTEGER FROM _sync.state) FROM t"))
}
