package salesforce

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"source-salesforce/internal/scan"
)

// pageReader streams the pages of one REST query.
type pageReader struct {
	client  *Client
	buffer  *scanBuffer
	records *recordScanner
	to      Receiver
	// json is the walk of the current step. It is kept here so that a step makes no garbage.
	json scan.JSON

	total, received int64
	// opened is set once a request has succeeded.
	opened    bool
	announced bool
	done      bool
	next      string

	// sendEarly, if set, asks for the next page as soon as its link is known. early is that request.
	sendEarly func(path string) *earlyRequest
	early     *earlyRequest
}

func newPageReader(c *Client, fields []*Field, to Receiver) *pageReader {
	sb := newScanBuffer(fields, to.Rows)
	return &pageReader{client: c, buffer: sb, records: newRecordScanner(sb, fields), to: to}
}

// readNext delivers the next page, which is at path.
func (p *pageReader) readNext(ctx context.Context, path string) error {
	p.records.nextPage()
	if early := p.early; early != nil {
		p.early = nil
		return early.finish()
	}
	return p.client.do(ctx, p.requestFor(path))
}

// askForNextEarly is called where a page's records begin. Salesforce puts the link ahead of them.
func (p *pageReader) askForNextEarly() {
	if p.sendEarly == nil || p.early != nil || !p.announced {
		return
	}
	if path, err := p.client.link(p.next); err == nil {
		p.early = p.sendEarly(path)
	}
}

func (p *pageReader) abandonEarly() {
	if p.early != nil {
		p.early.abandon()
		p.early = nil
	}
}

func (p *pageReader) requestFor(path string) request {
	return p.request(request{method: http.MethodGet, path: path, slow: true}, false)
}

func (p *pageReader) request(req request, enveloped bool) request {
	req.read = func(_ http.Header, body io.Reader) error {
		err := p.read(body, enveloped)
		if err != nil {
			// Another attempt needs a place, and may bring another link.
			p.abandonEarly()
		}
		return err
	}
	return req
}

func (p *pageReader) read(body io.Reader, enveloped bool) error {
	p.opened = true
	p.buffer.open(body)
	p.records.restart()
	read := p.page
	if enveloped {
		read = p.envelope
	}
	err := read()
	// Rows that were scanned count as delivered, and are skipped by a retry.
	if flushErr := p.buffer.flush(); flushErr != nil {
		return flushErr
	}
	if err == nil {
		// Reading to the end checks gzip's sum and frees the connection for reuse.
		_, err = io.Copy(io.Discard, io.LimitReader(body, maxErrorBytes))
	}
	return err
}

func (p *pageReader) envelope() error {
	var status int
	var refusal json.RawMessage
	answered := false
	answer := func(key string) error {
		switch {
		case key == "httpStatusCode":
			return p.decode(&status)
		case key != "body":
			return p.decode(nil)
		}
		var opener byte
		if err := p.step(func(j *scan.JSON) { opener = j.Peek() }); err != nil {
			return err
		}
		answered = opener == '{'
		if answered {
			return p.page()
		}
		return p.decode(&refusal)
	}
	err := p.object(func(key string) error {
		if key != "compositeResponse" {
			return p.decode(nil)
		}
		return p.members('[', func() error { return p.object(answer) })
	})
	switch {
	case err != nil || answered:
		return err
	case status < http.StatusMultipleChoices:
		return retryf("a composite reply has no query result")
	}
	return p.client.parseError(status, refusal)
}

func (p *pageReader) page() error {
	var done *bool
	hasRecords := false
	p.next = ""
	err := p.object(func(key string) error {
		switch key {
		case "totalSize":
			return p.totalSize()
		case "done":
			return p.decode(&done)
		case "nextRecordsUrl":
			return p.decode(&p.next)
		case "records":
			hasRecords = true
			p.askForNextEarly()
			return p.members('[', p.record)
		}
		return p.decode(nil)
	})
	if err != nil {
		return err
	}
	if done == nil || !hasRecords || !p.announced || !*done && p.next == "" {
		return retryf("a page of query results is incomplete")
	}
	if p.records.page.seen < p.records.page.delivered {
		return retryf("%w: one was cut off, and was shorter when it was fetched again", ErrJobSpoilt)
	}
	p.done = *done
	return nil
}

func (p *pageReader) totalSize() error {
	if err := p.decode(&p.total); err != nil {
		return err
	}
	repeated := p.announced
	p.announced = true
	if repeated || p.to.Total == nil {
		return nil
	}
	return p.to.Total(p.total)
}

func (p *pageReader) record() error {
	if p.buffer.batch.Width == 0 {
		return p.decode(nil)
	}
	var raw []byte
	err := p.step(func(j *scan.JSON) {
		start := j.Pos
		p.records.scan(j)
		raw = j.Buf[start:j.Pos]
	})
	if err != nil {
		return err
	}
	fresh, err := p.records.keep(raw)
	if fresh {
		p.received++
	}
	return err
}

// step runs take on the buffer, again with more input if that ends too early.
func (p *pageReader) step(take func(*scan.JSON)) error {
	sb := p.buffer
	for {
		j := &p.json
		*j = scan.JSON{Buf: sb.batch.Buf[:sb.end], Pos: sb.pos}
		take(j)
		if j.Err == nil {
			sb.pos = j.Pos
			return nil
		}
		if !errors.Is(j.Err, io.ErrUnexpectedEOF) {
			return retryf("unreadable page of query results: %w", j.Err)
		}
		if err := sb.more(); err != nil {
			return err
		}
	}
}

// members calls each at every member of the object or array that comes next.
func (p *pageReader) members(opener byte, each func() error) error {
	err := p.step(func(j *scan.JSON) { j.Expect(opener) })
	for first, more := true, true; err == nil && more; first = false {
		// In ASCII, ] and } are two places after [ and {.
		err = p.step(func(j *scan.JSON) { more = j.More(opener+2, first) })
		if err == nil && more {
			err = each()
		}
	}
	return err
}

func (p *pageReader) object(each func(key string) error) error {
	return p.members('{', func() error {
		var key string
		if err := p.step(func(j *scan.JSON) { key = string(j.Key()) }); err != nil {
			return err
		}
		return each(key)
	})
}

// decode takes the next value into target, or skips it if that is nil.
func (p *pageReader) decode(target any) error {
	var raw []byte
	err := p.step(func(j *scan.JSON) {
		start := j.Pos
		j.Value()
		j.Peek() // a number may go on past the buffer
		raw = j.Buf[start:j.Pos]
	})
	if err != nil || target == nil {
		return err
	}
	if err := json.Unmarshal(bytes.TrimSpace(raw), target); err != nil {
		return retryf("unreadable page of query results: %w", err)
	}
	return nil
}
