package salesforce

import (
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// logRequest tells of one attempt, once its reply has begun or it has failed.
// It leaves out the headers and both bodies, which hold the token and the rows.
func (c *Client) logRequest(req *http.Request, reply *http.Response, sent time.Time) {
	if !c.log.Enabled(slog.LevelDebug) {
		return
	}
	resource := req.URL.Path
	if query, _ := url.QueryUnescape(req.URL.RawQuery); query != "" {
		resource += "?" + query
	}
	outcome := "no reply"
	if reply != nil {
		outcome = strconv.Itoa(reply.StatusCode)
	}
	c.log.Debugf("%s %s: %s in %v", req.Method, c.sessions.Redact(resource), outcome, time.Since(sent).Round(time.Millisecond))
}
