package simorg

import (
	"bytes"
	"cmp"
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

func (o *Org) send(w http.ResponseWriter, c *call, r reply) {
	settings := o.currentSettings()
	broken := &Trap{}
	for _, trap := range c.fired {
		if trap.fault.Break != 0 {
			broken = trap
		}
		if trap.fault.Sent != nil {
			defer trap.fault.Sent(*c.Request)
		}
	}
	switch broken.fault.Break {
	case Reset, Drop:
		reset(w)
		return
	case Hang:
		broken.wait(c.ctx)
	case Short:
		r = r.rewritten(func(body []byte) []byte { return shorten(body, broken.fault.At) })
	}
	header := w.Header()
	header.Set("Date", o.Now().Format(http.TimeFormat))
	if c.version > 0 && r.status != http.StatusUnauthorized {
		header.Set("Sforce-Limit-Info", o.limitInfo())
	}
	maps.Copy(header, r.header)
	zipped := !settings.NoGzip && strings.Contains(c.Header.Get("Accept-Encoding"), "gzip") && header.Get("Content-Type") != ""
	if zipped {
		header.Set("Content-Encoding", "gzip")
	}
	body := o.cache.body(r, zipped, settings.CacheBytes)
	if broken.fault.Break != Short {
		header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	w.WriteHeader(r.status)
	writeBody(w, c, body, broken, settings.Bandwidth)
}

func writeBody(w http.ResponseWriter, c *call, body []byte, broken *Trap, bandwidth int) {
	piece := len(body)
	if bandwidth > 0 {
		piece = bandwidth/50 + 1
	}
	write := func(data []byte) {
		start := time.Now()
		for sent := 0; sent < len(data) && c.ctx.Err() == nil; {
			n := min(piece, len(data)-sent)
			if bandwidth > 0 {
				pause(c.ctx, time.Duration(sent+n)*time.Second/time.Duration(bandwidth)-time.Since(start))
			}
			_, _ = w.Write(data[sent : sent+n]) // a failed write ends the context
			_ = http.NewResponseController(w).Flush()
			sent += n
		}
	}
	at := max(0, min(cmp.Or(broken.fault.At, len(body)/2), len(body)-1))
	switch broken.fault.Break {
	case Cut:
		// The server closes a connection whose body falls short of Content-Length.
		body = body[:at]
	case Stall:
		write(body[:at])
		broken.wait(c.ctx)
		body = body[at:]
	case Dribble:
		piece = max(broken.fault.At, 1)
	}
	write(body)
}

func reset(w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

// shorten keeps the first bytes of a body. With no size given, CSV loses its last row and JSON its second half.
func shorten(body []byte, size int) []byte {
	if size > 0 || !bytes.HasPrefix(body, []byte(`"`)) {
		return body[:min(cmp.Or(size, len(body)/2), len(body))]
	}
	quoted := false
	for i, c := range body[:len(body)-1] {
		if quoted = quoted != (c == '"'); c == '\n' && !quoted {
			size = i + 1
		}
	}
	return body[:size]
}

func (r reply) rewritten(rewrite func([]byte) []byte) reply {
	body := rewrite(r.body())
	r.body, r.cacheKey = func() []byte { return body }, ""
	return r
}
