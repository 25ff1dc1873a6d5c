package acceptance

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/local"
	"source-salesforce/internal/simorg"
)

// servedByObject counts the rows that the org has sent since the log was reset.
func (w *world) servedByObject() map[string]int {
	served := map[string]int{}
	for _, request := range w.Requests(simorg.KindQuery, simorg.KindQueryMore, simorg.KindJobResults) {
		if request.Rows > 0 {
			served[request.Object] += request.Rows
		}
	}
	return served
}

// leadsLeft is the pages that the release did not get.
const leadsLeft = leads * 3 / 5

func TestAFileOfTheFirstReleaseCarriesOnWithNoReload(t *testing.T) {
	t.Parallel()
	for style, names := range map[string]struct{ table, name string }{"lowercase": {"account", "name"}, "label": {"Customer", "Customer Name"}} {
		t.Run(style, func(t *testing.T) {
			r := syncedByRelease(t, style+".db", settings{
				"field_names": style,
				"objects":     settings{"Account": settings{"history": true}, "Contact": settings{"where": "Name != 'row 0'"}},
			})
			const layout = `SELECT table_schema, table_name, column_name, data_type FROM information_schema.columns WHERE table_schema NOT IN ('_sync', 'meta', 'formulas') ORDER BY ALL`
			before := r.query(layout)
			r.requireCommandsSeeTheReleasesWork(names.table)

			r.ChangeField("Account", "Name", func(f *simorg.Field) { f.Label = "Edited Label" })
			r.Update("Account", r.accounts[0], simorg.Values{"Name": "third version"})
			r.Purge("Account", r.accounts[3])
			r.add("Ledger__x", 1)
			r.ResetLog()
			r.sync()
			require.Equal(t, map[string]int{"Account": 1, "Lead": leadsLeft, "Ledger__x": 4}, r.servedByObject())
			require.Equal(t, before, r.query(layout))
			require.Equal(t, names.name, r.value(`SELECT column_name FROM meta.fields WHERE label = 'Edited Label'`))
			require.Equal(t, "0", r.value(`SELECT count(*) FROM meta.changes`))
			require.Equal(t, "12", r.value(`SELECT count(*) FROM history."%s_at"(now() + INTERVAL 100 YEARS)`, names.table))
			require.Equal(t, []string{"row 1 recycle_bin", "row 2 delete_log", "row 3 delete_log"},
				r.values(`SELECT "%s" || ' ' || _deleted_by FROM "%s" WHERE isdeleted ORDER BY 1`, names.name, names.table))
			require.Equal(t, []string{"row 0", "second version", "third version"},
				r.values(`SELECT "%s" FROM history."%s" WHERE id = '%s' ORDER BY _valid_from`, names.name, names.table, r.accounts[0]))
			for _, object := range r.verify(0, "--deep") {
				require.Equal(t, local.Equal, object.Result, object.Object)
				require.Empty(t, object.Doubts)
			}
			r.runStatus(0, "--max-age", "P1D")

			r.ResetLog()
			r.sync()
			require.Equal(t, map[string]int{"Ledger__x": 4}, r.servedByObject())
		})
	}
}

// requireCommandsSeeTheReleasesWork runs the commands that only read, before any sync has touched the file.
func (r *released) requireCommandsSeeTheReleasesWork(accountTable string) {
	t := r.t
	t.Helper()
	listed := r.status()
	require.Len(t, listed, 4)
	require.Equal(t, accountTable, listed[0].Table)
	require.Equal(t, []int64{13, 2}, []int64{listed[0].Live, listed[0].Deleted})
	require.Empty(t, listed[0].Doubts)
	require.Equal(t, "whole", listed[2].Unfinished)
	require.Equal(t, []string{local.NeverLoaded}, doubtKinds(listed[2].Doubts))

	results := map[string]string{}
	for _, object := range r.verify(exitConfig, "--deep") {
		results[object.Object] = object.Result
	}
	require.Equal(t, map[string]string{"Account": local.Equal, "Contact": local.Equal, "Lead": local.Unchecked, "Ledger__x": local.Equal}, results)

	forecast := r.forecast()
	require.Equal(t, []string{"changes"}, forecast.Objects[0].Work)
	require.EqualValues(t, leadsLeft+3, forecast.Rows)
}

func TestAConnectionOfTheFirstReleaseCarriesOnWithNoReload(t *testing.T) {
	r, kept := readByRelease(t, settings{"emit_purged": true})
	r.Update("Account", r.accounts[0], simorg.Values{"Name": "third version"})
	r.Purge("Account", r.accounts[3])
	r.Advance(time.Hour)
	read := r.read(kept, 0)
	require.Equal(t, map[string]int{"Account": 1, "Lead": leadsLeft}, r.servedByObject())
	kept = r.write(read).states()
	r.requireMirrored("Account", "Contact", "Lead")
	require.Equal(t, "recycle_bin", r.deletedBy("account", r.accounts[1]))
	require.Equal(t, "delete_log", r.deletedBy("account", r.accounts[2]))
	require.Equal(t, "delete_log", r.deletedBy("account", r.accounts[3]))

	r.ResetLog()
	r.read(kept, 0)
	require.Empty(t, r.servedByObject())
}
