package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"

	"golang.org/x/sync/errgroup"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/local"
	"source-salesforce/internal/store"
)

// The kinds of Finding that only verify has.
const (
	missing  = "missing"
	altered  = "altered"
	leftover = "leftover"
)

// Verification is the files' part of verify.
type Verification struct {
	// Result is one of local.Equal, local.Differs and local.Repaired.
	Result string `json:"result"`
	// Missing counts the files that are lost, and those that no sync has got to.
	Missing int64 `json:"missing"`
	Altered int64 `json:"altered"`
	// Leftover counts the files that a sync would remove.
	Leftover int64 `json:"leftover"`
	Holdings
}

// Lines implements local.Section.
func (v *Verification) Lines() []string {
	line := "Files: " + v.summary() + counted(v.Missing, missing) + counted(v.Altered, altered) + counted(v.Leftover, leftover) + ": " + v.Result
	return append([]string{line}, v.lines()...)
}

func (v *Verification) differences() int64 { return v.Missing + v.Altered + v.Leftover + v.Failed }

func verify(ctx context.Context, run *local.Run, check engine.Check, watch func(Progress)) (local.Section, error) {
	if check.Repair {
		return repair(ctx, run, check.Deep, watch)
	}
	sc, err := viewScope(ctx, run)
	if err != nil {
		return nil, err
	}
	result, err := (&audit{scope: sc, run: run, deep: check.Deep}).do(ctx)
	if err != nil {
		return nil, err
	}
	return result, result.verdict("Run verify again with --repair to fetch them.")
}

func (v *Verification) verdict(remedy string) error {
	if v.differences() == 0 {
		return nil
	}
	v.Result = local.Differs
	return &fault.Error{Kind: fault.System, Cause: fmt.Errorf("%w in %s of %s", local.ErrDiffers, files(v.differences()), v.Folder), Remedy: remedy}
}

// repair reports what it found if it mended all of that, and otherwise what is left.
func repair(ctx context.Context, run *local.Run, deep bool, watch func(Progress)) (local.Section, error) {
	sc, err := openScope(ctx, run)
	if err != nil {
		return nil, err
	}
	// A pass without downloads brings the ledger and the folder to where they can be compared.
	tidying := newPass(sc, run, nil)
	tidying.resting = true
	if err := tidying.run(ctx, run.File); err != nil && !errors.Is(err, errResting) {
		return nil, err
	}
	found, err := (&audit{scope: sc, run: run, deep: deep, mends: true}).do(ctx)
	if err != nil {
		return nil, err
	}
	if err := newPass(sc, run, watch).run(ctx, run.File); err != nil {
		return nil, err
	}
	left, err := (&audit{scope: sc, run: run, deep: deep && found.Altered > 0}).do(ctx)
	if err != nil {
		return nil, err
	}
	if err := left.verdict("Mend what the lines above name. An altered file of a deleted record cannot be fetched again: restore or delete it."); err != nil {
		return left, err
	}
	if found.differences() == 0 && tidying.meter.read().Removed == 0 {
		return left, nil
	}
	found.Result = local.Repaired
	found.Stored = left.Stored
	found.StoredBytes = left.StoredBytes
	found.Leftover += tidying.meter.read().Removed
	return found, nil
}

// audit compares the folder with the ledger, and the ledger with the tables.
type audit struct {
	scope
	run  *local.Run
	deep bool
	// mends has the ledger changed, so that the next pass fetches what is lost or altered.
	mends bool

	// folder is nil if it does not exist.
	folder *folder
	result Verification
}

func (a *audit) do(ctx context.Context) (_ *Verification, err error) {
	a.folder, err = openFolder(a.manifest.Folder, a.manifest.Incoming)
	if err == nil {
		defer a.folder.close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, explain(err, a.manifest.Folder)
	}
	if err := a.run.File.Work(ctx, a.compareWithTables); err != nil {
		return nil, err
	}
	for i := range a.sources {
		s := &a.sources[i]
		if streamOf(a.run, s.Object) == nil {
			continue
		}
		err := eachPage(ctx, a.run.File, &s.source, s.obsolete, a.listLeftovers)
		if err == nil {
			err = eachPage(ctx, a.run.File, &s.source, holdsAFile, func(page []entry) error { return a.compareWithDisk(ctx, &s.source, page) })
		}
		if err != nil {
			return nil, explain(err, a.manifest.Folder)
		}
	}
	return &a.result, nil
}

func (a *audit) compareWithTables(w *store.Workbench) error {
	a.result = Verification{Result: local.Equal, Holdings: holdingsOf(w, a.manifest.Folder, a.fetched())}
	due := isFresh(a.manifest.MaxBytes)
	for _, s := range a.fetched() {
		backlog := backlogOf(w, s, due, a.manifest.MaxBytes)
		if backlog.total() == 0 {
			continue
		}
		a.result.Missing += backlog.total()
		for _, t := range tasksAfter(w, s, "", due) {
			a.result.list(missing, &entry{Object: s.Object, Field: s.Field, ID: t.id}, "no sync has got to this version")
		}
	}
	return nil
}

func (a *audit) listLeftovers(page []entry) error {
	for i := range page {
		if page[i].Path != "" {
			a.result.Leftover++
			a.result.list(leftover, &page[i], "its record or field is gone, or has no content")
		}
	}
	return nil
}

func (a *audit) compareWithDisk(ctx context.Context, s *source, page []entry) error {
	kinds := make([]string, len(page))
	group, looking := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range page {
		group.Go(func() (err error) {
			kinds[i], err = a.inspect(looking, &page[i])
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var lost, spoilt []entry
	for i, kind := range kinds {
		switch kind {
		case missing:
			a.result.Missing++
			a.result.list(missing, &page[i], "it is not in the folder")
			lost = append(lost, page[i])
		case altered:
			a.result.Altered++
			a.result.list(altered, &page[i], "it is not what was downloaded")
			spoilt = append(spoilt, page[i].outdated())
		}
	}
	if !a.mends {
		return nil
	}
	return errors.Join(a.warnOfLosses(ctx, s, lost), forget(ctx, a.run.File, lost), rewrite(ctx, a.run.File, spoilt))
}

// warnOfLosses names the lost files that no repair can bring back.
func (a *audit) warnOfLosses(ctx context.Context, s *source, lost []entry) error {
	if len(lost) == 0 {
		return nil
	}
	live, err := liveRecords(ctx, a.run.File, s, column(lost, func(e *entry) string { return e.ID }))
	for i := 0; err == nil && i < len(lost); i++ {
		if _, found := live[lost[i].ID]; !found {
			a.run.Log.Warnf("%s is lost for good, as its record is deleted; it leaves meta.files", lost[i].name())
		}
	}
	return err
}

// inspect returns missing, altered or "".
func (a *audit) inspect(ctx context.Context, e *entry) (string, error) {
	if err := context.Cause(ctx); err != nil || a.folder == nil {
		return missing, err
	}
	info, err := a.folder.look(e.Path)
	switch {
	case info == nil:
		return missing, err
	case !info.Mode().IsRegular() || info.Size() != e.Bytes:
		return altered, nil
	case !a.deep:
		return "", nil
	}
	if whole, err := a.folder.holds(ctx, e); !whole {
		return altered, err
	}
	return "", nil
}
