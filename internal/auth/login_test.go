package auth

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"source-salesforce/internal/config"
)

// person acts on the link as soon as it is printed.
type person struct {
	screen, keyboard strings.Builder
	link             url.Values
	act              func(p *person)
}

func (p *person) Write(text []byte) (int, error) {
	if link, err := url.Parse(regexp.MustCompile(`http\S+/authorize\S+`).FindString(string(text))); err == nil && link.Host != "" {
		p.link = link.Query()
		p.act(p)
	}
	return p.screen.Write(text)
}

func (p *person) Read(into []byte) (int, error) {
	defer p.keyboard.Reset()
	if p.keyboard.Len() == 0 {
		return 0, io.EOF
	}
	return copy(into, p.keyboard.String()), nil
}

func (p *person) redirect(query string) string {
	return p.link.Get("redirect_uri") + "?state=" + p.link.Get("state") + "&" + query
}

func (p *person) login(t *testing.T, path string) error {
	t.Helper()
	return Login(t.Context(), load(t, path, config.ForLogin), LoginOptions{In: p, Out: p, NoBrowser: true})
}

func visit(t *testing.T, address string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	require.NoError(t, err)
	reply, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, reply.Body.Close())
	return reply.StatusCode
}

const (
	localCallback  = `"client_id":"app","oauth_callback":"http://127.0.0.1:0/back"`
	remoteCallback = `"client_id":"app","oauth_callback":"https://app.invalid/back"`
)

func TestLogin(t *testing.T) {
	for callback, act := range map[string]func(*person){
		localCallback: func(p *person) {
			assert.Equal(t, http.StatusBadRequest, visit(t, p.link.Get("redirect_uri")+"?code=stray&state=other"))
			assert.Equal(t, http.StatusOK, visit(t, p.redirect("code=the-code%3D%3D")))
		},
		remoteCallback: func(p *person) { p.keyboard.WriteString("\nwhat?\n \"" + p.redirect("code=the-code%3D%3D") + "\"\r\n") },
	} {
		o := newOrg(t, true)
		path := o.config(t, callback, `"auth_type":"JWT","unknown":1`)
		require.NoError(t, os.Chmod(path, 0o660))
		p := &person{act: act}
		require.NoError(t, p.login(t, path))

		form := o.seen()[0]
		assert.Equal(t, "the-code==", form.Get("code"))
		assert.Equal(t, p.link.Get("redirect_uri"), form.Get("redirect_uri"))
		assert.Equal(t, p.link.Get("code_challenge"), oauth2.S256ChallengeFromVerifier(form.Get("code_verifier")))
		assert.Equal(t, "api refresh_token", p.link.Get("scope"))
		assert.NotRegexp(t, "refresh-1|access-token|the-code", p.screen.String())
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
		assert.Contains(t, contents(t, path), `"unknown": 1`)

		assert.Equal(t, "access-token-1", session(t, local(t, path)).AccessToken)
		renew(t, local(t, path))
		assert.Equal(t, "refresh-1", o.seen()[1].Get("refresh_token"))
	}
}

func TestFailedLoginWritesNothing(t *testing.T) {
	for want, paste := range map[string]func(*person) string{
		"choose Allow":           func(p *person) string { return p.redirect("error=access_denied") },
		"state of another login": func(*person) string { return "https://app.invalid/back?code=c&state=other" },
		"input ended":            func(*person) string { return "" },
		"refresh_token scope":    func(p *person) string { return p.redirect("code=c") },
	} {
		o := newOrg(t, false)
		if want == "refresh_token scope" {
			o.faults = append(o.faults, func(w http.ResponseWriter, _ *http.Request) {
				answer(w, http.StatusOK, map[string]string{"access_token": "a", "instance_url": o.URL})
			})
		}
		path := o.config(t, remoteCallback)
		before := contents(t, path)
		p := &person{act: func(p *person) { p.keyboard.WriteString(paste(p)) }}
		require.ErrorContains(t, p.login(t, path), want)
		assert.Equal(t, before, contents(t, path))
	}
}

func TestLoginChecksTheFileFirst(t *testing.T) {
	path := newOrg(t, false).config(t, localCallback)
	require.NoError(t, os.Chmod(path, 0o400))
	p := &person{}
	require.ErrorContains(t, p.login(t, path), "read-only")
	assert.Empty(t, p.screen.String())
}
