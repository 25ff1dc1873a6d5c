package salesforce

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// maxURI leaves room for the headers within Salesforce's 16,384 bytes.
const maxURI = 15_000

// ErrTooLongForURL is in the chain of an error when a shorter query may work.
var ErrTooLongForURL = errors.New("the query is too long for a URL, and the composite call that would carry it failed")

// Query runs q by REST and delivers every page. first, if set, is the first
// page, already fetched. It returns how many announced rows never came, which
// happens when rows are purged during the query.
func (c *Client) Query(ctx context.Context, q Query, first json.RawMessage, to Receiver) (shortfall int64, err error) {
	pages := newPageReader(c, q.Fields, to)
	defer c.warnOfRepairs(q.Object, pages.buffer)
	if !to.PageCalls {
		pages.sendEarly = func(path string) *earlyRequest { return c.sendEarly(ctx, pages.requestFor(path)) }
	}
	defer pages.abandonEarly()
	if first != nil {
		err = c.classify(pages.read(bytes.NewReader(first), false), false)
	} else {
		err = c.startQuery(ctx, q, pages, Attempts)
	}
	for err == nil {
		if pages.done {
			return max(pages.total-pages.received, 0), to.pageEnded()
		}
		var path string
		if path, err = c.link(pages.next); err != nil {
			break
		}
		if err = to.pageEnded(); err == nil {
			err = pages.readNext(ctx, path)
		}
	}
	return 0, err
}

func (r Receiver) pageEnded() error {
	if r.Page == nil {
		return nil
	}
	return r.Page()
}

// startQuery fetches the first page, inside a composite body if the URL is too long.
func (c *Client) startQuery(ctx context.Context, q Query, pages *pageReader, attempts int) error {
	path := c.Path(q)
	if len(path) <= maxURI {
		err := c.do(ctx, pages.request(request{method: http.MethodGet, path: path, slow: true, attempts: attempts}, false))
		if !uriTooLong(err) {
			return err
		}
	}
	envelope := c.compositeRequest(path)
	envelope.optional = true
	envelope.attempts = attempts
	if c.failedEnvelopes.Load() >= maxFailuresInARow {
		envelope.attempts = 1
	}
	err := c.do(ctx, pages.request(envelope, true))
	if err == nil || pages.opened || c.interrupted(ctx) != nil {
		return err
	}
	c.failedEnvelopes.Add(1)
	return fmt.Errorf("%w: %w", ErrTooLongForURL, err)
}

// Count returns the number of rows that q matches. It soon gives up, as a read can do without.
func (c *Client) Count(ctx context.Context, q Query) (int64, error) {
	pages := newPageReader(c, nil, Receiver{})
	err := c.startQuery(ctx, q.Count(), pages, shortcutAttempts)
	return pages.total, err
}

// Counted is the outcome of counting one query's rows.
type Counted struct {
	Rows int64
	Err  error
}

// Counts counts the rows of each query, five to a call.
func (c *Client) Counts(ctx context.Context, queries []Query) ([]Counted, error) {
	var counts []Counted
	for chunk := range slices.Chunk(queries, MaxQueriesInOneCall) {
		paths := make([]string, len(chunk))
		for i, q := range chunk {
			paths[i] = c.Path(q.Count())
		}
		answers, err := c.compositeWithin(ctx, paths, 1)
		if err != nil {
			return nil, err
		}
		for _, answer := range answers {
			count := Counted{Err: answer.Err}
			if count.Err == nil {
				count.Rows, count.Err = TotalSize(answer.Body)
			}
			counts = append(counts, count)
		}
	}
	return counts, nil
}

// TotalSize returns the number of rows that a query's first page announces.
func TotalSize(page json.RawMessage) (int64, error) {
	var head struct {
		TotalSize *int64 `json:"totalSize"`
	}
	if err := json.Unmarshal(page, &head); err != nil || head.TotalSize == nil {
		return 0, errors.New("a query result has no totalSize")
	}
	return *head.TotalSize, nil
}
