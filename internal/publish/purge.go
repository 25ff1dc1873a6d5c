package publish

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"source-salesforce/internal/store"
)

// Finisher completes a purge of the file that a kill has interrupted.
type Finisher interface {
	Due(*store.Workbench) bool
	// Finish is called with the file closed.
	Finish(ctx context.Context, path string) error
}

// openFinished opens the file once it holds nothing that was meant to leave it.
func (r *run) openFinished(ctx context.Context, path string) (*store.Export, error) {
	file, err := store.OpenExport(ctx, path, r.notes.scratchDir(), r.Log)
	if err != nil || r.Finisher == nil || r.Check {
		return file, err
	}
	var due bool
	err = file.Work(ctx, func(w *store.Workbench) error {
		due = r.Finisher.Due(w)
		return nil
	})
	if err == nil && !due {
		return file, nil
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	if err := r.Finisher.Finish(ctx, path); err != nil {
		return nil, err
	}
	return store.OpenExport(ctx, path, r.notes.scratchDir(), r.Log)
}

// needsPurge reports whether the target may have bytes that the file's table has been purged of.
func needsPurge(held Held, table *Table) bool {
	return table.Purge != "" && held.Record.Purge != table.Purge
}

// withoutClean leaves out the tables that --objects does not name, unless the target is due for their purge.
func (r *run) withoutClean(tables []*Table, held []Held) (keptTables []*Table, keptHeld []Held) {
	for i, table := range tables {
		if isChosen(r.Objects, table) || !r.Check && held[i].Exists && needsPurge(held[i], table) {
			keptTables = append(keptTables, table)
			keptHeld = append(keptHeld, held[i])
		}
	}
	return keptTables, keptHeld
}

// ClearNotes removes the rows and keys that publishes have left beside the DuckDB file
// at path. It passes over a publish that is under way, which clears up after itself.
func ClearNotes(path string) error {
	path, err := store.ExistingPath(path)
	if err != nil {
		return err
	}
	targets, err := os.ReadDir(path + notesSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, target := range targets {
		if target.IsDir() {
			err = errors.Join(err, clearNotesIn(filepath.Join(path+notesSuffix, target.Name())))
		}
	}
	return err
}

func clearNotesIn(dir string) error {
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetPermissions(0o644))
	if locked, err := lock.TryLock(); !locked {
		return err
	}
	return errors.Join(os.RemoveAll(filepath.Join(dir, scratchDir)), os.RemoveAll(filepath.Join(dir, stampsDir)), os.RemoveAll(filepath.Join(dir, summaryFile)), lock.Unlock())
}
