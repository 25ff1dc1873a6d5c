// Package purge makes the old bytes leave a DuckDB file and its side files, once
// package erase or package scrub has removed the values from its tables.
//
// The file notes that this is due, in the transaction that removes the values. So
// whichever writer comes next does it, however the last one ended. The targets
// are cleaned by their next publish.
package purge

import (
	"context"
	"fmt"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/listing"
	"source-salesforce/internal/local"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/store"
)

// File is what a purge needs of a *store.DB.
type File interface {
	Work(ctx context.Context, action func(*store.Workbench) error) error
}

// Finish does what is due, and reports whether anything was. Opening the file for
// writing has emptied its spool folder, and writing it has removed its idle file.
func Finish(ctx context.Context, file File, log logs.Logger) (rewritten bool, err error) {
	err = file.Work(ctx, func(w *store.Workbench) error {
		rewritten = w.RewriteDue()
		if !rewritten {
			return nil
		}
		log.Infof("Rewriting %s, so that the old bytes leave it", w.Path())
		if err := publish.ClearNotes(w.Path()); err != nil {
			return fmt.Errorf("remove the working files of earlier publishes: %w", err)
		}
		if err := listing.RemoveAll(w.Path()); err != nil {
			return fmt.Errorf("remove the listings of interrupted sweeps: %w", err)
		}
		w.Rewrite()
		return nil
	})
	return rewritten && err == nil, err
}

// Unfinished is the section of a file that is due for its rewrite.
type Unfinished struct {
	RewriteDue bool `json:"rewrite_due"`
}

const unfinishedNote = "it still has the bytes of what was erased or scrubbed"

// Lines implements local.Section.
func (Unfinished) Lines() []string {
	return []string{"The file is due for a rewrite: " + unfinishedNote + ". The next sync, erase or publish does that."}
}

// Feature has sync finish an interrupted purge, and verify and status tell of one.
func Feature(log logs.Logger) local.Feature {
	return local.Feature{
		Name: "purge",
		Resume: func(ctx context.Context, file local.File) error {
			_, err := Finish(ctx, file, log)
			return err
		},
		Verify: func(ctx context.Context, run *local.Run, _ engine.Check) (local.Section, error) {
			section, err := status(ctx, run.File)
			if section != nil {
				err = &fault.Error{Kind: fault.System, Cause: fmt.Errorf("%w: %s", local.ErrDiffers, unfinishedNote), Remedy: "Run sync."}
			}
			return section, err
		},
		Status: status,
	}
}

func status(ctx context.Context, file local.File) (section local.Section, err error) {
	err = file.Work(ctx, func(w *store.Workbench) error {
		if w.RewriteDue() {
			section = Unfinished{RewriteDue: true}
		}
		return nil
	})
	return section, err
}

// WarnIfDropped says so if the holding's table has left the file, as a publish then never touches a target's copy of it.
func WarnIfDropped(h *store.Holding, log logs.Logger) {
	if len(h.Places) == 0 || h.Places[0].IsHistory {
		log.Warnf("The file has no table %s. A target that still has one keeps its values until the object is synced and published again, or you drop the table there.", h.Table)
	}
}
