package auth

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
)

const (
	assertionLife = 3 * time.Minute
	// replyGrace is how long a token request may go on after an interrupt, since
	// its reply may hold the only live refresh token. It is also the shortest deadline.
	replyGrace = 5 * time.Second
)

// endpoint makes single requests to the org's token endpoint.
type endpoint struct {
	client   *http.Client
	deadline time.Duration
	secrets  secrets
}

func newEndpoint(cfg *config.Source) *endpoint {
	e := &endpoint{
		client: &http.Client{
			// On a fresh connection net/http never resends a request by itself.
			Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
			// A redirect would carry the secrets to another host.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		deadline: max(cfg.StallTimeout, replyGrace),
	}
	e.secrets.add(cfg.Credentials.ClientSecret, cfg.Credentials.RefreshToken, cfg.Credentials.AccessToken)
	return e
}

func oauthConfig(c config.Credentials) *oauth2.Config {
	return &oauth2.Config{
		ClientID: c.ClientID, ClientSecret: c.ClientSecret, RedirectURL: c.Callback,
		Endpoint: oauth2.Endpoint{
			AuthURL:  c.LoginURL + "/services/oauth2/authorize",
			TokenURL: c.LoginURL + "/services/oauth2/token",
			// Left to detect the style, the library sends a refused token twice.
			AuthStyle: oauth2.AuthStyleInParams,
		},
	}
}

// grant asks for an access token by c's flow.
func (e *endpoint) grant(ctx context.Context, c config.Credentials) (*oauth2.Token, error) {
	direct := clientcredentials.Config{TokenURL: oauthConfig(c).Endpoint.TokenURL, AuthStyle: oauth2.AuthStyleInParams}
	fetch := direct.Token
	switch c.Flow {
	case config.FlowRefreshToken:
		fetch = func(ctx context.Context) (*oauth2.Token, error) {
			return oauthConfig(c).TokenSource(ctx, &oauth2.Token{RefreshToken: c.RefreshToken}).Token()
		}
	case config.FlowClientCredentials:
		direct.ClientID = c.ClientID
		direct.ClientSecret = c.ClientSecret
	case config.FlowJWT:
		assertion, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{
			"iss": c.ClientID, "sub": c.Username, "aud": c.Audience, "exp": time.Now().Add(assertionLife).Unix(),
		}).SignedString(c.PrivateKey)
		if err != nil {
			return nil, fault.Configf("cannot sign with private_key: %w", err).Fix("Use an RSA key of 2048 bits or more.")
		}
		e.secrets.add(assertion)
		direct.EndpointParams = url.Values{"grant_type": {"urn:ietf:params:oauth:grant-type:jwt-bearer"}, "assertion": {assertion}}
	default:
		return nil, fault.Configf("Salesforce refused access_token, and the config has no credentials to get another").
			Fix("Give a fresh access_token, or add client_id and run `source-salesforce login`.")
	}
	return e.request(ctx, c, fetch)
}

// request runs fetch, which makes one HTTP request, and explains its failure.
func (e *endpoint) request(ctx context.Context, c config.Credentials, fetch func(context.Context) (*oauth2.Token, error)) (*oauth2.Token, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	var sent atomic.Bool
	call, cancel := context.WithTimeout(context.WithoutCancel(ctx), e.deadline)
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		if sent.Load() && c.Flow == config.FlowRefreshToken {
			time.AfterFunc(replyGrace, cancel)
		} else {
			cancel()
		}
	})()
	traced := httptrace.WithClientTrace(call, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { sent.Store(true) }})
	token, err := fetch(context.WithValue(traced, oauth2.HTTPClient, e.client))
	switch {
	case err == nil:
		e.secrets.add(token.AccessToken, token.RefreshToken)
		return token, nil
	case ctx.Err() != nil && !sent.Load():
		return nil, context.Cause(ctx)
	}
	return nil, e.explain(err, c, sent.Load())
}

func sessionOf(token *oauth2.Token) (Session, error) {
	given, _ := token.Extra("instance_url").(string)
	identity, _ := token.Extra("id").(string)
	instance, safe := config.InstanceURL(given)
	if !safe {
		return Session{}, fault.Configf("the login's instance_url is missing or is not an HTTPS host, so the token is not sent there").
			Fix("Check that domain_url is the org's own host.")
	}
	return Session{AccessToken: token.AccessToken, InstanceURL: instance, OrgID: cmp.Or(orgID(identity), orgID(token.AccessToken)), UserID: userID(identity)}, nil
}
