package simorg

import (
	"encoding/json"
	"fmt"
	"net/http"
)

const jsonType = "application/json;charset=UTF-8"

type reply struct {
	status int
	header http.Header
	// body runs outside the org's lock, and only if the page cache lacks cacheKey.
	body     func() []byte
	cacheKey string
	rows     int
}

func rawReply(status int, contentType string, body []byte) reply {
	r := reply{status: status, header: http.Header{}, body: func() []byte { return body }}
	if len(body) > 0 {
		r.header.Set("Content-Type", contentType)
	}
	return r
}

func jsonReply(status int, value any) reply {
	return rawReply(status, jsonType, must(json.Marshal(value)))
}

func htmlReply(status int, reason string) reply {
	return rawReply(status, "text/html;charset=iso-8859-1", fmt.Appendf(nil, "<h1>Bad Message %d</h1><pre>reason: %s</pre>", status, reason))
}

type apiError struct {
	status  int
	Message string `json:"message"`
	Code    string `json:"errorCode"`
}

func (e *apiError) reply() reply {
	r := jsonReply(e.status, []*apiError{e})
	if e.status == http.StatusUnauthorized {
		r.header.Set("WWW-Authenticate", "Token")
	}
	return r
}

func badRequest(code, format string, args ...any) *apiError {
	return &apiError{http.StatusBadRequest, fmt.Sprintf(format, args...), code}
}

func forbidden(code, message string) *apiError { return &apiError{http.StatusForbidden, message, code} }

func malformed(format string, args ...any) *apiError {
	return badRequest("MALFORMED_QUERY", format, args...)
}

func tooComplicated() *apiError {
	return badRequest("QUERY_TOO_COMPLICATED", "Query is either selecting too many fields or the filter conditions are too complicated")
}

func queryTimeout() *apiError {
	return badRequest("QUERY_TIMEOUT", "Your query request was running for too long.")
}

func notFound() *apiError {
	return &apiError{http.StatusNotFound, "The requested resource does not exist", "NOT_FOUND"}
}

func invalidSession() *apiError {
	return &apiError{http.StatusUnauthorized, "Session expired or invalid", "INVALID_SESSION_ID"}
}

func badJSON(err error) *apiError { return badRequest("JSON_PARSER_ERROR", "%v", err) }

func nullable(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
