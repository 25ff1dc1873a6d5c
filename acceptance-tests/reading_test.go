package acceptance

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

func TestALateCommitArrivesWithTheNextRun(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 1)
	late, commit := w.InsertLate("Account", simorg.Values{"Name": "late"})
	w.Advance(2 * time.Second)
	w.Insert("Account", nil)
	first := w.readAll()
	require.NotContains(t, first.ids("Account"), late)
	commit()
	require.Contains(t, w.read(first.states(), 0).ids("Account"), late)
}

func TestOnlyDoneEndsAQuery(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.PageSizes = []int{3, 1, 2} })
	w.fill("Account", 6)
	w.requireRead(w.readAll(), "Account")
	require.Equal(t, 2, w.Count(simorg.KindQueryMore))
}

func TestNoStartDateMeansEverything(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 1)
	w.Advance(5 * 366 * 24 * time.Hour)
	w.requireRead(w.readAll(), "Account")
}

func TestATimeoutSplitsTheRange(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		limit func(*simorg.Settings)
		api   string
		apart time.Duration
	}{
		"timeout":             {func(s *simorg.Settings) { s.TimeoutRows = 10 }, "auto", time.Hour},
		"too large":           {func(s *simorg.Settings) { s.TooLargeRows = 10 }, "rest", time.Hour},
		"one stamp":           {func(s *simorg.Settings) { s.TimeoutRows = 10 }, "rest", 0},
		"failed jobs":         {func(s *simorg.Settings) { s.BulkTimeoutRows = 10 }, "bulk", time.Hour},
		"everything too slow": {func(s *simorg.Settings) { s.TimeoutRows, s.BulkTimeoutRows, s.CountsTimeOut = 10, 10, true }, "auto", 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.limit)
			w.set(settings{"api": c.api})
			w.Freeze()
			w.fill("Account", 0)
			for range 25 {
				w.Insert("Account", nil)
				w.Advance(c.apart)
			}
			read := w.readAll()
			w.requireRead(read, "Account")
			read.says("splitting the range")
		})
	}
}

func TestARangeIsSplitEvenWhereItsExtremesTimeOut(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.TimeoutRows = 10 })
	w.Freeze()
	w.fill("Account", 25)
	w.configure(airbyte.Incremental)
	trap := w.Inject(simorg.Fault{SOQL: " ASC LIMIT 1", Code: "QUERY_TIMEOUT", Times: simorg.Always})
	w.requireRead(w.read(nil, 0), "Account")
	require.Equal(t, 1, trap.Fired())
}

func TestAQueryThatAlwaysTimesOutFails(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 3)
	w.configure(airbyte.Incremental)
	w.Inject(simorg.Fault{Kind: simorg.KindQuery, Code: "QUERY_TIMEOUT", Times: simorg.Always})
	w.read(nil, exitTransient).says("QUERY_TIMEOUT")
}

func TestAFutureEndDateSkipsNothing(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 1)
	w.set(settings{"end_date": w.Now().Add(48 * time.Hour).Format(time.DateOnly)})
	first := w.readAll()
	added := w.add("Account", 1)
	w.Advance(72 * time.Hour)
	w.add("Account", 1)
	require.Equal(t, added, w.read(first.states(), 0).ids("Account"))
}

func TestAnUnfilterableStampIsNoCursor(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 2, simorg.Field{Name: "SystemModstamp", Type: simorg.DateTime, NotFilterable: true})
	require.Equal(t, []string{"lastmodifieddate"}, w.discover()[0].DefaultCursorField)
	first := w.readAll()
	added := w.add("Account", 1)
	require.Equal(t, added, w.read(first.states(), 0).ids("Account"))
}

func TestRowsOfOneTimestampComeOnce(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		w := newWorld(t, func(s *simorg.Settings) { s.PageSizes, s.BulkPageRows = []int{7}, 7 })
		w.set(settings{"api": api})
		w.fill("Account", 50)
		w.requireRead(w.readAll(), "Account")
		require.GreaterOrEqual(t, w.Count(simorg.KindQueryMore, simorg.KindJobResults), 7)
	})
}

func TestABrokenPageIsFetchedAgain(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	breaks := map[string]simorg.Break{"cut": simorg.Cut, "short": simorg.Short, "stalled": simorg.Stall, "hung": simorg.Hang}
	for name, broken := range breaks {
		for api, kind := range map[string]simorg.Kind{"rest": simorg.KindQueryMore, "bulk": simorg.KindJobResults} {
			t.Run(name+" "+api, func(t *testing.T) {
				w := newWorld(t, func(s *simorg.Settings) {
					s.PageSizes, s.BulkPageRows, s.NoGzip = []int{40}, 40, broken != simorg.Stall
				})
				w.set(settings{"api": api, "stall_timeout": "PT1S"})
				w.fill("Account", 0, simorg.Field{Name: "Notes__c", Type: simorg.TextArea, Length: 32768})
				// The pages outgrow a batch, so rows are out before the break.
				w.InsertMany("Account", 100, func(int) simorg.Values {
					return simorg.Values{"Notes__c": strings.Repeat("a \"quote\",\n", 2000) + "."}
				})
				w.configure(airbyte.Incremental)
				trap := w.Inject(simorg.Fault{Kind: kind, Break: broken})
				w.requireRead(w.read(nil, 0), "Account")
				require.Equal(t, 1, trap.Fired())
			})
		}
	}
}

func TestAnExpiredTokenIsRenewedOnce(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		w := newWorld(t, func(s *simorg.Settings) { s.PageSizes, s.BulkPageRows = []int{4}, 4 })
		w.set(settings{"api": api})
		w.fill("Account", 12)
		w.configure(airbyte.Incremental)
		trap := w.Inject(simorg.Fault{
			Match: func(r simorg.Request) bool { return r.Kind == simorg.KindQuery || r.Kind == simorg.KindJobResults },
			After: func(simorg.Request) { w.ExpireTokens() },
		})
		w.requireRead(w.read(nil, 0), "Account")
		require.Equal(t, 1, trap.Fired())
		require.Equal(t, 2, w.Count(simorg.KindToken))
	})
}

func TestARevokedGrantIsTriedOnce(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.PageSizes = []int{50} })
	for i := range 8 {
		w.fill(fmt.Sprintf("Thing%d__c", i), 400)
	}
	w.configure(airbyte.Incremental)
	trap := w.Inject(simorg.Fault{Kind: simorg.KindQueryMore, Skip: 4, After: func(simorg.Request) { w.RevokeTokens() }})
	failures := w.read(nil, exitConfig).failures()
	require.Equal(t, 1, trap.Fired())
	require.Equal(t, 2, w.Count(simorg.KindToken))
	require.Len(t, failures, 1)
	require.Equal(t, fault.Config, failures[0].FailureType)
	require.Contains(t, failures[0].Message, "login")
}

func TestBulkFallsBackToREST(t *testing.T) {
	t.Parallel()
	for name, refuse := range map[string]func(*world){
		"object":                func(w *world) { w.ChangeObject("Account", func(o *simorg.Object) { o.NoBulk = true }) },
		"org":                   func(w *world) { w.Configure(func(s *simorg.Settings) { s.NoBulk = true }) },
		"job fails":             func(w *world) { w.Inject(simorg.Fault{Kind: simorg.KindJobCreate, FailJob: "InternalServerError"}) },
		"jobs near their limit": func(w *world) { w.SetUsage(simorg.Usage{BulkJobs: 9000}) },
		"jobs spent unseen": func(w *world) {
			w.SetUsage(simorg.Usage{BulkJobs: 10_000})
			w.Configure(func(s *simorg.Settings) { s.RefuseLimits = true })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.set(settings{"force_use_bulk_api": true})
			w.fill("Account", 5)
			refuse(w)
			read := w.readAll()
			w.requireRead(read, "Account")
			read.says("Account: reading by REST instead of Bulk")
			require.Empty(t, w.Jobs())
		})
	}
}

func TestOnlySelectedObjectsAndFieldsAreAskedFor(t *testing.T) {
	w := newWorld(t)
	for i := range 300 {
		w.fill(fmt.Sprintf("Thing%d__c", i), 1, simorg.Field{Name: "Secret__c"})
	}
	w.file("catalog.json", []byte(`{"streams":[{"sync_mode":"full_refresh","destination_sync_mode":"overwrite",
		"stream":{"name":"Thing7__c","json_schema":{"properties":{"id":{},"name":{}}}}}]}`))
	records := w.read(nil, 0).records("Thing7__c")
	require.Len(t, records, 1)
	require.Len(t, records[0], 2)
	require.Equal(t, 1, w.Count(simorg.KindDescribe, simorg.KindGlobalDescribe))
	require.NotContains(t, strings.Join(w.Queries(""), " "), "Secret__c")
}

func TestSingleUseTokensSurviveEachCommand(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.RotateRefreshTokens = true })
	w.fill("Account", 2)
	check := w.run("check", "--config", w.config).transcribe(0)
	require.Equal(t, "SUCCEEDED", check.only("CONNECTION_STATUS").ConnectionStatus.Status)
	require.Contains(t, string(check.only("CONTROL").Control.ConnectorConfig.Config), w.RefreshToken())
	w.ExpireTokens()
	w.requireRead(w.readAll(), "Account")
	w.ExpireTokens()
	w.sync()
	saved, err := os.ReadFile(w.config)
	require.NoError(t, err)
	require.Contains(t, string(saved), w.RefreshToken())
}

func TestTransientFailuresGetFiveAttempts(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 2)
	w.fill("Contact", 300)
	w.configure(airbyte.Incremental)
	ownQuery := func(r simorg.Request) bool { return !r.Sub }
	query := simorg.Fault{Kind: simorg.KindQuery, Object: "Contact", Match: ownQuery, Status: http.StatusServiceUnavailable, Times: 4}
	trap := w.Inject(query)
	w.requireRead(w.read(nil, 0), "Contact")
	require.Equal(t, 4, trap.Fired())

	query.Times = simorg.Always
	trap = w.Inject(query)
	read := w.read(nil, exitTransient)
	require.Equal(t, 5, trap.Fired())
	w.requireRead(read, "Account")
	require.Equal(t, []string{"STARTED", "INCOMPLETE"}, read.statuses("Contact"))
	require.Equal(t, "Contact", read.failures()[0].Descriptor.Name)
}

func TestAJobWhosePagesDoNotAddUpFailsAndIsDropped(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, func(s *simorg.Settings) { s.BulkPageRows = 4 })
	w.set(settings{"api": "bulk"})
	w.fill("Account", 12)
	trap := w.Inject(simorg.Fault{Kind: simorg.KindJobResults, Skip: 1, Times: simorg.Always, Header: http.Header{"Sforce-Locator": {"null"}}})
	w.local("sync").exits(exitTransient).says("do not add up")
	require.Empty(t, w.Jobs())
	trap.Remove()
	w.sync()
	w.requireMirrored("Account")
}

func TestLargeObjectsGoByBulkInChunks(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, shape := range map[string]simorg.PagesShape{"live": simorg.PagesLive, "documented": simorg.PagesDocumented, "absent": simorg.PagesAbsent} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(s *simorg.Settings) { s.ResultPages, s.BulkChunkRows = shape, 1500 })
			w.fill("Account", 10_001)
			w.fill("Contact", 300)
			w.sync()
			w.requireMirrored("Account", "Contact")
			require.Len(t, w.Requests(simorg.KindJobCreate), 1)
			require.NotContains(t, w.Requests(simorg.KindJobCreate)[0].SOQL, "ORDER BY")
			require.Equal(t, shape != simorg.PagesAbsent, w.Count(simorg.KindJobResults) == 7)
			require.Empty(t, w.Jobs())
		})
	}
}
