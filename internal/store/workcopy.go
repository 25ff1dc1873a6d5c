package store

// DuckDB cannot write a file that another process is reading. But a reader
// holds the file and not its name, so a copy can be renamed into its place. The
// reader keeps the old file and its answers, and the writer takes the new one.
//
// The copy is renamed before anything is written to it. So the path names the
// same bytes before and after, and a write-ahead log beside it fits both. A kill
// leaves at most a file in the spool folder, which the next writer empties.

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"source-salesforce/internal/durable"
)

// copyStepBytes is how much is copied between two looks at the context.
const copyStepBytes = 64 << 20

var errSwapped = errors.New("the file was replaced while it was being copied")

// workCopy is a copy of the file on its way to taking the file's place.
type workCopy struct {
	file *os.File
	// path names the original, and original is that as it was when the copying began.
	path     string
	original fs.FileInfo
	// lock keeps out a writer, whose commits the rename would throw away.
	lock readLock
}

// replaceWithCopy leaves the readers of the file at path behind. It returns errWriter if the file has a writer.
func replaceWithCopy(ctx context.Context, path, scratchDir string) error {
	c, err := newWorkCopy(path, scratchDir)
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.fill(ctx); err != nil {
		return err
	}
	return c.install()
}

// newWorkCopy makes an empty copy in dir. This process must not have the file
// attached, since closing any descriptor of it drops DuckDB's lock.
func newWorkCopy(path, dir string) (_ *workCopy, err error) {
	// A rename ignores the file's own mode, so the file is opened for writing to respect it.
	c := &workCopy{path: path, lock: readLock{flag: os.O_RDWR}}
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	if err := c.lock.take(path); err != nil {
		return nil, err
	}
	if c.original, err = c.lock.file.Stat(); err != nil {
		return nil, err
	}
	if c.file, err = os.CreateTemp(dir, "copy-*.duckdb"); err != nil {
		return nil, err
	}
	// A reader that took the copy before its writer did would call for another copy.
	return c, lockForWriting(c.file)
}

// fill copies the contents. File systems that can share blocks between files do so.
func (c *workCopy) fill(ctx context.Context) error {
	for ctx.Err() == nil {
		switch _, err := io.CopyN(c.file, c.lock.file, copyStepBytes); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
	return ctx.Err()
}

// install renames the copy into place, unless somebody has put another file there.
func (c *workCopy) install() error {
	copyAttributes(c.file.Name(), c.path)
	if err := c.file.Sync(); err != nil {
		return err
	}
	if now, _ := os.Stat(c.path); !isUnchanged(c.original, now) {
		return errSwapped
	}
	if err := os.Rename(c.file.Name(), c.path); err != nil {
		return err
	}
	durable.SyncFolder(filepath.Dir(c.path))
	return nil
}

// close removes a copy that was not installed. What it cannot remove goes with the spool folder.
func (c *workCopy) close() {
	// Closing the original may free its blocks, which is slow, so the copy stays locked until that is over.
	_ = c.lock.release()
	if c.file != nil {
		_ = os.Remove(c.file.Name())
		_ = c.file.Close()
	}
}
