package simorg

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// call is a request or subrequest on its way through the org.
type call struct {
	*Request
	*exchange
	body      []byte
	version   int
	args      []string // the wildcards of the route
	handle    func(*Org, *call) reply
	statement *statement
	soqlError *apiError
	failJob   string
	parallel  bool // its refresh token is in use by another request
	prepaid   bool // a subrequest that its envelope paid for
}

// exchange is what an envelope shares with its subrequests.
type exchange struct {
	ctx     context.Context
	fired   []*Trap
	refusal *reply // a subrequest's fault that only the envelope can show
}

type route struct {
	method, pattern string
	kind            Kind
	since           int
	handle          func(*Org, *call) reply
}

func openRoutes() []route {
	return []route{
		{"POST", "services/oauth2/token", KindToken, 0, (*Org).token},
		{"GET", "services/oauth2/authorize", KindAuthorize, 0, (*Org).authorize},
		{"POST", "services/oauth2/revoke", KindRevoke, 0, (*Org).revoke},
		{"GET", "services/oauth2/userinfo", KindIdentity, 0, (*Org).identity},
		{"GET", "id/*/*", KindIdentity, 0, (*Org).identity},
		{"GET", "services/data", KindVersions, 0, (*Org).versions},
	}
}

func apiRoutes() []route {
	return []route{
		{"GET", "", KindResources, 0, (*Org).resources},
		{"GET", "sobjects", KindGlobalDescribe, 0, (*Org).globalDescribe},
		{"GET", "sobjects/*/describe", KindDescribe, 0, (*Org).describe},
		{"GET", "sobjects/*/deleted", KindDeleted, 0, (*Org).getDeleted},
		{"GET", "sobjects/*/*", KindRecord, 0, (*Org).retrieve},
		{"GET", "sobjects/*/*/*", KindBlob, 0, (*Org).blob},
		{"GET", "query", KindQuery, 0, (*Org).firstPage},
		{"GET", "queryAll", KindQuery, 0, (*Org).firstPage},
		{"GET", "tooling/query", KindQuery, 35, (*Org).toolingPage},
		{"GET", "query/*", KindQueryMore, 0, (*Org).laterPage},
		{"GET", "queryAll/*", KindQueryMore, 0, (*Org).laterPage},
		{"GET", "limits", KindLimits, 0, (*Org).limits},
		{"GET", "limits/recordCount", KindRecordCount, 40, (*Org).recordCount},
		{"POST", "composite", KindComposite, 38, (*Org).composite},
		{"POST", "composite/batch", KindBatch, 34, (*Org).batch},
		{"POST", "jobs/query", KindJobCreate, 47, (*Org).createJob},
		{"GET", "jobs/query", KindJobList, 47, (*Org).listJobs},
		{"GET", "jobs/query/*", KindJobPoll, 47, onJob((*Org).pollJob)},
		{"PATCH", "jobs/query/*", KindJobAbort, 47, onJob((*Org).abortJob)},
		{"DELETE", "jobs/query/*", KindJobDelete, 47, onJob((*Org).deleteJob)},
		{"GET", "jobs/query/*/results", KindJobResults, 47, onJob((*Org).jobResults)},
		{"GET", "jobs/query/*/resultPages", KindJobPages, 58, onJob((*Org).jobPages)},
	}
}

func (r route) match(path string) (args []string, ok bool) {
	want, got := strings.Split(r.pattern, "/"), strings.Split(path, "/")
	if len(want) != len(got) {
		return nil, false
	}
	for i, segment := range want {
		if segment == "*" {
			args = append(args, got[i])
		} else if segment != got[i] {
			return nil, false
		}
	}
	return args, true
}

var versionedPath = regexp.MustCompile(`^services/data/v(\d\d)\.0(?:/(.*))?$`)

func newCall(x *exchange, method string, u *url.URL, header http.Header, body []byte) *call {
	c := &call{
		Request:  &Request{Kind: KindUnknown, Method: method, Path: u.Path, Params: u.Query(), Header: header},
		exchange: x, body: body,
	}
	refuse := func(err *apiError) { c.handle = func(*Org, *call) reply { return err.reply() } }
	refuse(notFound())
	routes, path := openRoutes(), strings.Trim(u.Path, "/")
	if m := versionedPath.FindStringSubmatch(path); m != nil {
		version, _ := strconv.Atoi(m[1])
		if version <= 30 {
			refuse(&apiError{http.StatusGone, "The requested API version has been retired", "UNSUPPORTED_API_VERSION"})
		} else if version <= newestVersion {
			routes, path, c.version = apiRoutes(), m[2], version
		}
	}
	for _, r := range routes {
		args, ok := r.match(path)
		if !ok || c.version < r.since {
			continue
		}
		if r.method == method {
			c.Kind, c.args, c.handle, c.All = r.kind, args, r.handle, path == "queryAll"
			break
		}
		refuse(&apiError{http.StatusMethodNotAllowed, "HTTP Method '" + method + "' not allowed.", "METHOD_NOT_ALLOWED"})
	}
	c.readContent()
	return c
}

func (c *call) readContent() {
	switch c.Kind {
	case KindToken, KindRevoke:
		c.Params, _ = url.ParseQuery(string(c.body))
	case KindDescribe, KindDeleted, KindRecord, KindBlob:
		c.Object = c.args[0]
	case KindQuery:
		if c.parse(c.Params.Get("q")); c.statement != nil && c.statement.aggregates() {
			c.Kind = KindCount
		}
	case KindJobCreate:
		var spec jobSpec
		_ = json.Unmarshal(c.body, &spec) // createJob reports a bad body
		c.All = spec.Operation == "queryAll"
		c.parse(spec.Query)
	}
}

func (c *call) parse(soql string) {
	c.SOQL = soql
	if c.statement, c.soqlError = parseSOQL(soql); c.statement != nil {
		c.Object = c.statement.object.text
	}
}

func (c *call) basePath() string { return "/services/data/v" + strconv.Itoa(c.version) + ".0" }
