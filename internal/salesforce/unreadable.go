package salesforce

import "slices"

// unreadableCodes are the codes by which Salesforce says that this user cannot
// read an object with a plain query. Messages come in the user's language, so
// they decide nothing. Any other code may pass, or may be this program's fault.
var unreadableCodes = []string{
	"BIG_OBJECT_UNSUPPORTED_OPERATION",
	"EXCEEDED_ID_LIMIT",
	"EXTERNAL_OBJECT_UNSUPPORTED_EXCEPTION",
	"FEATURE_NOT_ENABLED",
	"FORBIDDEN",
	"FUNCTIONALITY_NOT_ENABLED",
	"INSUFFICIENT_ACCESS",
	"INSUFFICIENT_ACCESS_OR_READONLY",
	"INVALID_OPERATION",
	"INVALID_QUERY_FILTER_OPERATOR",
	"INVALID_TYPE",
	"INVALID_TYPE_FOR_OPERATION",
	"MALFORMED_QUERY",
}

// IsUnreadable reports that Salesforce refused a query of an object for good:
// no later try, narrower range or shorter list of fields would get its rows.
func IsUnreadable(err error) bool {
	return IsRefusal(err) && !IsTooWide(err) && refusal(err, func(e *APIError) bool { return slices.Contains(unreadableCodes, e.Code) })
}

// IsUndescribable reports that Salesforce refused to describe an object for good.
func IsUndescribable(err error) bool { return IsUnreadable(err) || IsNotFound(err) }
