package files

import (
	"context"
	"errors"
	"io/fs"

	"source-salesforce/internal/fault"
)

// shelf is a database with the folder of its files.
type shelf struct {
	db   Database
	path string
	// folder is nil if it does not exist.
	folder *folder
}

// openShelf takes in what a killed run left.
func openShelf(ctx context.Context, db Database, m *manifest) (*shelf, error) {
	sh := &shelf{db: db, path: m.Folder}
	var err error
	sh.folder, err = openFolder(m.Folder, m.Incoming)
	if errors.Is(err, fs.ErrNotExist) {
		return sh, nil
	}
	if err == nil {
		err = sh.folder.recover(ctx, db)
	}
	if err != nil {
		sh.close()
		return nil, explain(err, m.Folder)
	}
	return sh, nil
}

func (sh *shelf) close() {
	if sh.folder != nil {
		sh.folder.close()
	}
}

// errNoFolder is in the chain of the error for files that have to go and cannot be reached.
var errNoFolder = errors.New("files have to be removed, but their folder is not there")

func (sh *shelf) remove(name string) error {
	if sh.folder == nil {
		return fault.Configf("%w: %s", errNoFolder, sh.path).
			Fix("Put it back, or sync with files_path set to its new place. If it is gone for good, make an empty folder there.")
	}
	return sh.folder.remove(name)
}
