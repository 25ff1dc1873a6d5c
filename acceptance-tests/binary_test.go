// Package acceptance drives the built binary against the simulated org.
package acceptance

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience bounds every wait. It is no measure of speed, only a way out of a hang.
const patience = 3 * time.Minute

// The documented exit codes.
const (
	exitConfig    = 2
	exitDiffers   = 3
	exitTransient = 75
)

var binaryDir string

func TestMain(m *testing.M) {
	var err error
	if binaryDir, err = os.MkdirTemp("", "acceptance"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	_ = os.RemoveAll(binaryDir)
	os.Exit(code)
}

// build compiles the binary, with the race detector and the build tags if the tests have them.
var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(binaryDir, "source-salesforce")
	args := []string{"build", "-o", path}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "-race" || setting.Key == "-tags" {
				args = append(args, setting.Key+"="+setting.Value)
			}
		}
	}
	if output, err := exec.Command("go", append(args, "..")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

// buffer may be read while a process writes to it.
type buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// process is a run of the binary.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr buffer
	ended          chan struct{}
}

// prepare makes a process in dir, which is also its home.
func prepare(t *testing.T, dir string, args ...string) *process {
	t.Helper()
	binary, err := build()
	require.NoError(t, err)
	p := &process{t: t, cmd: exec.Command(binary, args...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = dir, &p.stdout, &p.stderr
	p.cmd.Env = []string{"HOME=" + dir, "TMPDIR=" + dir, "GORACE=atexit_sleep_ms=0 halt_on_error=1", "TZ=Asia/Kathmandu"}
	return p
}

func (p *process) reading(in io.Reader) *process {
	p.cmd.Stdin = in
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the exit code is read from the process's state
		close(p.ended)
	}()
	p.t.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.ended
}

func (p *process) signal(signal os.Signal) *process {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		require.NoError(p.t, err)
	}
	return p
}

// wait returns the exit code.
func (p *process) wait() int {
	p.t.Helper()
	await(p.t, p.ended, "the end of "+p.cmd.Args[1])
	for _, crash := range []string{"panic:", "DATA RACE", "fatal error:"} {
		require.NotContains(p.t, p.stderr.String(), crash, p.stderr.String())
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) exits(code int) *process {
	p.t.Helper()
	require.Equal(p.t, code, p.wait(), "%v\n%s", p.cmd.Args[1:], p.tail())
	return p
}

// says requires each phrase in the output.
func (p *process) says(phrases ...string) *process {
	p.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(p.output(), phrase) {
			require.FailNow(p.t, "it does not say "+phrase, p.tail())
		}
	}
	return p
}

func (p *process) output() string { return p.stdout.String() + p.stderr.String() }

func (p *process) tail() string {
	out := p.stdout.String()
	errOut := p.stderr.String()
	return out[max(len(out)-3000, 0):] + errOut[max(len(errOut)-3000, 0):]
}

func await(t *testing.T, event <-chan struct{}, what string) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(patience):
		require.FailNow(t, "gave up waiting for "+what)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}
