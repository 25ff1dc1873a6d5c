package salesforce

import (
	"context"
	"io"
	"net/http"
)

// earlyRequest is sent before its reply is wanted, so that Salesforce prepares
// one page while the one before it is parsed. The body waits in the connection,
// and so takes no memory here.
//
// It holds a place while it waits for its turn. So whoever sent it has to finish
// or abandon it before making any other request.
type earlyRequest struct {
	cancel context.CancelFunc
	turn   chan struct{}
	ended  chan error
}

func (c *Client) sendEarly(ctx context.Context, req request) *earlyRequest {
	ctx, cancel := context.WithCancel(ctx)
	early := &earlyRequest{cancel: cancel, turn: make(chan struct{}), ended: make(chan error)}
	read := req.read
	req.read = func(header http.Header, body io.Reader) error {
		select {
		case <-early.turn:
			return read(header, body)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	go func() { early.ended <- c.do(ctx, req) }()
	return early
}

// finish lets the reply be read, and returns the request's outcome.
func (e *earlyRequest) finish() error {
	defer e.cancel()
	close(e.turn)
	return <-e.ended
}

// abandon ends the request with its reply unread.
func (e *earlyRequest) abandon() {
	e.cancel()
	<-e.ended
}
