package folder

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/disk"
)

const (
	maxLedgerBytes = 64 << 20
	// saveInterval bounds the work that has to be done again after a kill.
	saveInterval = 2 * time.Second
)

// entry is what the ledger says of one file.
type entry struct {
	Stamp  Stamp          `json:"stamp"`
	Record publish.Record `json:"record"`
	// Columns is saved before a file with them is put in place. Until that is done, the file has FormerColumns.
	Columns       []string `json:"columns"`
	FormerColumns []string `json:"former_columns,omitempty"`
}

// ledger is the list of our files, by name.
type ledger struct {
	place Place
	name  string

	guard   sync.Mutex
	entries map[string]entry
	unsaved bool
	savedAt time.Time
}

// readLedger takes a missing or damaged ledger for an empty one.
func readLedger(ctx context.Context, place Place, extension string) (*ledger, error) {
	l := &ledger{place: place, name: ownFolder + "/" + extension + ".json", savedAt: time.Now()}
	var text []byte
	file, err := place.Open(ctx, l.name)
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(file, maxLedgerBytes))
		_ = file.Close() // it was only read
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if json.Unmarshal(text, &l.entries) != nil || l.entries == nil {
		l.entries = map[string]entry{}
	}
	return l, nil
}

func (l *ledger) entry(name string) entry {
	l.guard.Lock()
	defer l.guard.Unlock()
	return l.entries[name]
}

// claim is a name that a publish may write.
type claim struct {
	name string
	// columns are the table's, and present those of the file that has the name now.
	columns, present []string
}

// announce saves the columns of files that are about to be written, so that they are known for ours after a kill.
func (l *ledger) announce(ctx context.Context, claims []claim) error {
	l.guard.Lock()
	defer l.guard.Unlock()
	for _, c := range claims {
		if e := l.entries[c.name]; !slices.Equal(e.Columns, c.columns) {
			e.Columns = c.columns
			e.FormerColumns = c.present
			l.entries[c.name] = e
			l.unsaved = true
		}
	}
	return l.saveLocked(ctx)
}

// note takes in a file that has been put in place.
func (l *ledger) note(ctx context.Context, name string, stamp Stamp, record publish.Record) {
	l.guard.Lock()
	defer l.guard.Unlock()
	e := l.entries[name]
	e.Stamp = stamp
	e.Record = record
	l.entries[name] = e
	l.unsaved = true
	if time.Since(l.savedAt) >= saveInterval {
		_ = l.saveLocked(ctx) // the save at the end reports a failure that lasts
	}
}

func (l *ledger) save(ctx context.Context) error {
	l.guard.Lock()
	defer l.guard.Unlock()
	return l.saveLocked(ctx)
}

func (l *ledger) saveLocked(ctx context.Context) error {
	if !l.unsaved {
		return nil
	}
	text, err := json.Marshal(l.entries)
	if err != nil {
		return err
	}
	path := l.place.NewPath()
	defer func() { _ = os.Remove(path) }() // Put may have moved it
	if err := os.WriteFile(path, text, 0o666); err != nil {
		return disk.Explain(err)
	}
	_, err = l.place.Put(ctx, path, l.name)
	l.unsaved = err != nil
	l.savedAt = time.Now()
	return err
}
