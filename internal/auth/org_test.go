package auth

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
)

const refreshLogin = `"client_id":"app","client_secret":"client+secret","refresh_token":"refresh-0"`

// org is a token endpoint. With rotation, a dead token revokes the live one.
type org struct {
	*httptest.Server
	rotates bool

	mu       sync.Mutex
	live     string
	requests []url.Values
	// faults answer the next requests, in order.
	faults   []http.HandlerFunc
	instance string
}

func newOrg(t *testing.T, rotates bool, faults ...http.HandlerFunc) *org {
	t.Helper()
	home := t.TempDir()
	for _, variable := range []string{"HOME", "XDG_CONFIG_HOME", "TMPDIR"} {
		t.Setenv(variable, home)
	}
	o := &org{rotates: rotates, live: "refresh-0", faults: faults}
	o.Server = httptest.NewServer(o)
	o.instance = o.URL
	t.Cleanup(func() {
		o.Close()
		assert.Empty(t, o.faults, "every fault fires")
	})
	return o
}

func (o *org) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_ = r.ParseForm()
	o.requests = append(o.requests, r.PostForm)
	if len(o.faults) == 0 {
		o.grant(w, r)
		return
	}
	fault := o.faults[0]
	o.faults = o.faults[1:]
	fault(w, r)
}

func (o *org) grant(w http.ResponseWriter, r *http.Request) {
	grant := r.PostForm.Get("grant_type")
	if grant == "refresh_token" && r.PostForm.Get("refresh_token") != o.live {
		o.live = "revoked"
		refusal(http.StatusBadRequest, "invalid_grant", "expired access/refresh token")(w, r)
		return
	}
	reply := map[string]string{
		"access_token": fmt.Sprint("access-token-", len(o.requests)), "instance_url": o.instance + "/",
		"id": o.URL + "/id/00D000000000001EAA/005000000000001AAA",
	}
	if grant == "authorization_code" || grant == "refresh_token" && o.rotates {
		o.live = fmt.Sprint("refresh-", len(o.requests))
		reply["refresh_token"] = o.live
	}
	answer(w, http.StatusOK, reply)
}

func answer(w http.ResponseWriter, status int, body map[string]string) {
	w.Header().Set("Content-Type", "application/json;charset=UTF-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func refusal(status int, code, description string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		answer(w, status, map[string]string{"error": code, "error_description": description})
	}
}

func (o *org) seen() []url.Values {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.requests
}

// config writes a config whose login host is the org.
func (o *org) config(t *testing.T, members ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.json")
	members = append(members, fmt.Sprintf(`"domain_url":%q,"retry_delay":"PT0.001S"`, o.URL))
	require.NoError(t, os.WriteFile(path, []byte("{"+strings.Join(members, ",")+"}"), 0o600))
	return path
}

func load(t *testing.T, path string, use config.Use) *config.Source {
	t.Helper()
	cfg, err := config.Load(path, use, logs.Logger{})
	require.NoError(t, err)
	return cfg
}

func local(t *testing.T, path string) *Manager {
	t.Helper()
	return ForLocal(load(t, path, config.ForLocal), logs.Logger{})
}

func session(t *testing.T, m *Manager) Session {
	t.Helper()
	s, err := m.Session(t.Context())
	require.NoError(t, err)
	return s
}

// renew replaces the manager's session, as after a 401.
func renew(t *testing.T, m *Manager) Session {
	t.Helper()
	s, err := m.Renew(t.Context(), session(t, m))
	require.NoError(t, err)
	return s
}

func contents(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func edit(t *testing.T, path, from, to string) {
	t.Helper()
	require.Contains(t, contents(t, path), from)
	require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(contents(t, path), from, to)), 0o600))
}
