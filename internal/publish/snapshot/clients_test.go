package snapshot

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/publish/publishtest"
)

// client is DuckDB's own command, which keeps the snapshot open.
type client struct {
	t       *testing.T
	process *exec.Cmd
	input   io.Writer
	output  *bufio.Reader
}

func (h *harness) openClient(flags ...string) *client {
	args := append([]string{"-init", os.DevNull, "-batch", "-bail", "-list", "-noheader"}, flags...)
	c := &client{t: h.t, process: exec.Command(publishtest.DuckDBClient(h.t), append(args, h.path)...)}
	var err error
	c.input, err = c.process.StdinPipe()
	require.NoError(h.t, err)
	output, err := c.process.StdoutPipe()
	require.NoError(h.t, err)
	c.output = bufio.NewReader(output)
	require.NoError(h.t, c.process.Start())
	h.t.Cleanup(c.kill)
	c.ask("SELECT 1")
	return c
}

// ask runs statements, of which the last prints one line.
func (c *client) ask(statements string) string {
	fmt.Fprintln(c.input, statements+";")
	line, err := c.output.ReadString('\n')
	require.NoError(c.t, err, statements)
	return strings.TrimSpace(line)
}

func (c *client) kill() {
	_ = c.process.Process.Kill() // it may be dead already
	_ = c.process.Wait()
}

const (
	countAccounts = "SELECT count(*) || ' ' || min(name) FROM account"
	deleteSome    = "DELETE FROM account WHERE rowid % 2 = 0; SELECT 1"
)

func (h *harness) requireClientSees(wanted string) {
	h.t.Helper()
	require.Equal(h.t, wanted, publishtest.AskDuckDBClient(h.t, "-readonly", h.path, countAccounts))
}

// log returns the path of the log that a client has left.
func (h *harness) log() string {
	real, err := filepath.EvalSymlinks(h.path)
	require.NoError(h.t, err)
	require.FileExists(h.t, real+logSuffix)
	return real + logSuffix
}

func TestAReaderKeepsItsSnapshotWhichGoesOnceItLeaves(t *testing.T) {
	h := published(t)
	notebook := h.openClient("-readonly")
	require.Empty(t, h.change("second").Log)
	require.Equal(t, "10 first 0", notebook.ask(countAccounts))
	h.requireClientSees("10 second 0")
	require.Len(t, h.databases(), 2)
	notebook.kill()
	h.change("second")
	require.Len(t, h.databases(), 1)
}

func TestADeadWritersLogCorruptsNoLaterSnapshot(t *testing.T) {
	h := published(t)
	dead := h.openClient()
	dead.ask("CREATE TABLE notes AS SELECT 'mine' AS note; " + deleteSome)
	dead.kill()
	h.log()
	h.change("second")
	h.requireClientSees("10 second 0")
	require.Equal(t, "mine", h.ask("FROM notes"))
	require.Len(t, h.databases(), 1)
}

func TestALiveWriterCorruptsNoLaterSnapshot(t *testing.T) {
	h := published(t)
	alive := h.openClient()
	alive.ask(deleteSome)
	h.log()
	require.Contains(t, h.change("second").Log, "open for writing")
	alive.ask("CHECKPOINT; DELETE FROM account; SELECT 1")
	h.requireClientSees("10 second 0")
	alive.kill()
	h.requireClientSees("10 second 0")
	h.change("second")
	require.Len(t, h.databases(), 1)
}

func TestATableMadeInAnOutdatedSnapshotIsKeptInSight(t *testing.T) {
	h := published(t)
	alive := h.openClient()
	h.change("second")
	alive.ask("CREATE TABLE notes AS SELECT 'mine' AS note; SELECT 1")
	alive.kill()
	log := h.change("third").Log
	require.Contains(t, log, "the table main.notes")
	_, kept, _ := strings.Cut(log, "It is kept as ")
	kept, _, _ = strings.Cut(kept, ";")
	require.Equal(t, h.dir(), filepath.Dir(kept))
	require.Equal(t, "mine", publishtest.AskDuckDBClient(t, "-readonly", kept, "FROM notes"))
}

func TestALogBesideTheLinkIsPutAway(t *testing.T) {
	h := published(t)
	dead := h.openClient()
	dead.ask("CREATE TABLE notes AS SELECT 'mine' AS note; " + deleteSome)
	dead.kill()
	// That is where a client that does not follow the link leaves it.
	require.NoError(t, os.Rename(h.log(), h.path+logSuffix))
	require.Contains(t, h.change("first").Log, "the table main.notes")
	require.NoFileExists(t, h.path+logSuffix)
	h.requireClientSees("10 first 0")
}
