package simorg

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"golang.org/x/oauth2"
)

type tokens struct {
	Access   string `json:"access_token"`
	Refresh  string `json:"refresh_token"`
	Instance string `json:"instance_url"`
}

func (c *client) login(flow string, pairs ...string) response {
	form := url.Values{"grant_type": {flow}, "client_id": {ClientID}, "client_secret": {ClientSecret}}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return c.do("POST", "/services/oauth2/token", form)
}

func TestReusingARotatedTokenRevokesTheGrant(t *testing.T) {
	c := newClient(t, func(s *Settings) { s.RotateRefreshTokens = true })
	first := c.RefreshToken()
	got := decoded[tokens](t, c.login("refresh_token", "refresh_token", first))
	assert.True(t, strings.HasPrefix(got.Access, c.ID()[:15]+"!"))
	assert.Equal(t, tokens{got.Access, c.RefreshToken(), c.URL()}, got)
	assert.True(t, c.Accepts(got.Access))

	c.Inject(Fault{Before: func(Request) {
		assert.Contains(t, c.login("refresh_token", "refresh_token", got.Refresh).body, "already being processed")
	}})
	got = decoded[tokens](t, c.login("refresh_token", "refresh_token", got.Refresh))

	c.refused(c.login("refresh_token", "refresh_token", first), 400, "expired access/refresh token")
	c.refused(c.login("refresh_token", "refresh_token", got.Refresh), 400, "expired access/refresh token")
	assert.False(t, c.Accepts(got.Access))
}

func TestClientCredentialsAndIdleSessions(t *testing.T) {
	c := newClient(t, func(s *Settings) { s.SessionTimeout = 2 * time.Hour })
	c.refused(c.login("client_credentials", "client_id", "x"), 400, "invalid_client_id")
	c.refused(c.login("client_credentials", "client_secret", "x"), 400, "invalid client credentials")
	c.token = decoded[tokens](t, c.login("client_credentials")).Access
	assert.Equal(t, 200, c.get(api+"/limits").status)
	c.Advance(3 * time.Hour)
	r := c.get(api + "/limits")
	c.refused(r, 401, "INVALID_SESSION_ID")
	assert.Empty(t, r.header.Get("Sforce-Limit-Info"))
}

func TestJWTBearer(t *testing.T) {
	c := newClient(t)
	login := func(claim string, value any) response {
		claims := jwt.MapClaims{"iss": ClientID, "sub": Username, "aud": "https://login.salesforce.com", "exp": time.Now().Unix() + 180}
		claims[claim] = value
		assertion := must(jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(PrivateKey()))
		return c.login("urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion", assertion)
	}
	assert.True(t, c.Accepts(decoded[tokens](t, login("jti", "1")).Access))
	c.refused(login("aud", c.URL()), 400, "audience is invalid")
	c.refused(login("sub", "other@example.com"), 400, "approved this consumer")
	c.refused(login("exp", time.Now().Unix()+3600), 400, "invalid assertion")
}

func TestAuthorizationCodeNeedsItsVerifier(t *testing.T) {
	c := newClient(t)
	app := oauth2.Config{ClientID: ClientID, RedirectURL: "http://127.0.0.1:1/back", Endpoint: oauth2.Endpoint{AuthURL: "/services/oauth2/authorize"}}
	verifier := oauth2.GenerateVerifier()
	exchange := func(sent string) response {
		back := must(url.Parse(c.get(app.AuthCodeURL("s", oauth2.S256ChallengeOption(verifier))).header.Get("Location"))).Query()
		assert.Equal(t, "s", back.Get("state"))
		return c.login("authorization_code", "code", back.Get("code"), "redirect_uri", app.RedirectURL, "code_verifier", sent)
	}
	c.refused(c.get(app.AuthCodeURL("s")), 400, "code challenge")
	c.refused(exchange(oauth2.GenerateVerifier()), 400, "invalid code verifier")
	assert.Equal(t, 200, c.login("refresh_token", "refresh_token", decoded[tokens](t, exchange(verifier)).Refresh).status)
}
