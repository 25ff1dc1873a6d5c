package simorg

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	maxHeadBytes = 16_384
	maxBodyBytes = 16 << 20
)

func (o *Org) serveHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	c := newCall(&exchange{ctx: r.Context()}, r.Method, r.URL, r.Header, body)
	head := len(r.RequestURI) + len("Host: \r\n") + len(r.Host)
	for name, values := range r.Header {
		head += len(name) + len(": \r\n") + len(strings.Join(values, ","))
	}
	refuse := func(status int, reason string) {
		page := htmlReply(status, reason)
		c.refusal = &page
	}
	switch {
	case len(r.RequestURI) > maxHeadBytes:
		refuse(http.StatusRequestURITooLong, "URI Too Long")
	case head > maxHeadBytes:
		refuse(http.StatusRequestHeaderFieldsTooLarge, "Request Header Fields Too Large")
	case err != nil:
		refuse(http.StatusRequestEntityTooLarge, "Payload Too Large")
	}
	o.send(w, c, o.answer(c))
}

// answer logs a request or subrequest, and builds its reply.
func (o *Org) answer(c *call) reply {
	o.arrive(c)
	r := o.decide(c)
	defer o.lock()()
	c.Status, c.Rows = r.status, r.rows
	if c.Kind == KindToken {
		o.logins.refreshing[c.Params.Get("refresh_token")]--
	}
	return r
}

func (o *Org) arrive(c *call) {
	defer o.lock()()
	var origin *Request
	switch {
	case c.Kind == KindToken:
		token := c.Params.Get("refresh_token")
		c.parallel = o.logins.refreshing[token] > 0
		o.logins.refreshing[token]++
	case c.Kind == KindQueryMore:
		id, _, _ := strings.Cut(c.args[0], "-")
		if cur := o.cursors[id]; cur != nil {
			origin = cur.origin
		}
	case strings.HasPrefix(string(c.Kind), "job-") && len(c.args) > 0:
		if j := o.job(c.args[0]); j != nil {
			origin = j.origin
		}
	}
	if origin != nil {
		c.Object, c.SOQL, c.All = origin.Object, origin.SOQL, origin.All
	}
	if t := o.visibleTable(c.Object); t != nil {
		c.Object = t.Name
	}
	o.log = append(o.log, c.Request)
}

func (o *Org) decide(c *call) reply {
	if !c.Sub {
		pause(c.ctx, o.currentSettings().Latency)
	}
	if c.refusal != nil {
		return *c.refusal
	}
	if !o.authenticated(c) {
		return invalidSession().reply()
	}
	if err := o.takeTurn(c); err != nil {
		return err.reply()
	}
	traps := o.spring(c)
	for _, trap := range traps {
		trap.before(c)
	}
	r := o.admit(c, traps)
	for _, trap := range traps {
		r = trap.after(c, r)
	}
	return r
}

func (o *Org) authenticated(c *call) bool {
	if c.Sub || (c.version == 0 && c.Kind != KindIdentity) {
		return true
	}
	scheme, token, _ := strings.Cut(c.Header.Get("Authorization"), " ")
	return (scheme == "Bearer" || scheme == "OAuth") && o.Accepts(token)
}

func (o *Org) admit(c *call, traps []*Trap) reply {
	// A fault's callback may have ended the session.
	if len(traps) > 0 && !o.authenticated(c) {
		return invalidSession().reply()
	}
	for _, trap := range traps {
		if r, refused := trap.refuse(c); refused {
			if r.status != http.StatusUnauthorized {
				o.charge(c)
			}
			return r
		}
	}
	if err := o.charge(c); err != nil {
		return err.reply()
	}
	r := c.handle(o, c)
	if c.refusal != nil {
		return *c.refusal
	}
	return r
}

func pause(ctx context.Context, d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
