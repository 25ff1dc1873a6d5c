package folder

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"source-salesforce/internal/durable"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/disk"
)

// unfinished ends the name of a file that is being made, so that no reader's pattern fits it.
const unfinished = ".unfinished"

// local is a folder on this machine.
type local struct {
	dir string
	// lock is nil for a check.
	lock *flock.Flock
}

// OpenLocal makes the folder, waits for other publishers, and clears away what a killed one left.
func OpenLocal(ctx context.Context, dir string, session publish.Session) (Place, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fault.Configf("%s is a file", dir).Fix("Name a folder, in which each table gets a file.")
	}
	if session.ReadOnly {
		return &local{dir: dir}, nil
	}
	own := filepath.Join(dir, ownFolder)
	if err := os.MkdirAll(own, 0o777); err != nil {
		return nil, disk.Explain(err)
	}
	lock, err := publish.Lock(ctx, filepath.Join(own, "lock"), dir, session.Log)
	if err != nil {
		return nil, disk.Explain(err)
	}
	entries, _ := os.ReadDir(own) // what cannot be cleared away is in nobody's way
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), unfinished) {
			_ = os.Remove(filepath.Join(own, entry.Name()))
		}
	}
	return &local{dir: dir, lock: lock}, nil
}

func (l *local) path(name string) string { return filepath.Join(l.dir, name) }

// Stamps asks for each name, since the file system may take two spellings for one.
func (l *local) Stamps(_ context.Context, names ...string) (map[string]Stamp, error) {
	stamps := map[string]Stamp{}
	for _, name := range names {
		switch info, err := os.Lstat(l.path(name)); {
		case err == nil:
			stamps[name] = Stamp{Size: info.Size(), Tag: info.ModTime().UTC().Format(time.RFC3339Nano), Special: !info.Mode().IsRegular()}
		case !errors.Is(err, fs.ErrNotExist):
			return nil, disk.Explain(err)
		}
	}
	return stamps, nil
}

func (l *local) Open(_ context.Context, name string) (File, error) {
	file, err := os.Open(l.path(name))
	if err != nil {
		return nil, disk.Explain(err)
	}
	return file, nil
}

func (l *local) WithPath(_ context.Context, name string, use func(string) error) error {
	return use(l.path(name))
}

func (l *local) NewPath() string { return filepath.Join(l.dir, ownFolder, rand.Text()+unfinished) }

// Put keeps the permissions of the file that it replaces, which the user may have narrowed.
func (l *local) Put(ctx context.Context, path, name string) (Stamp, error) {
	err := disk.Sync(path)
	if old, missing := os.Stat(l.path(name)); err == nil && missing == nil {
		_ = os.Chmod(path, old.Mode().Perm()) // some file systems have no permissions
	}
	if err == nil {
		err = os.Rename(path, l.path(name))
	}
	if err != nil {
		return Stamp{}, disk.Explain(err)
	}
	durable.SyncFolder(filepath.Dir(l.path(name)))
	stamps, err := l.Stamps(ctx, name)
	return stamps[name], err
}

func (l *local) Close() error {
	if l.lock == nil {
		return nil
	}
	return l.lock.Unlock()
}
