package snapshot

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/gofrs/flock"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/disk"
	"source-salesforce/internal/store"
)

// note is what a snapshot stores about each table.
type note struct {
	publish.Record
	// History is the version of the table's history, which can move alone.
	History string `json:"history,omitempty"`
}

// target is worked on one table at a time.
type target struct {
	shelf
	// lock is nil for a check.
	lock *flock.Flock

	// current is "" where there is no snapshot. stamp is the one that contents belong to.
	current  generation
	stamp    string
	contents store.SnapshotContents

	tables []*publish.Table
	// notes and histories are by folded name. notes becomes that of the next generation.
	notes     map[string]note
	histories map[string]string

	// draft is the open file of next. Both are zero until they are needed.
	next  generation
	draft *store.Draft
	plan  plan
	// purging is set once the draft may have bytes that must not reach the next generation.
	purging bool
	// spoiled is the failure after which the draft cannot be published.
	spoiled error
}

func (t *target) Traits() publish.Traits { return publish.Traits{} }

func (t *target) List(ctx context.Context, tables []*publish.Table) ([]publish.Held, error) {
	edited, err := t.survey(ctx)
	if err != nil {
		return nil, disk.Explain(err)
	}
	histories, err := t.File.HistoryVersions(ctx, tables)
	if err != nil {
		return nil, err
	}
	t.tables = tables
	t.histories = map[string]string{}
	t.notes = readNotes(t.contents, edited)
	held := make([]publish.Held, len(tables))
	for i, table := range tables {
		name := table.FoldedName()
		t.histories[name] = histories[i]
		if object := t.contents.InTheWay(table, histories[i] != ""); object != nil {
			held[i].Refusal = publish.NotOurs(object.Kind, object.String())
		} else if stored, listed := t.contents.Tables[name]; listed && !stored.Gone {
			held[i] = publish.Held{Exists: true, Record: t.notes[name].Record, Disturbed: edited}
		}
		if t.notes[name].History != histories[i] {
			held[i].Record.Version = ""
		}
	}
	return held, nil
}

// readNotes forgets every version of an edited snapshot, as there is no telling which table was changed.
func readNotes(contents store.SnapshotContents, edited bool) map[string]note {
	notes := map[string]note{}
	for name, table := range contents.Tables {
		var n note
		if json.Unmarshal(table.Note, &n) != nil || edited {
			n.Version = ""
		}
		notes[name] = n
	}
	return notes
}

// survey learns what the current generation holds, and whether a client has written to it.
func (t *target) survey(ctx context.Context) (edited bool, err error) {
	if t.current == "" {
		return false, nil
	}
	published := t.current.manifest()
	t.stamp = t.current.stamp()
	t.contents = published.Contents
	edited = t.stamp != published.Stamp || t.hasStrayLog()
	if !edited && !t.ReadOnly {
		return false, nil
	}
	switch t.contents, err = t.copyCurrent(ctx); {
	case errors.Is(err, store.ErrUnreadable):
		// The next generation starts afresh, and this one is kept when it is retired.
		t.current = ""
		t.contents = store.SnapshotContents{}
		return true, t.discardDraft()
	case err == nil && !t.contents.Marked && len(t.contents.Foreign) > 0:
		// Somebody has written a file of their own through the link.
		return true, notOurs(t.path)
	}
	return edited, err
}

func (t *target) Read(ctx context.Context, into *publish.Readback) error {
	return t.draft.Read(ctx, into)
}

func (t *target) Close() error {
	err := t.discardDraft()
	if t.lock != nil {
		err = errors.Join(err, t.lock.Unlock())
	}
	return err
}
