package follow

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/local"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce/pubsub"
)

const (
	// subscribeWait is how long a poll waits for new subscriptions. One that comes later asks for a poll of its own.
	subscribeWait = 5 * time.Second
	// resubscribeAfter is how long an object that was refused is only polled.
	resubscribeAfter = time.Hour
)

// listener keeps a subscription for each object that has change events, and fills an inbox.
type listener struct {
	inbox   *inbox
	client  *pubsub.Client
	monitor Monitor
	log     logs.Logger
	// running is the lifetime of the subscriptions, which outlast a poll.
	running context.Context
	stop    context.CancelFunc
	group   sync.WaitGroup

	mu sync.Mutex
	// notBefore holds the earliest time of each object's next subscription; zero while one runs.
	notBefore map[string]time.Time
	// starting maps the objects that a poll is waiting for to their outcome so far.
	starting map[string]string
}

const (
	streamed   = "Following change events of"
	unanswered = "Pub/Sub has not answered yet, so for now only polling"
)

func listen(ctx context.Context, replica *local.Replica, monitor Monitor, log logs.Logger) (*listener, error) {
	client, err := pubsub.Dial(replica.Config, replica.Sessions, log)
	if err != nil {
		return nil, err
	}
	l := &listener{inbox: newInbox(), client: client, monitor: monitor, log: log, notBefore: map[string]time.Time{}}
	l.running, l.stop = context.WithCancel(ctx)
	return l, nil
}

func (l *listener) close() {
	l.stop()
	l.group.Wait()
	_ = l.client.Close() // Nothing is being sent.
}

// subscribe starts the subscriptions that are missing, and waits for them, so
// that no change falls between them and the poll that follows.
func (l *listener) subscribe(ctx context.Context, streams []*engine.Stream) {
	l.mu.Lock()
	l.starting = map[string]string{}
	answers := make(chan struct{}, len(streams))
	expected := 0
	for _, stream := range streams {
		name := stream.Name
		at, known := l.notBefore[name]
		if !stream.Streamable() || known && (at.IsZero() || time.Now().Before(at)) {
			continue
		}
		replayID := stream.State.ReplayID
		l.notBefore[name] = time.Time{}
		l.starting[name] = unanswered
		expected++
		l.group.Go(func() { l.follow(name, replayID, sync.OnceFunc(func() { answers <- struct{}{} })) })
	}
	l.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, subscribeWait)
	defer cancel()
	for range expected {
		select {
		case <-answers:
		case <-ctx.Done():
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	byOutcome := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(l.starting)) {
		byOutcome[l.starting[name]] = append(byOutcome[l.starting[name]], name)
	}
	for _, outcome := range slices.Sorted(maps.Keys(byOutcome)) {
		l.log.Infof("%s: %s", outcome, strings.Join(byOutcome[outcome], ", "))
	}
	l.starting = nil
}

// report logs how a subscription stands, and returns whether a poll was still waiting to hear.
func (l *listener) report(object, outcome string) (awaited bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, awaited = l.starting[object]
	if awaited {
		l.starting[object] = outcome
	} else {
		l.log.Infof("%s: %s", outcome, object)
	}
	return awaited
}

// follow runs one object's subscription. It calls answered once that stands or has failed.
func (l *listener) follow(object string, replayID []byte, answered func()) {
	defer answered()
	established := false
	schemaID := ""
	err := l.client.Subscribe(l.running, object, replayID, func(notice pubsub.Notice) error {
		if notice.SchemaID != "" && schemaID != "" && notice.SchemaID != schemaID {
			l.inbox.ask(object, poll) // The poll describes the object again.
		}
		schemaID = cmp.Or(notice.SchemaID, schemaID)
		if notice.Kind != pubsub.Subscribed {
			l.deliver(object, notice)
		} else if !established && !l.report(object, streamed) && replayID == nil {
			l.inbox.ask(object, poll)
		}
		established = established || notice.Kind == pubsub.Subscribed
		if established {
			answered()
		}
		return nil
	})
	if l.running.Err() != nil {
		return
	}
	for _, common := range []error{pubsub.ErrNotEnabled, pubsub.ErrAllowance} {
		if errors.Is(err, common) {
			err = common // Objects with the same words share a line of the log.
		}
	}
	l.report(object, "No change events, because "+err.Error()+" Polling instead")
	l.mu.Lock()
	defer l.mu.Unlock()
	l.notBefore[object] = time.Now().Add(resubscribeAfter)
}

// deliver puts an event into the inbox.
func (l *listener) deliver(object string, notice pubsub.Notice) {
	if !notice.At.IsZero() {
		l.monitor.Heard(object, notice.At)
	}
	var deletedAt time.Time
	switch notice.Kind {
	case pubsub.Deleted:
		deletedAt = cmp.Or(notice.At, time.Now())
	case pubsub.CatchUp:
		l.log.Infof("%s: catching up, because %s", object, notice.Reason)
		// An event that names no rows may stand for changes that moved no stamp.
		// Events that were merely missed leave stamps, or rows that a sweep finds gone.
		if notice.ReplayID != nil {
			l.inbox.ask(object, reread)
		} else {
			l.inbox.ask(object, sweep)
		}
	default:
	}
	l.inbox.add(object, notice.IDs, deletedAt, notice.ReplayID)
}
