package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/disk"
	"source-salesforce/internal/store"
)

// plan is how the next generation is made.
type plan int

const (
	nothingYet plan = iota
	// byTables replaces tables in a copy of the current generation.
	byTables
	// byBytes copies the working file, which is many times quicker.
	byBytes
)

// Write reaches readers only with Commit, so that they see all tables as of one moment.
func (t *target) Write(ctx context.Context, change *publish.Change) error {
	if t.spoiled != nil {
		return t.spoiled
	}
	var err error
	if t.plan == nothingYet {
		err = t.begin(ctx, change.Record.Org)
	}
	if err == nil && t.plan == byTables {
		err = t.draft.Replace(ctx, change.Rows)
	}
	if err != nil {
		t.spoiled = disk.Explain(fmt.Errorf("the snapshot stays as it was: %w", err))
		return t.spoiled
	}
	t.purging = t.purging || change.Purge && t.current != ""
	name := change.Table.FoldedName()
	t.notes[name] = note{Record: change.Record, History: t.histories[name]}
	return nil
}

func (t *target) begin(ctx context.Context, org string) (err error) {
	if t.keepsNothing(org) && !t.hasPurgedTable() {
		if only, err := t.File.HoldsOnly(ctx, t.tables); only || err != nil {
			t.plan = byBytes
			return errors.Join(err, t.discardDraft())
		}
	}
	t.plan = byTables
	switch {
	case t.draft != nil:
	case t.current == "":
		if t.next, err = t.newGeneration(); err == nil {
			t.draft, err = t.File.OpenDraft(ctx, string(t.next))
		}
	default:
		listed := t.stamp
		if _, err = t.copyCurrent(ctx); err == nil && t.stamp != listed {
			err = fault.Transientf("a client wrote to it during this publish").Fix("Run again.")
		}
	}
	return err
}

// keepsNothing holds if this publish covers all that the current generation has.
func (t *target) keepsNothing(org string) bool {
	covered := 0
	for _, table := range t.tables {
		if n, listed := t.notes[table.FoldedName()]; listed && n.Org == org {
			covered++
		}
	}
	return covered == len(t.notes) && len(t.contents.Foreign) == 0
}

// copyCurrent makes the draft. Even a check works on a copy, so that it neither
// waits for a client that has the snapshot open for writing, nor locks one out.
func (t *target) copyCurrent(ctx context.Context) (contents store.SnapshotContents, err error) {
	if t.ReadOnly {
		dir := t.File.ScratchPath("")
		t.next = generation(filepath.Join(dir, "copy.duckdb"))
		err = os.Mkdir(dir, 0o700)
	} else {
		t.next, err = t.newGeneration()
	}
	if err == nil {
		t.stamp, err = t.current.copyTo(ctx, t.next)
	}
	if err == nil {
		t.draft, err = t.File.OpenDraft(ctx, string(t.next))
	}
	if err != nil {
		return contents, err
	}
	return t.draft.Contents(ctx)
}

func (t *target) copyWorkingFile(ctx context.Context) error {
	bytes, err := t.File.Bytes()
	if err == nil {
		t.next, err = t.newGeneration()
	}
	if err == nil {
		err = disk.WriteFile(string(t.next), bytes)
	}
	if err == nil {
		t.draft, err = t.File.OpenDraft(ctx, string(t.next))
	}
	return err
}

// Commit drops the draft of an interrupted run, which would have tables of two moments.
func (t *target) Commit(ctx context.Context) error {
	switch {
	case t.spoiled != nil:
		return t.spoiled
	case t.plan == nothingYet:
		err := t.discardDraft()
		t.retireAllBut(ctx, t.linked(), "")
		return errors.Join(err, t.retirePurged(t.linked()))
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return disk.Explain(t.publishDraft(ctx))
}

// linked is the generation that the path leads to, even if it cannot be read.
func (t *target) linked() generation {
	g, _ := t.followLink() // there is none without a link
	return g
}

func (t *target) publishDraft(ctx context.Context) error {
	published, err := t.finishDraft(ctx)
	if err == nil && t.current != "" {
		err = t.current.noteCarried(t.stamp)
	}
	if err == nil {
		err = t.putAwayStrayLog(t.current)
	}
	if err == nil {
		err = t.makeCurrent(t.next)
	}
	if err != nil {
		return err
	}
	replaced := t.current
	t.current = t.next
	t.next = ""
	if err := t.current.saveManifest(published); err != nil {
		t.Log.Warnf("Cannot note what %s holds, so the next publish writes it again: %v", t.path, err)
	}
	t.retireAllBut(ctx, t.current, replaced)
	return t.retirePurged(t.current)
}

func (t *target) finishDraft(ctx context.Context) (manifest, error) {
	if t.plan == byBytes {
		if err := t.copyWorkingFile(ctx); err != nil {
			return manifest{}, err
		}
	}
	contents := store.SnapshotContents{Marked: true, Tables: map[string]store.SnapshotTable{}, Foreign: t.contents.Foreign}
	for name, n := range t.notes {
		text, err := json.Marshal(n)
		if err != nil {
			return manifest{}, err
		}
		contents.Tables[name] = store.SnapshotTable{Note: text, Gone: t.contents.Tables[name].Gone && n.Version == ""}
	}
	if err := errors.Join(t.draft.Seal(ctx, contents.Tables, t.plan == byBytes), t.closeSealedDraft(ctx)); err != nil {
		return manifest{}, err
	}
	return manifest{Stamp: t.next.stamp(), Contents: contents}, nil
}

func (t *target) closeDraft() error {
	draft := t.draft
	t.draft = nil
	if draft == nil {
		return nil
	}
	return draft.Close()
}

func (t *target) discardDraft() error {
	_ = t.closeDraft() // what it failed to save is not wanted
	next := t.next
	t.next = ""
	if next == "" {
		return nil
	}
	return os.RemoveAll(next.dir())
}
