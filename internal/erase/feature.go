package erase

import (
	"context"
	"fmt"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/files"
	"source-salesforce/internal/local"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/store"
)

// Section is what verify and status say of a file that has erased records.
type Section struct {
	Records int64 `json:"records"`
	// Found is the rows that the file has of them all the same. Only verify looks for those.
	Found []Rows `json:"found,omitempty"`
	// Unfinished is set while an erase that was interrupted has rows to remove.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Lines implements local.Section.
func (s *Section) Lines() []string {
	lines := []string{fmt.Sprintf("Erased records that are kept out: %d", s.Records)}
	for _, found := range s.Found {
		lines = append(lines, fmt.Sprintf("Rows of erased records in %s: %d", found.Table, found.Rows))
	}
	if s.Unfinished {
		lines = append(lines, "An erase was interrupted. The next sync, erase or publish finishes it.")
	}
	return lines
}

// keeper keeps the erased records out of one file, through all the polls of a follower.
type keeper struct {
	log logs.Logger
	// erased is nil while there are none. count is their number, by which a change shows.
	erased *list
	count  int64
}

// Feature keeps erased records out of sync and verify. It comes before the feature of package purge.
func Feature(log logs.Logger) local.Feature {
	k := &keeper{log: log}
	return local.Feature{Name: "erase", Resume: k.resume, Fetcher: k.filter, Verify: verify, Status: status}
}

func (k *keeper) resume(ctx context.Context, file local.File) error {
	removed, err := removeRows(ctx, file)
	if err != nil {
		return err
	}
	for _, rows := range removed {
		k.log.Infof("Rows of erased records removed from %s: %d", rows.Table, rows.Rows)
	}
	interrupted := false
	err = file.Work(ctx, func(w *store.Workbench) error {
		interrupted = w.RewriteDue()
		return nil
	})
	if err != nil || !interrupted {
		return err
	}
	// The run may lack the objects whose files have to go. A later sync of those tries again.
	if _, err := files.Prune(ctx, file); err != nil {
		k.log.Warnf("The files of erased records were not removed: %v", err)
	}
	return nil
}

func (k *keeper) filter(ctx context.Context, file local.File, org engine.Fetcher) (engine.Fetcher, error) {
	err := file.Work(ctx, func(w *store.Workbench) error {
		if count := (stored{w}).count(); count == 0 {
			k.erased = nil
		} else if k.erased == nil || count != k.count {
			k.erased = stored{w}.list()
			k.count = count
		}
		return nil
	})
	if err != nil || k.erased == nil {
		k.erased = nil // a list that was cut short is read again
		return org, err
	}
	return filter{Fetcher: org, erased: k.erased}, nil
}

func verify(ctx context.Context, run *local.Run, _ engine.Check) (local.Section, error) {
	section, err := describe(ctx, run.File, true)
	if section == nil {
		return nil, err
	}
	if len(section.Found) > 0 || section.Unfinished {
		err = &fault.Error{Kind: fault.System, Cause: fmt.Errorf("%w: it holds records that were erased", local.ErrDiffers), Remedy: "Run sync, which removes them."}
	}
	return section, err
}

func status(ctx context.Context, file local.File) (local.Section, error) {
	section, err := describe(ctx, file, false)
	if section == nil {
		return nil, err
	}
	return section, nil
}

// describe returns nil for a file without erased records, and after a failure.
func describe(ctx context.Context, file local.File, search bool) (*Section, error) {
	var section Section
	err := file.Work(ctx, func(w *store.Workbench) error {
		s := stored{w}
		section.Records = s.count()
		section.Unfinished = section.Records > 0 && len(s.due()) > 0
		if search {
			section.Found, _ = s.find()
		}
		return nil
	})
	if err != nil || section.Records == 0 {
		return nil, err
	}
	return &section, nil
}
