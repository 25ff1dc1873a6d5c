package salesforce

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
)

// What one composite call, which costs one call of the quota, may hold.
const (
	MaxSubrequests       = 25
	MaxQueriesInOneCall  = 5
	maxPrefetchBodyBytes = 8 << 20
)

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

// composite GETs the paths in one call. A transient failure inside the
// envelope is retried like one of the envelope, and fails only its own Answer.
func (c *Client) composite(ctx context.Context, paths []string) ([]Answer, error) {
	return c.sendComposite(ctx, c.compositeRequest(paths...), len(paths), maxReplyBytes)
}

// Prefetch GETs the paths in one call, with one attempt and a small bound on
// the reply. It returns a nil body for each path that has to be asked for alone.
func (c *Client) Prefetch(ctx context.Context, paths []string) []json.RawMessage {
	req := c.compositeRequest(paths...)
	req.once = true
	req.optional = true
	answers, _ := c.sendComposite(ctx, req, len(paths), maxPrefetchBodyBytes)
	bodies := make([]json.RawMessage, len(paths))
	for i, answer := range answers {
		bodies[i] = answer.Body
	}
	return bodies
}

func (c *Client) sendComposite(ctx context.Context, req request, count int, limit int64) ([]Answer, error) {
	var answers []Answer
	req.read = func(_ http.Header, body io.Reader) error {
		var envelope struct {
			Responses []subresponse `json:"compositeResponse"`
		}
		if err := json.NewDecoder(io.LimitReader(body, limit)).Decode(&envelope); err != nil {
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
				if isRetryable(answers[i].Err) || sessionExpired(answers[i].Err) {
					again = answers[i].Err
				}
			}
		}
		return again
	}
	if err := c.do(ctx, req); err != nil && (answers == nil || c.Halted() != nil || ctx.Err() != nil) {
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
	if err := json.Unmarshal(a.Body, target); err != nil {
		return fmt.Errorf("unreadable answer from Salesforce: %w", err)
	}
	return nil
}
