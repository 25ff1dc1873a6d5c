package files

// The ledger is written in batches, so a kill can leave files that it does not
// know. The journal names each before it is renamed into place. The next run takes
// those that arrived into the ledger, and so neither fetches them again nor takes
// them for somebody else's.

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"source-salesforce/internal/store"
)

const journalName = "journal"

// arrival is a line of the journal.
type arrival struct {
	entry
	// Replaces is the file's former name, if that was another.
	Replaces string `json:"replaces,omitempty"`
}

// journal is made at its first line.
type journal struct {
	folder *folder
	file   *os.File
}

func (j *journal) write(line arrival) error {
	text, err := json.Marshal(line)
	if err != nil {
		return err
	}
	if j.file == nil {
		if err := j.folder.MkdirAll(j.folder.incoming, directoryMode); err != nil {
			return err
		}
		if j.file, err = j.folder.OpenFile(path.Join(j.folder.incoming, journalName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
			return err
		}
	}
	// The line starts with its break, so that one which a full disk cut short spoils no other.
	_, err = j.file.Write(append([]byte{'\n'}, text...))
	return err
}

// clear is for when the ledger has all that the journal had.
func (j *journal) clear() error {
	if j.file == nil {
		return nil
	}
	return j.file.Truncate(0)
}

func (j *journal) close() error {
	if j.file == nil {
		return nil
	}
	return j.file.Close()
}

// readJournal passes over the lines that are damaged.
func readJournal(from io.Reader) ([]arrival, error) {
	var lines []arrival
	scanner := bufio.NewScanner(from)
	for scanner.Scan() {
		var line arrival
		if json.Unmarshal(scanner.Bytes(), &line) == nil && line.Status == stored && pathShape.MatchString(line.Path) {
			lines = append(lines, line)
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return lines, nil
	}
	return lines, scanner.Err()
}

// recover takes in what a killed run left, and removes its unfinished downloads.
func (f *folder) recover(ctx context.Context, db Database) error {
	file, err := f.Open(path.Join(f.incoming, journalName))
	if errors.Is(err, fs.ErrNotExist) {
		return f.RemoveAll(f.incoming)
	}
	if err != nil {
		return err
	}
	lines, err := readJournal(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	arrived := map[fileKey]entry{}
	for _, line := range lines {
		whole, err := f.holds(ctx, &line.entry)
		if err != nil {
			return err
		}
		if !whole {
			continue
		}
		if err := f.remove(line.Replaces); err != nil {
			return err
		}
		arrived[fileKey{line.Object, line.Field, line.ID}] = line.entry
	}
	if err := f.record(ctx, db, slices.Collect(maps.Values(arrived))); err != nil {
		return err
	}
	return f.RemoveAll(f.incoming)
}

// record writes entries to the ledger, behind their files.
func (f *folder) record(ctx context.Context, db Database, entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	f.syncDirectories(entries)
	return db.Work(ctx, func(w *store.Workbench) error {
		err := keepLedger(w)
		if err == nil {
			putEntries(w, entries)
		}
		return err
	})
}
