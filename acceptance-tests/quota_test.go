package acceptance

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/local"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

func TestTheGuardStopsARunThatTheNextCarriesOn(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	eachAPI(t, func(t *testing.T, api string) {
		w := newWorld(t, func(s *simorg.Settings) {
			s.DailyAPIRequests, s.PageSizes, s.BulkPageRows, s.RefuseLimits = 100, []int{5}, 5, api == "rest"
		})
		w.set(settings{"api": api})
		w.fill("Account", 150)
		w.SetUsage(simorg.Usage{APIRequests: 50})
		w.local("sync").exits(exitTransient).says("71 of 100", "max_api_usage_percent", "Left to do: 1 of 1 objects (Account)")
		require.Equal(t, 71, w.Usage().APIRequests)
		require.NotEqual(t, "0", w.value(`SELECT count(*) FROM account`))
		w.SetUsage(simorg.Usage{})
		w.sync()
		w.requireMirrored("Account")
		require.Equal(t, 150, w.served())
		require.LessOrEqual(t, w.Count(simorg.KindJobCreate), 1)
		require.Empty(t, w.Jobs())
	})
}

func TestAHundredPercentTurnsTheGuardOffAndTheOrgsOwnLimitStopsARead(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.DailyAPIRequests, s.PageSizes = 100, []int{5} })
	w.set(settings{"max_api_usage_percent": 100})
	w.fill("Account", 100)
	w.configure(airbyte.Incremental)
	w.SetUsage(simorg.Usage{APIRequests: 90})
	first := w.read(nil, exitTransient)
	require.Equal(t, fault.Transient, first.failures()[0].FailureType)
	first.says("REQUEST_LIMIT_EXCEEDED")
	w.SetUsage(simorg.Usage{})
	require.Equal(t, w.LiveIDs("Account"), append(first.ids("Account"), w.read(first.states(), 0).ids("Account")...))
}

func TestLimitsAreReadEveryFiveHundredCalls(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.PageSizes = []int{1} })
	w.fill("Account", 600)
	w.sync()
	require.Equal(t, 2, w.Count(simorg.KindLimits))
}

func TestTwoHundredUnchangedObjectsCostFiftyCalls(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	for i := range 200 {
		w.fill(fmt.Sprintf("Thing%d__c", i), 1)
	}
	w.sync()
	w.ResetLog()
	report := decodeReport[local.Report](t, w.sync("--json").stdout.String())
	require.Len(t, report.Objects, 200)
	require.Equal(t, 50, w.APICalls())
	require.EqualValues(t, 50, report.APICalls)
}

func TestAJobThatNoStateRefersToIsAborted(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.JobPolls = 1000 })
	w.set(settings{"api": "bulk"})
	w.fill("Account", 3)
	w.configure(airbyte.FullRefresh)
	trap := w.Inject(simorg.Fault{Kind: simorg.KindJobPoll, Status: 503, Times: 5})
	w.requireRead(w.read(nil, 0), "Account")
	require.Equal(t, 5, trap.Fired())
	require.Equal(t, 1, w.Count(simorg.KindJobAbort))
	require.Empty(t, w.Jobs())
}

func TestPlanReadsNoRowsAndForecastsTheSync(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.DailyAPIRequests = 1000 })
	w.fill("Account", 10_001)
	w.fill("Contact", 3000)
	w.fill("Lead", 5)
	plan := func() local.Forecast {
		return w.forecast()
	}
	forecast := plan()
	require.Zero(t, w.served())
	require.NoFileExists(t, w.db)
	var summary []string
	for _, object := range forecast.Objects {
		summary = append(summary, fmt.Sprint(object.Object, " ", *object.Rows, " ", object.API))
	}
	require.Equal(t, []string{"Account 10001 Bulk", "Contact 3000 REST", "Lead 5 REST"}, summary)
	require.True(t, forecast.Fits)
	w.ResetLog()
	w.sync()
	require.EqualValues(t, w.APICalls(), forecast.FewestCalls)

	w.add("Lead", 2)
	w.SetUsage(simorg.Usage{APIRequests: 900})
	forecast = plan()
	require.EqualValues(t, 2, forecast.Rows)
	require.False(t, forecast.Fits)
	w.run("plan", "--config", w.config).exits(0).says("13,008", "does not fit")
}

func TestRowFiltersShareTheirCallsToo(t *testing.T) {
	w := newWorld(t)
	w.set(settings{"scope": "mine"})
	for i := range 20 {
		w.Define(simorg.Object{Name: fmt.Sprintf("Thing%d__c", i), Scopes: []string{"mine"}, Fields: []simorg.Field{{Name: "OwnerId", Type: simorg.Reference}}})
	}
	w.sync()
	w.ResetLog()
	w.sync()
	require.Equal(t, 3+2*20/5, w.APICalls())
}

func TestPlanAllowsForSlowJobsAndLaterRuns(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	// Nine polls that find the job running are those of a minute.
	w := newWorld(t, func(s *simorg.Settings) { s.JobPolls = 9 })
	longText := func(name string) simorg.Field { return simorg.Field{Name: name, Type: simorg.TextArea, Length: 32_000} }
	w.fill("Account", 10_001, simorg.Field{Name: "Score__c", RollUp: true})
	w.fill("Contact", 1500, longText("Notes__c"), longText("More__c"))
	w.fill("Lead", 5)
	for _, pause := range []time.Duration{0, time.Hour, 8 * 24 * time.Hour} {
		w.Advance(pause)
		w.set(nil)
		forecast := w.forecast()
		w.set(settings{"bulk_poll_interval": "PT0.001S"})
		w.ResetLog()
		w.sync()
		require.InDelta(t, w.APICalls(), forecast.APICalls, 1, pause)
		require.EqualValues(t, 9*w.Count(simorg.KindJobCreate), forecast.APICalls-forecast.FewestCalls)
	}
	w.run("plan", "--config", w.config).exits(0).says("if each takes ten minutes")
}
