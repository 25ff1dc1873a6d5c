// Package erase removes records from a DuckDB file for good.
//
// An erase has four steps, each of which commits by itself:
//
//  1. The Ids are noted in the file. Nothing else of the records is kept.
//  2. Their rows leave the object's table, the tables of its history objects, and
//     the histories of both (stored.go).
//  3. Package files removes the contents that were downloaded for those rows.
//  4. Package purge rewrites the file.
//
// Invariants:
//
//   - Once the Ids are noted, the next sync, erase or publish does the steps that are left.
//   - To the engine, the org no longer has the records (filter.go). So no read
//     brings them back, and no comparison misses them.
//   - A sync removes the rows again if something else has put them back.
package erase

import (
	"context"
	"errors"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/files"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/purge"
	"source-salesforce/internal/store"
)

// Report says what an erase did to the file.
type Report struct {
	Object string `json:"object"`
	// IDs counts the distinct Ids that were given.
	IDs     int    `json:"ids"`
	Removed []Rows `json:"removed"`
	// Files counts the downloaded contents that were removed.
	Files int64 `json:"files_removed"`
	// NotFound holds the Ids that no row had. They stay out as the others do.
	NotFound []string `json:"not_found"`
	// Documents holds the ContentDocuments that are linked to the records, and stay.
	Documents []string `json:"linked_documents,omitempty"`
	Rewritten bool     `json:"file_rewritten"`
}

// Run erases records of an object from the DuckDB file at path. ids are as ParseIDs
// returns them. The report is nil unless they were noted.
func Run(ctx context.Context, path, object string, ids []string, log logs.Logger) (report *Report, err error) {
	err = withFile(ctx, path, log, func(db *store.DB) error {
		var unreached []string
		err := db.Work(ctx, func(w *store.Workbench) (err error) {
			if report == nil {
				report, unreached, err = stored{w}.begin(object, ids, log)
			}
			return err
		})
		if err != nil {
			return err
		}
		if err := report.finish(ctx, db, log); err != nil || len(unreached) == 0 {
			return err
		}
		return fault.Configf("the records' rows stay in %s, where the column that names the record is missing or hashed", strings.Join(unreached, " and ")).
			Fix("Let that field be read in clear, sync, and erase again; or drop the table and leave its object out.")
	})
	return report, err
}

// begin checks the request and notes its Ids.
func (s stored) begin(given string, ids []string, log logs.Logger) (report *Report, unreached []string, err error) {
	holdings := s.Holdings()
	object, err := resolve(holdings, strings.TrimSpace(given))
	if err == nil {
		err = s.checkPrefixes(holdings, object, ids)
	}
	if err != nil {
		return nil, nil, err
	}
	report = &Report{Object: object, IDs: len(ids), Removed: []Rows{}, NotFound: s.absent(holdings, object, ids)}
	s.note(object, ids)
	report.Documents = s.sharedDocuments(holdings, ids)
	unreached = s.outOfReach(holdings, object)
	if s.Err() != nil {
		return nil, nil, s.Err()
	}
	for _, h := range affected(holdings, []string{strings.ToLower(object)}) {
		purge.WarnIfDropped(&h, log)
	}
	return report, unreached, nil
}

// finish does the steps that are left of every erase.
func (r *Report) finish(ctx context.Context, file purge.File, log logs.Logger) error {
	removed, err := removeRows(ctx, file)
	if err != nil {
		return err
	}
	r.Removed = append(r.Removed, removed...)
	// A folder that is out of reach does not keep the old bytes in the file.
	var unremoved error
	r.Files, unremoved = files.Prune(ctx, file)
	r.Rewritten, err = purge.Finish(ctx, file, log)
	return errors.Join(unremoved, err)
}

func removeRows(ctx context.Context, file purge.File) (removed []Rows, err error) {
	err = file.Work(ctx, func(w *store.Workbench) error {
		removed = stored{w}.remove()
		return nil
	})
	return removed, err
}

func withFile(ctx context.Context, path string, log logs.Logger, work func(*store.DB) error) error {
	if _, err := store.ExistingPath(path); err != nil {
		return err
	}
	if follower := store.Follower(path); follower != "" {
		return fault.Transientf("%s is being followed by %s, and has room for one writer", path, follower).
			Fix("Stop that sync --follow, run this again, and then start the follower; it carries on where it stopped.")
	}
	db, err := store.Open(ctx, path, store.Options{Log: log})
	if err != nil {
		return err
	}
	return errors.Join(work(db), db.Close())
}

// Finisher is the publish.Finisher that completes an interrupted erase or scrub.
type Finisher struct{ Log logs.Logger }

// Due reports whether there is one.
func (Finisher) Due(w *store.Workbench) bool { return w.RewriteDue() || len(stored{w}.due()) > 0 }

// Finish opens the file at path for writing.
func (f Finisher) Finish(ctx context.Context, path string) error {
	f.Log.Infof("Finishing an erase or a scrub that was interrupted")
	return withFile(ctx, path, f.Log, func(db *store.DB) error { return new(Report).finish(ctx, db, f.Log) })
}
