package salesforce

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"

	// This is the encoding/json of Go 1.27, which reads describes several times faster than that of 1.26.
	fastjson "github.com/go-json-experiment/json/v1"
)

// What one composite call, which costs one call of the quota, may hold.
const (
	MaxSubrequests       = 25
	MaxQueriesInOneCall  = 5
	maxPrefetchBodyBytes = 8 << 20
)

// maxFailuresInARow is how often a shortcut may fail before the run stops taking it.
const maxFailuresInARow = 3

type subrequest struct {
	Method      string `json:"method"`
	URL         string `json:"url"`
	ReferenceID string `json:"referenceId"`
}

type subresponse struct {
	Body   json.RawMessage `json:"body"`
	Status int             `json:"httpStatusCode"`
}

func (c *Client) compositeRequest(paths ...string) request {
	var envelope struct {
		AllOrNone   bool         `json:"allOrNone"`
		Subrequests []subrequest `json:"compositeRequest"`
	}
	for i, path := range paths {
		envelope.Subrequests = append(envelope.Subrequests, subrequest{http.MethodGet, path, "r" + strconv.Itoa(i)})
	}
	body, _ := json.Marshal(envelope) // strings always encode
	return request{method: http.MethodPost, path: c.root + "/composite", body: body, slow: true}
}

// Answer is the outcome of one subrequest.
type Answer struct {
	Body json.RawMessage
	Err  error
}

// composite GETs the paths in one call. Those that the call leaves unanswered,
// short of a refusal, are asked for alone, and fail only their own Answer.
func (c *Client) composite(ctx context.Context, paths []string) ([]Answer, error) {
	return c.compositeWithin(ctx, paths, Attempts)
}

// compositeWithin is composite with so many attempts for each path that is asked for alone.
func (c *Client) compositeWithin(ctx context.Context, paths []string, attempts int) ([]Answer, error) {
	req := c.compositeRequest(paths...)
	req.attempts = shortcutAttempts
	answers := c.tryComposite(ctx, req, len(paths), maxReplyBytes)
	// An org that answers nothing at all is down, and need not be asked for every path.
	alive := slices.ContainsFunc(answers, Answer.settled)
	failures := 0
	for i := range answers {
		if answers[i].settled() {
			continue
		}
		var body json.RawMessage
		err := c.do(ctx, request{method: http.MethodGet, path: paths[i], slow: true, attempts: attempts, read: into(&body)})
		if over := c.interrupted(ctx); over != nil {
			return nil, over
		}
		answers[i] = Answer{Body: body, Err: err}
		alive = alive || answers[i].settled()
		failures++
		if !alive && failures >= maxFailuresInARow && attempts == Attempts {
			return nil, err
		}
	}
	return answers, nil
}

// settled reports that asking again would change nothing.
func (a Answer) settled() bool { return a.Err == nil && a.Body != nil || IsRefusal(a.Err) }

// Prefetch GETs the paths in one call, with one attempt and a small bound on
// the reply. It returns a nil body for each path that has to be asked for alone.
func (c *Client) Prefetch(ctx context.Context, paths []string) []json.RawMessage {
	req := c.compositeRequest(paths...)
	req.attempts = 1
	bodies := make([]json.RawMessage, len(paths))
	for i, answer := range c.tryComposite(ctx, req, len(paths), maxPrefetchBodyBytes) {
		bodies[i] = answer.Body
	}
	return bodies
}

// tryComposite is sendComposite for a caller that can do without. Its answers are
// empty if the envelope fails, and it sends no more once that keeps happening.
func (c *Client) tryComposite(ctx context.Context, req request, count int, limit int64) []Answer {
	if c.failedEnvelopes.Load() >= maxFailuresInARow {
		return make([]Answer, count)
	}
	req.optional = true
	answers, err := c.sendComposite(ctx, req, count, limit)
	if err == nil {
		c.failedEnvelopes.Store(0)
		return answers
	}
	// A reply that outgrew its bound says nothing against the next one.
	_, answered := errors.AsType[*APIError](err)
	if answered && c.Halted() == nil && c.failedEnvelopes.Add(1) == maxFailuresInARow {
		c.log.Infof("Asking for one thing at a time, as composite calls keep failing: %v", Reason(err))
	}
	return make([]Answer, count)
}

// sendComposite makes one composite call. A transient failure inside the envelope
// is retried like one of the envelope, and fails only its own Answer.
func (c *Client) sendComposite(ctx context.Context, req request, count int, limit int64) ([]Answer, error) {
	var answers []Answer
	req.read = func(_ http.Header, body io.Reader) error {
		var envelope struct {
			Responses []subresponse `json:"compositeResponse"`
		}
		if err := fastjson.NewDecoder(io.LimitReader(body, limit)).Decode(&envelope); err != nil {
			return retryf("unreadable composite reply: %w", err)
		}
		if len(envelope.Responses) != count {
			return retryf("a composite reply has %d answers for %d requests", len(envelope.Responses), count)
		}
		if answers == nil {
			answers = make([]Answer, count)
		}
		var again error
		for i, sub := range envelope.Responses {
			if sub.Status == http.StatusOK {
				answers[i] = Answer{Body: sub.Body}
			} else if answers[i].Body == nil {
				answers[i].Err = c.parseError(sub.Status, sub.Body)
				if !tooBusy(again) && (isRetryable(answers[i].Err) || sessionExpired(answers[i].Err)) {
					again = answers[i].Err
				}
			}
		}
		return again
	}
	if err := c.do(ctx, req); err != nil && (answers == nil || c.interrupted(ctx) != nil) {
		return nil, err
	}
	for i := range answers {
		answers[i].Err = c.classify(answers[i].Err, true)
	}
	return answers, nil
}

// decode reads an answer's body into target.
func (a Answer) decode(target any) error {
	if a.Err != nil {
		return a.Err
	}
	if string(a.Body) == "null" {
		return errors.New("an answer of Salesforce has no body")
	}
	if err := fastjson.Unmarshal(a.Body, target); err != nil {
		return fmt.Errorf("unreadable answer from Salesforce: %w", err)
	}
	return nil
}
