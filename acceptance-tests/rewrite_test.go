package acceptance

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

// layoutQuery lists the tables' columns, with their types and all comments.
const layoutQuery = `SELECT lower(table_name) AS name, t.comment AS label, column_name, data_type, c.comment
	FROM duckdb_columns() c JOIN duckdb_tables() t USING (schema_name, table_name) WHERE schema_name = 'main' ORDER BY name, column_index`

// defineVariedObjects gives the org an object of each kind that the rebuilt schemas treat differently.
func (w *world) defineVariedObjects() {
	fields := []simorg.Field{
		{Name: "Name", Label: "Full Name", Help: "As it's spelled"}, {Name: "Amount__c", Label: "Net Amount", Type: simorg.Currency, Precision: 16, Scale: 3},
		{Name: "Seats__c", Type: simorg.Int}, {Name: "Rate__c", Type: simorg.Percent}, {Name: "Open__c", Type: simorg.Boolean},
		{Name: "Day__c", Type: simorg.Date}, {Name: "Clock__c", Type: simorg.Time},
	}
	w.Define(
		simorg.Object{Name: "Account", Label: "Account", Fields: append([]simorg.Field{{Name: "BillingAddress", Type: simorg.Address}}, fields...)},
		simorg.Object{Name: "Opportunity", Label: "Opportunity", Fields: fields},
		simorg.Object{Name: "User", Label: "User", Fields: fields, Omit: []string{"IsDeleted"}},
		simorg.Object{Name: "Contact", Label: "Contact", Fields: fields, Omit: append(simorg.Stamps(), "IsDeleted")},
		simorg.Object{Name: "Lead", Label: "Lead", Fields: fields, Omit: []string{"Id", "IsDeleted"}},
	)
	for _, object := range []string{"Account", "Opportunity", "User", "Contact", "Lead"} {
		w.InsertMany(object, 2, func(i int) simorg.Values {
			return simorg.Values{"Name": fmt.Sprint("row ", i), "Amount__c": "12.125", "Seats__c": 3, "Day__c": "2024-02-29"}
		})
	}
	w.Advance(time.Hour)
}

func TestRebuiltSchemasGiveTheTablesThatSyncMakes(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for _, test := range []struct {
		style, mode string
		emitPurged  bool
	}{
		{"lowercase", airbyte.AppendDedup, true}, {"label", airbyte.AppendDedup, false}, {"label", airbyte.Overwrite, true}, {"api", airbyte.AppendDedup, true},
	} {
		t.Run(test.style+" "+test.mode, func(t *testing.T) {
			w := newWorld(t)
			w.set(settings{"field_names": test.style, "emit_purged": test.emitPurged})
			w.defineVariedObjects()
			w.connect(test.mode).mustSync()
			queries := []string{layoutQuery}
			for _, table := range []string{"account", "opportunity", "user", "contact", "lead"} {
				queries = append(queries, fmt.Sprintf(`SELECT * EXCLUDE (_synced_at) FROM "%s" ORDER BY ALL`, table))
			}
			var written [][]simorg.Row
			for _, query := range queries {
				written = append(written, w.query("%s", query))
			}
			w.db = filepath.Join(w.dir, "synced.duckdb")
			w.sync()
			for i, query := range queries {
				require.NotEmpty(t, written[i])
				require.Equal(t, w.query("%s", query), written[i], query)
			}
		})
	}
}

func TestRebuiltSchemasOfSomeFieldsKeepTypesAndTombstonesKeepValues(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.set(settings{"emit_purged": true})
	w.defineVariedObjects()
	c := w.connect(airbyte.AppendDedup)
	c.deselect("Account", "billingaddress", "seats__c")
	c.mustSync()
	w.Purge("Account", w.value(`SELECT id FROM account WHERE name = 'row 0'`))
	w.Advance(time.Hour)
	c.mustSync()
	require.Equal(t, "row 0 12.125 DECIMAL(18,3) delete_log", w.value(`SELECT concat_ws(' ', name, amount__c, typeof(amount__c), _deleted_by) FROM account WHERE isdeleted`))
	require.Empty(t, w.values(`SELECT column_name FROM duckdb_columns() WHERE table_name = 'account' AND regexp_matches(column_name, 'airbyte|seats|address')`))
}

func TestACatalogOfTheFirstReleaseCarriesOnThroughThePlatform(t *testing.T) {
	r, kept := readByRelease(t, settings{"emit_purged": true})
	c := r.connectAsReleased(kept)
	r.Update("Account", r.accounts[0], simorg.Values{"Name": "third version"})
	r.Purge("Account", r.accounts[3])
	r.Advance(time.Hour)
	c.mustSync()
	r.requireMirrored("Account", "Contact", "Lead")
	require.Equal(t, "row 3 delete_log", r.value(`SELECT name || ' ' || _deleted_by FROM account WHERE id = '%s'`, r.accounts[3]))

	c.streams = r.connect(airbyte.AppendDedup).streams
	r.add("Account", 1)
	c.mustSync()
	r.requireMirrored("Account", "Contact", "Lead")
}

func TestAnOverwriteKeepsOneRowForEachIDButEveryRowWithoutOne(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, supportsRefreshes := range map[string]bool{"custom": false, "with generations": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			ids := w.fill("Account", 3)
			w.Define(simorg.Object{Name: "Contact", Fields: []simorg.Field{{Name: "Name"}}, PlaceholderID: true})
			w.add("Contact", 2)
			c := w.connect(airbyte.Overwrite)
			c.supportsRefreshes = supportsRefreshes
			early := c.readSource(c.streams, 0)
			w.Update("Account", ids[1], simorg.Values{"Name": "edited"})
			c.script = new(c.readSource(c.streams, 0))
			for _, line := range early.lines {
				if strings.Contains(line, `"record":{"stream":"Account"`) {
					c.script.lines = append([]string{line}, c.script.lines...)
				}
			}
			// The first makes the table, and the second fills the one that is there.
			for range 2 {
				c.mustSync().says("Account: record_count=6")
				require.Equal(t, "3 2", c.counts())
				w.requireMirrored("Account")
			}
		})
	}
}
