package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"source-salesforce/internal/store"
)

// Nothing here fails a publish: a generation that stays is tried again by the next one.

// holder is the strongest claim that a client has on a file.
type holder int

const (
	nobody holder = iota
	reader
	writer
)

// clearDrafts removes what a killed publish left.
func (s shelf) clearDrafts(current generation) {
	for _, g := range s.generations() {
		if g != current && g.isDraft() && !g.isForwarder() {
			_ = os.RemoveAll(g.dir())
		}
	}
}

// isForwarder holds for a generation whose file has given way to a link to the
// path. That serves a client that had followed the old link, but not yet opened the file.
func (g generation) isForwarder() bool {
	info, err := os.Lstat(string(g))
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// retireAllBut frees the other generations. replaced is the one that was current until just now, if any.
func (s shelf) retireAllBut(ctx context.Context, current, replaced generation) {
	for _, g := range s.generations() {
		switch {
		case g == current:
		case g.isForwarder():
			if replaced != "" {
				_ = os.RemoveAll(g.dir())
			}
		case !s.mayRemove(ctx, g, g == replaced):
		case g == replaced:
			s.forward(g)
		default:
			_ = os.RemoveAll(g.dir())
		}
	}
}

func (s shelf) forward(g generation) {
	for _, log := range parts[1:] {
		_ = os.Remove(string(g) + log)
	}
	if s.link(filepath.Join("..", "..", filepath.Base(s.path)), string(g)) == nil {
		_ = os.Remove(g.beside(manifestFile))
		_ = os.Remove(g.beside(carriedFile))
	}
}

// mayRemove first moves into sight a generation that has work of the user's.
func (s shelf) mayRemove(ctx context.Context, g generation, justReplaced bool) bool {
	if held := holderOf(string(g)); held != nobody {
		if held == writer && justReplaced {
			s.Log.Warnf("A client has %s open for writing; what it writes from now on does not reach the new snapshot. Open it read-only.", s.path)
		}
		return false
	}
	_ = os.Rename(g.beside(strayLogFile), string(g)+logSuffix) // there is seldom one
	if info, err := os.Stat(string(g)); g.isDispensable() || errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return true
	}
	contents, err := s.lookInto(ctx, g)
	switch {
	case errors.Is(err, store.ErrUnreadable):
		return s.keep(g, "cannot be read, and may have tables of yours")
	case err != nil:
		return false
	case len(contents.Foreign) > 0:
		return s.keep(g, "has the "+contents.Foreign[0].Kind+" "+contents.Foreign[0].String()+", and changes that the current one lacks")
	}
	return true
}

func (s shelf) lookInto(ctx context.Context, g generation) (store.SnapshotContents, error) {
	opened, err := s.File.OpenDraft(ctx, string(g))
	if err != nil {
		return store.SnapshotContents{}, err
	}
	contents, err := opened.Contents(ctx)
	return contents, errors.Join(err, opened.Close())
}

func (s shelf) keptPath(name string) string {
	extension := filepath.Ext(s.path)
	return strings.TrimSuffix(s.path, extension) + "-kept-" + name + extension
}

// keep reports whether it has moved the generation's files.
func (s shelf) keep(g generation, why string) bool {
	to := s.keptPath(filepath.Base(g.dir()))
	// The file goes last, so that a kill leaves the rest of the move to the next publish.
	for i := len(parts) - 1; i >= 0; i-- {
		if err := os.Rename(string(g)+parts[i], to+parts[i]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false
		}
	}
	s.Log.Warnf("An earlier snapshot %s. It is kept as %s; take what you need from it, and remove it.", why, to)
	return true
}
