package salesforce

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/fault"
)

const (
	maxErrorBytes   = 256 << 10
	maxMessageRunes = 500
)

// APIError is a refusal by Salesforce: of a request, or of a Bulk job as it ran.
type APIError struct {
	// Status is zero for a failed job.
	Status  int
	Code    string
	Message string
	// private keeps Message out of Error, as it may quote a protected value.
	private bool
}

// aboutNoRecord holds the codes whose messages are about the query, the login or the quota.
var aboutNoRecord = []string{
	"API_CURRENTLY_DISABLED", "API_DISABLED_FOR_ORG", "INVALID_FIELD", "INVALID_SESSION_ID", "INVALID_TYPE",
	"MALFORMED_QUERY", "NOT_FOUND", "REQUEST_LIMIT_EXCEEDED",
}

// errorCode matches the code in a failed job's message.
var errorCode = regexp.MustCompile(`^(?:\w+ ?: ?)?([A-Z]+(?:_[A-Z]+)+) ?:`)

func (c *Client) newAPIError(status int, code, message string) *APIError {
	private := c.hasPrivacyRules() && message != "" && !slices.Contains(aboutNoRecord, code)
	return &APIError{Status: status, Code: c.cleanMessage(code), Message: c.cleanMessage(message), private: private}
}

// withoutReplyText replaces the errors in which net/http quotes a reply that it
// cannot parse. After a wrong Content-Length, that is the rest of a page of rows.
func (c *Client) withoutReplyText(err error) error {
	if c.hasPrivacyRules() && strings.Contains(err.Error(), "malformed") {
		return errors.New("the reply is malformed")
	}
	return err
}

func (c *Client) hasPrivacyRules() bool { return len(c.config.Privacy.Rules) > 0 }

func (e *APIError) Error() string {
	if e.private {
		shown := APIError{Status: e.Status, Code: e.Code, Message: "its message is withheld, as it may quote personal data"}
		if code := errorCode.FindStringSubmatch(e.Message); code != nil && e.Status == 0 {
			shown.Message = code[1] + ": " + shown.Message
		}
		return shown.Error()
	}
	switch {
	case e.Status == 0:
		return "the Bulk job failed: " + e.Message
	case e.Code == "":
		return strings.TrimSuffix(fmt.Sprintf("Salesforce answered HTTP %d: %s", e.Status, e.Message), ": ")
	}
	return fmt.Sprintf("Salesforce answered %s (HTTP %d): %s", e.Code, e.Status, e.Message)
}

var (
	markup = regexp.MustCompile(`(?is)<(script|style)\b.*?</(script|style)>|<[^>]*>`)
	// A SOQL error starts with an excerpt of the query and a caret under it.
	queryExcerpt = regexp.MustCompile(`(?s)^.*ERROR at Row:\d+:Column:\d+`)
)

// parseError reads a refusal, which is a JSON array, an HTML page or nothing.
func (c *Client) parseError(status int, body []byte) *APIError {
	var listed []struct{ ErrorCode, Message string }
	if json.Unmarshal(body, &listed) == nil && len(listed) > 0 {
		return c.newAPIError(status, listed[0].ErrorCode, listed[0].Message)
	}
	return c.newAPIError(status, "", markup.ReplaceAllString(string(body), " "))
}

// cleanMessage makes the server's text one short line without secrets.
func (c *Client) cleanMessage(message string) string {
	message = queryExcerpt.ReplaceAllString(c.sessions.Redact(message), "")
	runes := []rune(strings.Join(strings.Fields(message), " "))
	if len(runes) > maxMessageRunes {
		return string(runes[:maxMessageRunes]) + "..."
	}
	return string(runes)
}

// says reports whether the code or the message holds any of the phrases. A
// failed job has its code inside its message.
func (e *APIError) says(phrases ...string) bool {
	text := strings.ToLower(e.Code + " " + e.Message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, strings.ToLower(phrase)) })
}

// concurrent tells the limit on requests under way from the daily quota, which has the same code.
func (e *APIError) concurrent() bool {
	return e.Code == "REQUEST_LIMIT_EXCEEDED" && e.says("Concurrent")
}

func tooBusy(err error) bool { return refusal(err, (*APIError).concurrent) }

func (e *APIError) transient() bool {
	if e.Code == "REQUEST_LIMIT_EXCEEDED" {
		return e.concurrent()
	}
	if e.says("QUERY_TIMEOUT", "OPERATION_TOO_LARGE") {
		return false
	}
	return e.Status >= http.StatusInternalServerError || e.Code == "SERVER_UNAVAILABLE" ||
		slices.Contains([]int{http.StatusNotAcceptable, http.StatusRequestTimeout, auth.StatusEdgeRefusal, http.StatusTooManyRequests}, e.Status)
}

// retryable marks a failure of the network, or a reply that cannot be right.
type retryable struct{ error }

func (r retryable) Unwrap() error { return r.error }

func retryf(format string, args ...any) error { return retryable{fmt.Errorf(format, args...)} }

func isRetryable(err error) bool {
	// A classified error comes from a nested call, which has had its attempts.
	if _, classified := errors.AsType[*fault.Error](err); classified {
		return false
	}
	return IsOutage(err)
}

func refusal(err error, matches func(*APIError) bool) bool {
	refused, ok := errors.AsType[*APIError](err)
	return ok && matches(refused)
}

func refusalSays(err error, phrases ...string) bool {
	return refusal(err, func(e *APIError) bool { return e.says(phrases...) })
}

func sessionExpired(err error) bool {
	return refusal(err, func(e *APIError) bool {
		return e.Status == http.StatusUnauthorized && !e.says("not valid for use")
	})
}

// IsRefusal reports that Salesforce turned the request down for good.
func IsRefusal(err error) bool {
	return refusal(err, func(e *APIError) bool { return !e.transient() })
}

// IsOutage reports a failure of the network or of Salesforce that may pass.
func IsOutage(err error) bool {
	_, marked := errors.AsType[retryable](err)
	return marked || refusal(err, (*APIError).transient)
}

// IsTooLarge reports that a query needs a narrower range.
func IsTooLarge(err error) bool {
	return refusalSays(err, "QUERY_TIMEOUT", "OPERATION_TOO_LARGE") || refusal(err, func(e *APIError) bool {
		return e.Status == 0 && e.says("timeout", "timed out", "time out", "too long", "retried more than")
	})
}

// IsNotReplicable reports that an object has no delete log, whatever its describe says.
func IsNotReplicable(err error) bool {
	return refusalSays(err, "not replicable", "not replicateable")
}

// IsTooWide reports that a query needs fewer fields.
func IsTooWide(err error) bool {
	return refusalSays(err, "QUERY_TOO_COMPLICATED", "SOQL statements can not be longer") || uriTooLong(err)
}

func uriTooLong(err error) bool {
	return refusal(err, func(e *APIError) bool {
		return e.Status == http.StatusRequestURITooLong || e.Status == http.StatusRequestHeaderFieldsTooLarge
	})
}

// IsUnpageable reports that an object gives no more rows than fit one page.
func IsUnpageable(err error) bool { return refusalSays(err, "EXCEEDED_ID_LIMIT") }

// MayNeedLimit reports that the same query might be taken with a LIMIT. Only the
// message says so, in the user's language, so this rules out what is known to be
// something else and leaves the rest to a trial.
func MayNeedLimit(err error) bool {
	badRequest := refusal(err, func(e *APIError) bool { return e.Status == http.StatusBadRequest && !e.transient() })
	return badRequest && !IsTooLarge(err) && !IsTooWide(err) && !IsUnknownField(err) && !IsLostCursor(err) && !IsNotFound(err)
}

// IsUnknownField reports that a query names a field that the user cannot see.
func IsUnknownField(err error) bool { return refusalSays(err, "INVALID_FIELD", "No such column") }

// IsLostCursor reports that the rest of a query's pages can no longer be had.
func IsLostCursor(err error) bool { return refusalSays(err, "INVALID_QUERY_LOCATOR") }

// IsNotFound reports that an object, job or resource does not exist for the user.
func IsNotFound(err error) bool {
	return refusal(err, func(e *APIError) bool { return e.Status == http.StatusNotFound || e.Code == "INVALID_TYPE" })
}

// Reason is a failed call's error without its remedy, for the log of a run that carries on.
func Reason(err error) error {
	if classified, ok := errors.AsType[*fault.Error](err); ok {
		return classified.Cause
	}
	return err
}

// classify gives a failed call its class and remedy, and halts the client when
// the failure is the whole org's.
func (c *Client) classify(err error, optional bool) error {
	if isRetryable(err) {
		return fault.Transientf("%w", err).Fix("Further attempts did not help; run again later.")
	}
	refused, ok := errors.AsType[*APIError](err)
	if _, classified := errors.AsType[*fault.Error](err); classified || !ok {
		return err
	}
	configFault := func(remedy string) error { return fault.Configf("%w", err).Fix("%s", remedy) }
	switch {
	case refused.Code == "REQUEST_LIMIT_EXCEEDED":
		return c.stop(fault.Transientf("%w: %w", ErrQuota, err).
			Fix("Run again when the org's rolling 24-hour allowance has recovered; the run carries on where it stopped."))
	case refused.Status == http.StatusUnauthorized:
		return c.stop(configFault("Give the app the api scope and the user API Enabled, check any IP restrictions, and log in again."))
	case refused.says("API_DISABLED_FOR_ORG", "API_CURRENTLY_DISABLED") && !optional:
		return c.stop(configFault("Give the user the API Enabled permission, in an edition that includes API access."))
	case refused.Status == http.StatusGone:
		return c.stop(configFault("Set api_version to a version that the org still serves, such as 66.0."))
	case refused.Code == "TXN_SECURITY_METERING_ERROR":
		return configFault("Give the user the Exempt from Transaction Security permission.")
	case refused.says("Implementation restriction"):
		return configFault("Give the user View All Data, add the filter that Salesforce asks for under objects.<name>.where, or leave the object out.")
	case IsTooLarge(err):
		return fault.Transientf("%w", err).Fix("Narrow objects.<name>.where, give the user View All Data, or run again at a quieter time.")
	case IsLostCursor(err):
		return fault.Transientf("%w", err).Fix("Run again.")
	case IsUnpageable(err):
		return configFault("Narrow the rows with objects.<name>.where, or leave the object out.")
	case IsTooWide(err):
		return configFault("Simplify objects.<name>.where, or leave out formula fields with objects.<name>.exclude_fields.")
	case IsUnknownField(err):
		return configFault("Check the field's name in objects.<name>, and that the user may read it.")
	case IsNotFound(err):
		return configFault("Check the object's name and that the user may read it, and that api_version is one that the org serves.")
	case refused.says("MALFORMED_QUERY", "INVALID_QUERY_FILTER_OPERATOR", "INVALID_QUERY_SCOPE"):
		return configFault("Check objects.<name>.where and scope, or leave the object out.")
	case refused.Status == http.StatusForbidden || refused.says("INSUFFICIENT_ACCESS"):
		return configFault("Give the user access, or leave the object out.")
	case refused.Status >= http.StatusMultipleChoices && refused.Status < http.StatusBadRequest:
		return configFault("Redirects are not followed. Remove instance_url and access_token from the config, so that a login finds the org's current host.")
	}
	return &fault.Error{Kind: fault.System, Cause: err}
}
