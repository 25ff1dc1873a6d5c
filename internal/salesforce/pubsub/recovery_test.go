package pubsub

import (
	"context"
	"io"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/simorg"
	"source-salesforce/internal/simorg/eventbus"
)

func TestADroppedConnectionResumesWithoutACatchUp(t *testing.T) {
	w := newWorld(t)
	f := w.positioned("Account")
	w.bus.DropConnections()
	id := w.create("Account")
	f.expect(Subscribed)
	f.expect(Changed, id)
	require.Equal(t, 1, w.bus.Counters().Dropped)
}

func TestADropBeforeAnyPositionIsACatchUp(t *testing.T) {
	w := newWorld(t)
	f := w.fromNow("Account")
	w.opening(w.bus.DropConnections)
	id := w.create("Account")
	f.expect(Subscribed)
	require.Contains(t, f.expect(CatchUp).Reason, "interrupted")
	f.expect(Changed, id)
}

func TestAnOutageIsLoggedOnce(t *testing.T) {
	w := newWorld(t)
	accounts, things := w.positioned("Account"), w.positioned(customObject)
	for outage := 1; outage <= 2; outage++ {
		before := w.bus.Counters().Refusals["service.unavailable"]
		w.bus.SetDown(true)
		account, thing := w.create("Account"), w.create(customObject)
		w.await(func(c eventbus.Counters) bool { return c.Refusals["service.unavailable"] >= before+10 && c.Open == 0 })
		w.bus.SetDown(false)
		accounts.expect(Subscribed)
		accounts.expect(Changed, account)
		things.expect(Subscribed)
		things.expect(Changed, thing)

		lines := w.logged()
		require.Len(t, lines, 2*outage)
		require.Contains(t, lines[len(lines)-2], "service.unavailable")
		require.Contains(t, lines[len(lines)-1], "connected again")
	}
}

func TestSilenceReconnects(t *testing.T) {
	w := newWorld(t)
	w.client.acceptedAfter, w.client.idleTimeout = time.Nanosecond, 200*time.Millisecond
	f := w.follow("Account", nil)
	f.expect(Subscribed)
	f.expect(Subscribed)
	f.expect(CatchUp)
	require.Contains(t, w.logged()[0], "sent nothing")
}

func TestAnUnknownReplayIDIsACatchUpOnceSubscribed(t *testing.T) {
	w := newWorld(t)
	first := w.positioned("Account")
	expired := first.expect(Changed, w.create("Account")).ReplayID
	first.cancel()
	w.bus.ExpireReplayIDs()

	for i, replayID := range [][]byte{expired, []byte("junk")} {
		f := w.follow("Account", replayID)
		w.await(func(c eventbus.Counters) bool { return c.Subscriptions == 2+i })
		id := w.create("Account")
		f.expect(Subscribed)
		require.Contains(t, f.expect(CatchUp).Reason, "replay id")
		f.expect(Changed, id)
		require.Equal(t, 1+i, w.bus.Counters().Refusals["subscription.fetch.replayid.corrupted"])
	}
}

func TestExpiredTokensAreRenewed(t *testing.T) {
	w := newWorld(t)
	f := w.positioned("Account")
	for range 2 * maxRenewals {
		w.org.ExpireTokens()
		id := w.create("Account")
		f.expect(Subscribed)
		f.expect(Changed, id)
	}
	require.Equal(t, 2*maxRenewals, w.bus.Counters().Refusals["service.auth.error"])
	require.Empty(t, w.logged())
}

func TestAQuietStreamOutlivesManyTokens(t *testing.T) {
	w := newWorld(t)
	w.client.acceptedAfter = time.Millisecond
	f := w.fromNow("Account")
	f.expect(Subscribed)
	for range 2 * maxRenewals {
		w.opening(func() {
			w.org.ExpireTokens()
			w.bus.SetDown(false) // Makes the stream check its token.
		})
		f.expect(Subscribed)
		f.expect(CatchUp)
	}
}

func TestThePauseDoublesUpToALimit(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	s := subscription{client: &Client{retryDelay: 5 * time.Second}}
	for _, seconds := range []float64{5, 10, 20, 30, 30} {
		s.wait(ended)
		require.InDelta(t, seconds, s.pause.Seconds(), 0)
	}
}

func TestTLSIsTheDefault(t *testing.T) {
	w := newWorld(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var logged string
	client, err := Dial(&config.Source{PubSubEndpoint: w.bus.Addr()}, w.sessions, logs.To(func(_ slog.Level, line string) {
		logged = line
		cancel()
	}))
	require.NoError(t, err)
	require.ErrorIs(t, client.Subscribe(ctx, "Account", nil, func(Notice) error { return nil }), context.Canceled)
	require.NoError(t, client.Close())
	require.Contains(t, logged, "handshake")
	require.Zero(t, w.bus.Counters().Subscriptions)
}

func TestAFailedRenewal(t *testing.T) {
	w := newWorld(t)
	f := w.positioned("Account")
	w.sessions.failRenewals(fault.Transientf("the login host is down"), fault.Transientf("it is still down"))
	w.org.ExpireTokens()
	id := w.create("Account")
	f.expect(Subscribed)
	f.expect(Changed, id)
	require.Contains(t, w.logged()[0], "login host is down")

	revoked := fault.Configf("the refresh token was revoked")
	w.sessions.failRenewals(revoked)
	w.org.ExpireTokens()
	w.create("Account")
	require.ErrorIs(t, f.result(), revoked)
}

func TestFreshTokensThatAreRefusedEndTheSubscription(t *testing.T) {
	w := newWorld(t)
	w.sessions.current.OrgID = "00D999999999999"
	err := w.follow("Account", nil).result()
	require.Equal(t, fault.Config, fault.KindOf(err))
	require.ErrorContains(t, err, "fresh access token")
	require.Equal(t, 1+maxRenewals, w.bus.Counters().Refusals["service.auth.headers.invalid"])
}

func TestTheTenantFallsBackOnTheTokensPrefix(t *testing.T) {
	w := newWorld(t)
	w.sessions.current.OrgID = ""
	w.positioned("Account").cancel()

	w = newWorld(t)
	w.sessions.current = auth.Session{AccessToken: "eyJhbGciOi.no-org-here"}
	err := w.follow("Account", nil).result()
	require.ErrorContains(t, err, "org's id")
	require.NotContains(t, err.Error(), "eyJ")
}

func TestASchemaThatCannotBeFetchedGetsOneMoreTry(t *testing.T) {
	w := newWorld(t)
	f := w.positioned("Account")
	w.org.AddField("Account", simorg.Field{Name: "Tier__c"})
	w.bus.FailSchemas(1)
	id := w.create("Account")
	f.expect(Subscribed)
	f.expect(Changed, id)

	w.org.AddField("Account", simorg.Field{Name: "Rank__c"})
	w.bus.FailSchemas(2)
	w.create("Account")
	f.expect(Subscribed)
	require.Contains(t, f.expect(CatchUp).Reason, "schema")
	f.expect(Changed, w.create("Account"))
	require.Equal(t, 3, w.bus.Counters().Refusals["service.unavailable"])
}

func TestObjectsWithoutChangeEvents(t *testing.T) {
	for _, access := range []eventbus.Access{eventbus.NoTopic, eventbus.Forbidden} {
		w := newWorld(t)
		running := w.positioned("Account")
		w.bus.SetAccess("Account", access)
		for _, err := range []error{running.result(), w.follow("Account", nil).result()} {
			require.ErrorIs(t, err, ErrNotEnabled)
			require.ErrorContains(t, err, "Account")
			require.ErrorContains(t, err, "Change Data Capture")
		}
	}
}

func TestASpentAllowance(t *testing.T) {
	w := newWorld(t)
	f := w.positioned("Account")
	w.bus.SetAllowance(2)
	ids := w.org.InsertMany("Account", 3, nil)
	f.expect(Changed, ids[0])
	position := f.expect(Changed, ids[1]).ReplayID
	require.ErrorIs(t, f.result(), ErrAllowance)
	require.ErrorIs(t, w.follow(customObject, nil).result(), ErrAllowance)

	w.bus.SetAllowance(10)
	f = w.follow("Account", position)
	f.expect(Subscribed)
	f.expect(Changed, ids[2])
}

func TestAResponseTooLargeToReceiveIsACatchUp(t *testing.T) {
	w := newWorld(t)
	w.client.api = smallResponses{w.client.api}
	f := w.positioned("Account")
	w.opening(func() { w.bus.PublishRaw("Account", "{}", make([]byte, 2<<20)) })
	id := w.create("Account")
	f.expect(Subscribed)
	require.Contains(t, f.expect(CatchUp).Reason, "too large")
	f.expect(Changed, id)
}

func TestExplain(t *testing.T) {
	client := &Client{sessions: &fakeSessions{}}
	session := auth.Session{AccessToken: "00D000000000001!secret"}
	for code, want := range map[codes.Code]recovery{
		codes.Unauthenticated:   renewSession,
		codes.NotFound:          notEnabled,
		codes.PermissionDenied:  notEnabled,
		codes.Unimplemented:     giveUp,
		codes.InvalidArgument:   giveUp,
		codes.ResourceExhausted: retry,
		codes.Internal:          retry,
	} {
		err := status.Error(code, "\x1b[2J"+session.AccessToken+" and "+olderToken)
		failed := client.classify(err, metadata.Pairs("error-code", session.AccessToken), session)
		require.Equal(t, want, failed.next, code)
		require.NotContains(t, failed.Error(), "secret")
		require.NotContains(t, failed.Error(), "\x1b")
	}
	require.Equal(t, retry, client.classify(io.EOF, nil, session).next)
}
