package files

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/store"
)

func (w *world) tryPrune() (removed int64, err error) {
	w.t.Helper()
	w.open(func(db *store.DB) { removed, err = Prune(w.t.Context(), db) })
	return removed, err
}

func (w *world) prune() int64 {
	w.t.Helper()
	removed, err := w.tryPrune()
	require.NoError(w.t, err)
	return removed
}

func (w *world) removeRows(ids ...string) {
	for _, id := range ids {
		w.exec("DELETE FROM %s WHERE id = '"+id+"'", "attachment")
	}
}

func TestPruneFinishesWhatAKillLeft(t *testing.T) {
	w := newWorld(t, "Attachment")
	kept := w.add("Attachment", "a.txt", "kept")
	erased := w.add("Attachment", "b.txt", "erased")
	halfErased := w.add("Attachment", "c.txt", "half")
	w.sync(3)
	w.removeRows(erased, halfErased)
	require.NoError(t, os.Remove(filepath.Join(w.folder, attachment(halfErased, "txt"))))

	// A killed sync had stored one more file, was about to store another, and was downloading a third.
	m, err := manifest{}.placed(w.folder, must(filepath.EvalSymlinks(w.db)))
	require.NoError(t, err)
	line := func(id, content string) string {
		e := entry{Object: "Attachment", Field: "Body", ID: id, Status: stored, Path: attachment(id, "txt"), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
		return "\n" + string(must(json.Marshal(arrival{entry: e})))
	}
	const arrived, taken = "00P8Z0000099991UAA", "00P8Z0000099992UAA"
	w.write(m.Incoming+"/"+journalName, line(arrived, "arrived")+line(taken, "ours")+"\n{\"obj")
	w.write(m.Incoming+"/X.part", "era")
	w.write(attachment(arrived, "txt"), "arrived")
	w.write(attachment(taken, "txt"), "the user's")

	assert.EqualValues(t, 3, w.prune())
	w.holds(tree{attachment(kept, "txt"): "kept", attachment(taken, "txt"): "the user's"}, attachment(taken, "txt"))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestPruneFindsFilesThatMovedWithTheDatabaseAndSaysWhenItCannot(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, "Attachment")
	erased := w.add("Attachment", "a.txt", "erased")
	w.sync(1)
	w.removeRows(erased)
	elsewhere := t.TempDir()
	require.NoError(t, os.Rename(w.folder, filepath.Join(elsewhere, "files")))
	_, err := w.tryPrune()
	require.ErrorIs(t, err, errNoFolder)

	require.NoError(t, os.Rename(w.db, filepath.Join(elsewhere, "crm.duckdb")))
	w.db = filepath.Join(elsewhere, "crm.duckdb")
	w.folder = filepath.Join(elsewhere, "files")
	assert.EqualValues(t, 1, w.prune())
	w.holds(tree{})
}

func TestADroppedTableCostsNoDownload(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, "Attachment")
	id := w.add("Attachment", "a.txt", "kept")
	w.sync(1)
	w.exec("DROP TABLE %s", "attachment")
	assert.Zero(t, w.prune())
	w.sync(0)
	w.exec("ALTER TABLE %s DROP COLUMN body", "attachment")
	assert.Zero(t, w.prune())
	w.sync(0)
	w.holds(tree{attachment(id, "txt"): "kept"})
}

func TestAChangedPathGetsTheFilesThatItLacks(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, "Attachment")
	live := w.add("Attachment", "a.txt", "live")
	binned := w.add("Attachment", "b.txt", "binned")
	w.sync(2)
	w.Delete("Attachment", binned)
	want := tree{attachment(live, "txt"): "live", attachment(binned, "txt"): "binned"}

	movedByHand := filepath.Join(t.TempDir(), "second")
	require.NoError(t, os.Rename(w.folder, movedByHand))
	w.folder = movedByHand
	w.sync(0)
	w.holds(want)

	w.folder = filepath.Join(t.TempDir(), "third")
	_, forecast := w.plan()
	assert.EqualValues(t, 1, forecast.Files)
	w.write(attachment(binned, "txt"), "my own")
	w.sync(1)
	assert.Contains(t, w.logged.String(), "files_path was "+movedByHand)
	w.removeRows(binned)
	assert.Zero(t, w.prune())
	w.holds(tree{attachment(live, "txt"): "live", attachment(binned, "txt"): "my own"}, attachment(binned, "txt"))
	assert.Equal(t, want, treeOf(t, movedByHand))
}
