package salesforce

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
)

const (
	concurrencyRefusal = `[{"errorCode":"REQUEST_LIMIT_EXCEEDED","message":"ConcurrentPerOrgLongTxn Limit exceeded"}]`
	quotaRefusal       = `[{"errorCode":"REQUEST_LIMIT_EXCEEDED","message":"TotalRequests Limit exceeded."}]`
)

// crowdedOrg answers in memory, so that a test's minutes take no time. It
// refuses every request until freeAt, and then takes 30 seconds over each.
type crowdedOrg struct {
	freeAt  time.Time
	status  int
	refusal string

	mu             sync.Mutex
	refused        int
	underWay, peak int
	log            strings.Builder
}

func (o *crowdedOrg) RoundTrip(*http.Request) (*http.Response, error) {
	reply := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Sforce-Limit-Info": {"api-usage=1/100000"}}}
	body := `{"compositeResponse":[{"httpStatusCode":200,"body":{}}]}`
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Now().Before(o.freeAt) {
		o.refused++
		reply.StatusCode = o.status
		body = o.refusal
	} else {
		o.underWay++
		o.peak = max(o.peak, o.underWay)
		o.mu.Unlock()
		time.Sleep(30 * time.Second)
		o.mu.Lock()
		o.underWay--
	}
	reply.Body = io.NopCloser(strings.NewReader(body))
	return reply, nil
}

func (*crowdedOrg) Session(context.Context) (auth.Session, error) {
	return auth.Session{InstanceURL: "memory://127.0.0.1", AccessToken: "token"}, nil
}

func (*crowdedOrg) Renew(_ context.Context, refused auth.Session) (auth.Session, error) {
	return refused, nil
}

func (*crowdedOrg) Redact(text string) string { return text }

func crowdedFor(d time.Duration) (*crowdedOrg, *Client) {
	org := &crowdedOrg{freeAt: time.Now().Add(d), status: http.StatusForbidden, refusal: concurrencyRefusal}
	cfg := &config.Source{APIVersion: "66.0", RetryDelay: time.Second, StallTimeout: time.Minute, MaxAPIUsagePercent: 100}
	client := New(cfg, org, logs.To(func(_ slog.Level, message string) {
		org.mu.Lock()
		defer org.mu.Unlock()
		org.log.WriteString(message + "\n")
	}))
	client.http.RegisterProtocol("memory", org)
	return org, client
}

// callAtOnce makes so many calls side by side, and returns a failure of any.
func callAtOnce(ctx context.Context, client *Client, calls int) error {
	var failure atomic.Pointer[error]
	var group sync.WaitGroup
	for range calls {
		group.Go(func() {
			if _, err := client.Objects(ctx); err != nil {
				failure.Store(&err)
			}
		})
	}
	group.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

func TestPlacesFollowTheEditionAndTheRefusals(t *testing.T) {
	for _, c := range []struct {
		production     bool
		halvings, want int
	}{{false, 0, 4}, {false, 1, 2}, {false, maxHalvings, 1}, {true, 0, 20}, {true, 1, 10}, {true, maxHalvings, 1}} {
		assert.Equal(t, c.want, places(c.production, c.halvings), "%+v", c)
	}
}

func TestACrowdedOrgIsWaitedOutWithFewCallsAndThenSpared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		org, client := crowdedFor(11 * time.Minute)
		client.pace.widen()
		require.NoError(t, callAtOnce(t.Context(), client, 96))
		assert.LessOrEqual(t, org.refused, 20)
		assert.Equal(t, productionPlaces/2, org.peak)
		assert.Contains(t, org.log.String(), "ConcurrentPerOrgLongTxn")
		assert.Contains(t, org.log.String(), "takes requests again")

		time.Sleep(calmToRecover)
		require.NoError(t, callAtOnce(t.Context(), client, 96))
		assert.Equal(t, productionPlaces, org.peak)
	})
}

func TestARefusalInsideACompositeCallIsWaitedOutToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		org, client := crowdedFor(11 * time.Minute)
		org.status = http.StatusOK
		org.refusal = `{"compositeResponse":[{"httpStatusCode":403,"body":` + concurrencyRefusal + `}]}`
		assert.NotNil(t, client.Prefetch(t.Context(), []string{"/services/data/v66.0/sobjects"})[0])
		assert.LessOrEqual(t, org.refused, 20)
	})
}

func TestAnOrgThatStaysCrowdedHaltsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, client := crowdedFor(24 * time.Hour)
		err := callAtOnce(t.Context(), client, 10)
		require.ErrorContains(t, err, "limit of concurrent requests")
		assert.Equal(t, fault.Transient, fault.KindOf(err))
		assert.Equal(t, err, client.Halted())
		assert.WithinRange(t, time.Now(), began.Add(busyPatience), began.Add(busyPatience+longestBusyPause))
	})
}

func TestAClientThatWaitsBrieflyGivesUpWithinTwoMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, client := crowdedFor(time.Hour)
		client.WaitBriefly()
		err := callAtOnce(t.Context(), client, 1)
		require.ErrorContains(t, err, "limit of concurrent requests for 1m0s")
		assert.Equal(t, fault.Transient, fault.KindOf(err))
		assert.WithinRange(t, time.Now(), began.Add(time.Minute), began.Add(2*time.Minute))
	})
}

func TestAnInterruptEndsTheWaitAndCleanupDoesNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, client := crowdedFor(time.Hour)
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		require.ErrorIs(t, callAtOnce(ctx, client, 10), context.DeadlineExceeded)
		require.ErrorContains(t, client.RemoveJob(t.Context(), "750"), "Concurrent")
		assert.Equal(t, 5*time.Minute, time.Since(began))
	})
}

func TestTheDailyQuotaIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		org, client := crowdedFor(time.Hour)
		org.refusal = quotaRefusal
		require.ErrorIs(t, callAtOnce(t.Context(), client, 1), ErrQuota)
		assert.Equal(t, 1, org.refused)
	})
}
