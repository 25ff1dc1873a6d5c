package simorg

import (
	"crypto/rand"
	"crypto/rsa"
	"strings"
	"sync"
	"time"
)

// grant is one approval of the app: a chain of refresh tokens.
type grant struct {
	current string
	revoked bool
}

type session struct {
	grant   *grant // nil for flows with no refresh token
	lastUse time.Time
}

type authCode struct{ challenge, redirectURI string }

type logins struct {
	newest     *grant
	grants     map[string]*grant // by every refresh token ever issued
	sessions   map[string]*session
	codes      map[string]authCode
	refreshing map[string]int
}

func newLogins() logins {
	l := logins{
		grants: map[string]*grant{}, sessions: map[string]*session{},
		codes: map[string]authCode{}, refreshing: map[string]int{},
	}
	l.renew(&grant{})
	return l
}

func (l *logins) renew(g *grant) *grant {
	g.current = "5Aep861." + rand.Text()
	l.grants[g.current], l.newest = g, g
	return g
}

// RefreshToken returns the refresh token issued last.
func (o *Org) RefreshToken() string {
	defer o.lock()()
	return o.logins.newest.current
}

// NewRefreshToken approves the app again. Earlier tokens stay as they are.
func (o *Org) NewRefreshToken() string {
	defer o.lock()()
	return o.logins.renew(&grant{}).current
}

// NewAccessToken returns a valid access token, with no request.
func (o *Org) NewAccessToken() string {
	defer o.lock()()
	return o.newSession(nil)
}

func (o *Org) newSession(g *grant) string {
	token := o.settings.OrgID[:15] + "!AQEAQ" + rand.Text()
	o.logins.sessions[token] = &session{g, o.Now()}
	return token
}

// Accepts says whether an access token is valid, and extends its life if so.
func (o *Org) Accepts(accessToken string) bool {
	defer o.lock()()
	s, timeout := o.logins.sessions[accessToken], o.settings.SessionTimeout
	if s == nil || (s.grant != nil && s.grant.revoked) || (timeout > 0 && o.Now().Sub(s.lastUse) > timeout) {
		return false
	}
	s.lastUse = o.Now()
	return true
}

// ExpireTokens ends every access token. Refresh tokens still work.
func (o *Org) ExpireTokens() {
	defer o.lock()()
	clear(o.logins.sessions)
}

// RevokeTokens ends every access token and every refresh token.
func (o *Org) RevokeTokens() {
	defer o.lock()()
	clear(o.logins.sessions)
	for _, g := range o.logins.grants {
		g.revoked = true
	}
}

// SFDXAuthURL returns the credentials as the sf command line prints them.
func (o *Org) SFDXAuthURL() string {
	return "force://" + ClientID + ":" + ClientSecret + ":" + o.RefreshToken() + "@" + strings.TrimPrefix(o.url, "http://")
}

var appKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

// PrivateKey is the key whose JWT assertions every org of this process accepts, for [ClientID] and [Username].
func PrivateKey() *rsa.PrivateKey { return appKey() }
