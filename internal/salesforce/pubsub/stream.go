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
	// maxCredit is the most events that Salesforce lets a stream have on order.
	maxCredit = 100
	// provenAfter, in settling times, is when a silent stream counts as healthy.
	// One that is refused just after it settles must still back off.
	provenAfter = 10
)

// received is a stream's next response, or its end.
type received struct {
	response *pubsubpb.FetchResponse
	err      error
}

// stream runs one Subscribe call until it fails.
func (s *subscription) stream(ctx context.Context) error {
	c, topic := s.client, topicOf(s.object)
	// Unlike the stream, this call answers at once, which leaves little that
	// could still be wrong with a stream that stays silent.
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
		return c.explain(err, nil, session)
	}
	// A failed Send ends the stream, and Recv then tells why.
	first := &pubsubpb.FetchRequest{TopicName: topic, NumRequested: maxCredit}
	if len(s.replayID) > 0 {
		first.ReplayPreset, first.ReplayId = pubsubpb.ReplayPreset_CUSTOM, s.replayID
	}
	_ = stream.Send(first)
	order := func(events int32) { _ = stream.Send(&pubsubpb.FetchRequest{TopicName: topic, NumRequested: events}) }

	inbox := make(chan received)
	reader.Go(func() {
		for {
			response, err := stream.Recv()
			if err != nil {
				err = c.explain(err, stream.Trailer(), session)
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
	return s.consume(ctx, inbox, order)
}

// consume hands over what arrives, and orders more only after that.
func (s *subscription) consume(ctx context.Context, inbox <-chan received, order func(events int32)) error {
	established := sync.OnceValue(s.established)
	settled, proven := time.After(s.client.settle), time.After(provenAfter*s.client.settle)
	credit := int32(maxCredit)
	for {
		var err error
		select {
		case <-ctx.Done():
			return ctx.Err()
		// Started anew on each turn, so time spent in the handler is not silence.
		case <-time.After(s.client.silence):
			return &failure{next: retry, text: fmt.Sprintf("Salesforce sent nothing for %v", s.client.silence)}
		case <-settled:
			err = established()
		case <-proven:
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
			// The server's own count lags behind the orders in flight.
			credit -= int32(min(len(next.response.GetEvents()), int(credit))) //nolint:gosec // At most maxCredit.
			if credit <= maxCredit/2 {
				order(maxCredit - credit)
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
		notice.ReplayID, notice.SchemaID = event.GetReplayId(), event.GetEvent().GetSchemaId()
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
