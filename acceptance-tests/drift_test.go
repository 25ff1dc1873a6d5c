package acceptance

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

var score = simorg.Field{Name: "Score__c", Type: simorg.Double, Formula: "TODAY() - 1"}

func TestDerivedFieldsAreRefreshedByThemselves(t *testing.T) {
	w := newWorld(t)
	ids := w.fill("Contract", 5, score, simorg.Field{Name: "Status"}, simorg.Field{Name: "Total__c", Type: simorg.Currency, RollUp: true})
	w.sync()
	w.UpdateSilently("Contract", ids[0], simorg.Values{"Score__c": 7, "Status": "Expired", "Total__c": "1.25"})
	w.sync()
	require.NotEmpty(t, w.mismatch("Contract"), "the interval has not passed yet")
	w.Advance(day)
	w.ResetLog()
	w.sync()
	w.requireMirrored("Contract")
	require.Contains(t, strings.Join(w.Queries("Contract"), "\n"), "SELECT Id,Score__c,Status,Total__c FROM")
	require.Equal(t, []string{ids[0]}, w.values(`SELECT id FROM contract WHERE _synced_at > (SELECT min(_synced_at) FROM contract)`))
	w.run("status", "--db", w.db).exits(0).says("FORMULAS REFRESHED")
}

func TestAFormulaRefreshLeavesADeletedRowsLastValues(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 0, score)
	id := w.Insert("Account", simorg.Values{"Score__c": 7})
	w.Delete("Account", id)
	w.Advance(day)
	w.sync()
	w.UpdateSilently("Account", id, simorg.Values{"Score__c": nil})
	w.Advance(day)
	w.sync()
	require.Equal(t, "7", w.value(`SELECT score__c FROM account`))
}

func TestANewFormulaIsReadAtOnce(t *testing.T) {
	w := newWorld(t)
	w.set(settings{"formula_refresh_interval": "never"})
	ids := w.fill("Account", 3, score)
	first := w.readAll()
	w.sync()
	w.ChangeField("Account", "Score__c", func(f *simorg.Field) { f.Formula = "2" })
	w.UpdateSilently("Account", ids[0], simorg.Values{"Score__c": 2})
	w.sync()
	w.requireMirrored("Account")
	w.requireRead(w.read(first.states(), 0), "Account")
}

func TestANewFieldIsFilledForOldRowsResumably(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.PageSizes = []int{5} })
	ids := w.fill("Account", 20, simorg.Field{Name: "Shy__c", Hidden: true})
	w.sync()
	w.HideField("Account", "Shy__c", false)
	w.AddField("Account", simorg.Field{Name: "New__c", Type: simorg.Date})
	for _, id := range ids {
		w.UpdateSilently("Account", id, simorg.Values{"New__c": "2020-02-29", "Shy__c": id})
	}
	w.ResetLog()
	trap := w.Inject(simorg.Fault{Kind: simorg.KindQueryMore, Skip: 1, Status: 503, Times: 5})
	w.local("sync").exits(exitTransient)
	require.Equal(t, 5, trap.Fired())
	w.sync()
	w.requireMirrored("Account")
	require.Equal(t, 20, w.served())
	require.Contains(t, strings.Join(w.Queries("Account"), "\n"), "SELECT Id,New__c,Shy__c FROM")
}

func TestAFieldRemovedDuringARunKeepsItsData(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	eachAPI(t, func(t *testing.T, api string) {
		w := newWorld(t)
		w.set(settings{"api": api})
		w.fill("Account", 0, simorg.Field{Name: "Old__c"})
		id := w.Insert("Account", simorg.Values{"Old__c": "kept"})
		w.sync()
		w.Update("Account", id, simorg.Values{"Name": "edited"})
		trap := w.Inject(simorg.Fault{Kind: simorg.KindDescribe, After: func(simorg.Request) { w.RemoveField("Account", "Old__c") }})
		w.sync().says("not as they were described")
		require.Equal(t, 1, trap.Fired())
		w.requireMirrored("Account")
		require.Equal(t, "kept", w.value(`SELECT old__c FROM account`))
	})
}

func TestAReadGoesOnWithoutAFieldThatWasRemovedMeanwhile(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 3, simorg.Field{Name: "Old__c"})
	w.configure(airbyte.Incremental)
	trap := w.Inject(simorg.Fault{Kind: simorg.KindDescribe, After: func(simorg.Request) { w.RemoveField("Account", "Old__c") }})
	w.requireRead(w.read(nil, 0), "Account")
	require.Equal(t, 1, trap.Fired())
}

func TestAChangedTypeWidensWithoutLoss(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 0, simorg.Field{Name: "Size__c", Type: simorg.Int})
	ids := w.InsertMany("Account", 3, func(i int) simorg.Values { return simorg.Values{"Size__c": i} })
	w.sync()
	w.Purge("Account", ids[2])
	w.ChangeField("Account", "Size__c", func(f *simorg.Field) { f.Type = simorg.String })
	w.Update("Account", ids[0], simorg.Values{"Size__c": "huge"})
	w.sync()
	w.requireMirrored("Account")
	require.Equal(t, "2", w.value(`SELECT size__c FROM account WHERE isdeleted`))
}

func TestAnObjectThatDisappearsIsReportedAndKept(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 1)
	w.fill("Gone__c", 2)
	w.sync()
	w.ChangeObject("Gone__c", func(o *simorg.Object) { o.NotQueryable = true })
	w.local("verify").exits(exitConfig).says("Gone__c", "could not be checked")
	w.RemoveObject("Gone__c")
	w.add("Account", 1)
	w.local("sync").exits(exitConfig).says("Gone__c", "its table is kept", "exclude_objects")
	w.requireMirrored("Account")
	require.Equal(t, "2", w.value(`SELECT count(*) FROM live.gone__c`))
	w.set(settings{"exclude_objects": []string{"gone__c"}})
	w.sync()
}

func TestHistoryKeepsEachVersionOnce(t *testing.T) {
	w := newWorld(t)
	w.set(settings{"objects": settings{"Account": settings{"history": true}}, "lookback_window": "P30D"})
	ids := w.fill("Account", 2)
	w.sync()
	w.Update("Account", ids[0], simorg.Values{"Name": "second"})
	w.sync()
	w.sync()
	w.Purge("Account", ids[0])
	w.sync()
	w.sync("--full")
	require.Equal(t, []string{"row 0 false false", "second false false", "second true true"},
		w.values(`SELECT concat_ws(' ', name, isdeleted, _valid_to IS NULL) FROM history.account WHERE id = '%s' ORDER BY _valid_from, isdeleted`, ids[0]))
	require.Equal(t, "4", w.value(`SELECT count(*) FROM history.account`))
}
