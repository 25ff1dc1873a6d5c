package snapshot

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
)

// hasPurgedTable rules out a copy of the working file's bytes. That file may not have been
// rewritten yet, and List is also shown purged tables that this publish is not to add.
func (t *target) hasPurgedTable() bool {
	return slices.ContainsFunc(t.tables, func(table *publish.Table) bool { return table.Purge != "" })
}

// closeSealedDraft sheds the freed blocks that a draft has taken over from the current generation.
func (t *target) closeSealedDraft(ctx context.Context) error {
	if !t.purging {
		return t.closeDraft()
	}
	draft := t.draft
	t.draft = nil
	return draft.CloseRewritten(ctx)
}

// retirePurged removes the generations from before a purge that a client has kept
// retireAllBut from freeing. The client keeps its answers until it closes the file.
func (t *target) retirePurged(current generation) error {
	for _, g := range t.generations() {
		if g == current || g.isForwarder() || !exists(string(g)) || !predatesPurge(g.manifest(), t.notes) {
			continue
		}
		if g.isDispensable() {
			_ = os.Remove(g.beside(strayLogFile)) // there is seldom one
			t.forward(g)
		}
		if !g.isForwarder() {
			return fault.Transientf("the snapshot is published, but a client is using an earlier one that has what was erased or scrubbed: %s", g).
				Fix("Close it there, and publish again.")
		}
	}
	if t.purging {
		t.warnOfKept()
	}
	return nil
}

// predatesPurge takes a generation that has lost its manifest for an old one.
func predatesPurge(old manifest, now map[string]note) bool {
	was := readNotes(old.Contents, false)
	for name, n := range now {
		if then, listed := was[name]; n.Purge != "" && then.Purge != n.Purge && (listed || !old.Contents.Marked) {
			return true
		}
	}
	return false
}

// warnOfKept names the earlier snapshots that were handed to the user, and so are not ours to remove.
func (t *target) warnOfKept() {
	dir := filepath.Dir(t.path)
	prefix := strings.TrimSuffix(filepath.Base(t.keptPath("")), filepath.Ext(t.path))
	entries, _ := os.ReadDir(dir) // the snapshot has just been put there
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			t.Log.Warnf("%s is from an earlier snapshot, and may have what was erased or scrubbed. Remove it.", filepath.Join(dir, entry.Name()))
		}
	}
}
