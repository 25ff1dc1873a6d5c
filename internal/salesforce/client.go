// Package salesforce is the client for Salesforce's REST and Bulk 2.0 APIs.
//
// Every call goes through Client.do, which takes these steps:
//  1. Check the quota, and stop if the org's usage is past the user's limit.
//  2. Wait for a place among the requests under way (pace.go), and send the
//     request with the current session. A transient failure, of the request or
//     of its body, is tried up to Attempts times.
//  3. If the session has expired, renew it and go back to step 2. Do the same,
//     for minutes, while the org has too many requests under way.
//  4. Classify a failure, and add its remedy.
//
// Query results are scanned as they stream in, and delivered in batches.
//
// Invariants:
//   - The access token goes to the instance host only. No redirect is followed,
//     and a link in a reply is reduced to its path.
//   - A page that is fetched again delivers no row twice.
//   - A row has the same text whether REST or Bulk returned it.
//   - A clean end of a reply is not trusted: its rows are counted against the
//     number that Salesforce announced.
//   - A failure of the whole org, such as a revoked login or a spent quota,
//     halts the client. Every later call fails at once, except the removal of jobs.
package salesforce

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
)

// Attempts is how often a transient failure is tried in all.
const Attempts = 5

// shortcutAttempts is Attempts for a request that only saves calls, and so has
// a slower way behind it.
const shortcutAttempts = 2

// Sessions supplies the access token.
type Sessions interface {
	Session(ctx context.Context) (auth.Session, error)
	Renew(ctx context.Context, refused auth.Session) (auth.Session, error)
	Redact(text string) string
}

// Client talks to one org. It is safe for concurrent use.
type Client struct {
	sessions Sessions
	config   *config.Source
	log      logs.Logger
	root     string
	http     *http.Transport
	pace     *pace
	// executing holds a token for each query that Salesforce is working on,
	// since a query weighs more on an org than a download does.
	executing chan struct{}

	calls atomic.Int64
	quota quota
	// failedEnvelopes and failedJobStarts count the composite calls, and the
	// requests for a Bulk job, that have failed in a row.
	failedEnvelopes, failedJobStarts atomic.Int64
	// jobStarts counts the requests for a Bulk job.
	jobStarts    atomic.Int64
	editionAsked atomic.Bool

	mu sync.Mutex
	// accepted is the last access token that Salesforce took.
	accepted string
	// orgID is set once a caller has asked for it.
	orgID  string
	clock  time.Time
	halt   error
	halted chan struct{}
}

// New returns a client that has made no call yet.
func New(cfg *config.Source, sessions Sessions, log logs.Logger) *Client {
	c := &Client{
		sessions:  sessions,
		config:    cfg,
		log:       log,
		root:      "/services/data/v" + cfg.APIVersion,
		http:      newHTTPTransport(),
		executing: make(chan struct{}, 8),
		halted:    make(chan struct{}),
	}
	c.pace = newPace(cfg.RetryDelay, log)
	return c
}

// Close drops the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Root is the path that all resources of the API version start with.
func (c *Client) Root() string { return c.root }

// Calls is the number of requests sent, retries included.
func (c *Client) Calls() int64 { return c.calls.Load() }

// Clock is the Date header of the latest reply. It is never ahead of the
// server's real time, so it is safe to record as progress.
func (c *Client) Clock() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.clock
}

// Halted returns the failure of the whole org, such as a revoked login or a
// spent quota, that now ends every call; or nil.
func (c *Client) Halted() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.halt
}

func (c *Client) stop(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.halt == nil {
		c.halt = err
		close(c.halted)
	}
	return c.halt
}

type meterKey struct{}

// WithMeter returns a context whose requests are also counted in calls, beside the meters that ctx has.
func WithMeter(ctx context.Context, calls *atomic.Int64) context.Context {
	return context.WithValue(ctx, meterKey{}, append(slices.Clip(metersOf(ctx)), calls))
}

func metersOf(ctx context.Context) []*atomic.Int64 {
	meters, _ := ctx.Value(meterKey{}).([]*atomic.Int64)
	return meters
}

// request is one logical call.
type request struct {
	method, path string
	body         []byte
	// slow marks a request that runs SOQL before it answers.
	slow bool
	// optional marks a resource that an org may refuse while all else works.
	optional bool
	// cleanup marks a request that is sent even after a halt.
	cleanup bool
	// brief marks a download that is too small to count as a long request.
	brief bool
	// deadline bounds an attempt with its whole body, if not exchangeDeadline.
	deadline time.Duration
	// attempts is how often a transient failure is tried, if not Attempts times.
	attempts int
	// read consumes a successful reply. It runs again on each attempt, and asks
	// for another by returning a retryable error.
	read func(header http.Header, body io.Reader) error
}

func (c *Client) do(ctx context.Context, req request) error {
	if !req.cleanup {
		c.askForPlaces(ctx)
		if err := c.checkQuota(ctx); err != nil {
			return err
		}
	}
	return c.doUnguarded(ctx, req)
}

func (c *Client) doUnguarded(ctx context.Context, req request) error {
	session, err := c.sessions.Session(ctx)
	for renewals := 0; err == nil; renewals++ {
		if err := c.checkOrg(session); err != nil {
			return err
		}
		failure := c.sendPatiently(ctx, session, req)
		if !sessionExpired(failure) {
			return c.classify(failure, req.optional)
		}
		// A token that was refused straight after it was issued will not be
		// cured by another.
		if renewals >= Attempts || renewals > 0 && !c.wasAccepted(session) {
			return c.classify(failure, false)
		}
		session, err = c.sessions.Renew(ctx, session)
	}
	if ctx.Err() != nil {
		return err
	}
	return c.stop(err)
}

func (c *Client) wasAccepted(session auth.Session) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.accepted == session.AccessToken
}

// sendPatiently sends a request again for as long as the org is too busy to take
// it. The pauses in between are the pace's.
func (c *Client) sendPatiently(ctx context.Context, session auth.Session, req request) error {
	for {
		err := c.send(ctx, session, req)
		if !tooBusy(err) || req.cleanup || c.Halted() != nil {
			return err
		}
		if c.pace.exhausted() {
			return c.stop(fault.Transientf("the org has been at its limit of concurrent requests for %v: %w", c.pace.patience, err).
				Fix("Run again when its other integrations are quieter; the run carries on where it stopped."))
		}
	}
}

// send tries a request up to Attempts times. A body that breaks off uses up an
// attempt, just as a failed request does.
func (c *Client) send(ctx context.Context, session auth.Session, req request) error {
	outgoing, err := retryablehttp.NewRequestWithContext(ctx, req.method, session.InstanceURL+req.path, nil)
	if err != nil {
		return err
	}
	outgoing.Header.Set("Authorization", "Bearer "+session.AccessToken)
	outgoing.Header.Set("Accept-Encoding", "gzip")
	outgoing.Header.Set("User-Agent", "source-salesforce")
	if req.body != nil {
		outgoing.Header.Set("Content-Type", "application/json")
		if err := outgoing.SetBody(req.body); err != nil {
			return err
		}
	}
	transport := &exchange{client: c, slow: req.slow, cleanup: req.cleanup, brief: req.brief, deadline: cmp.Or(req.deadline, exchangeDeadline)}
	outgoing.SetResponseHandler(func(reply *http.Response) error {
		defer func() { _ = reply.Body.Close() }()
		c.observe(session, reply)
		err := c.receive(req, reply, transport.place)
		if tooBusy(err) {
			transport.place.refused(err)
		} else {
			transport.place.taken()
		}
		return err
	})

	attempts := cmp.Or(req.attempts, Attempts)
	var last error
	sender := retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport: transport,
			// The token goes to the instance host only.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryMax:     attempts - 1,
		RetryWaitMin: c.config.RetryDelay,
		RetryWaitMax: max(time.Minute, c.config.RetryDelay),
		CheckRetry: func(ctx context.Context, _ *http.Response, err error) (bool, error) {
			// Drop the URL from the error: it can hold a whole query.
			if failed, ok := errors.AsType[*url.Error](err); ok {
				err = failed.Err
			}
			last = err
			return isRetryable(err) && !tooBusy(err) && ctx.Err() == nil && c.Halted() == nil, nil
		},
		Backoff: func(least, most time.Duration, attempt int, reply *http.Response) time.Duration {
			pause := min(retryablehttp.DefaultBackoff(least, most, attempt, reply), 5*most)
			c.log.Warnf("Attempt %d of %d follows in %v, because %v", attempt+2, attempts, pause, last)
			return pause
		},
	}
	reply, err := sender.Do(outgoing)
	if err == nil {
		_ = reply.Body.Close()
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return cmp.Or(last, err)
}

// receive consumes a reply.
func (c *Client) receive(req request, reply *http.Response, held *place) error {
	if reply.StatusCode >= http.StatusMultipleChoices {
		body, _ := io.ReadAll(io.LimitReader(reply.Body, maxErrorBytes))
		return c.parseError(reply.StatusCode, body)
	}
	// Others need not wait for the end of a download. Only the body of a
	// composite call, which is a POST, may still hold a refusal.
	if req.method == http.MethodGet {
		held.taken()
	}
	if req.read == nil {
		return nil
	}
	return req.read(reply.Header, reply.Body)
}

func (c *Client) observe(session auth.Session, reply *http.Response) {
	c.quota.observe(reply.Header.Get("Sforce-Limit-Info"))
	c.mu.Lock()
	defer c.mu.Unlock()
	if date, err := http.ParseTime(reply.Header.Get("Date")); err == nil {
		c.clock = date
	}
	if reply.StatusCode != http.StatusUnauthorized {
		c.accepted = session.AccessToken
	}
}

// maxReplyBytes bounds a reply that is decoded whole. 25 large describes take 10 MB.
const maxReplyBytes = 256 << 20

// into returns a reader of replies that decodes JSON into target.
func into(target any) func(http.Header, io.Reader) error {
	return func(_ http.Header, body io.Reader) error {
		if err := json.NewDecoder(io.LimitReader(body, maxReplyBytes)).Decode(target); err != nil {
			return retryf("unreadable reply from Salesforce: %w", err)
		}
		return nil
	}
}

func (c *Client) get(ctx context.Context, path string, target any) error {
	return c.do(ctx, request{method: http.MethodGet, path: path, read: into(target)})
}

// link turns a URL from a reply into a path, so that following it can only
// reach the instance host. Bulk gives its links without the API root.
func (c *Client) link(given string) (string, error) {
	parsed, err := url.Parse(given)
	if err != nil || !strings.HasPrefix(parsed.Path, "/") {
		return "", fmt.Errorf("the reply holds an unusable link %q", c.sessions.Redact(given))
	}
	if strings.HasPrefix(parsed.Path, "/services/") {
		return parsed.RequestURI(), nil
	}
	return c.root + parsed.RequestURI(), nil
}

// interrupted returns why no further call is of use, or nil.
func (c *Client) interrupted(ctx context.Context) error {
	return cmp.Or(context.Cause(ctx), c.Halted())
}

// pause waits, unless the run is cancelled or halted first.
func (c *Client) pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-c.halted:
		return c.Halted()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Begin makes a run's first call. It logs in, reads the limits where the user
// may, and returns the run's start on the server's clock.
func (c *Client) Begin(ctx context.Context) (time.Time, error) {
	answered, err := c.readLimits(ctx)
	if err == nil && !answered {
		// A failure may have come from a proxy, so another reply has to tell the time.
		err = c.doUnguarded(ctx, request{method: http.MethodGet, path: c.root + "/sobjects"})
	}
	if err != nil && (!IsRefusal(err) || c.Halted() != nil) {
		return time.Time{}, err
	}
	start := c.Clock()
	if start.IsZero() {
		return start, fault.Configf("Salesforce's reply has no Date header, so the server's time is unknown").
			Fix("Let that header through any proxy in between.")
	}
	return start, nil
}
