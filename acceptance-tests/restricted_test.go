package acceptance

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

func TestAnObjectThatDemandsALimitWorksOnEveryPath(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	const topics = "TopicAssignment"
	w := newWorld(t, simorg.OrdinaryUser, func(s *simorg.Settings) { s.Japanese = true })
	w.fill("Account", 1)
	ids := w.fill(topics, 2300, simorg.Field{Name: "Score__c", RollUp: true})
	forecast := w.forecast()
	require.EqualValues(t, 2301, forecast.Rows)
	w.ResetLog()
	w.sync().says("1000 rows at a time")
	w.requireMirrored(topics)
	require.InEpsilon(t, w.APICalls(), forecast.APICalls, 0.2)

	// Changes, a logged delete, a backfill, a refresh of formulas and a sweep are all due.
	w.add(topics, 1100)
	w.Purge(topics, ids[0])
	w.Vanish(topics, ids[1])
	w.AddField(topics, simorg.Field{Name: "New__c"})
	w.UpdateSilently(topics, ids[2200], simorg.Values{"New__c": "new", "Score__c": "9"})
	w.Advance(8 * 24 * time.Hour)
	w.sync().says("sweeping", "filling in")
	w.requireMirrored(topics)
	w.local("verify", "--deep").exits(0)

	w.configure(airbyte.FullRefresh, topics)
	w.requireRead(w.read(nil, 0), topics)
}

func TestAnObjectThatLosesRowsUnderALimitIsRefusedEvenWhenSmall(t *testing.T) {
	w := newWorld(t, simorg.OrdinaryUser)
	w.fill("Account", 1)
	w.fill("EntitySubscription", 3)
	w.local("sync", "--objects", "Account,EntitySubscription").exits(exitConfig).says("EntitySubscription", "View All Data")
	for _, query := range w.Queries("EntitySubscription") {
		require.NotContains(t, query, "LIMIT")
	}
	w.Configure(func(s *simorg.Settings) { s.NoViewAllData = false })
	w.sync()
	w.requireMirrored("EntitySubscription")
}

func TestAQueryThatEndsEarlyInSilenceIsCompletedOrFails(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.set(settings{"object_filter": "minimal"})
	w.Freeze()
	w.fill("Account", 1)
	w.Define(simorg.OauthToken())
	w.InsertMany("OauthToken", 3000, func(i int) simorg.Values { return simorg.Values{"UserId": simorg.MakeID("005", i%7), "UseCount": i} })
	w.sync()
	require.Equal(t, "3000 3000", w.value(`SELECT count(*) || ' ' || count(DISTINCT usecount) FROM oauthtoken`))
	w.local("verify").exits(0)

	// No field tells these rows apart.
	w.InsertMany("OauthToken", 2600, nil)
	w.local("sync").exits(exitTransient).says("counts 5600 rows", "gives 2500")
	require.Equal(t, "3000", w.value(`SELECT count(*) FROM oauthtoken`))
	w.local("verify").exits(exitTransient).says("counts 5600 rows")
}

func TestAnObjectThatRefusesItsCursorAndOrderIsReadWholeOnEveryRun(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.fill("Account", 1)
	ids := w.fill("NextRelease", 300)
	var traps []*simorg.Trap
	for _, clause := range []string{"ORDER BY", "SystemModstamp >"} {
		traps = append(traps, w.Inject(simorg.Fault{Object: "NextRelease", SOQL: clause, Code: "MALFORMED_QUERY", Times: simorg.Always}))
	}
	w.sync().says("in no order")
	w.requireMirrored("NextRelease")

	w.Update("NextRelease", ids[0], simorg.Values{"Name": "edited"})
	w.Purge("NextRelease", ids[1])
	w.Advance(time.Hour)
	w.sync().says("refuses a filter on SystemModstamp")
	w.requireMirrored("NextRelease")
	w.local("verify", "--deep").exits(0)
	for _, trap := range traps {
		require.Positive(t, trap.Fired())
	}
}
