package proof

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/local"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
	"source-salesforce/internal/store"
)

func TestAProvedFormulaCostsItsChangesASampleADayAndAReadAtEachSweep(t *testing.T) {
	w := newWorld(t, 500, employer, simorg.Field{Name: "LastViewedDate", Type: simorg.DateTime})
	w.load()
	assert.Equal(t, []string{"Contact Employer__c Account.Name proved <nil> 500"}, w.Rows("SELECT * EXCLUDE (sql) FROM meta.formulas"))

	w.rename(0, "Renamed")
	assert.Equal(t, 2, w.syncAfter(time.Hour))
	assert.Zero(t, w.stale("Employer__c"))
	assert.Equal(t, []string{"2"}, w.Rows("SELECT count(*) FROM formulas.contact WHERE employer__c = 'Renamed'"))

	w.Advance(day)
	w.ResetLog()
	w.RequireIdle()
	assert.Contains(t, strings.Join(w.Queries("Contact"), "\n"), "Id IN")
	assert.Zero(t, w.syncAfter(time.Hour))
	assert.Equal(t, sampleRows, w.syncAfter(day))
	assert.Equal(t, 2*500, w.syncAfter(5*day), "the formula, and the sweep's Ids")
}

func TestASyncInWhichNoInputChangedEvaluatesNothing(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 5, employer)
	w.load()
	// An edit by hand moves no revision, so only an evaluation of its row can find it.
	w.Rows("UPDATE contact SET employer__c = 'Edited' WHERE id = ?", w.contacts[4])
	assert.Zero(t, w.syncAfter(time.Hour))
	w.Update("Contact", w.contacts[0], simorg.Values{"LastName": "Married"})
	assert.Equal(t, 1, w.syncAfter(time.Hour))
	assert.Equal(t, 1, w.stale("Employer__c"), "only the new row was compared")
	w.rename(2, "Childless")
	w.syncAfter(time.Hour)
	assert.Zero(t, w.stale("Employer__c"))
}

func TestMostRowsAreReadAsAColumnAtMostOnceInAnInterval(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 1200, employer)
	w.load()
	w.rename(1, "First")
	assert.Equal(t, 1200, w.syncAfter(time.Hour))
	assert.Zero(t, w.stale("Employer__c"))
	w.rename(1, "Second")
	assert.Zero(t, w.syncAfter(time.Hour))
	w.RequireIdle()
	w.syncAfter(23 * time.Hour)
	assert.Zero(t, w.stale("Employer__c"))
	assert.Equal(t, "proved", w.listing("Employer__c"))
}

func TestAFormulaThatTheDateChangesForAllRowsIsReadOnceADay(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 500, simorg.Field{Name: "Left__c", Type: simorg.Double, Precision: 18, Formula: "Due__c - TODAY()", Computed: true})
	w.load()
	assert.Equal(t, "proved", w.listing("Left__c"))
	assert.Zero(t, w.syncAfter(13*time.Hour), "midnight has passed, and the interval has not")
	for range 2 {
		assert.Equal(t, 500, w.syncAfter(day))
		assert.Zero(t, w.stale("Left__c"))
		assert.Zero(t, w.syncAfter(time.Hour))
	}
	assert.Equal(t, "proved", w.listing("Left__c"))
}

func TestAFormulaThatTheDateChangesForAFewRowsFollowsTheUsersMidnight(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 500, simorg.Field{Name: "Late__c", Type: simorg.Boolean, Formula: "Due__c < TODAY()", Computed: true})
	w.Configure(func(s *simorg.Settings) { s.TimeZone = "Asia/Tokyo" })
	w.load()
	assert.Zero(t, w.syncAfter(2*time.Hour))
	assert.Equal(t, 1, w.syncAfter(2*time.Hour))
	assert.Zero(t, w.stale("Late__c"))
	assert.Equal(t, "proved", w.listing("Late__c"))
}

func TestAFollowerTakesNoWriteLockForADateThatChangesNoRow(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 5, simorg.Field{Name: "Old__c", Type: simorg.Boolean, Formula: "Due__c < TODAY() - 100", Computed: true})
	w.load()
	before := w.Rows("SELECT value FROM _sync.settings WHERE key = ?", ledgerKey)
	follower := w.Open(local.Shared)
	for range 2 {
		_, err := follower.Sync(t.Context(), local.Options{})
		require.NoError(t, err)
		w.Advance(13 * time.Hour)
	}
	require.NoError(t, follower.Close())
	assert.Equal(t, before, w.Rows("SELECT value FROM _sync.settings WHERE key = ?", ledgerKey))
}

func TestTheTimeOfDayIsProvedAtTheMomentOfItsRead(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 300, simorg.Field{Name: "Seen__c", Type: simorg.DateTime, Formula: "NOW()", Computed: true})
	w.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Contact", Times: simorg.Always, After: func(simorg.Request) { w.Advance(20 * time.Second) }})
	w.load()
	assert.Equal(t, "proved", w.listing("Seen__c"))
	w.syncAfter(time.Hour)
	assert.Zero(t, w.syncAfter(time.Hour))
	assert.GreaterOrEqual(t, w.syncAfter(day), 300)
	assert.Equal(t, "proved", w.listing("Seen__c"))
}

func TestAnIntervalThatTheUserSetsReadsEveryFormulaInFull(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 300, employer)
	w.Settings["formula_refresh_interval"] = "P1D"
	w.load()
	w.rename(0, "Renamed")
	assert.Equal(t, 2, w.syncAfter(time.Hour))
	assert.Equal(t, 300, w.syncAfter(day))
}

func TestOnlyTheFieldsThatAreNotProvedAreReadAtEachInterval(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	total := simorg.Field{Name: "Total__c", Type: simorg.Double, Precision: 18, RollUp: true}
	w := newWorld(t, 300, total, simorg.Field{Name: "Twice__c", Type: simorg.Double, Precision: 18, Formula: "Total__c * 2", Computed: true})
	w.load()
	assert.Contains(t, w.listing("Total__c"), "unsupported: it is a roll-up")
	w.UpdateSilently("Contact", w.contacts[7], simorg.Values{"Total__c": 4})
	w.syncAfter(day)
	assert.Contains(t, strings.Join(w.Queries("Contact"), "\n"), "SELECT Id,Total__c FROM")
	assert.Zero(t, w.stale("Twice__c"))
	assert.Equal(t, "proved", w.listing("Twice__c"))
}

func TestAParentOutsideTheRunIsFollowedOnlyWhileItIsFresh(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 300, employer)
	w.load()
	w.rename(0, "Synced apart")
	w.syncAfter(time.Hour, "Account")
	assert.Equal(t, 2, w.syncAfter(time.Minute, "Contact"))
	w.rename(0, "Not synced")
	w.syncAfter(day, "Contact")
	assert.Zero(t, w.stale("Employer__c"))
	assert.Equal(t, "proved", w.listing("Employer__c"))
	assert.Equal(t, []string{"0"}, w.Rows("SELECT count(*) FROM account WHERE name = 'Not synced'"))
}

func TestAParentThatKeepsFailingLeavesNoValueOlderThanTheInterval(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 300, employer)
	w.load()
	w.rename(0, "Renamed")
	w.Advance(day)
	outage := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Account", Times: simorg.Always, Code: "INVALID_OPERATION"})
	require.Error(t, w.TrySync())
	assert.Zero(t, w.stale("Employer__c"))
	w.Advance(time.Hour)
	w.ResetLog()
	require.Error(t, w.TrySync())
	assert.NotContains(t, strings.Join(w.Queries("Contact"), "\n"), "SELECT Id,Employer__c", "the column is read once in an interval")
	outage.Remove()
	w.syncAfter(time.Hour)
	assert.Equal(t, "proved", w.listing("Employer__c"))
}

func TestARefreshThatIsCutShortIsFinishedByTheNextSync(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 300, employer)
	w.load()
	w.rename(0, "Renamed")
	w.Tick()
	trap := w.Inject(simorg.Fault{Object: "Contact", SOQL: "Id IN", Code: "INVALID_OPERATION", Times: simorg.Always})
	require.ErrorContains(t, w.TrySync(), "Contact: refresh its formulas")
	trap.Remove()
	assert.Equal(t, 2, w.stale("Employer__c"))
	assert.Equal(t, 2, w.syncAfter(time.Hour))
	assert.Zero(t, w.stale("Employer__c"))
}

func TestPlanAndStatusCountTheProofsAndTheCallsSaved(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 6500, employer)
	w.load()
	w.Advance(day)
	replica := w.Open(local.ReadOnly)
	forecast, err := replica.Plan(t.Context(), nil)
	require.NoError(t, err)
	require.NoError(t, replica.Close())
	want := &Tally{Formulas: 1, Proved: 1, CallsSaved: 4}
	assert.Equal(t, want, forecast.Sections[featureName])
	assert.Equal(t, []string{"Formulas: 1 of 1 proved. API calls saved each day: 4. See meta.formulas."}, want.Lines())
	w.syncAfter(0)
	assert.Equal(t, forecast.APICalls, int64(w.APICalls()))

	file, err := store.Open(t.Context(), w.Path, store.Options{ReadOnly: true})
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	status, err := local.ReadStatus(t.Context(), file, Feature())
	require.NoError(t, err)
	assert.Equal(t, want, status.Sections[featureName])
}

func TestAParentThatIsStoredByAFailedSyncIsFollowedByTheNext(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 300, employer)
	w.load()
	w.rename(0, "Renamed")
	w.Tick()
	outage := w.Inject(simorg.Fault{Kind: simorg.KindDeleted, Object: "Account", Times: simorg.Always, Status: http.StatusServiceUnavailable})
	require.Error(t, w.TrySync())
	require.Equal(t, []string{"1"}, w.Rows("SELECT count(*) FROM account WHERE name = 'Renamed'"))
	outage.Remove()
	w.syncAfter(time.Minute)
	assert.Zero(t, w.stale("Employer__c"))
}

func TestARefusedDeleteLogKeepsNoColumnFromBeingRead(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 1200, employer)
	w.load()
	refusal := w.Inject(simorg.Fault{Kind: simorg.KindDeleted, Object: "Contact", Times: simorg.Always, Code: "INVALID_REPLICATION_DATE"})
	w.rename(1, "Renamed")
	w.syncAfter(time.Hour)
	require.Positive(t, refusal.Fired())
	assert.Zero(t, w.stale("Employer__c"))

	const column = "SELECT Id,Employer__c FROM Contact ORDER"
	reads := 0
	for range 4 {
		w.syncAfter(2 * day)
		reads += len(slices.DeleteFunc(w.Queries("Contact"), func(query string) bool { return !strings.HasPrefix(query, column) }))
	}
	assert.Equal(t, 1, reads, "every run sweeps, and one in a week reads the column")
}
