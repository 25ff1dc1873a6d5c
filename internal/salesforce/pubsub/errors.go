package pubsub

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/fault"
)

var (
	// ErrNotEnabled means that the object has no topic, is not selected for
	// change data capture, or is closed to the user.
	ErrNotEnabled error = fault.Configf("Salesforce offers this user no change events for the object").
			Fix("Select it in Setup under Change Data Capture, and give the user View All Records on it.")
	// ErrAllowance means that the org may receive no more events for now.
	ErrAllowance error = fault.Transientf("the org has spent its allowance of event deliveries for the last 24 hours").
			Fix("Wait for it to recover, stream fewer objects, or buy the Change Data Capture add-on.")
)

// recovery is what a subscription does about a failure.
type recovery int

const (
	retry recovery = iota
	renewSession
	dropReplayID
	skipResponse
	notEnabled
	allowanceSpent
	giveUp
)

// failure is a call that went wrong. It keeps no cause, only redacted text,
// since a server may echo the token.
type failure struct {
	next recovery
	text string
	// session is the one that the call used.
	session auth.Session
}

func (f *failure) Error() string { return f.text }

// loginFailure makes a failed login one to retry, if it may pass by itself.
func loginFailure(err error) error {
	if fault.KindOf(err) != fault.Transient {
		return err
	}
	return &failure{next: retry, text: err.Error()}
}

// classify chooses the recovery from a failed call by its trailer and status.
func (c *Client) classify(err error, trailer metadata.MD, session auth.Session) *failure {
	if errors.Is(err, io.EOF) {
		return &failure{next: retry, text: "Salesforce closed the stream"}
	}
	st := status.Convert(err)
	code := strings.TrimPrefix(strings.Join(trailer.Get("error-code"), " "), "sfdc.platform.eventbus.grpc.")
	text := strings.TrimSpace(code + " " + st.Message())
	if session.AccessToken != "" {
		text = strings.ReplaceAll(text, session.AccessToken, "[redacted]")
	}
	return &failure{
		next:    recoveryFor(code, st),
		text:    fmt.Sprintf("%s %.400q", st.Code(), c.sessions.Redact(text)),
		session: session,
	}
}

func recoveryFor(code string, st *status.Status) recovery {
	switch {
	case strings.HasPrefix(code, "subscription.fetch.replayid."):
		return dropReplayID
	case strings.HasPrefix(code, "service.auth."):
		return renewSession
	case code == "subscription.limit.exceeded":
		return allowanceSpent
	case code == "topic.not.found", code == "subscription.topic.cannot.subscribe":
		return notEnabled
	case code == "service.unavailable":
		return retry
	}
	switch st.Code() {
	case codes.Unauthenticated:
		return renewSession
	case codes.NotFound, codes.PermissionDenied:
		return notEnabled
	case codes.InvalidArgument, codes.Unimplemented:
		return giveUp
	case codes.ResourceExhausted:
		// gRPC reports its own size limit by this text alone.
		if strings.Contains(st.Message(), "larger than max") {
			return skipResponse
		}
		return retry
	default:
		return retry
	}
}
