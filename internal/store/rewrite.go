package store

// DuckDB never overwrites what is deleted. The values stay in freed blocks, in
// the row groups that still have live rows, and in statistics and dictionaries.
// Only a new file is free of them, so a purge ends with a rewrite.
//
// The new file is made in the spool folder and renamed into place. It alone lacks
// the setting that calls for a rewrite, so a kill leaves the job to the next writer.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"source-salesforce/internal/durable"
	"source-salesforce/internal/fault"
)

const rewriteDueKey = "rewrite_due"

// Path is the file's, with no links in it.
func (w *Workbench) Path() string { return w.s.path }

// RewriteDue reports whether the file still has the bytes of something that a Purge removed.
func (w *Workbench) RewriteDue() bool { return w.s.setting(rewriteDueKey) != "" }

// Rewrite replaces the file with one that has only its present contents, the
// user's included. Readers are admitted meanwhile, and keep the old file. It is the last call of its Work.
func (w *Workbench) Rewrite() {
	s := w.s
	if s.options.ReadOnly || s.access == forReading && !s.idle.isEmpty() {
		s.fail(errWriteNeeded)
	}
	if s.err != nil {
		return
	}
	s.restoreIndexes()
	s.exec("USE memory")
	// This folds the log in. The read lock then keeps out a writer, whose commits the rename would lose.
	s.fail(s.detach())
	if s.err == nil {
		s.fail(s.whileHeld(s.ctx, func() error { return s.attachToRead(s.ctx) }))
	}
	if s.err == nil && hasLog(s.path) {
		s.fail(fault.Transientf("another process wrote %s just before it was to be rewritten", s.path).Fix("Run again."))
	}
	if s.err == nil {
		s.fail(explainRewrite(s.path, s.replaceWithFresh()))
	}
	s.fail(s.detach())
}

func (s *session) replaceWithFresh() error {
	fresh := filepath.Join(s.scratchDir, "rewritten.duckdb")
	defer removeDatabase(fresh)
	// This session writes, though only to the new file.
	copier := &session{file: &file{path: s.path, options: s.options, conn: s.conn, memoryMB: s.memoryMB, access: forWriting}, ctx: s.ctx}
	copier.copyDatabase(alias, fresh, fmt.Sprintf("DELETE FROM %s WHERE key IN ('%s', '%s', '%s')", settingsTable.in(freshAlias), rewriteDueKey, wasteKey, writtenTablesKey))
	s.memoryMB = copier.memoryMB
	if copier.err != nil {
		return copier.err
	}
	written, err := os.OpenFile(fresh, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	copyAttributes(fresh, s.path)
	if err := errors.Join(written.Sync(), written.Close()); err != nil {
		return err
	}
	if s.wasReplaced() {
		return fault.Transientf("%w", errSwapped).Fix("Run again.")
	}
	if !hasReadLocks {
		// Such a system cannot replace a file that is open.
		if err := s.detach(); err != nil {
			return err
		}
	}
	if err := os.Rename(fresh, s.path); err != nil {
		return err
	}
	durable.SyncFolder(filepath.Dir(s.path))
	s.waste = 0
	return nil
}

func explainRewrite(path string, err error) error {
	if err == nil {
		return nil
	}
	if cause := diskFull.FindString(err.Error()); cause != "" {
		return fault.Configf("the disk is too full to rewrite %s (%s), so it still has the bytes of what was removed", path, cause).
			Fix("Free as much room as the file takes in %s, and run again.", filepath.Dir(path))
	}
	return fmt.Errorf("%s could not be rewritten, and still has the bytes of what was removed: %w", path, err)
}

// removeDatabase leaves what it cannot remove to whoever clears the folder.
func removeDatabase(path string) {
	for _, suffix := range append([]string{""}, logSuffixes...) {
		_ = os.Remove(path + suffix)
	}
}
