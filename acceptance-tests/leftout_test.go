package acceptance

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/local"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

func newWorldWithFeeds(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, simorg.OrdinaryUser)
	for _, object := range []string{"Account", "EntitySubscription", "FeedComment", "FeedItem", "FeedRevision"} {
		w.fill(object, 3)
	}
	return w
}

func TestAnOrdinaryUsersSyncLeavesOutWhatIsRefusedUntilItIsGranted(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorldWithFeeds(t)
	for range 2 {
		w.sync().says("EntitySubscription is left out", "FeedComment is left out", "FeedItem is left out", "View All Data")
		assert.Equal(t, []string{"account"}, w.tables())
	}
	w.run("status", "--db", w.db, "--max-age", "1h").exits(0).says("Left out", "FeedItem")
	w.runVerify(0).says("Left out", "FeedItem")
	w.local("plan").exits(0).says("FeedItem is left out")

	w.Configure(func(s *simorg.Settings) { s.NoViewAllData = false })
	assert.NotContains(t, w.sync().output(), "left out")
	w.requireMirrored("Account", "EntitySubscription", "FeedComment", "FeedItem", "FeedRevision")
	assert.Empty(t, decodeReport[local.Status](t, w.run("status", "--db", w.db, "--json").exits(0).stdout.String()).LeftOut)
}

func TestAForecastCountsTheCallsForObjectsThatAreLeftOut(t *testing.T) {
	w := newWorldWithFeeds(t)
	for range 2 {
		forecast := w.forecast()
		w.ResetLog()
		w.sync()
		assert.InEpsilon(t, w.APICalls(), forecast.APICalls, 0.2)
	}
}

func TestARefusedObjectFailsTheRunThatAsksForIt(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, c := range map[string]struct {
		settings settings
		flags    []string
	}{
		"by --objects":       {flags: []string{"--objects", "Account,feeditem"}},
		"by include_objects": {settings: settings{"include_objects": []string{"FeedItem"}}},
		"by its settings":    {settings: settings{"objects": settings{"FeedItem": settings{"history": true}}}},
		"as all there is":    {flags: []string{"--objects", "FeedI*"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorldWithFeeds(t)
			w.set(c.settings)
			w.local("sync", c.flags...).exits(exitConfig).says("FeedItem: ", "View All Data")
		})
	}
}

func TestAnObjectThatTheFileHoldsFailsOnceItIsRefused(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 1)
	w.fill("FeedItem", 3)
	w.sync()
	w.Configure(simorg.OrdinaryUser)
	w.local("sync").exits(exitConfig).says("FeedItem", "View All Data")
	require.Equal(t, "3", w.value(`SELECT count(*) FROM live.feeditem`))
}

func TestTheRefusalsCodeDecidesWhetherAnObjectIsLeftOut(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, c := range map[string]struct {
		fault simorg.Fault
		code  int
	}{
		"a filter, in Japanese": {simorg.Fault{Kind: simorg.KindQuery, Code: "MALFORMED_QUERY", Message: "実装の制限: 検索条件が必要です"}, 0},
		"no access":             {simorg.Fault{Kind: simorg.KindQuery, Status: 403, Code: "INSUFFICIENT_ACCESS", Message: "no"}, 0},
		"a feature that is off": {simorg.Fault{Kind: simorg.KindQuery, Code: "FEATURE_NOT_ENABLED", Message: "no"}, 0},
		"no describe":           {simorg.Fault{Kind: simorg.KindDescribe, Status: 404, Code: "NOT_FOUND", Message: "no"}, 0},
		"an outage":             {simorg.Fault{Kind: simorg.KindQuery, Status: 500, Code: "UNKNOWN_EXCEPTION", Message: "oops"}, exitTransient},
		"an unknown code":       {simorg.Fault{Kind: simorg.KindQuery, Code: "EXTERNAL_OBJECT_EXCEPTION", Message: "down"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.set(settings{"object_filter": "minimal"})
			w.fill("Account", 2)
			w.fill("NextRelease", 2)
			c.fault.Object = "NextRelease"
			c.fault.Times = simorg.Always
			trap := w.Inject(c.fault)
			sync := w.local("sync").exits(c.code).says("NextRelease")
			assert.Positive(t, trap.Fired())
			assert.Equal(t, c.code == 0, strings.Contains(sync.output(), "NextRelease is left out"))
			w.requireMirrored("Account")
		})
	}
}

func TestAnObjectThatWasLeftOutMayLeaveTheOrg(t *testing.T) {
	w := newWorldWithFeeds(t)
	w.sync()
	w.RemoveObject("FeedItem")
	assert.NotContains(t, w.sync().output(), "FeedItem")
	assert.NotContains(t, w.run("status", "--db", w.db).exits(0).output(), "FeedItem")
}

func TestAFollowerWarnsOnceOfAnObjectThatIsLeftOut(t *testing.T) {
	w := newWorldWithFeeds(t)
	w.set(settings{"poll_interval": "PT0.2S"})
	follower := w.follow()
	follower.awaitSaying("Polled", 3)
	follower.signal(syscall.SIGTERM).exits(0)
	assert.Equal(t, 1, strings.Count(follower.output(), "FeedItem is left out"))
	assert.NotContains(t, follower.output(), "Still following")
}

func TestARunThatTakesFilesNamesQueryAllFilesUnlessTheUserHasIt(t *testing.T) {
	w := newWorld(t, simorg.OrdinaryUser)
	w.fill("ContentVersion", 1)
	w.configure("incremental", "ContentVersion")
	w.sync().says("ContentVersion may lack rows", "Query All Files")
	w.prepareRead(nil).start().exits(0).says("Query All Files")

	w.Configure(func(s *simorg.Settings) { s.NoQueryAllFiles = false })
	assert.NotContains(t, w.sync().output(), "Query All Files")
}

func TestEveryStreamThatDiscoverOffersCanBeRead(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 1)
	w.Define(simorg.Object{Name: "Announcement", RequiresFilter: []string{"Id"}}, simorg.Object{Name: "OpportunityStage", NotReplicateable: true})
	var offered []string
	for _, stream := range w.discover() {
		offered = append(offered, stream.Name)
	}
	require.Equal(t, []string{"Account", "OpportunityStage"}, offered)
	w.configure("incremental", offered...)
	w.read(nil, 0)
}
