package publishtest

import (
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/store"
)

// Keep makes these the file's only companions, as a feature would.
func (f *File) Keep(companions ...store.Companion) {
	f.t.Helper()
	db, err := store.Open(f.t.Context(), f.Path, store.Options{})
	require.NoError(f.t, err)
	defer func() { require.NoError(f.t, db.Close()) }()
	require.NoError(f.t, db.Work(f.t.Context(), func(w *store.Workbench) error {
		require.Empty(f.t, w.Keep("test", companions).Clashes)
		return nil
	}))
}

// MetaCompanions returns the table meta.notes, and the view meta.shouts of a table of bookkeeping.
func MetaCompanions() []store.Companion {
	columns := []store.OwnColumn{{Name: "id", Type: "VARCHAR", Comment: "Not a key"}, {Name: "name", Type: "VARCHAR"}}
	return []store.Companion{
		{Kind: store.CompanionTable, Schema: "meta", Name: "notes", Columns: columns},
		{Kind: store.CompanionTable, Schema: store.ReservedPrefix, Name: "words", Columns: columns},
		{Kind: store.CompanionView, Schema: "meta", Name: "shouts", Query: "SELECT id, upper(name) AS name FROM _sync.words"},
	}
}

func schemaMetaGoesWithTheTables(t *trial) {
	t.file.Upsert(Plain("account"), Numbered(0, 2, "first")...)
	t.file.Keep(MetaCompanions()...)
	t.file.Exec("CREATE TABLE meta.mine AS SELECT 1 AS n")
	publishAll := func() reports {
		published, err := t.run(t.Context(), publish.Options{})
		require.NoError(t, err)
		checked, err := t.run(t.Context(), publish.Options{Check: true})
		require.NoError(t, err, "%+v", checked)
		return published
	}
	names := func(table string) (names []string) {
		for _, row := range t.Read(table) {
			names = append(names, *row["name"])
		}
		return names
	}
	require.Len(t, t.publish("account"), 1)
	require.Len(t, publishAll(), 3)
	require.Empty(t, names("meta_notes"))

	t.file.Exec("INSERT INTO meta.notes VALUES ('a', 'one'), ('a', 'two'); INSERT INTO _sync.words VALUES ('b', 'hey')")
	require.Equal(t, publish.Unchanged, publishAll()["account"].Result)
	require.ElementsMatch(t, []string{"one", "two"}, names("meta_notes"))
	require.Equal(t, []string{"HEY"}, names("meta_shouts"))
	for _, report := range publishAll() {
		require.Equal(t, publish.Unchanged, report.Result, report.Table)
	}
}
