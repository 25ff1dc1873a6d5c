package folder

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/publish"
)

func TestFileNamesEscapeWhatASystemWouldMisread(t *testing.T) {
	for table, wanted := range map[string]string{
		"account": "account.csv", "Sales Order (Größe)": "Sales Order (Größe).csv", "contact": "contact.csv",
		"../../etc/x": "%2E.%2F..%2Fetc%2Fx.csv", `a\b:c`: "a%5Cb%3Ac.csv", "a%2Fb": "a%252Fb.csv", "a\nb": "a%0Ab.csv",
		"Con": "%43on.csv", ".hidden": "%2Ehidden.csv",
	} {
		require.Equal(t, wanted, fileName(table, "csv"))
	}
}

func FuzzEachTableHasItsOwnFileInTheFolder(f *testing.F) {
	f.Add("..", "/")
	f.Add(strings.Repeat("é", 200)+"a", strings.Repeat("é", 200)+"b")
	f.Fuzz(func(t *testing.T, a, b string) {
		name := fileName(a, "parquet")
		require.True(t, filepath.IsLocal(name))
		require.Equal(t, name, filepath.Base(name))
		require.LessOrEqual(t, len(name), 255)
		require.Equal(t, a == b, name == fileName(b, "parquet"))
	})
}

func TestADisturbedFileIsOursOnlyOnEvidence(t *testing.T) {
	written := []string{"id", "name", "city", "phone"}
	listed := entry{Columns: written, FormerColumns: []string{"id", "fax"}, Record: publish.Record{Org: "listed"}}
	const marked = `{"table":"account","columns":["id","name"],"record":{"org_id":"marked"}}`
	for name, c := range map[string]struct {
		listed entry
		found  Contents
		// org is that of the record, and empty for a file that is not ours.
		org string
	}{
		"listed, with our columns":       {listed, Contents{Columns: written}, "listed"},
		"listed, less a column":          {listed, Contents{Columns: written[1:]}, "listed"},
		"listed, with earlier columns":   {listed, Contents{Columns: []string{"id", "fax"}}, "listed"},
		"listed, and cut short":          {listed, Contents{Broken: true}, "listed"},
		"listed, with the user's column": {listed, Contents{Columns: []string{"id", "name", "city", "phone", "notes"}}, ""},
		"listed, with few of ours":       {listed, Contents{Columns: written[:2]}, ""},
		"listed, of another format":      {listed, Contents{}, ""},
		"not listed, with our columns":   {entry{}, Contents{Columns: written}, ""},
		"not listed, and cut short":      {entry{}, Contents{Broken: true}, ""},
		"marked":                         {entry{}, Contents{Columns: written[:2], Mark: marked}, "marked"},
		"marked, with the user's column": {entry{}, Contents{Columns: written[:3], Mark: marked}, ""},
		"marked for another table":       {entry{}, Contents{Columns: written[:2], Mark: strings.Replace(marked, "account", "lead", 1)}, ""},
	} {
		record, ours := judge("account", c.listed, c.found)
		require.Equal(t, c.org != "", ours, name)
		if ours {
			require.Equal(t, c.org, record.Org, name)
		}
	}
}
