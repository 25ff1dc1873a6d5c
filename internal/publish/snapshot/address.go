// Package snapshot publishes a DuckDB file for notebooks and BI tools.
//
// The path is a symbolic link to the current generation: a file that the program
// never writes again, in a folder of its own. DuckDB keeps a client's log beside
// the real file. So the log of a client that opened one generation for writing
// is never replayed onto another, which would lose rows without an error.
//
// A publish makes a draft and renames a link to it over the path. The draft starts
// as a copy of the current generation, which keeps what the user made in it and
// the tables that are not being published. Where there is nothing to keep, and the
// working file holds nothing else, it is a copy of that file's bytes instead.
package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/disk"
)

// Example shows how the target is written.
const Example = "duckdb:PATH"

type address struct{ path string }

// Parse reads duckdb:PATH.
func Parse(target string) (publish.Address, error) {
	path, err := disk.ParsePath(target, Example)
	switch {
	case err != nil:
		return nil, err
	case strings.Contains(path, "?"):
		return nil, fault.Configf("the path of the duckdb target has a question mark, and DuckDB cannot write to such a path").Fix("Choose one without.")
	case os.IsPathSeparator(target[len(target)-1]):
		return nil, isFolder(path)
	}
	return address{path}, nil
}

func isFolder(path string) error {
	return fault.Configf("%s is a folder, and a snapshot is one file", path).Fix("Name a file in it, such as snapshot.duckdb.")
}

func notOurs(path string) error {
	return fault.Configf("the file %s was not made by this program and is left as it is", path).Fix("Rename or remove it, or publish to another path.")
}

func (a address) String() string { return "duckdb:" + a.path }

func (a address) Open(ctx context.Context, session publish.Session) (publish.Target, error) {
	t := &target{shelf: shelf{path: a.path, Session: session}}
	// The first look comes before anything is made beside a file of the user's.
	if _, err := t.locate(ctx); err != nil {
		return nil, disk.Explain(err)
	}
	if err := t.open(ctx); err != nil {
		return nil, errors.Join(disk.Explain(err), t.Close())
	}
	return t, nil
}

func (t *target) open(ctx context.Context) (err error) {
	if !t.ReadOnly {
		if err := os.MkdirAll(t.dir(), 0o777); err != nil {
			return err
		}
		if t.lock, err = publish.Lock(ctx, t.lockPath(), t.path, t.Log); err != nil {
			return err
		}
	}
	if t.current, err = t.locate(ctx); err != nil || t.ReadOnly {
		return err
	}
	if t.current == generation(t.path) {
		if t.current, err = t.adopt(ctx); err != nil {
			return err
		}
	}
	t.clearDrafts(t.current)
	return nil
}

// locate returns the generation that the path leads to, or "". It is the path
// itself for a plain copy of a snapshot, such as one that was restored from a backup.
func (s shelf) locate(ctx context.Context) (generation, error) {
	if s.File.Includes(s.path) {
		return "", fault.Configf("%s is the file that is being published, or one of its working files", s.path).Fix("Give the snapshot a path of its own.")
	}
	switch info, err := os.Lstat(s.path); {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case info.IsDir():
		return "", isFolder(s.path)
	case info.Mode()&fs.ModeSymlink != 0:
		return s.followLink()
	case !info.Mode().IsRegular():
		return "", notOurs(s.path)
	case info.Size() == 0:
		return "", nil
	}
	ours, err := s.File.IsSnapshot(ctx, s.path)
	if err == nil && !ours {
		err = notOurs(s.path)
	}
	return generation(s.path), err
}
