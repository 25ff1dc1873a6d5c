package simorg

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
)

// Break is a way for a reply to fail on the network.
type Break int

// The breaks. Go's HTTP transport resends a GET by itself when a reused
// connection dies before any reply, so one Reset or Drop may never reach the caller.
const (
	Reset   Break = iota + 1 // the request takes effect, then the connection is reset with no reply
	Drop                     // the connection is reset and the request has no effect
	Hang                     // the request takes effect, and no reply comes until Release
	Cut                      // the connection closes after At bytes of the body (default half)
	Short                    // the body ends cleanly after At bytes; by default CSV loses its last row, JSON half
	Stall                    // the body pauses after At bytes (default half) until Release
	Dribble                  // the body comes in writes of At bytes (default 1)
)

// Always, as [Fault.Times], makes a fault fire on every match.
const Always = -1

// Fault says which requests to catch and what to do to them. Empty conditions
// match all. Subrequests match too: a JSON error other than 401 becomes their
// inner reply, while other errors and every Break hit the envelope. A request
// with a dead token matches nothing.
type Fault struct {
	Kind   Kind
	Object string
	SOQL   string             // a part of the SOQL, in any case
	Match  func(Request) bool // a further condition
	Skip   int                // matches to let pass first
	Times  int                // matches to catch; default 1

	// Status refuses the request. The body is Body if given, else Code and
	// Message in the endpoint's error shape, else the usual one for the status.
	// Code alone implies 400.
	Status        int
	Code, Message string
	Body          string
	Header        http.Header // set on the reply, refused or not

	Break   Break
	At      int
	Rewrite func(body []byte) []byte // edits the body before compression
	FailJob string                   // on KindJobCreate: the job ends Failed with this errorMessage

	Hold   bool          // wait for Release before handling the request
	Before func(Request) // runs before the request is handled
	After  func(Request) // runs once the reply is fixed, before the client sees any of it
	Sent   func(Request) // runs once the reply is written
}

// Trap is an injected fault.
type Trap struct {
	fault          Fault
	matches, fired atomic.Int64
	removed        atomic.Bool
	hit, released  chan struct{}
	signal, open   func()
}

// Inject arms a fault. Several can fire on one request.
func (o *Org) Inject(f Fault) *Trap {
	t := &Trap{fault: f, hit: make(chan struct{}), released: make(chan struct{})}
	t.signal, t.open = sync.OnceFunc(func() { close(t.hit) }), sync.OnceFunc(func() { close(t.released) })
	defer o.lock()()
	o.traps = append(o.traps, t)
	return t
}

// Fired counts the requests that the fault caught.
func (t *Trap) Fired() int { return int(t.fired.Load()) }

// Hit is closed when the fault first fires.
func (t *Trap) Hit() <-chan struct{} { return t.hit }

// Release lets held, hung and stalled requests go on, now and from now on.
func (t *Trap) Release() { t.open() }

// Remove disarms and releases the fault.
func (t *Trap) Remove() {
	t.removed.Store(true)
	t.open()
}

func blankOrEqual(want, got string) bool { return want == "" || strings.EqualFold(want, got) }

func (o *Org) spring(c *call) []*Trap {
	unlock := o.lock()
	armed := o.traps
	unlock()
	var fired []*Trap
	for _, t := range armed {
		if t.catches(*c.Request) {
			t.fired.Add(1)
			t.signal()
			fired = append(fired, t)
		}
	}
	c.fired = append(c.fired, fired...)
	return fired
}

func (t *Trap) catches(r Request) bool {
	f := t.fault
	if t.removed.Load() || !blankOrEqual(string(f.Kind), string(r.Kind)) || !blankOrEqual(f.Object, r.Object) ||
		!strings.Contains(strings.ToLower(r.SOQL), strings.ToLower(f.SOQL)) || (f.Match != nil && !f.Match(r)) {
		return false
	}
	n := int(t.matches.Add(1)) - f.Skip
	return n > 0 && (f.Times == Always || n <= max(f.Times, 1))
}

func (t *Trap) wait(ctx context.Context) {
	select {
	case <-t.released:
	case <-ctx.Done():
	}
}

func (t *Trap) before(c *call) {
	if t.fault.Before != nil {
		t.fault.Before(*c.Request)
	}
	if t.fault.Hold {
		t.wait(c.ctx)
	}
	c.failJob = cmp.Or(t.fault.FailJob, c.failJob)
}

var usualErrors = map[int]*apiError{
	http.StatusUnauthorized:        invalidSession(),
	http.StatusNotFound:            notFound(),
	http.StatusInternalServerError: {Code: "UNKNOWN_EXCEPTION", Message: "An unexpected error occurred."},
	http.StatusServiceUnavailable:  {Code: "SERVER_UNAVAILABLE", Message: "Server temporarily unavailable."},
}

func (t *Trap) refuse(c *call) (r reply, refused bool) {
	f := t.fault
	status, usual := cmp.Or(f.Status, http.StatusBadRequest), usualErrors[f.Status]
	switch {
	case f.Break == Drop || (f.Hold && c.ctx.Err() != nil):
		r = rawReply(http.StatusServiceUnavailable, "", nil)
	case f.Status == 0 && f.Code == "":
		return reply{}, false
	case json.Valid([]byte(f.Body)):
		r = rawReply(status, jsonType, []byte(f.Body))
	case f.Body != "" || (f.Code == "" && usual == nil):
		r = rawReply(status, "text/html", []byte(f.Body))
	case f.Code == "":
		r = (&apiError{status, cmp.Or(f.Message, usual.Message), usual.Code}).reply()
	case c.Kind == KindToken:
		r = jsonReply(status, oauthError{f.Code, f.Message})
	default:
		r = (&apiError{status, f.Message, f.Code}).reply()
	}
	if c.Sub && (status == http.StatusUnauthorized || r.header.Get("Content-Type") != jsonType) {
		c.refusal = &r
	}
	return r, true
}

func (t *Trap) after(c *call, r reply) reply {
	maps.Copy(r.header, t.fault.Header)
	if t.fault.Rewrite != nil {
		r = r.rewritten(func(body []byte) []byte { return t.fault.Rewrite(bytes.Clone(body)) })
	}
	if t.fault.After != nil {
		seen := *c.Request
		seen.Status, seen.Rows = r.status, r.rows
		t.fault.After(seen)
	}
	return r
}
