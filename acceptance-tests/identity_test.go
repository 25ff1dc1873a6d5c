package acceptance

import (
	"bytes"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/local"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

const placeholderID = "000000000000000AAA"

// syncWithAPurgedRow loads Widget__c, and has one more row marked as deleted.
func (w *world) syncWithAPurgedRow() (purged string, live []string) {
	w.t.Helper()
	ids := w.fill("Widget__c", 20, simorg.Field{Name: "Size__c"})
	w.sync()
	w.Purge("Widget__c", ids[0])
	w.sync()
	w.ResetLog()
	return ids[0], ids[1:]
}

func TestATableKeepsItsKeyWhenItsObjectGainsADurableID(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, flags := range map[string][]string{"changes": nil, "full": {"--full"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			purged, live := w.syncWithAPurgedRow()
			w.AddField("Widget__c", simorg.Field{Name: "DurableId"})
			w.Update("Widget__c", live[0], simorg.Values{"Name": "edited", "DurableId": "one"})
			w.Purge("Widget__c", live[1])
			w.sync(flags...)
			w.requireMirrored("Widget__c")
			require.Equal(t, "delete_log", w.deletedBy("widget__c", purged))
			require.Equal(t, "delete_log", w.deletedBy("widget__c", live[1]))
			require.Equal(t, local.Equal, w.verify(0, "--deep")[0].Result)
		})
	}
}

func TestOneReplyWithAPlaceholderIDCostsNoDeletedRow(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, c := range map[string]struct {
		settings settings
		kind     simorg.Kind
		command  []string
	}{
		"changes":     {nil, simorg.KindQuery, []string{"sync"}},
		"hard delete": {settings{"delete_mode": "hard", "sweep_interval": "PT0S"}, simorg.KindQuery, []string{"sync"}},
		"full":        {nil, simorg.KindQuery, []string{"sync", "--full"}},
		"bulk":        {settings{"api": "bulk"}, simorg.KindJobResults, []string{"sync", "--full"}},
		"repair":      {nil, simorg.KindQuery, []string{"verify", "--repair"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			purged, live := w.syncWithAPurgedRow()
			w.set(c.settings)
			w.Update("Widget__c", live[0], simorg.Values{"Name": "edited"})
			w.Advance(time.Hour)
			garbled := w.Inject(simorg.Fault{Kind: c.kind, Object: "Widget__c", Rewrite: func(body []byte) []byte {
				return bytes.ReplaceAll(body, []byte(live[0]), []byte(placeholderID))
			}})
			if w.local(c.command[0], c.command[1:]...).wait() == 0 && c.command[0] == "sync" {
				w.requireMirrored("Widget__c")
			}
			require.Equal(t, 1, garbled.Fired())
			require.Equal(t, "delete_log", w.deletedBy("widget__c", purged))
			w.sync()
			w.requireMirrored("Widget__c")
			require.Equal(t, "delete_log", w.deletedBy("widget__c", purged))
			require.Empty(t, w.query(`SELECT id FROM widget__c WHERE id = '%s'`, placeholderID))
		})
	}
}

func (w *world) shoutWidget() {
	w.ChangeObject("Widget__c", func(o *simorg.Object) { o.Name = "WIDGET__c" })
	w.ChangeField("Widget__c", "Size__c", func(f *simorg.Field) { f.Name = "SIZE__c" })
}

func TestAnObjectAndAFieldStayTheSameInAnotherLetterCase(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for style, table := range map[string]string{"lowercase": "widget__c", "api": "widget__c", "label": "Widget"} {
		t.Run(style, func(t *testing.T) {
			w := newWorld(t)
			w.set(settings{"field_names": style, "objects": settings{"Widget__c": settings{"history": true}}})
			purged, live := w.syncWithAPurgedRow()
			const layout = `SELECT table_schema, table_name, column_name FROM information_schema.columns ORDER BY ALL`
			before := w.query(layout)
			w.shoutWidget()
			require.Len(t, w.verify(0), 1)
			w.Update("Widget__c", live[0], simorg.Values{"Name": "edited", "Size__c": "large"})
			w.Advance(time.Hour)
			w.ResetLog()
			w.sync()
			require.Equal(t, 1, w.served())
			w.sync("--objects", "Widget__c")

			require.Equal(t, before, w.query(layout))
			require.Equal(t, purged, w.value(`SELECT id FROM "%s" WHERE isdeleted`, table))
			require.Equal(t, "2", w.value(`SELECT count(*) FROM history."%s" WHERE id = '%s'`, table, live[0]))
			listed := w.status()
			require.Len(t, listed, 1)
			require.Equal(t, table, listed[0].Table)
			require.Empty(t, listed[0].Doubts)
			verified := w.verify(0, "--deep")
			require.Len(t, verified, 1)
			require.Equal(t, local.Equal, verified[0].Result)
		})
	}
}

func TestAReadCarriesOnWithAnObjectInAnotherLetterCase(t *testing.T) {
	w := newWorld(t)
	ids := w.fill("Widget__c", 5, simorg.Field{Name: "Size__c"})
	w.configure(airbyte.Incremental)
	first := w.read(nil, 0)
	w.shoutWidget()
	w.Update("Widget__c", ids[0], simorg.Values{"Size__c": "large"})
	records := w.read(first.states(), 0).records("Widget__c")
	require.Len(t, records, 1)
	require.Equal(t, "large", records[0].text("size__c"))
}

func TestAStreamingFollowerCarriesOnWithAnObjectInAnotherLetterCase(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	purged, live := w.syncWithAPurgedRow()
	w.stream(settings{"poll_interval": "PT1S"}, "Widget__c")
	follower := w.follow()
	w.shoutWidget()
	follower.awaitPolls(1)
	w.Update("Widget__c", live[0], simorg.Values{"Size__c": "large"})
	w.awaitMirrored("Widget__c")
	follower.signal(syscall.SIGTERM).exits(0)
	require.NotContains(t, follower.output(), "Still following")
	require.Equal(t, "delete_log", w.deletedBy("widget__c", purged))
	require.Len(t, w.status(), 1)
}

func TestAnObjectDoesNotInheritTheTableOfAnotherWithItsLabel(t *testing.T) {
	w := newWorld(t)
	name := []simorg.Field{{Name: "Name"}}
	w.fill("Account", 1)
	w.Define(simorg.Object{Name: "Invoice__c", Label: "Invoice", Fields: name})
	w.add("Invoice__c", 10)
	w.set(settings{"field_names": "label"})
	w.sync()
	w.set(settings{"field_names": "label", "exclude_objects": []string{"Invoice__c"}})
	w.tamper(`DROP TABLE "Invoice"`)
	w.sync()
	w.Define(simorg.Object{Name: "pkg__Invoice__c", Label: "Invoice", Fields: name})
	w.add("pkg__Invoice__c", 4)
	w.sync()
	w.set(settings{"field_names": "label"})
	w.sync()
	require.ElementsMatch(t, w.LiveIDs("Invoice__c"), w.values(`SELECT id FROM live."Invoice"`))
	require.ElementsMatch(t, w.LiveIDs("pkg__Invoice__c"), w.values(`SELECT id FROM live."Invoice (pkg__Invoice__c)"`))
}

func TestATableWithDeletedRowsKeepsItsKeyThoughItsStateNotesNone(t *testing.T) {
	w := newWorld(t)
	ids := w.fill("Account", 3)
	w.sync()
	w.Purge("Account", ids[0])
	w.sync()
	w.tamper(`UPDATE _sync.state SET state = replace(state::VARCHAR, '"keyed":true,', '')`)
	require.NotContains(t, w.value(`SELECT state::VARCHAR FROM _sync.state`), "keyed")
	w.ChangeObject("Account", func(o *simorg.Object) { o.NotRetrieveable = true })
	w.sync()
	require.Equal(t, "delete_log", w.deletedBy("account", ids[0]))
}

func TestOneReplyWithAPlaceholderIDCostsAnAppendedStreamNoKey(t *testing.T) {
	w := newWorld(t)
	ids := w.fill("Account", 3)
	w.file("catalog.json", []byte(`{"streams":[{"sync_mode":"incremental","destination_sync_mode":"append","stream":{"name":"Account","json_schema":{}}}]}`))
	first := w.read(nil, 0)
	w.Update("Account", ids[1], simorg.Values{"Name": "edited"})
	w.Advance(time.Hour)
	spoil := func(body []byte) []byte { return bytes.ReplaceAll(body, []byte(ids[1]), []byte("000000000000000AAA")) }
	trap := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Account", Rewrite: spoil})
	second := w.read(first.states(), 0)
	require.Equal(t, 1, trap.Fired())
	require.Equal(t, ids[1:2], second.ids("Account"))
	require.NotContains(t, string(second.states()["Account"]), "keyless")
}

func TestASandboxRefreshDuringARunEndsIt(t *testing.T) {
	w := newWorld(t)
	w.set(settings{"delete_mode": "hard", "sweep_interval": "PT0S"})
	ids := w.fill("Account", 10)
	w.sync()
	w.Inject(simorg.Fault{Kind: simorg.KindGlobalDescribe, After: func(simorg.Request) {
		w.RefreshSandbox()
		w.Vanish("Account", ids[:4]...)
	}})
	w.local("sync").exits(exitConfig).says("another org")
	require.Equal(t, "10", w.value(`SELECT count(*) FROM account`))
}

func TestASandboxRefreshEndsAStreamingFollowerBeforeItWrites(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.fill("Account", 3)
	w.stream(nil, "Account")
	follower := w.follow()
	w.RefreshSandbox()
	w.Insert("Account", nil)
	follower.exits(exitConfig).says("another org")
	require.Equal(t, "3", w.value(`SELECT count(*) FROM account`))
}
