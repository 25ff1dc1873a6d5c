package pubsub

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"source-salesforce/internal/pubsubpb"
)

const (
	// maxCredit is the most events that Salesforce lets a stream have outstanding.
	maxCredit = 100
	// healthyAfter, a multiple of acceptedAfter, is when a silent stream resets the
	// back-off. A stream that is refused soon after it was accepted must not reset it.
	healthyAfter = 10
)

// received is a stream's next response, or its end.
type received struct {
	response *pubsubpb.FetchResponse
	err      error
}

// stream runs one Subscribe call until it fails.
func (s *subscription) stream(ctx context.Context) error {
	c := s.client
	topic := topicOf(s.object)
	c.outage.log.Debugf("Pub/Sub: subscribing to %s", topic)
	// A good stream may stay silent for minutes, so the topic and the permissions
	// are checked first, by a call that answers at once.
	info, err := call(ctx, c, c.api.GetTopic, &pubsubpb.TopicRequest{TopicName: topic})
	if err != nil {
		return err
	}
	if !info.GetCanSubscribe() {
		return &failure{next: notEnabled, text: "the user may not subscribe to " + topic}
	}
	s.topicSchema = info.GetSchemaId()

	var reader sync.WaitGroup
	defer reader.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	authorized, session, err := c.authorize(ctx)
	if err != nil {
		return err
	}
	stream, err := c.api.Subscribe(authorized)
	if err != nil {
		return c.classify(err, nil, session)
	}
	// A failed Send ends the stream, and Recv then tells why.
	first := &pubsubpb.FetchRequest{TopicName: topic, NumRequested: maxCredit}
	if len(s.replayID) > 0 {
		first.ReplayPreset = pubsubpb.ReplayPreset_CUSTOM
		first.ReplayId = s.replayID
	}
	_ = stream.Send(first)
	requestMore := func(events int32) { _ = stream.Send(&pubsubpb.FetchRequest{TopicName: topic, NumRequested: events}) }

	inbox := make(chan received)
	reader.Go(func() {
		for {
			response, err := stream.Recv()
			if err != nil {
				err = c.classify(err, stream.Trailer(), session)
			}
			select {
			case inbox <- received{response, err}:
			case <-ctx.Done():
				return
			}
			if err != nil {
				return
			}
		}
	})
	return s.consume(ctx, inbox, requestMore)
}

// consume hands each response to the handler, and only then requests more events.
func (s *subscription) consume(ctx context.Context, inbox <-chan received, requestMore func(events int32)) error {
	established := sync.OnceValue(s.established)
	accepted := time.After(s.client.acceptedAfter)
	healthy := time.After(healthyAfter * s.client.acceptedAfter)
	credit := int32(maxCredit)
	for {
		var err error
		select {
		case <-ctx.Done():
			return ctx.Err()
		// Started anew on each turn, so time spent in the handler is not silence.
		case <-time.After(s.client.idleTimeout):
			return &failure{next: retry, text: fmt.Sprintf("Salesforce sent nothing for %v", s.client.idleTimeout)}
		case <-accepted:
			err = established()
		case <-healthy:
			s.pause = 0
		case next := <-inbox:
			if next.err != nil {
				return next.err
			}
			if err := established(); err != nil {
				return err
			}
			if err := s.deliverResponse(ctx, next.response); err != nil {
				return err
			}
			s.pause = 0
			// Credit is counted here, since the server's count misses requests still in flight.
			credit -= int32(min(len(next.response.GetEvents()), int(credit))) //nolint:gosec // At most maxCredit.
			if credit <= maxCredit/2 {
				requestMore(maxCredit - credit)
				credit = maxCredit
			}
		}
		if err != nil {
			return err
		}
	}
}

func (s *subscription) deliverResponse(ctx context.Context, response *pubsubpb.FetchResponse) error {
	if len(response.GetEvents()) == 0 && len(response.GetLatestReplayId()) > 0 {
		return s.deliver(Notice{Kind: Position, ReplayID: response.GetLatestReplayId()})
	}
	unreadable := map[string]bool{}
	for _, event := range response.GetEvents() {
		if err := ctx.Err(); err != nil {
			return err
		}
		notice := Notice{Kind: CatchUp, Reason: "the schema of a change event could not be read"}
		if id := event.GetEvent().GetSchemaId(); !unreadable[id] {
			layout, err := s.client.layout(ctx, id)
			if err == nil {
				notice = decode(layout, event.GetEvent().GetPayload())
			} else if err = s.schemaFailure(id, err); err != nil {
				return err
			} else {
				unreadable[id] = true
			}
		}
		notice.ReplayID = event.GetReplayId()
		notice.SchemaID = event.GetEvent().GetSchemaId()
		if err := s.deliver(notice); err != nil {
			return err
		}
	}
	return nil
}

// schemaFailure returns err if a new stream may mend it, and nil to go on
// without the schema. A schema gets one more try, since every replay of its
// events spends the org's allowance.
func (s *subscription) schemaFailure(id string, err error) error {
	if errors.Is(err, errUnusableSchema) {
		return nil
	}
	failed, ok := errors.AsType[*failure](err)
	switch {
	case !ok || failed.next == renewSession:
		return err
	case failed.next == retry && s.failedSchema != id:
		s.failedSchema = id
		return err
	default:
		return nil
	}
}
