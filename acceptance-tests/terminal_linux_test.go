package acceptance

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"source-salesforce/internal/simorg"
)

// onTerminal starts a command on a new terminal of the given width. It returns the
// keyboard, and a function that waits for the command's end and gives what it printed.
func (w *world) onTerminal(width uint16, args ...string) (keyboard io.Writer, printed func(code int) string) {
	t := w.t
	t.Helper()
	outer, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Skipf("this machine makes no terminals: %v", err)
	}
	t.Cleanup(func() { _ = outer.Close() })
	fd := int(outer.Fd())
	require.NoError(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	require.NoError(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: width}))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	require.NoError(t, err)
	inner, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)

	p := prepare(t, w.dir, args...)
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = inner, inner, inner
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p.start()
	require.NoError(t, inner.Close())
	drained := make(chan struct{})
	go func() {
		_, _ = io.Copy(&p.stdout, outer) // It ends in an error once the command has ended.
		close(drained)
	}()
	return outer, func(code int) string {
		await(t, drained, "the end of the output")
		return p.exits(code).stdout.String()
	}
}

func TestCtrlCLeavesACleanLineAndOneMessage(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 3)
	held := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Account", Hold: true})
	keyboard, printed := w.onTerminal(80, "sync", "--config", w.config, "--db", w.db)
	await(t, held.Hit(), "the held query")
	_, err := io.WriteString(keyboard, "\x03")
	require.NoError(t, err)
	screen := printed(exitTransient)
	assert.Regexp(t, `(?s)\r\x1b\[K.*OBJECT.*Error: stopped`, screen)
	assert.Equal(t, 1, strings.Count(screen, "interrupt"), screen)
	assert.NotContains(t, screen, "Account: failed")
}

func TestSQLFitsATerminal(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 2)
	w.sync()
	_, printed := w.onTerminal(40, "sql", "--db", w.db, "SELECT id, repeat('x', 100) AS long FROM account")
	assert.Regexp(t, `^id {18}long\r\n(\w{18}  x{19}…\r\n){2}Cut to fit`, printed(0))
}
