package acceptance

import (
	"maps"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/local"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
	"source-salesforce/internal/simorg/eventbus"
)

const year = 365 * day

// lossy is a world with one object that loses rows without a trace.
type lossy struct {
	*world
	object, deleteMode string
}

// setWhere also sets the delete mode and takes in the object.
func (l *lossy) setWhere(where string, extra settings) {
	all := settings{"delete_mode": l.deleteMode, "include_objects": []string{l.object}, "objects": settings{l.object: settings{"where": where}}}
	maps.Copy(all, extra)
	l.set(all)
}

// addAged adds rows that were made and last changed so long ago.
func (l *lossy) addAged(count int, age time.Duration) []string {
	values := simorg.Values{}
	for _, field := range l.Fields(l.object) {
		if slices.Contains(simorg.Stamps(), field.Name) {
			values[field.Name] = l.Now().Add(-age)
		}
	}
	return l.InsertMany(l.object, count, func(int) simorg.Values { return values })
}

func (l *lossy) liveInFile() []string {
	l.t.Helper()
	return l.values(`SELECT id FROM live.%s`, l.object)
}

// requireDeleted requires that just these rows are marked, or with hard deletes that none of them is stored.
func (l *lossy) requireDeleted(ids ...string) {
	l.t.Helper()
	marked := l.values(`SELECT id FROM %s WHERE isdeleted AND _deleted_at IS NOT NULL`, l.object)
	if l.deleteMode == "soft" {
		require.ElementsMatch(l.t, ids, marked)
		return
	}
	stored := l.values(`SELECT id FROM %s`, l.object)
	for _, id := range ids {
		require.NotContains(l.t, stored, id)
	}
}

const (
	everyRow      = "CreatedDate > 2001-01-01T00:00:00Z"
	everyRowAgain = "CreatedDate > 2002-01-01T00:00:00Z"
)

// listingPath is a way to have a table compared with a complete listing of the org's rows.
type listingPath struct {
	// filter is the where of the first load. Every row matches it.
	filter string
	// run lets lose remove rows from the org, and then takes the path to its successful end.
	run func(l *lossy, lose func())
}

// afterSetting is the path of a plain sync under new settings.
func afterSetting(where string, extra settings) func(*lossy, func()) {
	return func(l *lossy, lose func()) {
		lose()
		l.setWhere(where, extra)
		l.sync()
	}
}

var listingPaths = map[string]listingPath{
	"sweep":          {run: afterSetting("", settings{"sweep_interval": "PT0S"})},
	"filtered sweep": {filter: everyRow, run: afterSetting(everyRow, settings{"sweep_interval": "PT0S"})},
	"changed filter": {filter: everyRow, run: afterSetting(everyRowAgain, nil)},
	"first filter":   {run: afterSetting(everyRow, nil)},
	"full": {run: func(l *lossy, lose func()) {
		lose()
		l.sync("--full")
	}},
	"repair": {run: func(l *lossy, lose func()) {
		lose()
		l.verify(0, "--repair")
	}},
	"streaming": {run: catchUpAfterOverflow},
}

// catchUpAfterOverflow hides the loss behind an event that names no rows.
func catchUpAfterOverflow(l *lossy, lose func()) {
	bus := l.stream(settings{"delete_mode": l.deleteMode, "include_objects": []string{l.object}}, l.object)
	follower := l.follow().says("Following change events of: " + l.object)
	bus.Transact(eventbus.Overflow, lose)
	follower.awaitSaying("Polled", 2)
	follower.says("catching up")
	follower.signal(syscall.SIGTERM).exits(0)
	require.NotContains(l.t, follower.output(), "Still following")
}

// eachListingPath runs a test for each path and delete mode, with the object defined and empty.
func eachListingPath(t *testing.T, object simorg.Object, test func(t *testing.T, l *lossy, path listingPath)) {
	t.Helper()
	t.Parallel()
	for name, path := range listingPaths {
		for _, mode := range []string{"soft", "hard"} {
			t.Run(name+" "+mode, func(t *testing.T) {
				l := &lossy{world: newWorld(t), object: object.Name, deleteMode: mode}
				l.Define(object)
				l.setWhere(path.filter, nil)
				test(t, l, path)
			})
		}
	}
}

func TestExpiredFieldHistoryStaysLiveAndAYoungRowThatVanishedDoesNot(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	eachListingPath(t, simorg.HistoryObject("Account"), func(t *testing.T, l *lossy, path listingPath) {
		expired := l.addAged(3, 2*year)
		young := l.addAged(6, 30*day)
		l.sync()
		path.run(l, func() { l.Vanish(l.object, slices.Concat(expired, young[:1])...) })
		require.ElementsMatch(t, slices.Concat(expired, young[1:]), l.liveInFile())
		l.requireDeleted(young[0])
		require.Equal(t, local.Equal, l.verify(0)[0].Result)
	})
}

func stageHistory() simorg.Object {
	return simorg.Object{Name: "OpportunityHistory", Fields: []simorg.Field{{Name: "StageName"}}, Omit: []string{"LastModifiedDate", "LastModifiedById"}}
}

func TestOldStageHistoryThatVanishedIsDeleted(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	eachListingPath(t, stageHistory(), func(t *testing.T, l *lossy, path listingPath) {
		oldest := l.addAged(3, 4*year)
		young := l.addAged(6, 30*day)
		l.sync()
		path.run(l, func() { l.Vanish(l.object, oldest...) })
		require.ElementsMatch(t, young, l.liveInFile())
		l.requireDeleted(oldest...)
	})
}

func TestOldStageHistoryIsDeletedByTheLogAndVerifyFindsTheRest(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	l := &lossy{world: newWorld(t), object: "OpportunityHistory", deleteMode: "soft"}
	l.Define(stageHistory())
	l.setWhere("", settings{"emit_purged": true})
	oldest := l.addAged(2, 4*year)
	l.addAged(6, 30*day)
	first := l.readAll()
	l.sync()
	l.Purge(l.object, oldest[0])
	l.Vanish(l.object, oldest[1])
	l.sync()
	require.Equal(t, oldest[:1], l.values(`SELECT id FROM opportunityhistory WHERE _deleted_by = 'delete_log'`))
	require.Equal(t, map[string]string{oldest[1]: "leftover"}, findings(l.verify(exitDiffers)[0]))
	require.Equal(t, oldest[:1], l.read(first.states(), 0).ids(l.object))
}

func apexJobs() simorg.Object {
	return simorg.Object{Name: "AsyncApexJob", NotReplicateable: true, Fields: []simorg.Field{{Name: "Status"}}, Omit: []string{"IsDeleted", "LastModifiedDate", "LastModifiedById", "SystemModstamp"}}
}

func TestJobsThatTurnOverEachWeekAreNoMassDelete(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	completed := func(int) simorg.Values { return simorg.Values{"Status": "Completed"} }
	eachListingPath(t, apexJobs(), func(t *testing.T, l *lossy, path listingPath) {
		old := l.InsertMany(l.object, 24, completed)
		l.Advance(time.Hour)
		l.sync()
		l.Advance(8 * day)
		newer := l.InsertMany(l.object, 18, completed)
		path.run(l, func() { l.Vanish(l.object, old...) })
		l.sync()
		require.Subset(t, l.liveInFile(), newer)
		require.ElementsMatch(t, slices.Concat(old, newer), l.values(`SELECT id FROM asyncapexjob WHERE status = 'Completed'`))
		l.verify(0)
	})
}

func TestTheGuardStillProtectsAnObjectBesideOneThatTurnsOver(t *testing.T) {
	w := newWorld(t)
	w.set(settings{"include_objects": []string{"AsyncApexJob", "Unlogged__c"}})
	w.Define(apexJobs(), simorg.Object{Name: "Unlogged__c", NotReplicateable: true})
	jobs := w.InsertMany("AsyncApexJob", 24, nil)
	others := w.InsertMany("Unlogged__c", 24, nil)
	w.sync()
	w.Advance(8 * day)
	w.Vanish("AsyncApexJob", jobs...)
	w.Vanish("Unlogged__c", others...)
	w.InsertMany("AsyncApexJob", 18, nil)
	w.InsertMany("Unlogged__c", 18, nil)
	failed := w.failedObjects(exitConfig)
	require.Len(t, failed, 1)
	require.Contains(t, failed["Unlogged__c"], "--allow-mass-delete")
	require.Equal(t, "42", w.value(`SELECT count(*) FROM live.unlogged__c`))
}
