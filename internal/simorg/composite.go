package simorg

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

const (
	maxSubrequests      = 25
	maxCompositeQueries = 5
)

type subrequest struct {
	Method      string            `json:"method"`
	URL         string            `json:"url"`
	ReferenceID string            `json:"referenceId"`
	Headers     map[string]string `json:"httpHeaders"`
	Body        json.RawMessage   `json:"body"`
}

var referencePattern = regexp.MustCompile(`^[A-Za-z0-9]\w*$`)

func (c *call) decode(into any) *apiError {
	if !strings.HasPrefix(c.Header.Get("Content-Type"), "application/json") && !c.Sub {
		return &apiError{http.StatusUnsupportedMediaType, "MediaType is not supported by this resource", "UNSUPPORTED_MEDIA_TYPE"}
	}
	decoder := json.NewDecoder(bytes.NewReader(c.body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return badJSON(err)
	}
	return nil
}

func (c *call) subcalls(requests []subrequest) ([]*call, *apiError) {
	if len(requests) == 0 || len(requests) > maxSubrequests {
		return nil, badRequest("LIMIT_EXCEEDED", "A request must hold from 1 to %d subrequests, not %d", maxSubrequests, len(requests))
	}
	var calls []*call
	for _, request := range requests {
		u, err := url.Parse(request.URL)
		if err != nil || u.IsAbs() {
			return nil, badRequest("INVALID_INPUT", "'%s' is not a valid subrequest URL", request.URL)
		}
		if c.Kind == KindBatch && !strings.HasPrefix(u.Path, "/services/") {
			u.Path = "/services/data/" + strings.TrimPrefix(u.Path, "/")
		}
		header := http.Header{}
		for name, value := range request.Headers {
			header.Set(name, value)
		}
		if header.Get("Accept")+header.Get("Authorization")+header.Get("Content-Type") != "" {
			return nil, badRequest("INVALID_INPUT", "A subrequest can not set Accept, Authorization or Content-Type")
		}
		sub := newCall(c.exchange, request.Method, u, header, request.Body)
		sub.Sub = true
		if !sub.fitsIn(c.Kind) {
			sub.Kind, sub.handle = KindUnknown, func(*Org, *call) reply { return notFound().reply() }
		}
		calls = append(calls, sub)
	}
	return calls, nil
}

func (c *call) isQuery() bool {
	return c.Kind == KindQuery || c.Kind == KindCount || c.Kind == KindQueryMore
}

func (c *call) fitsIn(envelope Kind) bool {
	return c.isQuery() || c.Kind == KindDescribe || c.Kind == KindGlobalDescribe || c.Kind == KindDeleted ||
		(envelope == KindBatch && c.Kind == KindLimits)
}

func (o *Org) innerBody(r reply) []byte {
	if body := o.cache.body(r, false, o.currentSettings().CacheBytes); len(body) > 0 {
		return body
	}
	return []byte("null")
}

func (o *Org) composite(c *call) reply {
	var spec struct {
		AllOrNone bool         `json:"allOrNone"`
		Collate   bool         `json:"collateSubrequests"`
		Requests  []subrequest `json:"compositeRequest"`
	}
	if err := c.decode(&spec); err != nil {
		return err.reply()
	}
	calls, err := c.subcalls(spec.Requests)
	if err == nil {
		err = checkComposite(spec.Requests, calls)
	}
	if err != nil {
		return err.reply()
	}
	replies, culprit := make([]reply, len(calls)), -1
	for i := 0; i < len(calls) && culprit < 0 && c.refusal == nil; i++ {
		calls[i].prepaid = true
		if replies[i] = o.answer(calls[i]); spec.AllOrNone && replies[i].status >= http.StatusBadRequest {
			culprit = i
		}
	}
	if c.refusal != nil {
		return *c.refusal
	}
	parts := make([][]byte, len(replies))
	for i, r := range replies {
		if culprit >= 0 && i != culprit {
			r = badRequest("PROCESSING_HALTED", "The transaction was rolled back since another operation in the same transaction failed.").reply()
		}
		headers := map[string]string{}
		for name, values := range r.header {
			headers[name] = strings.Join(values, ",")
		}
		delete(headers, "Content-Type")
		parts[i] = fmt.Appendf(nil, `{"body":%s,"httpHeaders":%s,"httpStatusCode":%d,"referenceId":%q}`,
			o.innerBody(r), must(json.Marshal(headers)), r.status, spec.Requests[i].ReferenceID)
	}
	return rawReply(http.StatusOK, jsonType, fmt.Appendf(nil, `{"compositeResponse":[%s]}`, bytes.Join(parts, []byte(","))))
}

func checkComposite(requests []subrequest, calls []*call) *apiError {
	queries, seen := 0, map[string]bool{}
	for i, request := range requests {
		if !referencePattern.MatchString(request.ReferenceID) || seen[request.ReferenceID] {
			return badRequest("INVALID_INPUT", "Provided referenceId ('%s') must be unique, start with a letter or a number, "+
				"and contain only letters, numbers and underscores", request.ReferenceID)
		}
		if seen[request.ReferenceID] = true; calls[i].isQuery() {
			queries++
		}
	}
	if queries > maxCompositeQueries {
		return badRequest("LIMIT_EXCEEDED", "A composite request can hold at most %d queries or collections", maxCompositeQueries)
	}
	return nil
}

func (o *Org) batch(c *call) reply {
	var spec struct {
		HaltOnError bool         `json:"haltOnError"`
		Requests    []subrequest `json:"batchRequests"`
	}
	if err := c.decode(&spec); err != nil {
		return err.reply()
	}
	calls, err := c.subcalls(spec.Requests)
	if err != nil {
		return err.reply()
	}
	calls[0].prepaid = true
	parts, failed := make([][]byte, len(calls)), false
	for i, sub := range calls {
		r := (&apiError{http.StatusPreconditionFailed, "Batch processing halted per request", "BATCH_PROCESSING_HALTED"}).reply()
		if !failed || !spec.HaltOnError {
			r = o.answer(sub)
		}
		if c.refusal != nil {
			return *c.refusal
		}
		failed = failed || r.status >= http.StatusBadRequest
		parts[i] = fmt.Appendf(nil, `{"statusCode":%d,"result":%s}`, r.status, o.innerBody(r))
	}
	return rawReply(http.StatusOK, jsonType, fmt.Appendf(nil, `{"hasErrors":%t,"results":[%s]}`, failed, bytes.Join(parts, []byte(","))))
}
