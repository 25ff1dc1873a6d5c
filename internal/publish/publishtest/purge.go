package publishtest

import (
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/store"
)

// Purge removes a row from a table as an erase does, but leaves the file's rewrite undone.
func (f *File) Purge(table, id string) {
	f.t.Helper()
	db, err := store.Open(f.t.Context(), f.Path, store.Options{})
	require.NoError(f.t, err)
	defer func() { require.NoError(f.t, db.Close()) }()
	require.NoError(f.t, db.Work(f.t.Context(), func(w *store.Workbench) error {
		holdings := slices.DeleteFunc(w.Holdings(), func(h store.Holding) bool { return h.Table != table })
		w.Purge(holdings, func() { w.Exec(fmt.Sprintf("DELETE FROM %s WHERE id = ?", w.Name("main", table)), id) })
		return nil
	}))
}

func purgeReachesPastTheObjectsOfARun(t *trial) {
	for _, table := range []string{"account", "contact", "lead"} {
		t.file.Upsert(Plain(table), Numbered(0, 5, table)...)
	}
	t.publish("account", "contact")
	t.file.Purge("contact", ID(1))
	t.file.Purge("lead", ID(1))

	checked, err := t.run(t.Context(), publish.Options{Objects: []string{"contact"}, Check: true})
	require.ErrorIs(t, err, publish.ErrDiffers)
	require.Contains(t, checked["contact"].Reason, "erased or scrubbed")

	published := t.publish("account")
	require.Equal(t, publish.Replaced, published["contact"].Result)
	require.NotContains(t, published, "lead", "the target never had it")
	require.NotContains(t, t.publish("account"), "contact", "it is clean now")
	require.Equal(t, publish.Unchanged, t.publish("contact")["contact"].Result)

	// A purge that finds no row is for the bytes of rows that left earlier.
	t.file.Purge("contact", ID(1))
	require.Equal(t, publish.Replaced, t.publish()["contact"].Result)
	t.file.Upsert(Plain("contact"), Numbered(2, 3, "edited")...)
	t.requireSent(t.publish()["contact"], 1, 0)
}
