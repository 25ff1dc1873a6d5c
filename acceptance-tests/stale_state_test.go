package acceptance

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/local"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

func (w *world) fillRated(count int) []string {
	w.fill("Account", 0, simorg.Field{Name: "Rating__c"}, simorg.Field{Name: "Score__c", Formula: "Rating__c"})
	defer w.Advance(time.Hour)
	return w.InsertMany("Account", count, func(i int) simorg.Values {
		return simorg.Values{"Name": fmt.Sprint("row ", i), "Rating__c": fmt.Sprint("rating ", i), "Score__c": fmt.Sprint("score ", i)}
	})
}

func TestAColumnThatTheUserDroppedIsFilledAgain(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, c := range map[string]struct {
		statement string
		settings  settings
	}{
		"plain":        {`ALTER TABLE account DROP COLUMN rating__c`, nil},
		"formula":      {`ALTER TABLE account DROP COLUMN score__c`, nil},
		"cursor":       {`ALTER TABLE account DROP COLUMN systemmodstamp`, nil},
		"renamed":      {`ALTER TABLE account RENAME COLUMN rating__c TO mine`, nil},
		"with history": {`ALTER TABLE account DROP COLUMN rating__c`, settings{"objects": settings{"Account": settings{"history": true}}}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.set(c.settings)
			ids := w.fillRated(5)
			w.sync()
			w.Purge("Account", ids[0])
			w.sync()
			w.tamper("%s", c.statement)
			require.Equal(t, local.Differs, w.verify(exitDiffers)[0].Result)
			w.sync()
			w.requireMirrored("Account")
			require.Equal(t, "delete_log", w.deletedBy("account", ids[0]))
			require.Equal(t, local.Equal, w.verify(0, "--deep")[0].Result)
		})
	}
}

func TestADroppedColumnIsFilledThoughAnotherWriteAddedItFirst(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, write := range map[string]func(*world){
		"repair": func(w *world) { w.verify(0, "--repair") },
		"failed sync": func(w *world) {
			outage := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Status: 503, Times: simorg.Always})
			w.local("sync").exits(exitTransient)
			require.Positive(w.t, outage.Fired())
			outage.Remove()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.fillRated(5)
			w.sync()
			w.tamper(`ALTER TABLE account DROP COLUMN rating__c`)
			write(w)
			w.sync()
			w.requireMirrored("Account")
		})
	}
}

func TestAFollowerFillsAColumnThatIsDroppedBesideIt(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, configure := range map[string]func(*world){
		"polling":   func(w *world) { w.set(settings{"poll_interval": "PT1S"}) },
		"streaming": func(w *world) { w.stream(nil, "Account") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			ids := w.fillRated(5)
			configure(w)
			follower := w.follow()
			w.tamperBesideFollower(`ALTER TABLE account DROP COLUMN rating__c`)
			w.Update("Account", ids[0], simorg.Values{"Name": "edited"})
			w.awaitMirrored("Account")
			follower.signal(syscall.SIGTERM).exits(0)
		})
	}
}

// committedMarks counts the deleted accounts that a kill would leave, in a copy of the file that a sync holds.
func (w *world) committedMarks() int {
	for _, suffix := range []string{"", ".wal"} {
		content, _ := os.ReadFile(w.db + suffix) // There may be no log.
		w.file("copy.duckdb"+suffix, content)
	}
	marked, _ := tryQuery(w.dir+"/copy.duckdb", `SELECT id FROM account WHERE isdeleted`) // The copy may be torn.
	return len(marked)
}

func TestRowsThatAnInterruptedFilterMarkedComeBackWithoutIt(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.set(settings{"api": "rest"})
	leftOut := w.fill("Account", 10_400)
	w.Insert("Account", simorg.Values{"Name": "kept"})
	w.Advance(time.Hour)
	w.sync()

	// Contact finishes, and so commits, while Account waits to hear about its last rows.
	w.fill("Contact", 2_001)
	contacts := w.Inject(simorg.Fault{Kind: simorg.KindQueryMore, Object: "Contact", Hold: true})
	lastLookup := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Account", SOQL: slices.Max(leftOut), Hold: true})
	w.set(settings{"api": "rest", "objects": settings{"Account": settings{"where": "Name = 'kept'"}}})
	interrupted := w.local("sync", "--allow-mass-delete")
	await(t, lastLookup.Hit(), "the last lookup")
	contacts.Release()
	eventually(t, "the first marks are committed", func() bool { return w.committedMarks() == 10_000 })
	interrupted.kill()
	lastLookup.Remove()

	w.set(settings{"api": "rest"})
	w.sync()
	require.Equal(t, "0", w.value(`SELECT count(*) FROM account WHERE isdeleted`))
	w.requireMirrored("Account")
}

func TestRowsThatARepairDeletedUnderAFilterComeBackWithoutIt(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for _, mode := range []string{"soft", "hard"} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t)
			w.fill("Account", 5)
			w.sync()
			w.set(settings{"delete_mode": mode, "objects": settings{"Account": settings{"where": "Name != 'row 0'"}}})
			w.verify(0, "--repair")
			require.Equal(t, "4", w.value(`SELECT count(*) FROM live.account`))
			w.set(settings{"delete_mode": mode})
			w.sync()
			w.requireMirrored("Account")
		})
	}
}

func TestAStateFromBeforeASandboxRefreshIsRefused(t *testing.T) {
	t.Parallel()
	for name, savesToken := range map[string]bool{"login": false, "saved token": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if savesToken {
				w.set(settings{"access_token": w.NewAccessToken(), "instance_url": w.URL()})
			}
			w.fill("Account", 2)
			first := w.readAll()
			w.RefreshSandbox()
			w.Insert("Account", simorg.Values{"SystemModstamp": w.Now().Add(-year)})
			refused := w.read(first.states(), exitConfig)
			require.Empty(t, refused.records("Account"))
			require.Empty(t, refused.states())
			require.Len(t, refused.failures(), 1)
			require.Equal(t, fault.Config, refused.failures()[0].FailureType)
			refused.says("another org", simorg.DefaultOrgID, simorg.OtherOrgID)
			w.requireRead(w.read(nil, 0), "Account")
		})
	}
}

func TestAStateThatNamesNoOrgIsTakenAndThenNamesOne(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 2)
	named := w.readAll().states()["Account"]
	require.Contains(t, string(named), simorg.DefaultOrgID)
	unnamed := regexp.MustCompile(`,"org_id":"\w+"`).ReplaceAll(named, nil)
	require.NotContains(t, string(unnamed), simorg.DefaultOrgID)
	added := w.add("Account", 1)
	second := w.read(states{"Account": unnamed}, 0)
	require.Equal(t, added, second.ids("Account"))
	require.Contains(t, string(second.states()["Account"]), simorg.DefaultOrgID)
}

// aDayAhead runs something while the org's clock is wrong, and then sets the clock right.
func (w *world) aDayAhead(run func()) {
	right := w.Now()
	w.Advance(day)
	run()
	w.SetClock(right.Add(time.Minute))
}

func TestASyncSkipsNothingAfterTheServersClockWasAhead(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, loadedBefore := range map[string]bool{"first load": false, "later run": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			ids := w.fill("Account", 3)
			if loadedBefore {
				w.sync()
			}
			w.aDayAhead(func() { w.sync() })
			w.Purge("Account", ids[0])
			w.add("Account", 1)
			w.sync()
			w.requireMirrored("Account")
			w.add("Account", 1)
			w.ResetLog()
			w.sync()
			require.Equal(t, 1, w.served(), "only the new row")
			w.requireMirrored("Account")
		})
	}
}

func TestAFollowerSkipsNothingAfterTheServersClockWasAhead(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.set(settings{"poll_interval": "PT1S"})
	w.fill("Account", 3)
	follower := w.follow()
	w.aDayAhead(func() { follower.awaitPolls(1) })
	w.add("Account", 1)
	w.awaitMirrored("Account")
	follower.signal(syscall.SIGTERM).exits(0)
}

func TestAReadSkipsNothingAfterTheServersClockWasAhead(t *testing.T) {
	w := newWorld(t)
	w.set(settings{"emit_purged": true})
	ids := w.fill("Account", 3)
	kept := w.readAll().states()
	w.aDayAhead(func() { kept = w.read(kept, 0).states() })
	w.Purge("Account", ids[0])
	added := w.add("Account", 1)
	after := w.read(kept, 0)
	require.Subset(t, after.ids("Account"), []string{added[0], ids[0]})
	require.Empty(t, w.read(after.states(), 0).records("Account"))
}

func TestARenamedPropertyIsSentForEveryRow(t *testing.T) {
	w := newWorld(t)
	w.set(settings{"field_names": "label"})
	w.fillRated(3)
	first := w.readAll()
	w.ChangeField("Account", "Rating__c", func(f *simorg.Field) { f.Label = "Grade" })
	w.Advance(time.Hour)
	second := w.read(first.states(), 0)
	require.Empty(t, second.records("Account"), "the catalog still has the old name")
	w.configure(airbyte.Incremental)
	third := w.read(second.states(), 0)
	require.Len(t, third.records("Account"), 3)
	w.Advance(time.Hour)
	require.Empty(t, w.read(third.states(), 0).records("Account"))
}

func TestARowThatIsRepairedDuringABackfillGetsTheNewField(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, func(s *simorg.Settings) { s.PageSizes = []int{4} })
	w.set(settings{"api": "rest"})
	first := slices.Min(w.fillRated(12))
	w.Hide("Account", first)
	w.HideField("Account", "Rating__c", true)
	w.sync()
	w.Show("Account", first)
	w.HideField("Account", "Rating__c", false)
	outage := w.Inject(simorg.Fault{Kind: simorg.KindQueryMore, Status: 503, Times: simorg.Always})
	w.local("sync").exits(exitTransient)
	outage.Remove()
	w.verify(0, "--repair")
	w.sync()
	w.requireMirrored("Account")
}

func TestARetypedFieldErasesNoValueThatOnlyTheFileHas(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.set(settings{"objects": settings{"Account": settings{"history": true}}})
	ids := w.fillRated(3)
	w.sync()
	w.Delete("Account", ids[0])
	w.Advance(time.Hour)
	w.sync()
	w.ChangeField("Account", "Rating__c", func(f *simorg.Field) { f.Type = simorg.Double })
	w.sync()
	require.Equal(t, "rating 0", w.value(`SELECT rating__c FROM account WHERE id = '%s'`, ids[0]))
	require.Equal(t, []string{"rating 1", "null"}, w.values(`SELECT coalesce(rating__c, 'null') FROM history.account WHERE id = '%s' ORDER BY _valid_from`, ids[1]))
}

func TestARetriedRefreshDescribesTheObjectsThatItHadFinished(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.PageSizes = []int{100} })
	w.fill("Account", 5)
	w.fill("Contact", 300)
	refresh := airbyte.ConfiguredStream{SyncMode: airbyte.FullRefresh, DestinationSyncMode: airbyte.Append, GenerationID: new(int64(3)), MinimumGenerationID: new(int64(3))}
	var catalog airbyte.ConfiguredCatalog
	for _, refresh.Stream = range w.discover() {
		catalog.Streams = append(catalog.Streams, refresh)
	}
	refresh.Stream = airbyte.Stream{Name: "Describe", JSONSchema: []byte(`{}`)}
	refresh.DestinationSyncMode = airbyte.Overwrite
	catalog.Streams = append(catalog.Streams, refresh)
	w.jsonFile("catalog.json", catalog)
	outage := w.Inject(simorg.Fault{Kind: simorg.KindQueryMore, Status: 503, Times: simorg.Always})
	failed := w.read(nil, exitTransient)
	outage.Remove()
	retried := w.read(failed.states(), 0)
	require.Empty(t, retried.records("Account"))
	require.Len(t, retried.records("Describe"), 2)
}
