package acceptance

import (
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

// samples holds each series of a scrape, named without the prefix that all share.
type samples map[string]float64

func parseMetrics(t *testing.T, text string) samples {
	t.Helper()
	problems, err := promlint.New(strings.NewReader(text)).Lint()
	require.NoError(t, err)
	require.Empty(t, problems)
	all := samples{}
	for _, match := range regexp.MustCompile(`(?m)^source_salesforce_(.*) (\S+)$`).FindAllStringSubmatch(text, -1) {
		all[match[1]], err = strconv.ParseFloat(match[2], 64)
		require.NoError(t, err)
	}
	return all
}

func (s samples) has(t *testing.T, want samples) {
	t.Helper()
	assert.Subset(t, s, want)
}

func (w *world) metricsFile() samples {
	w.t.Helper()
	text, err := os.ReadFile(filepath.Join(w.dir, "sync.prom"))
	require.NoError(w.t, err)
	return parseMetrics(w.t, string(text))
}

// served is a process with --listen.
type served struct {
	*process
	address string
}

func (w *world) listen(flags ...string) served {
	w.t.Helper()
	p := w.local("sync", append([]string{"--listen", "0"}, flags...)...)
	p.awaitSaying("/metrics", 1)
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(p.output())
	require.NotEmpty(w.t, address, "a port alone is on loopback")
	return served{p, address}
}

func (s served) get(path string) (status int, body string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, "http://"+s.address+path, nil)
	require.NoError(s.t, err)
	reply, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	require.NoError(s.t, err)
	return reply.StatusCode, string(text)
}

func (s served) scrape() samples {
	s.t.Helper()
	status, text := s.get("/metrics")
	require.Equal(s.t, http.StatusOK, status, text)
	return parseMetrics(s.t, text)
}

func (s served) awaitAtLeast(series string, least float64) {
	s.t.Helper()
	eventually(s.t, series+" has risen", func() bool { return s.scrape()[series] >= least })
}

func (s served) awaitHealth(want int, saying string) {
	s.t.Helper()
	eventually(s.t, "/healthz says "+saying, func() bool {
		status, body := s.get("/healthz")
		return status == want && strings.Contains(body, saying)
	})
}

func TestTheMetricsFileTellsOfGoodAndFailedRuns(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.DailyAPIRequests = 100_000 })
	target := `{target="csv:` + filepath.Join(w.dir, "out") + `"}`
	w.set(settings{"publish": []string{"csv:" + filepath.Join(w.dir, "out")}})
	w.Delete("Account", w.fill("Account", 4)[0])
	w.fill("Lead", 1)
	refused := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Lead", Code: "MALFORMED_QUERY", Times: simorg.Always})
	began := time.Now()
	run := w.local("sync", "--objects", "Account,Lead", "--metrics-file", "sync.prom", "--json")
	require.NotZero(t, run.wait())
	require.Positive(t, refused.Fired())
	report := decode[struct {
		Rows, Deletes float64
		Calls         float64 `json:"api_calls"`
		Quota         struct{ Used float64 }
	}](t, run.stdout.String())
	first := w.metricsFile()
	first.has(t, samples{
		`object_rows_total{object="Account"}`: report.Rows, `object_deletes_total{object="Account"}`: report.Deletes,
		`object_failures_total{object="Account"}`: 0, `object_failures_total{object="Lead"}`: 1, `object_failing{object="Lead"}`: 1,
		`object_age_seconds{object="Lead"}`: math.Inf(1), `object_last_success_timestamp_seconds{object="Lead"}`: 0,
		"api_calls_total": report.Calls, "api_quota_used_calls": report.Quota.Used, "api_quota_limit_calls": 100_000,
		"last_run_success": 0, "run_failures_total": 1, "target_failing" + target: 0,
	})
	assert.GreaterOrEqual(t, report.Rows, 3.0)
	times := []string{`object_last_success_timestamp_seconds{object="Account"}`, "target_last_success_timestamp_seconds" + target}
	for _, series := range times {
		assert.WithinRange(t, time.Unix(int64(first[series]), 0), began.Add(-2*time.Second), time.Now(), series)
	}

	w.RevokeTokens()
	w.local("sync", "--metrics-file", "sync.prom").exits(exitConfig)
	w.metricsFile().has(t, samples{"last_run_success": 0, times[0]: first[times[0]], times[1]: first[times[1]]})
}

func TestMonitoringThatCannotWorkIsRefusedBeforeAnyCall(t *testing.T) {
	w := newWorld(t)
	for _, c := range [][3]string{
		{"--metrics-file", "crm.duckdb", "needs that file"},
		{"--metrics-file", "./config.json", "needs that file"},
		{"--metrics-file", ".", "no regular file"},
		{"--metrics-file", "absent/sync.prom", "no such file"},
		{"--metrics-file", "", "it is empty"},
		{"--listen", "localhost", "no port"},
		{"--listen", w.URL(), "address already in use"},
	} {
		w.local("sync", c[0], c[1]).exits(exitConfig).says(c[2])
	}
	assert.Empty(t, w.Requests())
}

func TestHealthFailsWhileEveryPollDoesAndNotForOneObjectOrTheQuota(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.DailyAPIRequests = 1_000_000 })
	w.set(settings{"poll_interval": "PT0.2S"})
	w.fill("Account", 3)
	w.fill("Lead", 1)
	w.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Lead", Code: "MALFORMED_QUERY", Times: simorg.Always})
	follower := w.listen("--follow", "--objects", "Account,Lead", "--metrics-file", "sync.prom")
	healthy := func() {
		follower.awaitAtLeast("run_failures_total", follower.scrape()["run_failures_total"]+5)
		status, body := follower.get("/healthz")
		require.Equal(t, http.StatusOK, status, body)
	}
	healthy()
	w.metricsFile().has(t, samples{`object_rows_total{object="Account"}`: 3})

	outage := w.Inject(simorg.Fault{Status: 503, Times: simorg.Always})
	follower.awaitHealth(http.StatusServiceUnavailable, "every poll has failed")
	outage.Remove()
	follower.awaitHealth(http.StatusOK, "ok")

	w.SetUsage(simorg.Usage{APIRequests: 900_000})
	follower.awaitAtLeast("api_quota_used_calls", 900_000)
	healthy()
	follower.signal(syscall.SIGTERM).exits(0)
}

func TestHealthFailsWhileAFollowerWaitsInSilence(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, func(s *simorg.Settings) { s.DailyAPIRequests = 1_000_000 })
	w.set(settings{"poll_interval": "PT0.2S", "stall_timeout": "PT0.5S"})
	w.fill("Account", 1)
	follower := w.listen("--follow")
	follower.awaitAtLeast("last_run_success", 1)
	held := w.Inject(simorg.Fault{Hold: true, Times: simorg.Always})
	follower.awaitHealth(http.StatusServiceUnavailable, "no sign of life")
	assert.Greater(t, follower.scrape()[`object_age_seconds{object="Account"}`], 2.0)
	held.Remove()
	held.Release()
	follower.awaitHealth(http.StatusOK, "ok")
}

func TestStreamedChangesAreCountedAndTheirLagShows(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	// Lag is measured against this machine's clock, which the org's must not pass.
	w.Advance(-24 * time.Hour)
	ids := w.fill("Account", 3)
	w.stream(nil, "Account")
	follower := w.listen("--follow")
	follower.awaitAtLeast("last_run_success", 1)
	calls := follower.scrape()["api_calls_total"]

	held := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Account", Hold: true})
	w.Update("Account", ids[0], simorg.Values{"Name": "changed"})
	await(t, held.Hit(), "the read of the changed row")
	assert.Positive(t, follower.scrape()["streaming_lag_seconds"])
	held.Release()
	w.Delete("Account", ids[1])
	follower.awaitAtLeast("streaming_delay_seconds_count", 2)
	after := follower.scrape()
	after.has(t, samples{"streaming_lag_seconds": 0, `object_rows_total{object="Account"}`: 4, `object_deletes_total{object="Account"}`: 1, "runs_total": 1})
	assert.Greater(t, after["api_calls_total"], calls)
}
