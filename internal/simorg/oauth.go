package simorg

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

type oauthError struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func oauthRefusal(code, description string) reply {
	return jsonReply(http.StatusBadRequest, oauthError{code, description})
}

func invalidGrant(description string) reply { return oauthRefusal("invalid_grant", description) }

func unknownClient() reply { return oauthRefusal("invalid_client_id", "client identifier invalid") }

func (o *Org) token(c *call) reply {
	defer o.lock()()
	flow := c.Params.Get("grant_type")
	if !strings.HasPrefix(c.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		flow = ""
	}
	if flow == "urn:ietf:params:oauth:grant-type:jwt-bearer" {
		return o.jwtFlow(c.Params.Get("assertion"))
	}
	id, secret, basic := (&http.Request{Header: c.Header}).BasicAuth()
	if !basic {
		id, secret = c.Params.Get("client_id"), c.Params.Get("client_secret")
	}
	waived := secret == "" && o.settings.SecretOptional && flow != "client_credentials"
	switch {
	case flow != "refresh_token" && flow != "authorization_code" && flow != "client_credentials":
		return oauthRefusal("unsupported_grant_type", "grant type not supported")
	case id != ClientID:
		return unknownClient()
	case secret != ClientSecret && !waived:
		return oauthRefusal("invalid_client", "invalid client credentials")
	case flow == "refresh_token":
		return o.refreshFlow(c)
	case flow == "authorization_code":
		return o.codeFlow(c.Params)
	case o.settings.RefuseClientCreds != "":
		return invalidGrant(o.settings.RefuseClientCreds)
	}
	return o.issue(nil, "")
}

func (o *Org) refreshFlow(c *call) reply {
	sent := c.Params.Get("refresh_token")
	g, rotates := o.logins.grants[sent], o.settings.RotateRefreshTokens
	if rotates && c.parallel {
		return invalidGrant("token request is already being processed")
	}
	if g != nil && g.current != sent {
		g.revoked = true
	}
	if g == nil || g.revoked {
		return invalidGrant("expired access/refresh token")
	}
	if rotates {
		return o.issue(g, o.logins.renew(g).current)
	}
	return o.issue(g, "")
}

func (o *Org) codeFlow(form url.Values) reply {
	code, known := o.logins.codes[form.Get("code")]
	delete(o.logins.codes, form.Get("code"))
	verifier := form.Get("code_verifier")
	digest := sha256.Sum256([]byte(verifier))
	switch {
	case !known:
		return invalidGrant("invalid authorization code")
	case form.Get("redirect_uri") != code.redirectURI:
		return oauthRefusal("redirect_uri_mismatch", "redirect_uri must match configuration")
	case len(verifier) < 43 || len(verifier) > 128 || base64.RawURLEncoding.EncodeToString(digest[:]) != code.challenge:
		return invalidGrant("invalid code verifier")
	}
	g := o.logins.renew(&grant{})
	return o.issue(g, g.current)
}

// jwtFlow checks exp against real time, which is the clock that signed it.
func (o *Org) jwtFlow(assertion string) reply {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(assertion, &claims, func(*jwt.Token) (any, error) { return &appKey().PublicKey, nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithExpirationRequired())
	audience := "https://login.salesforce.com"
	if o.settings.Sandbox {
		audience = "https://test.salesforce.com"
	}
	switch {
	case err != nil || time.Until(claims.ExpiresAt.Time) > 5*time.Minute:
		return invalidGrant("invalid assertion")
	case claims.Issuer != ClientID:
		return unknownClient()
	case !slices.Contains(claims.Audience, audience):
		return invalidGrant("audience is invalid")
	case claims.Subject != Username:
		return invalidGrant("user hasn't approved this consumer")
	}
	return o.issue(nil, "")
}

func (o *Org) identityURL() string { return o.url + "/id/" + o.settings.OrgID + "/" + UserID }

func (o *Org) issue(g *grant, refreshToken string) reply {
	issuedAt := strconv.FormatInt(o.Now().UnixMilli(), 10)
	signature := hmac.New(sha256.New, []byte(ClientSecret))
	signature.Write([]byte(o.identityURL() + issuedAt))
	body := map[string]string{
		"access_token": o.newSession(g), "token_type": "Bearer", "scope": "api", "issued_at": issuedAt,
		"instance_url": cmp.Or(o.settings.InstanceURL, o.url), "id": o.identityURL(),
		"signature": base64.StdEncoding.EncodeToString(signature.Sum(nil)),
	}
	if g != nil {
		body["scope"] = "refresh_token api"
	}
	if refreshToken != "" {
		body["refresh_token"] = refreshToken
	}
	return jsonReply(http.StatusOK, body)
}

// authorize stands for the browser login, and redirects at once.
func (o *Org) authorize(c *call) reply {
	defer o.lock()()
	target, err := url.Parse(c.Params.Get("redirect_uri"))
	switch {
	case c.Params.Get("client_id") != ClientID:
		return unknownClient()
	case err != nil || !target.IsAbs():
		return oauthRefusal("redirect_uri_mismatch", "redirect_uri must match configuration")
	case c.Params.Get("response_type") != "code":
		return oauthRefusal("unsupported_response_type", "response type not supported")
	case c.Params.Get("code_challenge") == "" || c.Params.Get("code_challenge_method") != "S256":
		return oauthRefusal("invalid_request", "missing required code challenge")
	}
	answer := target.Query()
	answer.Set("state", c.Params.Get("state"))
	if o.settings.DenyAuthorization {
		answer.Set("error", "access_denied")
		answer.Set("error_description", "end-user denied authorization")
	} else {
		code := "aPrx" + rand.Text() + "=="
		o.logins.codes[code] = authCode{c.Params.Get("code_challenge"), c.Params.Get("redirect_uri")}
		answer.Set("code", code)
	}
	target.RawQuery = answer.Encode()
	r := rawReply(http.StatusFound, "", nil)
	r.header.Set("Location", target.String())
	return r
}

func (o *Org) revoke(c *call) reply {
	defer o.lock()()
	token := c.Params.Get("token")
	if g := o.logins.grants[token]; g != nil {
		g.revoked = true
	} else if o.logins.sessions[token] == nil {
		return oauthRefusal("unsupported_token_type", "this token type is not supported")
	}
	delete(o.logins.sessions, token)
	return rawReply(http.StatusOK, "", nil)
}

func (o *Org) identity(c *call) reply {
	defer o.lock()()
	zoneKey := "timezone"
	if strings.HasSuffix(c.Path, "userinfo") {
		zoneKey = "zoneinfo"
	}
	return jsonReply(http.StatusOK, map[string]string{
		"id": o.identityURL(), "user_id": UserID, "organization_id": o.settings.OrgID,
		"username": Username, "preferred_username": Username, zoneKey: o.settings.TimeZone,
	})
}
