package simorg

import (
	"net/http"
	"net/url"
	"slices"
)

// Kind is a class of request.
type Kind string

// The kinds of request.
const (
	KindToken          Kind = "token"
	KindAuthorize      Kind = "authorize"
	KindRevoke         Kind = "revoke"
	KindIdentity       Kind = "identity"
	KindVersions       Kind = "versions"
	KindGlobalDescribe Kind = "global-describe"
	KindDescribe       Kind = "describe"
	KindQuery          Kind = "query"      // the first page of query or queryAll
	KindCount          Kind = "count"      // a query of COUNT(), MIN or MAX
	KindQueryMore      Kind = "query-more" // a later page
	KindComposite      Kind = "composite"
	KindBatch          Kind = "batch"
	KindDeleted        Kind = "deleted"
	KindResources      Kind = "resources" // the bare path of an API version
	KindRecord         Kind = "record"    // one record, by its Id
	KindBlob           Kind = "blob"
	KindLimits         Kind = "limits"
	KindRecordCount    Kind = "record-count"
	KindJobCreate      Kind = "job-create"
	KindJobPoll        Kind = "job-poll"
	KindJobResults     Kind = "job-results"
	KindJobPages       Kind = "job-pages"
	KindJobAbort       Kind = "job-abort"
	KindJobDelete      Kind = "job-delete"
	KindJobList        Kind = "job-list"
	KindUnknown        Kind = "unknown"
)

// Request is an entry of the request log.
type Request struct {
	Kind   Kind
	Method string
	Path   string
	Params url.Values // of the URL, or of a token request's form
	Header http.Header
	Object string // also on later pages and on a job's requests
	SOQL   string // likewise
	All    bool   // queryAll, on either API
	Sub    bool   // inside a composite or batch, which has an entry of its own
	Status int    // zero until the reply is built
	Rows   int    // in a REST or Bulk page
}

// Requests returns the log in the order of arrival: all of it, or the kinds named.
func (o *Org) Requests(kinds ...Kind) []Request {
	defer o.lock()()
	var requests []Request
	for _, r := range o.log {
		if len(kinds) == 0 || slices.Contains(kinds, r.Kind) {
			requests = append(requests, *r)
		}
	}
	return requests
}

// Count is the length of [Org.Requests].
func (o *Org) Count(kinds ...Kind) int { return len(o.Requests(kinds...)) }

// Queries returns the SOQL of every query, count and Bulk job on an object, or on all with "".
func (o *Org) Queries(object string) []string {
	var queries []string
	for _, r := range o.Requests(KindQuery, KindCount, KindJobCreate) {
		if blankOrEqual(object, r.Object) {
			queries = append(queries, r.SOQL)
		}
	}
	return queries
}

// APICalls counts the calls charged to the quota since the last [Org.ResetLog]. A
// composite is one, a batch is one for each subrequest, and logins and 401s are free.
func (o *Org) APICalls() int {
	defer o.lock()()
	return o.calls
}

// ResetLog empties the request log and zeroes [Org.APICalls]. Daily usage stays.
func (o *Org) ResetLog() {
	defer o.lock()()
	o.log, o.calls = nil, 0
}
