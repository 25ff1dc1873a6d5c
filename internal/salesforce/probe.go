package salesforce

import (
	"context"
	"io"
	"net/http"
)

// The resources that run SOQL.
const (
	QueryLive    = "query"
	QueryAll     = "queryAll"
	QueryTooling = "tooling/query"
)

// SOQLPath returns the path that runs a statement through one of those resources.
func (c *Client) SOQLPath(resource, soql string) string { return c.queryPath(resource, soql) }

// Probe GETs a path, or a link from a reply, that the org may refuse while all
// else works. The header is nil after a failure.
func (c *Client) Probe(ctx context.Context, link string) (Answer, http.Header) {
	path, err := c.link(link)
	if err != nil {
		return Answer{Err: err}, nil
	}
	var answer Answer
	var header http.Header
	read := func(given http.Header, body io.Reader) error {
		header = given
		return into(&answer.Body)(given, body)
	}
	if err := c.do(ctx, request{method: http.MethodGet, path: path, slow: true, optional: true, read: read}); err != nil {
		return Answer{Err: err}, nil
	}
	return answer, header
}

// ProbeAll is Probe for as many paths as one composite call holds. Its error is that of the whole call.
func (c *Client) ProbeAll(ctx context.Context, paths []string) ([]Answer, error) {
	req := c.compositeRequest(paths...)
	req.optional = true
	return c.sendComposite(ctx, req, len(paths), maxReplyBytes)
}

// Decode reads an answer's body into target, or returns the answer's failure.
func (a Answer) Decode(target any) error { return a.decode(target) }
