package publishtest

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/logs"
	"source-salesforce/internal/publish"
)

// Outcome is what one run did to one target.
type Outcome struct {
	Tables map[string]publish.TableReport
	Log    string
	Err    error
}

// Publish runs a publish or a check of the file.
func (f *File) Publish(address publish.Address, o publish.Options) Outcome {
	var guard sync.Mutex
	outcome := Outcome{Tables: map[string]publish.TableReport{}}
	o.Log = logs.To(func(_ slog.Level, message string) {
		guard.Lock()
		defer guard.Unlock()
		outcome.Log += message + "\n"
	})
	report, err := publish.Run(f.t.Context(), f.Path, []publish.Address{address}, o)
	outcome.Err = err
	for _, table := range report.Targets[0].Tables {
		outcome.Tables[table.Table] = table
	}
	return outcome
}

// MustPublish has to succeed, and a check after it too.
func (f *File) MustPublish(address publish.Address, objects ...string) Outcome {
	f.t.Helper()
	published := f.Publish(address, publish.Options{Objects: objects})
	require.NoError(f.t, published.Err)
	checked := f.Publish(address, publish.Options{Objects: objects, Check: true})
	require.NoError(f.t, checked.Err, "%+v", checked.Tables)
	return published
}

// Tree describes all that is in a folder, by relative path, so that any write there changes it.
func Tree(t testing.TB, dir string) map[string]string {
	t.Helper()
	tree := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := os.Lstat(path)
		if err == nil {
			tree[strings.TrimPrefix(path, dir)] = fmt.Sprint(info.Mode(), info.Size(), info.ModTime())
		}
		return err
	}))
	return tree
}

// BackupFolder is Harness.Backup for a folder. What it puts back has new times, as after cp -r.
func BackupFolder(t testing.TB, dir string) (restore func()) {
	saved := t.TempDir()
	require.NoError(t, os.CopyFS(saved, os.DirFS(dir)))
	return func() {
		require.NoError(t, os.RemoveAll(dir))
		require.NoError(t, os.CopyFS(dir, os.DirFS(saved)))
	}
}

// UnusablePath returns a path that leads through a file.
func UnusablePath(t testing.TB) string {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	return filepath.Join(file, "below")
}

// DuckDBClient returns the path of DuckDB's own command, or skips the test.
func DuckDBClient(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath("duckdb")
	if err != nil {
		t.Skip("this test needs the duckdb command on PATH, as .ci/run has it")
	}
	return path
}

// AskDuckDBClient runs DuckDB's own command, and returns the rows that it prints, with | between cells.
func AskDuckDBClient(t testing.TB, args ...string) string {
	t.Helper()
	printed, err := exec.Command(DuckDBClient(t), append([]string{"-init", os.DevNull, "-batch", "-list", "-noheader"}, args...)...).Output()
	require.NoError(t, err, "%s%s", printed, stderrOf(err))
	return strings.TrimSpace(string(printed))
}

func stderrOf(err error) []byte {
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return failed.Stderr
	}
	return nil
}
