package acceptance

import (
	"database/sql"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

func TestBadFilesAreNamedWithTheirFix(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 1)
	w.configure(airbyte.Incremental)
	for _, c := range []struct{ flag, content, says string }{
		{"config", "", "is empty"},
		{"config", `{"client_id": }`, "line 1, column 15"},
		{"config", `[]`, "object"},
		{"config", strings.Replace(string(w.Config()), "{", `{"lookback_window":"10 minutes",`, 1), "lookback_window"},
		{"catalog", `{}`, `"streams"`},
		{"catalog", `{"streams":[{"stream":{"name":"Nope"},"sync_mode":"INVALID","destination_sync_mode":"INVALID"}]}`, "sync_mode"},
		{"catalog", `{"streams":[{"stream":{"name":"Account","json_schema":{"properties":[]}},"sync_mode":"incremental"}]}`, "properties"},
		{"state", "{}\n{}\n", "a second starts at line 2"},
		{"state", `[1]`, "entry 0"},
		{"state", `[{"type":"STREAM"}]`, `"stream"`},
		{"state", `{"Account":{"SystemModstamp":"yesterday"}}`, "yesterday"},
		{"state", `{"Account":{"version":99}}`, "version is 99"},
		{"state", strings.Repeat("[", 100_000), "not valid JSON"},
	} {
		bad := w.file("bad.json", []byte(c.content))
		read := w.run("read", "--config", w.config, "--catalog", "catalog.json", "--"+c.flag, bad).transcribe(exitConfig)
		failure := read.only("TRACE").Trace.Error
		require.Equal(t, fault.Config, failure.FailureType)
		require.Contains(t, failure.Message, bad)
		require.Contains(t, failure.Message, c.says)
	}
	w.run("read", "--config", w.config).transcribe(exitConfig).says("catalog")
	w.run("sync", "--config", "absent.json", "--db", w.db).exits(exitConfig).says("absent.json")
	require.Empty(t, w.Requests())

	w.set(settings{"client_secret": "wrong"})
	w.local("sync").exits(exitConfig)
	w.local("verify").exits(exitConfig)
	w.run("status", "--db", w.db).exits(exitConfig).says(w.db)
	require.NoFileExists(t, w.db)
}

func TestAFileAsWindowsSavesItReadsTheSame(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 1)
	w.configure(airbyte.Incremental)
	for _, name := range []string{"config.json", "catalog.json"} {
		text, err := os.ReadFile(filepath.Join(w.dir, name))
		require.NoError(t, err)
		w.file(name, []byte("\ufeff"+strings.ReplaceAll(string(text), `":`, "\":\r\n")))
	}
	w.requireRead(w.read(nil, 0), "Account")
}

func TestAHeldFileIsReportedBeforeAnyCall(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.fill("Account", 1)
	w.sync()
	holder, err := sql.Open("duckdb", w.db)
	require.NoError(t, err)
	defer func() { require.NoError(t, holder.Close()) }()
	w.ResetLog()
	w.local("sync").exits(exitTransient).says(w.db, strconv.Itoa(os.Getpid()), "publish --to duckdb:PATH")
	require.Empty(t, w.Requests())
}

func TestAFileOfAnotherOrgIsRefused(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 1)
	w.sync()
	other := simorg.New(t, func(s *simorg.Settings) { s.OrgID = simorg.OtherOrgID })
	other.Define(simorg.Object{Name: "Account"})
	w.file("config.json", other.Config())
	for _, command := range []string{"sync", "verify", "plan"} {
		w.local(command).exits(exitConfig).says(simorg.DefaultOrgID[:15], simorg.OtherOrgID[:15])
	}
	w.requireMirrored("Account")
}

func TestSecretsReachNoOutputOrTable(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 1)
	token := w.NewAccessToken()
	w.set(settings{"access_token": token, "instance_url": w.URL()})
	trap := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Code: "UNKNOWN_EXCEPTION", Status: 500, Message: "echo " + token + " " + w.RefreshToken(), Times: 5})
	output := w.local("sync").exits(exitTransient).says("echo").output() + w.run("status", "--db", w.db, "--json").exits(0).says("echo").output()
	require.Equal(t, 5, trap.Fired())
	for _, secret := range []string{token, w.RefreshToken(), simorg.ClientSecret} {
		require.NotContains(t, output, secret)
	}
}

func TestSQLIsReadOnlyAndSafeForATerminal(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 0)
	w.Insert("Account", simorg.Values{"Name": "a\x1b[2J\tb"})
	w.sync()
	require.Equal(t, "name         n\na\\x1b[2J\\tb  NULL\n", w.run("sql", "--db", w.db, "SELECT name, NULL AS n FROM account").exits(0).stdout.String())
	require.JSONEq(t, `[{"name":"a\u001b[2J\tb"}]`, w.run("sql", "--db", w.db, "--json", "SELECT name FROM account").exits(0).stdout.String())
	require.JSONEq(t, `[]`, w.run("sql", "--db", w.db, "--json", "FROM account LIMIT 0").exits(0).stdout.String())
	w.run("sql", "--db", w.db, "DELETE FROM account").exits(exitConfig).says("read-only")
	w.requireMirrored("Account")
}
