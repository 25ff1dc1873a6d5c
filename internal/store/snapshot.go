package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"source-salesforce/internal/fault"
)

// moveToSnapshot swaps the attached file for a private copy if a writer is at
// work, so that the writer waits only for the copying. DuckDB's read lock keeps
// the file and its log still meanwhile. It is for systems on which a writer
// cannot go on in a copy of its own.
func (s *session) moveToSnapshot() {
	if _, err := os.Stat(s.path + lockSuffix); err != nil {
		return
	}
	snapshot := filepath.Join(s.scratchDir, "snapshot.duckdb")
	for _, suffix := range []string{"", walSuffix} {
		original, err := os.Open(s.path + suffix)
		if suffix == walSuffix && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			s.fail(err)
			return
		}
		// Closing any descriptor of a file drops the process's POSIX locks on it, so that comes last.
		defer func() { _ = original.Close() }()
		// Where the system lets an open file be removed, not even a kill leaves the copy behind.
		defer func() { _ = os.Remove(snapshot + suffix) }()
		if err := copyTo(snapshot+suffix, original); err != nil {
			s.fail(fault.Configf("cannot copy %s to read it beside its writer: %w", s.path, err).
				Fix("Set TMPDIR to a folder with room for the file, or stop the writer."))
			return
		}
	}
	s.exec("DETACH " + alias)
	s.exec(fmt.Sprintf("ATTACH %s AS %s (TYPE duckdb, READ_ONLY)", literal(snapshot), alias))
	if s.err != nil {
		s.access = detached
	}
}

func copyTo(path string, from io.Reader) error {
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
