package acceptance

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

// A child inherits an ignored signal, but not a handled one. Handling SIGHUP
// gives the binary its default, even when the tests themselves run under nohup.
func init() {
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
}

func (w *world) requireOnlyTheDatabase() {
	w.t.Helper()
	files, err := filepath.Glob(w.db + "*")
	require.NoError(w.t, err)
	require.Equal(w.t, []string{w.db}, files)
}

func (w *world) prepareFollower() *process {
	return prepare(w.t, w.dir, "sync", "--follow", "--config", w.config, "--db", w.db)
}

func TestAHangupStopsAFollowerCleanly(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 3)
	w.follow().signal(syscall.SIGHUP).exits(0).says("progress is saved")
	w.requireOnlyTheDatabase()
	w.requireMirrored("Account")
}

func TestAHangupStopsASyncAsSIGTERMDoes(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 3)
	held := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Account", Hold: true})
	run := w.local("sync")
	await(t, held.Hit(), "the held query")
	run.signal(syscall.SIGHUP).exits(exitTransient).says("Progress is saved")
	w.requireOnlyTheDatabase()
}

func TestAFollowerStopsCleanlyWithNobodyReadingItsOutput(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 3)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	follower := w.prepareFollower()
	follower.cmd.Stdout = writer
	follower.cmd.Stderr = writer
	follower.start()
	require.NoError(t, writer.Close())
	lines := bufio.NewScanner(reader)
	for !strings.Contains(lines.Text(), "Polled") {
		require.True(t, lines.Scan(), "the follower ended before its first poll")
	}
	require.NoError(t, reader.Close())

	// A closing terminal sends the signal twice.
	follower.signal(syscall.SIGHUP).signal(syscall.SIGHUP).exits(0)
	w.requireOnlyTheDatabase()
	w.requireMirrored("Account")
}

// fullPipe returns the writing end of a pipe that takes no more, and that nobody reads.
func fullPipe(t *testing.T) *os.File {
	t.Helper()
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, errors.Join(writer.Close(), reader.Close())) })
	require.NoError(t, writer.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
	_, err = writer.Write(make([]byte, 4<<20))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	return writer
}

func TestSIGTERMEndsAReadWhoseReaderHasStopped(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	eachAPI(t, func(t *testing.T, api string) {
		w := newWorld(t)
		w.set(settings{"api": api})
		w.fill("Account", 3000)
		w.configure(airbyte.Incremental)
		reader, writer, err := os.Pipe()
		require.NoError(t, err)
		read := w.prepareRead(nil)
		read.cmd.Stdout = writer
		read.cmd.Stderr = writer
		read.start()
		require.NoError(t, writer.Close())
		lines := bufio.NewScanner(reader)
		for !strings.Contains(lines.Text(), `"RECORD"`) {
			require.True(t, lines.Scan(), "the read ended before its first record")
		}

		read.signal(syscall.SIGTERM).exits(exitTransient)
		rest, err := io.ReadAll(reader)
		require.NoError(t, errors.Join(err, reader.Close()))
		require.NotContains(t, string(rest), `"read_complete":true`)
	})
}

func TestSIGTERMEndsASyncWhoseLogNobodyReads(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.fill("Account", 3)
	listed := w.Inject(simorg.Fault{Kind: simorg.KindGlobalDescribe})
	run := prepare(t, w.dir, "sync", "--config", w.config, "--db", w.db)
	run.cmd.Stderr = fullPipe(t)
	run.start()
	await(t, listed.Hit(), "the list of objects")
	run.signal(syscall.SIGTERM).exits(exitTransient)
	w.sync()
	w.requireMirrored("Account")
}

func TestAFollowerUnderNohupOutlivesAHangup(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.set(settings{"poll_interval": "PT1S"})
	w.fill("Account", 3)
	nohup, err := exec.LookPath("nohup")
	require.NoError(t, err)
	follower := w.prepareFollower()
	follower.cmd.Path = nohup
	follower.cmd.Args = append([]string{nohup}, follower.cmd.Args...)
	follower.start().awaitSaying("Polled", 1)

	follower.signal(syscall.SIGHUP)
	w.Insert("Account", nil)
	// The poll under way may have begun before the signal; the one after it cannot have.
	follower.awaitSaying("Polled", strings.Count(follower.output(), "Polled")+2)
	follower.signal(syscall.SIGTERM).exits(0)
	w.requireOnlyTheDatabase()
	w.requireMirrored("Account")
}
