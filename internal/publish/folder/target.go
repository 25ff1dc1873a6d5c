package folder

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/disk"
)

const (
	// parallelTables lets uploads and waits for the disk overlap.
	parallelTables = 4
	// lastSaveTime is how long an interrupted run may take to save the ledger.
	lastSaveTime = 5 * time.Second
)

type target struct {
	place  Place
	format Format
	ledger *ledger
	// stamps and claims are as List found them.
	stamps map[string]Stamp
	claims []claim

	announced     sync.Once
	announceError error
	// converting lets one table at a time through DuckDB, which bounds memory.
	converting sync.Mutex
}

// New returns the target that keeps files of the format in the place, which it closes.
func New(place Place, format Format) publish.Target { return &target{place: place, format: format} }

func (t *target) Traits() publish.Traits {
	return publish.Traits{Encoding: t.format.Encoding(), Parallel: parallelTables}
}

func (t *target) nameOf(table *publish.Table) string {
	return fileName(table.Name, t.format.Extension())
}

func (t *target) List(ctx context.Context, tables []*publish.Table) (held []publish.Held, err error) {
	if t.ledger, err = readLedger(ctx, t.place, t.format.Extension()); err != nil {
		return nil, err
	}
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = t.nameOf(table)
	}
	if t.stamps, err = t.place.Stamps(ctx, names...); err != nil {
		return nil, err
	}
	for i, table := range tables {
		found, present := t.examine(ctx, table.Name, names[i])
		held = append(held, found)
		if found.Refusal == nil {
			t.claims = append(t.claims, claim{name: names[i], columns: columnNames(table), present: present})
		}
	}
	return held, ctx.Err()
}

// examine also returns the columns of a file that is ours.
func (t *target) examine(ctx context.Context, table, name string) (publish.Held, []string) {
	stamp, listed := t.stamps[name], t.ledger.entry(name)
	switch {
	case stamp == Stamp{}:
		return publish.Held{}, nil
	case stamp.Special:
		return publish.Held{Refusal: publish.NotOurs("link or folder", name)}, nil
	case stamp == listed.Stamp:
		return publish.Held{Exists: true, Record: listed.Record}, listed.Columns
	}
	found, err := t.inspect(ctx, name, stamp.Size)
	if err != nil {
		return publish.Held{Refusal: fmt.Errorf("look into %s: %w", name, err)}, nil
	}
	record, ours := judge(table, listed, found)
	if !ours {
		return publish.Held{Refusal: publish.NotOurs("file", name)}, nil
	}
	return publish.Held{Exists: true, Record: record, Disturbed: true}, found.Columns
}

func (t *target) inspect(ctx context.Context, name string, size int64) (Contents, error) {
	if size == 0 {
		return Contents{Broken: true}, nil
	}
	file, err := t.place.Open(ctx, name)
	if err != nil {
		return Contents{}, err
	}
	defer func() { _ = file.Close() }()
	return t.format.Inspect(ctx, file, size)
}

func (t *target) Write(ctx context.Context, change *publish.Change) error {
	t.announced.Do(func() { t.announceError = t.ledger.announce(ctx, t.claims) })
	if t.announceError != nil {
		return t.announceError
	}
	name, path := t.nameOf(change.Table), t.place.NewPath()
	defer func() { _ = os.Remove(path) }() // Put may have moved it
	if err := t.convert(ctx, path, change); err != nil {
		return disk.Explain(err)
	}
	now, err := t.place.Stamps(ctx, name)
	if err != nil {
		return err
	}
	if now[name] != t.stamps[name] && now[name] != (Stamp{}) {
		return fault.Transientf("something else wrote %s during this publish, so it is left as it is", name).Fix("Run again.")
	}
	stamp, err := t.place.Put(ctx, path, name)
	if err == nil {
		t.ledger.note(ctx, name, stamp, change.Record)
	}
	return err
}

func (t *target) convert(ctx context.Context, path string, change *publish.Change) error {
	text, err := json.Marshal(mark{Table: change.Table.Name, Columns: columnNames(change.Table), Record: change.Record})
	if err != nil {
		return err
	}
	t.converting.Lock()
	defer t.converting.Unlock()
	return t.format.Write(ctx, path, change, string(text))
}

// Commit saves the ledger, after an interrupt too, so that the next run carries on from here.
func (t *target) Commit(ctx context.Context) error {
	if t.announceError != nil {
		return nil // every Write has reported it
	}
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lastSaveTime)
		defer cancel()
	}
	return t.ledger.save(ctx)
}

func (t *target) Read(ctx context.Context, into *publish.Readback) error {
	return t.place.WithPath(ctx, t.nameOf(into.Table), func(path string) error {
		t.converting.Lock()
		defer t.converting.Unlock()
		return disk.Explain(t.format.Read(ctx, path, into))
	})
}

func (t *target) Close() error { return t.place.Close() }
