package salesforce

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"source-salesforce/internal/fault"
)

// exchangeDeadline bounds one request with its whole body.
const exchangeDeadline = time.Hour

// newHTTPTransport speaks HTTP/1.1 only: parallel downloads need a connection each.
func newHTTPTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		DisableCompression:  true,
		MaxIdleConnsPerHost: 32,
		IdleConnTimeout:     time.Minute,
	}
}

// exchange sends the attempts of one request, each under its deadlines.
type exchange struct {
	client   *Client
	slow     bool
	cleanup  bool
	brief    bool
	deadline time.Duration
	attempts int
	// place is that of the latest attempt.
	place *place
}

// headerTimeout is how long the reply's headers may take. A query may execute for
// two minutes and a composite call for ten, so each attempt waits longer.
func (e *exchange) headerTimeout() time.Duration {
	stall := e.client.config.StallTimeout
	if e.slow {
		return 5 * stall * time.Duration(e.attempts)
	}
	return stall * time.Duration(e.attempts)
}

func (e *exchange) RoundTrip(req *http.Request) (*http.Response, error) {
	c := e.client
	if e.slow {
		select {
		case c.executing <- struct{}{}:
			defer func() { <-c.executing }()
		case <-req.Context().Done():
			return nil, context.Cause(req.Context())
		}
	}
	if err := e.enter(req.Context()); err != nil {
		return nil, err
	}
	e.attempts++
	c.calls.Add(1)
	for _, meter := range metersOf(req.Context()) {
		meter.Add(1)
	}

	ctx, cancel := context.WithTimeout(req.Context(), e.deadline)
	body := &watchedBody{cancel: cancel, place: e.place, limit: e.headerTimeout()}
	body.timer = time.AfterFunc(body.limit, body.expire)
	sent := time.Now()
	reply, err := c.http.RoundTrip(req.WithContext(ctx))
	body.timer.Stop()
	c.logRequest(req, reply, sent)
	if err != nil {
		cancel()
		e.place.leave()
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return nil, fault.Configf("cannot trust %s: %w", req.URL.Host, err).
				Fix("Install the CA certificates, or name your proxy's in SSL_CERT_FILE.")
		}
		return nil, body.failure("no reply from "+req.URL.Host, c.withoutReplyText(err))
	}
	body.source = reply.Body
	body.limit = c.config.StallTimeout
	reply.Body = body
	if strings.EqualFold(reply.Header.Get("Content-Encoding"), "gzip") {
		reply.Body = inflate(body)
	}
	return reply, nil
}

// enter takes a place for the next attempt.
func (e *exchange) enter(ctx context.Context) error {
	c := e.client
	if e.cleanup {
		e.place = c.pace.enter(ctx, nil, true, false)
	} else {
		e.place = c.pace.enter(ctx, c.halted, false, e.brief)
	}
	if e.place == nil {
		return c.interrupted(ctx)
	}
	if err := c.Halted(); err != nil && !e.cleanup {
		e.place.leave()
		return err
	}
	return nil
}

// watchedBody fails a read that gets nothing within the limit. The time that
// the consumer takes between reads does not count.
type watchedBody struct {
	source  io.ReadCloser
	cancel  context.CancelFunc
	place   *place
	timer   *time.Timer
	limit   time.Duration
	expired atomic.Bool
}

func (b *watchedBody) expire() {
	b.expired.Store(true)
	b.cancel()
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.limit)
	n, err := b.source.Read(p)
	b.timer.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.failure("the reply was cut off", err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.place.leave()
	defer b.cancel()
	return b.source.Close()
}

func (b *watchedBody) failure(what string, err error) error {
	if b.expired.Load() {
		err = fmt.Errorf("it stalled for %v", b.limit)
	}
	return retryf("%s: %w", what, err)
}
