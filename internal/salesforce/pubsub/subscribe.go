package pubsub

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/connectivity"

	"source-salesforce/internal/fault"
)

// maxRenewals is how many fresh tokens in a row may be refused.
const maxRenewals = 3

// subscription follows one object. It holds the state that has to survive a reconnection.
type subscription struct {
	client *Client
	object string
	handle func(Notice) error

	// replayID is the last position that handle accepted.
	replayID []byte
	// catchUpReason is the reason for a CatchUp to send once a stream is established.
	catchUpReason string
	// topicSchema is the topic's schema id when the stream was opened.
	topicSchema string
	// failedSchema is a schema id whose fetch has already cost a reconnection.
	failedSchema string
	renewals     int
	// pause is the last back-off, and zero once a stream has proved healthy.
	pause time.Duration
}

// stopped carries the handler's error past the retries, whatever it wraps.
type stopped struct{ error }

// Subscribe follows one object's change events from after replayID, or from now
// if that is empty. It calls handle in order on the calling goroutine, and takes
// no more events while handle blocks. It rides out outages and expired tokens,
// and returns only with an error: ctx's, handle's, ErrNotEnabled, ErrAllowance,
// or a refusal that retrying cannot mend.
func (c *Client) Subscribe(ctx context.Context, object string, replayID []byte, handle func(Notice) error) error {
	s := &subscription{client: c, object: object, handle: handle, replayID: bytes.Clone(replayID)}
	defer c.outage.end(s, false)
	for {
		err := s.stream(ctx)
		if stop, ok := errors.AsType[stopped](err); ok {
			return stop.error
		}
		if ctx.Err() == nil {
			err = s.recoverFrom(ctx, err)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			return err
		}
		if len(s.replayID) == 0 && s.catchUpReason == "" {
			s.catchUpReason = "the subscription was interrupted before it had a position to resume from"
		}
	}
}

// recoverFrom prepares for a new stream after one ended with err. It returns an
// error if the subscription has to end.
func (s *subscription) recoverFrom(ctx context.Context, err error) error {
	failed, ok := errors.AsType[*failure](err)
	if !ok {
		return err
	}
	if s.client.conn.GetState() == connectivity.Shutdown {
		return errors.New("the Pub/Sub client is closed")
	}
	switch failed.next {
	case notEnabled:
		return fmt.Errorf("%s: %w (%w)", s.object, ErrNotEnabled, failed)
	case allowanceSpent:
		return ErrAllowance
	case renewSession:
		return s.renew(ctx, failed)
	case dropReplayID:
		if len(s.replayID) > 0 {
			s.replayID = nil
			s.catchUpReason = "Salesforce no longer knows the replay id; it keeps events for 72 hours"
			return nil
		}
	case skipResponse:
		s.replayID = nil
		s.catchUpReason = "a batch of change events was too large to receive"
		s.wait(ctx)
		return nil
	case retry:
		s.client.outage.begin(s, failed)
		s.wait(ctx)
		return nil
	case giveUp:
	}
	return fault.Configf("the Pub/Sub API refused the subscription to %s: %w", s.object, failed).
		Fix("Check pubsub_endpoint, or turn streaming off.")
}

func (s *subscription) renew(ctx context.Context, refused *failure) error {
	if s.renewals == maxRenewals {
		return fault.Configf("the Pub/Sub API refuses even a fresh access token: %w", refused).
			Fix("Give the connected app the api scope and the user API Enabled, or turn streaming off.")
	}
	// Only the first refusal since the stream was healthy is answered at once.
	if s.pause > 0 {
		s.wait(ctx)
	} else {
		s.pause = s.client.retryDelay
	}
	if _, err := s.client.sessions.Renew(ctx, refused.session); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return s.recoverFrom(ctx, loginFailure(err))
	}
	s.renewals++
	return nil
}

// wait pauses for longer each time, with jitter to spread the objects out.
func (s *subscription) wait(ctx context.Context) {
	s.pause = max(s.client.retryDelay, min(2*s.pause, maxPause))
	select {
	case <-ctx.Done():
	case <-time.After(s.pause + rand.N(s.pause/4+1)): //nolint:gosec // Jitter is no secret.
	}
}

// established tells the handler that the stream is open, and then sends any
// CatchUp that is pending.
func (s *subscription) established() error {
	s.renewals = 0
	s.client.outage.end(s, true)
	if err := s.deliver(Notice{Kind: Subscribed, SchemaID: s.topicSchema}); err != nil || s.catchUpReason == "" {
		return err
	}
	reason := s.catchUpReason
	s.catchUpReason = ""
	return s.deliver(Notice{Kind: CatchUp, Reason: reason})
}

func (s *subscription) deliver(notice Notice) error {
	if len(notice.ReplayID) > 0 {
		s.replayID = bytes.Clone(notice.ReplayID)
	}
	if err := s.handle(notice); err != nil {
		return stopped{err}
	}
	return nil
}
