package pubsub

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/pubsubpb"
	"source-salesforce/internal/simorg"
	"source-salesforce/internal/simorg/eventbus"
)

const (
	customObject = "acme__Thing__c"
	olderToken   = "an-older-secret"
	// patience only keeps a broken test from hanging.
	patience = 20 * time.Second
)

var _ Sessions = (*auth.Manager)(nil)

// fakeSessions takes tokens straight from the org.
type fakeSessions struct {
	org *simorg.Org

	mu       sync.Mutex
	current  auth.Session
	failures []error
}

func (s *fakeSessions) Session(context.Context) (auth.Session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current, nil
}

func (s *fakeSessions) Renew(_ context.Context, refused auth.Session) (auth.Session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.failures) > 0 {
		err := s.failures[0]
		s.failures = s.failures[1:]
		return auth.Session{}, err
	}
	if refused == s.current {
		s.current.AccessToken = s.org.NewAccessToken()
	}
	return s.current, nil
}

func (*fakeSessions) Redact(text string) string { return strings.ReplaceAll(text, olderToken, "***") }

func (s *fakeSessions) failRenewals(with ...error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = with
}

// world is an org, its event bus and a client of it.
type world struct {
	t        *testing.T
	org      *simorg.Org
	bus      *eventbus.Bus
	sessions *fakeSessions
	client   *Client

	mu    sync.Mutex
	lines []string
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{t: t, org: simorg.New(t)}
	fields := []simorg.Field{{Name: "Name"}, {Name: "Description", Type: simorg.TextArea, Length: 131_072}}
	w.org.Define(simorg.Object{Name: "Account", Fields: fields}, simorg.Object{Name: customObject})
	var err error
	w.bus, err = eventbus.Start(w.org, "Account", customObject)
	require.NoError(t, err)
	t.Cleanup(w.bus.Close)

	session := auth.Session{AccessToken: w.org.NewAccessToken(), InstanceURL: w.org.URL(), OrgID: w.org.ID()[:15]}
	w.sessions = &fakeSessions{org: w.org, current: session}
	cfg := &config.Source{PubSubEndpoint: w.bus.Addr(), PubSubPlaintext: true, RetryDelay: time.Millisecond}
	w.client, err = Dial(cfg, w.sessions, logs.To(func(_ slog.Level, line string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.lines = append(w.lines, line)
	}))
	require.NoError(t, err)
	t.Cleanup(func() { _ = w.client.Close() })
	// A stream is established by its first response, unless a test says otherwise.
	w.client.acceptedAfter = time.Hour
	return w
}

func (w *world) create(object string) string { return w.org.Insert(object, nil) }

func (w *world) logged() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.lines)
}

func (w *world) await(reached func(eventbus.Counters) bool) {
	w.t.Helper()
	require.Eventually(w.t, func() bool { return reached(w.bus.Counters()) }, patience, time.Millisecond)
}

// opening runs f, and waits until the server has accepted one more stream.
func (w *world) opening(f func()) {
	w.t.Helper()
	before := w.bus.Counters().Subscriptions
	f()
	w.await(func(c eventbus.Counters) bool { return c.Subscriptions > before })
}

// smallResponses lowers the limit on what a stream may receive.
type smallResponses struct{ pubsubpb.PubSubClient }

func (s smallResponses) Subscribe(ctx context.Context, _ ...grpc.CallOption) (pubsubpb.PubSub_SubscribeClient, error) {
	return s.PubSubClient.Subscribe(ctx, grpc.MaxCallRecvMsgSize(1<<20))
}

// follower is a running Subscribe, whose handler blocks until expect is called.
type follower struct {
	t       *testing.T
	notices chan Notice
	cancel  context.CancelFunc
	done    chan struct{}
	err     error
}

func (w *world) follow(object string, replayID []byte) *follower {
	ctx, cancel := context.WithCancel(w.t.Context())
	f := &follower{t: w.t, notices: make(chan Notice), cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(f.done)
		f.err = w.client.Subscribe(ctx, object, replayID, func(notice Notice) error {
			select {
			case f.notices <- notice:
			case <-ctx.Done():
			}
			return nil
		})
	}()
	w.t.Cleanup(func() { <-f.done })
	return f
}

// fromNow follows an object, and returns once the server has the stream.
func (w *world) fromNow(object string) (f *follower) {
	w.t.Helper()
	w.opening(func() { f = w.follow(object, nil) })
	return f
}

// positioned follows an object until the subscription holds a replay id.
func (w *world) positioned(object string) *follower {
	w.t.Helper()
	f := w.fromNow(object)
	id := w.create(object)
	f.expect(Subscribed)
	f.expect(Changed, id)
	return f
}

// expect takes the very next notice.
func (f *follower) expect(kind Kind, ids ...string) (notice Notice) {
	f.t.Helper()
	select {
	case notice = <-f.notices:
	case <-f.done:
		require.FailNow(f.t, "the subscription ended", "%v", f.err)
	case <-time.After(patience):
		require.FailNow(f.t, "no notice came")
	}
	require.Equal(f.t, kind, notice.Kind, "%+v", notice)
	require.Equal(f.t, ids, notice.IDs)
	return notice
}

func (f *follower) result() error {
	f.t.Helper()
	select {
	case <-f.done:
	case <-time.After(patience):
		require.FailNow(f.t, "the subscription did not end")
	}
	return f.err
}
