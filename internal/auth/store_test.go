package auth

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
)

func TestAirbyteCommandsRunInTurnOnSingleUseTokens(t *testing.T) {
	for _, login := range []string{refreshLogin, `"sfdx_auth_url":"force://app:s:refresh-0@localhost:1"`} {
		o := newOrg(t, true)
		path := o.config(t, login, `"unknown":{"kept":[1.10]}`)
		original := contents(t, path)
		for range 3 {
			var sent json.RawMessage
			session(t, ForAirbyte(load(t, path, config.ForAirbyte), func(whole json.RawMessage) error {
				sent = whole
				return nil
			}, logs.Logger{}))
			want := strings.Replace(original, "refresh-0", o.live, 1)
			assert.Equal(t, want, string(sent))
			assert.JSONEq(t, want, contents(t, path))
		}
		assert.Len(t, o.seen(), 3)
	}
}

func TestAirbyteWithReadOnlyConfig(t *testing.T) {
	for rotates, messages := range map[bool]int{true: 2, false: 0} {
		o := newOrg(t, rotates)
		path := o.config(t, refreshLogin)
		require.NoError(t, os.Chmod(path, 0o400))
		sent := 0
		renew(t, ForAirbyte(load(t, path, config.ForAirbyte), func(whole json.RawMessage) error {
			sent++
			assert.Contains(t, string(whole), o.live)
			return nil
		}, logs.Logger{}))
		assert.Equal(t, messages, sent)
		assert.Contains(t, contents(t, path), "refresh-0")
	}
}

func TestFailedControlMessageStillSavesTheFile(t *testing.T) {
	o := newOrg(t, true)
	path, broken := o.config(t, refreshLogin), errors.New("broken pipe")
	_, err := ForAirbyte(load(t, path, config.ForAirbyte), func(json.RawMessage) error { return broken }, logs.Logger{}).Session(t.Context())
	require.ErrorIs(t, err, broken)
	assert.Contains(t, contents(t, path), "refresh-1")
}

func TestTokenFromTheEnvironmentRotates(t *testing.T) {
	for variable, test := range map[string][2]string{
		"SALESFORCE_REFRESH_TOKEN": {"refresh-0", `"client_id":"app"`},
		"SALESFORCE_SFDX_AUTH_URL": {"force://app::refresh-0@localhost:1", `"api":"auto"`},
	} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, test[0])
			t.Setenv("SALESFORCE_CLIENT_SECRET", "stays-outside")
			o := newOrg(t, true)
			path := o.config(t, test[1])
			renew(t, local(t, path))
			renew(t, local(t, path))
			assert.Contains(t, contents(t, path), "refresh-3")
			assert.NotContains(t, contents(t, path), "stays-outside")
		})
	}
}

// Managers share nothing but files, and a file lock treats them as processes.
func TestProcessesTakeTurns(t *testing.T) {
	for _, mode := range []os.FileMode{0o600, 0o400} {
		o := newOrg(t, true)
		path := o.config(t, refreshLogin)
		require.NoError(t, os.Chmod(path, mode))
		var processes sync.WaitGroup
		for range 6 {
			m := local(t, path)
			processes.Go(func() {
				var current Session
				for range 4 {
					var err error
					current, err = m.Renew(t.Context(), current)
					assert.NoError(t, err)
				}
			})
		}
		processes.Wait()
		assert.Len(t, o.seen(), 1+6*3)
	}
}

func TestReadOnlyConfigFallsBackToTheTokenFile(t *testing.T) {
	for _, homeless := range []bool{false, true} {
		o := newOrg(t, true)
		if homeless {
			t.Setenv("HOME", "")
			t.Setenv("XDG_CONFIG_HOME", "")
		}
		path := o.config(t, refreshLogin)
		require.NoError(t, os.Chmod(path, 0o400))
		var warning string
		session(t, ForLocal(load(t, path, config.ForLocal), logs.To(func(_ slog.Level, message string) { warning = message })))
		place := regexp.MustCompile(`saved in (.+\.json),`).FindStringSubmatch(warning)
		require.NotNil(t, place, warning)
		info, err := os.Stat(place[1])
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())

		renew(t, local(t, path))
		require.NoError(t, os.Chmod(path, 0o600))
		renew(t, local(t, path))
		renew(t, local(t, path))
		assert.Contains(t, contents(t, path), "refresh-4")
	}
}

func TestDamagedTokenFileSendsNoDeadToken(t *testing.T) {
	o := newOrg(t, true)
	path := o.config(t, refreshLogin)
	require.NoError(t, os.Chmod(path, 0o400))
	session(t, local(t, path))
	edit(t, tokenFileFor(load(t, path, config.ForLocal).Credentials).find(), `"version":1`, `"version":2`)
	_, err := local(t, path).Session(t.Context())
	require.ErrorContains(t, err, "newer version")
	assert.Len(t, o.seen(), 1)
}

func TestConfigEditedForAnotherOrgIsLeftAlone(t *testing.T) {
	o := newOrg(t, true)
	path := o.config(t, refreshLogin)
	m := local(t, path)
	session(t, m)
	edit(t, path, `"app"`, `"other"`)
	edited := contents(t, path)
	renew(t, m)
	renew(t, m)
	assert.Equal(t, edited, contents(t, path))
	assert.Equal(t, "app", o.seen()[2].Get("client_id"))
}

func TestRotationSurvivesAnUnsafeInstanceURL(t *testing.T) {
	o := newOrg(t, true)
	o.instance = "http://instance.invalid"
	path := o.config(t, refreshLogin)
	_, err := local(t, path).Session(t.Context())
	require.ErrorContains(t, err, "instance_url")
	assert.Contains(t, contents(t, path), "refresh-1")
	assert.NotContains(t, contents(t, path), "instance.invalid")
}

func TestRotationSurvivesAnInterrupt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	o := newOrg(t, true)
	o.faults = []http.HandlerFunc{func(w http.ResponseWriter, r *http.Request) {
		interrupt()
		o.grant(w, r)
	}}
	path := o.config(t, refreshLogin)
	_, err := local(t, path).Session(ctx)
	require.NoError(t, err)
	assert.Contains(t, contents(t, path), "refresh-1")
}
