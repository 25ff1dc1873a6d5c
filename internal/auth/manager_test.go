package auth

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/shareddata"
)

const serverLogin = `"auth_type":"ClientCredentials","client_id":"app","client_secret":"client+secret"`

func TestFlowsSendTheirForms(t *testing.T) {
	for members, want := range map[string]url.Values{
		refreshLogin: {"grant_type": {"refresh_token"}, "client_id": {"app"}, "client_secret": {"client+secret"}, "refresh_token": {"refresh-0"}},
		serverLogin:  {"grant_type": {"client_credentials"}, "client_id": {"app"}, "client_secret": {"client+secret"}},
		`"sfdx_auth_url":"force://PlatformCLI::refresh-0@localhost"`: {"grant_type": {"refresh_token"}, "client_id": {"PlatformCLI"}, "refresh_token": {"refresh-0"}},
	} {
		o := newOrg(t, false)
		assert.Equal(t, Session{"access-token-1", o.URL, "00D000000000001EAA", "005000000000001AAA"}, session(t, local(t, o.config(t, members))))
		assert.Equal(t, []url.Values{want}, o.seen())
	}
}

func TestJWTAssertion(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	o := newOrg(t, false)
	m := local(t, o.config(t, fmt.Sprintf(`"auth_type":"JWT","client_id":"app","username":"u@example.com","private_key":%q`,
		pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))))
	session(t, m)

	form := o.seen()[0]
	assert.Equal(t, "urn:ietf:params:oauth:grant-type:jwt-bearer", form.Get("grant_type"))
	_, err = jwt.Parse(form.Get("assertion"), func(*jwt.Token) (any, error) { return &key.PublicKey, nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer("app"), jwt.WithSubject("u@example.com"),
		jwt.WithAudience("https://login.salesforce.com"), jwt.WithExpirationRequired())
	require.NoError(t, err)
	assert.Equal(t, "[redacted]", m.Redact(form.Get("assertion")))
}

func TestStoredSessionIsReusedUntilRefused(t *testing.T) {
	o := newOrg(t, false)
	stored := fmt.Sprintf(`"access_token":"00D000000000002!old","instance_url":%q`, o.URL)
	path := o.config(t, refreshLogin, stored)
	assert.Equal(t, Session{"00D000000000002!old", o.URL, "00D000000000002", ""}, session(t, local(t, path)))
	assert.Empty(t, o.seen())

	fresh := renew(t, local(t, path))
	assert.Equal(t, fresh, session(t, local(t, path)))
	assert.Len(t, o.seen(), 1)

	edit(t, path, `"app"`, `"app of another org"`)
	assert.NotEqual(t, fresh, session(t, local(t, path)))

	bare := local(t, o.config(t, stored))
	_, err := bare.Renew(t.Context(), session(t, bare))
	assert.ErrorContains(t, err, "no credentials")
}

func renewTogether(t *testing.T, m *Manager, refused Session) []error {
	t.Helper()
	errs := make([]error, 8)
	var callers sync.WaitGroup
	for i := range errs {
		callers.Go(func() { _, errs[i] = m.Renew(t.Context(), refused) })
	}
	callers.Wait()
	return errs
}

func TestManyCallersShareOneRefresh(t *testing.T) {
	o := newOrg(t, true)
	m := local(t, o.config(t, refreshLogin))
	assert.Equal(t, make([]error, 8), renewTogether(t, m, session(t, m)))
	assert.Len(t, o.seen(), 2)
}

func TestRevokedGrantIsTriedOnce(t *testing.T) {
	o := newOrg(t, false)
	m := local(t, o.config(t, refreshLogin))
	first := session(t, m)
	o.live = "revoked"
	for _, err := range slices.Concat(renewTogether(t, m, first), renewTogether(t, m, first)) {
		assert.Equal(t, fault.Config, fault.KindOf(err))
		require.ErrorContains(t, err, "source-salesforce login")
	}
	assert.Len(t, o.seen(), 2)
}

func TestEachRefusalHasItsOwnRemedy(t *testing.T) {
	remedies := map[string]bool{}
	for _, test := range [][3]string{
		{"invalid_grant", "expired access/refresh token", "Re-authorize"},
		{"invalid_grant", "request not supported on this domain", "My Domain"},
		{"invalid_grant", "no client credentials user enabled", "Run As"},
		{"invalid_grant", "user hasn't approved this consumer", "pre-authorized"},
		{"invalid_app_access", "user is not admin approved to access this app", "profile"},
		{"invalid_client_id", "client identifier invalid", "client_id"},
		{"invalid_client", "invalid client credentials", "client_secret"},
		{"invalid_grant", "audience is invalid", "audience"},
		{"invalid_grant", "invalid code verifier", "PKCE"},
		{"invalid_grant", "inactive user", "Reactivate"},
		{"unheard_of", "", "Login History"},
	} {
		o := newOrg(t, false, refusal(http.StatusBadRequest, test[0], test[1]))
		_, err := local(t, o.config(t, refreshLogin)).Session(t.Context())
		var failure *fault.Error
		require.ErrorAs(t, err, &failure)
		assert.Equal(t, fault.Config, failure.Kind)
		require.ErrorContains(t, failure.Cause, test[1])
		assert.Contains(t, failure.Remedy, test[2])
		assert.NotContains(t, remedies, failure.Remedy)
		assert.Len(t, o.seen(), 1)
		remedies[failure.Remedy] = true
	}
}

func TestRecordedRefusals(t *testing.T) {
	for name, remedy := range map[string]string{"oauth_authentication_failure": "the user can log in", "oauth_expired_refresh_token": "was revoked"} {
		var body map[string]string
		require.NoError(t, json.Unmarshal([]byte(contents(t, shareddata.Path(t, "recordings/errors/"+name+".json"))), &body))
		o := newOrg(t, false, func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusBadRequest, body) })
		_, err := local(t, o.config(t, refreshLogin)).Session(t.Context())
		require.ErrorContains(t, err, remedy)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestOutagesAreRetriedOnlyWhereNoTokenCanBurn(t *testing.T) {
	busy, broken := refusal(http.StatusServiceUnavailable, "", ""), refusal(http.StatusBadGateway, "", "")
	parallel := refusal(http.StatusBadRequest, "invalid_grant", "token request is already being processed")
	for name, test := range map[string]struct {
		login    string
		faults   []http.HandlerFunc
		requests int
	}{
		"not served":    {refreshLogin, []http.HandlerFunc{busy, parallel, refusal(http.StatusTooManyRequests, "", ""), busy}, 5},
		"at the edge":   {refreshLogin, []http.HandlerFunc{refusal(StatusEdgeRefusal, "", ""), refusal(http.StatusNotAcceptable, "", "")}, 3},
		"for too long":  {refreshLogin, slices.Repeat([]http.HandlerFunc{busy}, 5), 5},
		"bad gateway":   {refreshLogin, []http.HandlerFunc{broken}, 1},
		"lost reply":    {refreshLogin, []http.HandlerFunc{hangUp}, 1},
		"nothing spent": {serverLogin, []http.HandlerFunc{broken, hangUp}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOrg(t, true, test.faults...)
			_, err := local(t, o.config(t, test.login)).Session(t.Context())
			assert.Len(t, o.seen(), test.requests)
			if test.requests > len(test.faults) {
				require.NoError(t, err)
			} else {
				assert.Equal(t, fault.Transient, fault.KindOf(err))
			}
		})
	}
}

func TestTokenKnownToBeReusableIsResent(t *testing.T) {
	o := newOrg(t, false)
	o.faults = []http.HandlerFunc{o.grant, hangUp}
	assert.Equal(t, "access-token-3", renew(t, local(t, o.config(t, refreshLogin))).AccessToken)
}

func TestUnreachableHostIsRetried(t *testing.T) {
	o := newOrg(t, true)
	o.Close()
	_, err := local(t, o.config(t, refreshLogin)).Session(t.Context())
	require.ErrorContains(t, err, "in 5 attempts")
	assert.Equal(t, fault.Transient, fault.KindOf(err))
}

func TestOutageIsSharedThenForgotten(t *testing.T) {
	o := newOrg(t, true, hangUp)
	cfg := load(t, o.config(t, refreshLogin), config.ForLocal)
	cfg.RetryDelay = time.Hour
	m := ForLocal(cfg, logs.Logger{})
	assert.NotContains(t, renewTogether(t, m, Session{}), nil)
	assert.Len(t, o.seen(), 1)

	m.failedAt = m.failedAt.Add(-24 * time.Hour)
	assert.Equal(t, "access-token-2", session(t, m).AccessToken)
}

func TestSecretsFollowNoRedirect(t *testing.T) {
	elsewhere := newOrg(t, false)
	o := newOrg(t, false, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP)
	_, err := local(t, o.config(t, refreshLogin)).Session(t.Context())
	require.ErrorContains(t, err, "redirected")
	assert.Empty(t, elsewhere.seen())
}

func TestUntrustedCertificateFailsAtOnce(t *testing.T) {
	o := &org{Server: httptest.NewTLSServer(http.NotFoundHandler())}
	defer o.Close()
	_, err := local(t, o.config(t, serverLogin)).Session(t.Context())
	require.ErrorContains(t, err, "SSL_CERT_FILE")
	assert.Equal(t, fault.Config, fault.KindOf(err))
}

func TestSecretsReachNoMessage(t *testing.T) {
	o := newOrg(t, true, func(w http.ResponseWriter, r *http.Request) {
		refusal(http.StatusBadRequest, "invalid_request", "\x1b[2J"+r.PostForm.Encode())(w, r)
	})
	path := o.config(t, refreshLogin)
	_, err := local(t, path).Session(t.Context())
	require.ErrorContains(t, err, "client_secret=[redacted]")
	assert.NotRegexp(t, "refresh-0|\x1b", err.Error())

	m := local(t, path)
	renew(t, m)
	assert.Equal(t, "[redacted] [redacted] [redacted] [redacted] app", m.Redact("refresh-0 refresh-3 access-token-2 client+secret app"))
}
