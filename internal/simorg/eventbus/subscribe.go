package eventbus

import (
	"encoding/binary"
	"time"

	"github.com/google/uuid"

	"source-salesforce/internal/pubsubpb"
)

const (
	maxCredit = 100
	// maxBatchBytes keeps a response under gRPC's usual limit of 4 MB.
	maxBatchBytes = 3 << 20
)

// subscriber is one open stream. Bus.mu guards it.
type subscriber struct {
	name   string
	topic  *topic
	cursor uint64
	credit int
	// quietSince is when it was last sent a response, or given credit after none.
	quietSince time.Time
	// fault is a bad request, which ends the stream.
	fault *refusal
}

// Subscribe sends nothing, not even headers, until an event or a keepalive is due.
func (s server) Subscribe(stream pubsubpb.PubSub_SubscribeServer) error {
	ctx := stream.Context()
	if r := locked(s.Bus, func() *refusal { return s.admit(ctx) }); r != nil {
		return s.refuse(ctx, r)
	}
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	sub, now := &subscriber{name: first.GetTopicName()}, s.org.Now()
	if r := locked(s.Bus, func() *refusal { return s.open(sub, first, now) }); r != nil {
		return s.refuse(ctx, r)
	}
	defer s.update(func() { s.counters.Open-- })
	// Recv returns once this handler has, so Close waits for the goroutine.
	s.running.Go(func() {
		for request, err := stream.Recv(); err == nil; request, err = stream.Recv() {
			s.update(func() { sub.order(request) })
		}
	})

	for {
		var changed chan struct{}
		next := locked(s.Bus, func() turn {
			changed = s.changed
			if r := s.admit(ctx); r != nil {
				return turn{refusal: r}
			}
			return s.next(sub)
		})
		switch {
		case next.refusal != nil:
			return s.refuse(ctx, next.refusal)
		case next.hangUp:
			return nil
		case next.response != nil:
			if err := stream.Send(next.response); err != nil {
				return err
			}
			continue
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case <-time.After(next.sleep):
		}
	}
}

// open starts a subscriber where its first request says. The caller holds the lock.
func (b *Bus) open(sub *subscriber, request *pubsubpb.FetchRequest, now time.Time) *refusal {
	if sub.topic = b.find(sub.name); sub.topic == nil {
		return noTopic
	}
	sub.topic.trim(now)
	switch id := request.GetReplayId(); request.GetReplayPreset() {
	case pubsubpb.ReplayPreset_LATEST:
		sub.cursor = b.position
	case pubsubpb.ReplayPreset_EARLIEST:
		sub.cursor = sub.topic.lost
	case pubsubpb.ReplayPreset_CUSTOM:
		if len(id) == 0 {
			return noReplayID
		}
		if len(id) != 8 {
			return badReplayID
		}
		if sub.cursor = binary.BigEndian.Uint64(id); sub.cursor < b.oldestValid || sub.cursor > b.position {
			return badReplayID
		}
	}
	sub.order(request)
	if r := b.check(sub); r != nil {
		return r
	}
	b.counters.Subscriptions++
	b.counters.Open++
	return nil
}

func (sub *subscriber) order(request *pubsubpb.FetchRequest) {
	switch name := request.GetTopicName(); {
	case request.GetNumRequested() <= 0:
		sub.fault = badCredit
	case name != "" && name != sub.name:
		sub.fault = otherTopic
	default:
		if sub.credit == 0 {
			sub.quietSince = time.Now()
		}
		sub.credit = min(sub.credit+int(request.GetNumRequested()), maxCredit)
	}
}

// check returns why a subscriber cannot go on, if so. The caller holds the lock.
func (b *Bus) check(sub *subscriber) *refusal {
	switch {
	case sub.fault != nil:
		return sub.fault
	case sub.topic.access == NoTopic:
		return noTopic
	case sub.topic.access == Forbidden:
		return forbidden
	case sub.cursor < sub.topic.lost:
		return badReplayID
	case b.allowance == 0:
		return allowanceSpent
	}
	return nil
}

// turn is a stream's next move. One field is set.
type turn struct {
	response *pubsubpb.FetchResponse
	refusal  *refusal
	hangUp   bool
	sleep    time.Duration
}

// next decides a stream's next move. The caller holds the lock.
func (b *Bus) next(sub *subscriber) turn {
	if r := b.check(sub); r != nil {
		return turn{refusal: r}
	}
	quiet := time.Since(sub.quietSince)
	if sub.credit == 0 {
		if quiet < b.creditTimeout {
			return turn{sleep: b.creditTimeout - quiet}
		}
		b.counters.Starved++
		return turn{hangUp: true}
	}
	response := &pubsubpb.FetchResponse{}
	for _, e := range sub.topic.after(sub.cursor, min(sub.credit, b.allowance), maxBatchBytes) {
		response.Events = append(response.Events, &pubsubpb.ConsumerEvent{Event: e.event, ReplayId: replayID(e.position)})
		sub.cursor = e.position
		sub.credit--
		b.allowance--
		b.counters.Delivered++
	}
	if len(response.Events) == 0 {
		if quiet < b.keepalive {
			return turn{sleep: b.keepalive - quiet}
		}
		sub.cursor = b.advance()
		b.counters.Keepalives++
	}
	sub.quietSince = time.Now()
	response.LatestReplayId, response.RpcId = replayID(sub.cursor), uuid.NewString()
	response.PendingNumRequested = int32(sub.credit) //nolint:gosec // At most maxCredit.
	return turn{response: response}
}
