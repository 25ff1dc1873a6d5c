package acceptance

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

func TestEveryFlowLogsIn(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.fill("Account", 1)
	pkcs8, err := x509.MarshalPKCS8PrivateKey(simorg.PrivateKey())
	require.NoError(t, err)
	jwt := func(kind string, key []byte, lineBreak string) settings {
		text := strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: key})), "\n", lineBreak)
		return settings{"auth_type": "JWT", "username": simorg.Username, "private_key": text, "refresh_token": nil, "client_secret": nil}
	}
	for _, c := range []struct {
		grant string
		given settings
	}{
		{"client_credentials", settings{"auth_type": "ClientCredentials", "refresh_token": nil}},
		{"jwt-bearer", jwt("PRIVATE KEY", pkcs8, "\n")},
		{"jwt-bearer", jwt("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(simorg.PrivateKey()), `\n`)},
		{"refresh_token", settings{"sfdx_auth_url": w.SFDXAuthURL(), "client_id": nil, "client_secret": nil, "refresh_token": nil}},
		{"refresh_token", settings{"domain_url": nil, "environment_url": "custom", "environment_url_custom": w.URL() + "/", "access_token": "dead", "instance_url": w.URL()}},
	} {
		w.set(c.given)
		w.ResetLog()
		w.sync()
		w.sync()
		logins := w.Requests(simorg.KindToken)
		require.Len(t, logins, 1, "the second run reuses the session")
		require.Contains(t, logins[0].Params.Get("grant_type"), c.grant)
	}
}

func TestLoginSavesAWorkingPrivateConfig(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"callback", "paste"} {
		t.Run(way, func(t *testing.T) {
			w := newWorld(t)
			w.fill("Account", 1)
			w.set(settings{"refresh_token": nil, "oauth_callback": "http://127.0.0.1:0/OauthRedirect"})
			require.NoError(t, os.Chmod(w.config, 0o644))
			keyboard, typed, err := os.Pipe()
			require.NoError(t, err)
			defer func() { _, _ = keyboard.Close(), typed.Close() }()
			login := prepare(t, w.dir, "login", "--config", w.config, "--no-browser").reading(keyboard).start()
			login.awaitSaying("paste", 1)

			browser := &http.Client{}
			if way == "paste" {
				browser.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
			}
			page, err := browser.Get(regexp.MustCompile(regexp.QuoteMeta(w.URL()) + `\S+`).FindString(login.output()))
			require.NoError(t, err)
			_, _ = io.Copy(io.Discard, page.Body)
			require.NoError(t, page.Body.Close())
			if way == "paste" {
				_, err = fmt.Fprintln(typed, page.Header.Get("Location"))
				require.NoError(t, err)
			}
			login.exits(0)
			info, err := os.Stat(w.config)
			require.NoError(t, err)
			require.Equal(t, os.FileMode(0o600), info.Mode())
			w.ExpireTokens()
			w.sync()
		})
	}
}

func TestProcessesThatShareAConfigDoNotBurnItsToken(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.RotateRefreshTokens = true })
	w.fill("Account", 1)
	var processes []*process
	for range 4 {
		processes = append(processes, w.run("plan", "--config", w.config), w.run("discover", "--config", w.config))
	}
	for _, p := range processes {
		p.exits(0)
	}
	w.ExpireTokens()
	w.sync()
}

func TestARotatedTokenOutlivesAConfigThatCannotBeSaved(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.RotateRefreshTokens = true })
	w.fill("Account", 1)
	config := string(w.Config())
	for _, command := range []string{"plan", "discover", "discover", "plan"} {
		w.ExpireTokens()
		prepare(t, w.dir, command, "--config", "/dev/stdin").reading(strings.NewReader(config)).start().exits(0).says("keep that file")
	}
}
