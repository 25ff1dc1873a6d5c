package auth

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
)

// outage is a transient failure of the token endpoint.
type outage struct {
	cause string
	// maybeServed is set where Salesforce may have acted on the request.
	maybeServed bool
	reply       *http.Response
}

func (o *outage) Error() string { return o.cause }

const (
	loginAgain = "The refresh token was revoked, lay idle too long, or was replaced by another program's use of it. " +
		"Re-authorize: run `source-salesforce login`, or put a new refresh_token in the config."
	checkHost = "Check the login host: domain_url should be the org's My Domain, like https://acme.my.salesforce.com."
)

// remedies are tried in order against an error's code and description.
var remedies = []struct{ sign, remedy string }{
	{"expired access/refresh token", loginAgain},
	{"not supported on this domain", "Set domain_url to the org's My Domain, like https://acme.my.salesforce.com; the generic hosts do not serve this flow."},
	{"no client credentials user", "In the app's policies, enable the client credentials flow and choose a Run As user."},
	{"hasn't approved this consumer", "In the app's policies, set Permitted Users to \"Admin approved users are pre-authorized\", and add the user's profile or permission set."},
	{"invalid_app_access", "Have an admin assign the user's profile or a permission set to the app, in the app's policies."},
	{"client identifier invalid", checkClientID},
	{"invalid_client_id", checkClientID},
	{"invalid_client", "Set client_secret to the app's current consumer secret; for JWT, check that the app holds the certificate of private_key."},
	{"audience", "Set audience to https://login.salesforce.com, or to https://test.salesforce.com for a sandbox."},
	{"code verifier", "Run `source-salesforce login` again, and use only the link that this run prints (PKCE ties the code to it)."},
	{"authorization code", "Run `source-salesforce login` again; a code works once, and for a few minutes."},
	{"redirect_uri", "Set oauth_callback to one of the app's callback URLs, letter for letter."},
	{"inactive user", "Reactivate or unfreeze the user in Setup, or log in as an active one."},
	{"inactive_user", "Reactivate or unfreeze the user in Setup, or log in as an active one."},
	{"inactive org", "The org is locked or has expired; ask Salesforce to reactivate it."},
	{"ip restricted", "Allow this machine's address in the user's login IP ranges, or relax IP restrictions in the app's policies."},
	{"assertion", "Check that the app holds the certificate of private_key, that username is right, and that this machine's clock is."},
	{"authentication failure", "Check that the user can log in, and that the login host (domain_url, is_sandbox) is the org's; then re-authorize with `source-salesforce login`."},
	{"unsupported_grant_type", "Enable this flow in the app's OAuth settings, or change auth_type."},
	{"scope", "Give the app the OAuth scopes api and refresh_token."},
	{"access_denied", "Run `source-salesforce login` again, and choose Allow."},
}

const checkClientID = "Set client_id to the app's consumer key, and check that the login host is the app's org. A new app can take some minutes to work."

func remedyFor(refusal string, flow config.Flow) string {
	refusal = strings.ToLower(refusal)
	for _, known := range remedies {
		if strings.Contains(refusal, known.sign) {
			return known.remedy
		}
	}
	if flow == config.FlowRefreshToken && strings.HasPrefix(refusal, "invalid_grant") {
		return loginAgain
	}
	return "Check the credentials and the app's policies against docs/logins.md; the user's Login History in Setup gives the reason."
}

// explain turns a failed token request into an outage, or a fault with its remedy.
func (e *endpoint) explain(err error, c config.Credentials, sent bool) error {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return e.explainReply(refused, c)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	cause := fmt.Sprintf("cannot log in at %s: %s", c.LoginURL, e.secrets.redact(err.Error()))
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fault.Configf("%s", cause).Fix("Check domain_url, install the CA certificates, or name your proxy's in SSL_CERT_FILE.")
	}
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	if isLookup && lookup.IsNotFound && !c.GenericHost() || errors.Is(err, http.ErrSchemeMismatch) {
		return fault.Configf("%s", cause).Fix(checkHost)
	}
	return &outage{cause: cause, maybeServed: sent}
}

// StatusEdgeRefusal comes from Salesforce Edge, which stands in front of an org, as a passing 406 does.
const StatusEdgeRefusal = 420

func (e *endpoint) explainReply(refused *oauth2.RetrieveError, c config.Credentials) error {
	status := refused.Response.StatusCode
	// Any other body may be a page that repeats the request.
	refusal := fmt.Sprintf("HTTP %d", status)
	if refused.ErrorCode != "" {
		refusal = e.secrets.quote(refused.ErrorCode, refused.ErrorDescription)
	}
	cause := fmt.Sprintf("the login at %s was refused: %s", c.LoginURL, refusal)
	says := func(sign string) bool { return strings.Contains(strings.ToLower(refusal), sign) }
	switch {
	case status == StatusEdgeRefusal && !c.GenericHost():
		return &outage{cause: cause + ", which Salesforce also answers for a domain_url that it does not know", reply: refused.Response}
	case status == StatusEdgeRefusal, status == http.StatusNotAcceptable,
		status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable, says("already being processed"):
		return &outage{cause: cause, reply: refused.Response}
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, says("retry your request"):
		return &outage{cause: cause, reply: refused.Response, maybeServed: true}
	case says("rate_limit_exceeded"), says("login rate exceeded"):
		return fault.Transientf("%s", cause).Fix("Wait an hour: the user has logged in too often.")
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		return fault.Configf("the login at %s was redirected (HTTP %d), and secrets follow no redirect", c.LoginURL, status).Fix(checkHost)
	case refused.ErrorCode == "":
		return fault.Configf("%s", cause).Fix(checkHost)
	}
	return fault.Configf("%s", cause).Fix("%s", remedyFor(refusal, c.Flow))
}
