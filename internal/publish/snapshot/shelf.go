package snapshot

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"source-salesforce/internal/durable"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/disk"
)

// shelf is a snapshot's path, and the hidden folder beside it that has its generations.
type shelf struct {
	publish.Session
	path string
}

var generationName = regexp.MustCompile(`^\d{8}T\d{6}-[a-z2-7]{6}$`)

func (s shelf) dir() string {
	return filepath.Join(filepath.Dir(s.path), "."+filepath.Base(s.path)+".generations")
}

func (s shelf) lockPath() string { return filepath.Join(s.dir(), "lock") }

// named gives every generation the link's own file name, after which clients name the database.
func (s shelf) named(name string) generation {
	return generation(filepath.Join(s.dir(), name, filepath.Base(s.path)))
}

func (s shelf) newGeneration() (generation, error) {
	g := s.named(time.Now().UTC().Format("20060102T150405-") + strings.ToLower(rand.Text()[:6]))
	return g, os.Mkdir(g.dir(), 0o777)
}

func (s shelf) generations() (all []generation) {
	entries, _ := os.ReadDir(s.dir()) // what cannot be listed stays
	for _, entry := range entries {
		if entry.IsDir() && generationName.MatchString(entry.Name()) {
			all = append(all, s.named(entry.Name()))
		}
	}
	return all
}

// linkText is relative, so that the folder can be moved, or mounted in a container.
func (s shelf) linkText(g generation) string {
	return filepath.Join(filepath.Base(s.dir()), filepath.Base(g.dir()), filepath.Base(s.path))
}

// followLink returns "" for a link of ours whose file is gone or empty.
func (s shelf) followLink() (generation, error) {
	text, err := os.Readlink(s.path)
	if err != nil {
		return "", err
	}
	name := filepath.Base(filepath.Dir(text))
	g := s.named(name)
	if !generationName.MatchString(name) || text != s.linkText(g) {
		return "", notOurs(s.path)
	}
	info, err := os.Lstat(string(g))
	if errors.Is(err, fs.ErrNotExist) || err == nil && (info.Size() == 0 || !info.Mode().IsRegular()) {
		return "", nil
	}
	return g, err
}

// link puts a symbolic link at path, in one step.
func (s shelf) link(text, path string) error {
	fresh := filepath.Join(s.dir(), "link")
	_ = os.Remove(fresh) // a kill may have left one
	if err := os.Symlink(text, fresh); err != nil {
		return fault.Configf("a snapshot is a symbolic link, and none can be made: %w", err).Fix("Publish to a file system that has such links, and room.")
	}
	return os.Rename(fresh, path)
}

// makeCurrent leads the path to a generation, once that is safely on the disk.
func (s shelf) makeCurrent(g generation) error {
	if err := disk.Sync(string(g)); err != nil {
		return err
	}
	// The user may have narrowed the permissions.
	if old, err := os.Stat(s.path); err == nil && old.Size() > 0 {
		_ = os.Chmod(string(g), old.Mode().Perm()) // some file systems have none
	}
	durable.SyncFolder(g.dir())
	durable.SyncFolder(s.dir())
	if err := s.link(s.linkText(g), s.path); err != nil {
		return err
	}
	durable.SyncFolder(filepath.Dir(s.path))
	return nil
}

// adopt turns a plain copy of a snapshot into a generation.
func (s shelf) adopt(ctx context.Context) (generation, error) {
	g, err := s.newGeneration()
	if err == nil {
		_, err = generation(s.path).copyTo(ctx, g)
	}
	if err == nil {
		err = s.makeCurrent(g)
	}
	if err != nil {
		return "", err
	}
	for _, log := range parts[1:] {
		_ = os.Remove(s.path + log) // one that stays counts as a stray log
	}
	return g, g.noteCarried("")
}

// hasStrayLog holds where an older client, which does not follow the link, has written.
func (s shelf) hasStrayLog() bool { return exists(s.path + logSuffix) }

// putAwayStrayLog keeps such a client from replaying its log onto the next generation.
func (s shelf) putAwayStrayLog(current generation) error {
	if !s.hasStrayLog() {
		return nil
	}
	to := s.keptPath(time.Now().UTC().Format("20060102T150405")) + logSuffix
	if current != "" && !exists(string(current)+logSuffix) {
		to = current.beside(strayLogFile)
	}
	s.Log.Warnf("%s is the log of a client that opened the snapshot for writing; its changes do not reach the new one. Open the snapshot read-only.", s.path+logSuffix)
	return os.Rename(s.path+logSuffix, to)
}
