package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/simorg"
)

func TestQuietPrintsOnlyWhatWentWrong(t *testing.T) {
	s := newSite(t)
	s.config = s.ConfigFile(t, map[string]any{"no_such_setting": true})
	quiet := s.local("sync", "--quiet").exits(0)
	assert.Empty(t, quiet.stdout+quiet.stderr)
	assert.Contains(t, s.local("sync", "-q", "--json").exits(0).stdout, `"objects"`)
	assert.Equal(t, "n\n3\n", invoke(t, "sql", "-q", "--db", s.db, "SELECT count(*) n FROM account").exits(0).stdout)

	s.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Account", Code: "MALFORMED_QUERY", Times: simorg.Always})
	failed := s.local("sync", "--quiet", "--full")
	assert.NotZero(t, failed.code)
	assert.Empty(t, failed.stdout)
	assert.Regexp(t, `^Error: Account: .*MALFORMED_QUERY`, failed.stderr)
	assert.Contains(t, s.local("sync", "-q", "-v").exits(exitConfig).stderr, "--quiet or --verbose, not both")
}

func TestQuietStillListsDifferences(t *testing.T) {
	s := newSite(t)
	s.local("sync").exits(0)
	equal := s.local("verify", "--quiet").exits(0)
	assert.Empty(t, equal.stdout+equal.stderr)
	id := s.Insert("Account", simorg.Values{"SystemModstamp": s.Now().Add(-simorg.WorkDay)})
	assert.Contains(t, s.local("verify", "--quiet").exits(exitDiffers).stdout, id)
}

func TestVerboseLogsEveryRequestAndNoSecret(t *testing.T) {
	s := newSite(t)
	logged := s.local("sync", "--verbose").exits(0).stderr
	sent := 0
	for _, request := range s.Requests() {
		if !request.Sub {
			sent++
		}
	}
	assert.Equal(t, sent, strings.Count(logged, "GET ")+strings.Count(logged, "POST "), logged)
	assert.Regexp(t, `(?m)^GET /services/data/.*SELECT .*FROM Account.*: 200 in \w`, logged)
	cfg, err := config.Load(s.config, config.ForLocal, logs.Logger{})
	require.NoError(t, err)
	for _, secret := range []string{cfg.Credentials.AccessToken, cfg.Credentials.RefreshToken, cfg.Credentials.ClientSecret} {
		assert.NotContains(t, logged, secret)
	}
}

func TestEachFailureIsPrintedOnce(t *testing.T) {
	s := newSite(t)
	s.Define(simorg.Object{Name: "Lead"}, simorg.Object{Name: "Task"})
	s.Insert("Lead", nil)
	for _, object := range []string{"Account", "Lead"} {
		s.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: object, Code: "MALFORMED_QUERY", Message: "the reason of " + object, Times: simorg.Always})
	}
	for _, objects := range []string{"Account", "Account,Lead,Task"} {
		failed := s.local("sync", "--objects", objects)
		assert.NotZero(t, failed.code)
		for _, object := range []string{"Account", "Lead"} {
			assert.Equal(t, strings.Count(objects, object), strings.Count(failed.stdout+failed.stderr, "the reason of "+object), failed.stderr)
		}
	}
}
