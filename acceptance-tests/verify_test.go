package acceptance

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/local"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

// runVerify requires the exit code. A minute passes on the org's clock at each
// look at the delete log, so that verify need not sleep until the log is complete.
func (w *world) runVerify(code int, flags ...string) *process {
	w.t.Helper()
	minutes := w.Inject(simorg.Fault{Kind: simorg.KindDeleted, Times: simorg.Always, After: func(simorg.Request) { w.Advance(time.Minute) }})
	defer minutes.Remove()
	return w.local("verify", flags...).exits(code)
}

func (w *world) verify(code int, flags ...string) []local.Verified {
	w.t.Helper()
	return decodeReport[local.Verification](w.t, w.runVerify(code, append(flags, "--json")...).stdout.String()).Objects
}

func findings(object local.Verified) map[string]string {
	kinds := map[string]string{}
	for _, finding := range object.Findings {
		kinds[finding.ID] = string(finding.Kind)
	}
	return kinds
}

func TestVerifyFindsWhatEqualCountsHideAndRepairsOnlyThat(t *testing.T) {
	w := newWorld(t)
	ids := w.fill("Account", 50)
	w.sync()
	require.Equal(t, local.Equal, w.verify(0)[0].Result)
	w.tamper(`DELETE FROM account WHERE id = '%s'`, ids[0])
	w.tamper(`UPDATE account SET name = 'old', systemmodstamp = '2001-01-01' WHERE id = '%s'`, ids[1])
	w.Vanish("Account", ids[2])

	require.Equal(t, map[string]string{ids[0]: "missing", ids[1]: "stale", ids[2]: "leftover"}, findings(w.verify(exitDiffers)[0]))
	w.runVerify(exitDiffers).says(ids[0], ids[1], ids[2], "2001-01-01", "--repair")
	w.ResetLog()
	require.Equal(t, local.Repaired, w.verify(0, "--repair")[0].Result)
	require.Equal(t, 49+2, w.served(), "the listing, and two whole rows")
	w.requireMirrored("Account")
	require.Equal(t, local.Equal, w.verify(0, "--deep")[0].Result)
}

func TestVerifyFindsAndRepairsARowThatIsStoredTwice(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.fill("Account", 5)
	w.sync()
	w.tamper(`INSERT INTO account FROM account LIMIT 2`)
	require.EqualValues(t, 2, w.verify(exitDiffers)[0].Stale)
	w.verify(0, "--repair")
	w.requireMirrored("Account")
}

func TestDeepFindsSilentEdits(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	ids := w.fillValues()
	w.Advance(day)
	w.sync()
	w.verify(0, "--deep")
	w.UpdateSilently("Account", ids[0], simorg.Values{"V4Money__c": "12.346", "V1__c": nil})
	w.verify(0)
	found := w.verify(exitDiffers, "--deep")[0].Findings
	require.Len(t, found, 1)
	require.ElementsMatch(t, []string{"v1__c", "v4money__c"}, found[0].Columns)
	w.verify(0, "--deep", "--repair")
	w.requireMirrored("Account")
}

func TestChangesSinceTheLastSyncArePending(t *testing.T) {
	w := newWorld(t)
	ids := w.fill("Account", 5)
	w.sync()
	w.Insert("Account", nil)
	w.Update("Account", ids[0], simorg.Values{"Name": "edited"})
	w.Delete("Account", ids[1])
	w.Purge("Account", ids[2])
	w.AddField("Account", simorg.Field{Name: "New__c"})
	for _, flags := range [][]string{nil, {"--deep"}} {
		result := w.verify(0, flags...)[0]
		require.EqualValues(t, 4, result.Pending)
		require.Equal(t, local.Pending, result.Result)
		require.Equal(t, []string{"New__c"}, result.PendingFields)
	}
	require.NotContains(t, w.query(`FROM account`)[0], "new__c")
}

func TestAnUncheckedObjectIsNeverFine(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 1)
	w.fill("Contact", 1)
	w.sync()
	w.fill("Lead", 1)
	trap := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Contact", Status: 503, Times: 5})
	results := w.verify(exitTransient)
	require.Equal(t, 5, trap.Fired())
	require.Equal(t, []string{local.Equal, local.Unchecked}, []string{results[0].Result, results[1].Result})
	require.Equal(t, local.Unchecked, w.verify(exitConfig, "--objects", "Lead")[0].Result)
	w.SetUsage(simorg.Usage{APIRequests: 4_000_000})
	w.local("verify").exits(exitTransient).says("max_api_usage_percent")
}

func TestVerifyCoversObjectsWithoutAnIDOrACursor(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.Define(simorg.Object{Name: "NoCursor__c", Fields: []simorg.Field{{Name: "Name"}}, Omit: simorg.Stamps()},
		simorg.Object{Name: "NoID__c", Fields: []simorg.Field{{Name: "Name"}}, Omit: []string{"Id"}})
	first, second := w.add("NoCursor__c", 3), w.add("NoID__c", 3)
	w.sync()
	w.verify(0)
	w.UpdateSilently("NoCursor__c", first[0], simorg.Values{"Name": "edited"})
	w.UpdateSilently("NoID__c", second[0], simorg.Values{"Name": "edited"})
	for _, result := range w.verify(exitDiffers) {
		require.Equal(t, local.Differs, result.Result)
	}
	w.verify(0, "--repair")
	w.verify(0)
	require.Equal(t, []string{"edited", "row 1", "row 2"}, w.values(`SELECT name FROM noid__c ORDER BY 1`))
}

func TestRowsFromJustBeforeTheSyncAreNotExcused(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 0)
	w.InsertMany("Account", 4, nil)
	w.Advance(5 * time.Second)
	w.sync()
	w.tamper(`DELETE FROM account`)
	require.EqualValues(t, 4, w.verify(exitDiffers)[0].Missing)
}

func TestNewLinksArePendingThoughTheyHaveNoCursor(t *testing.T) {
	w := newWorld(t)
	documents := w.fill("ContentDocument", 1)
	w.Define(simorg.ContentDocumentLink())
	w.sync("--objects", "ContentDocumentLink")
	w.Insert("ContentDocumentLink", simorg.Values{"ContentDocumentId": documents[0]})
	require.EqualValues(t, 1, w.verify(0)[0].Pending)
}

func TestAPurgeIsPendingInTheMinuteThatTheDeleteLogDoesNotCoverYet(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, flags := range map[string][]string{"stamps": nil, "deep": {"--deep"}, "repair": {"--repair"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(s *simorg.Settings) { s.DeletedWholeMinutes = true })
			w.Freeze()
			w.SetClock(w.Now().Truncate(time.Minute).Add(10 * time.Second))
			ids := w.fill("Account", 5)
			w.sync()
			w.Purge("Account", ids[0])
			result := w.verify(0, flags...)[0]
			require.Equal(t, local.Pending, result.Result)
			require.EqualValues(t, 1, result.Pending)
			w.sync()
			require.Equal(t, "delete_log", w.deletedBy("account", ids[0]))
		})
	}
}

func TestVerifyWaitsForTheDeleteLogToCoverTheMinute(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, func(s *simorg.Settings) { s.DeletedWholeMinutes = true })
	w.Freeze()
	w.SetClock(w.Now().Truncate(time.Minute).Add(59 * time.Second))
	ids := w.fill("Account", 5)
	w.sync()
	w.Purge("Account", ids[0])
	secondLook := w.Inject(simorg.Fault{Kind: simorg.KindDeleted, Skip: 1, Before: func(simorg.Request) { w.Advance(2 * time.Second) }})
	w.local("verify").exits(0).says("waiting 1s for the delete log", local.Pending)
	require.Equal(t, 1, secondLook.Fired())
}

func TestAnUnloggedPurgeIsNotExcusedByOneThatIsPending(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.DeletedWholeMinutes = true })
	w.Freeze()
	ids := w.fill("Account", 5)
	w.sync()
	w.Vanish("Account", ids[0])
	w.sync()
	w.Purge("Account", ids[1])
	result := w.verify(exitDiffers)[0]
	require.Equal(t, map[string]string{ids[0]: "leftover"}, findings(result))
	require.EqualValues(t, 1, result.Pending)
}

func TestAPurgeInTheMinuteOfASyncIsLeftToTheNext(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.DeletedWholeMinutes = true })
	w.Freeze()
	ids := w.fill("Account", 5)
	w.sync()
	w.Purge("Account", ids[0])
	w.local("sync").exits(0)
	require.Equal(t, local.Pending, w.verify(0)[0].Result)
	w.sync()
	require.Equal(t, "delete_log", w.deletedBy("account", ids[0]))
}
