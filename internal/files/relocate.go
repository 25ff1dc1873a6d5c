package files

import (
	"context"

	"source-salesforce/internal/local"
)

// relocate is for a files_path that names another folder than before. The ledger
// goes on claiming only the files that the user has brought along, so the others are
// fetched again. The old folder is left as it is.
func (sc *scope) relocate(ctx context.Context, run *local.Run) error {
	folder, err := openFolder(sc.manifest.Folder, sc.manifest.Incoming)
	if err != nil {
		return err
	}
	defer folder.close()
	if isDirectory(sc.formerFolder) {
		run.Log.Warnf("files_path was %s, and is now %s. The files that are not there are fetched again. Nothing in the old folder is removed from now on, not even by erase",
			sc.formerFolder, sc.manifest.Folder)
	}
	for i := range sc.manifest.Sources {
		s := &sc.manifest.Sources[i]
		err := eachPage(ctx, run.File, s, holdsAFile, func(page []entry) error { return folder.disown(ctx, run.File, s, page) })
		if err != nil {
			return err
		}
	}
	return nil
}

// disown forgets the entries whose files the folder lacks. That of a deleted
// record stays while its name is free, so that verify tells of the loss.
func (f *folder) disown(ctx context.Context, db Database, s *source, page []entry) error {
	var absent []string
	var foreign []entry
	for _, e := range page {
		occupant, err := f.look(e.Path)
		if err != nil {
			return err
		}
		ours, err := f.holds(ctx, &e)
		switch {
		case err != nil:
			return err
		case occupant == nil:
			absent = append(absent, e.ID)
		case !ours:
			foreign = append(foreign, e)
		}
	}
	if len(absent) > 0 {
		if _, err := forgetLive(ctx, db, s, absent); err != nil {
			return err
		}
	}
	return forget(ctx, db, foreign)
}
