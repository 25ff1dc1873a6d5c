package acceptance

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/simorg"
)

func TestABinnedRowThatNoReadBringsGetsATombstone(t *testing.T) {
	t.Parallel()
	where := func(condition string) settings {
		return settings{"objects": settings{"Account": settings{"where": condition}}}
	}
	const withoutIsDeleted = `{"streams":[{"sync_mode":"incremental","destination_sync_mode":"append_dedup","primary_key":[["id"]],
		"stream":{"name":"Account","json_schema":{"properties":{"id":{},"name":{},"systemmodstamp":{},"_deleted_at":{},"_deleted_by":{}}}}}]}`
	for name, c := range map[string]struct {
		settings settings
		endsNow  bool
		catalog  string
	}{
		"the filter leaves out the bin":     {settings: where("IsDeleted = false")},
		"an edit took it out of the filter": {settings: where("Name != 'junk'")},
		"its stamp is past end_date":        {settings: settings{}, endsNow: true},
		"the catalog lacks isdeleted":       {settings: settings{"include_deleted": false}, catalog: withoutIsDeleted},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			ids := w.fill("Account", 3)
			c.settings["emit_purged"] = true
			if c.endsNow {
				c.settings["end_date"] = w.Now().Format(time.RFC3339)
			}
			w.set(c.settings)
			w.configure(airbyte.Incremental)
			if c.catalog != "" {
				w.file("catalog.json", []byte(c.catalog))
			}
			first := w.read(nil, 0)
			w.Advance(time.Hour)
			w.Update("Account", ids[0], simorg.Values{"Name": "junk"})
			w.Delete("Account", ids[0])
			w.Advance(time.Hour)
			second := w.read(first.states(), 0)
			require.Equal(t, ids[:1], second.ids("Account"))
			require.Equal(t, "recycle_bin", second.records("Account")[0].text("_deleted_by"))
		})
	}
}

func TestAWindowOfTheDeleteLogThatWasRefusedIsAskedForAgain(t *testing.T) {
	w := newWorld(t)
	w.set(settings{"emit_purged": true})
	ids := w.fill("Account", 3)
	first := w.readAll()
	w.Advance(time.Hour)
	w.Purge("Account", ids[0])
	w.Advance(time.Hour)
	refusal := w.Inject(simorg.Fault{Kind: simorg.KindDeleted, Status: 403, Code: "INSUFFICIENT_ACCESS", Message: "no"})
	second := w.read(first.states(), 0)
	require.Equal(t, 1, refusal.Fired())
	require.Empty(t, second.ids("Account"))
	require.Equal(t, ids[:1], w.read(second.states(), 0).ids("Account"))
}
