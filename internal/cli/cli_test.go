package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/local"
	"source-salesforce/internal/simorg"
)

// outcome is what one command returned and printed.
type outcome struct {
	t              *testing.T
	code           int
	stdout, stderr string
}

func invokeWith(ctx context.Context, t *testing.T, stdin string, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	code := Run(ctx, args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{t, code, stdout.String(), stderr.String()}
}

func invoke(t *testing.T, args ...string) outcome { return invokeWith(t.Context(), t, "", args...) }

func (o outcome) exits(code int) outcome {
	o.t.Helper()
	require.Equal(o.t, code, o.code, o.stdout+o.stderr)
	return o
}

// messages requires that protocol messages are all that was printed.
func (o outcome) messages() []airbyte.Message {
	o.t.Helper()
	require.Empty(o.t, o.stderr)
	var messages []airbyte.Message
	for line := range strings.Lines(o.stdout) {
		var message airbyte.Message
		require.NoError(o.t, json.Unmarshal([]byte(line), &message), line)
		messages = append(messages, message)
	}
	return messages
}

// site is a simulated org with three accounts, its config, and the path for a file.
type site struct {
	*simorg.Org
	t          *testing.T
	ids        []string
	config, db string
}

func newSite(t *testing.T) *site {
	t.Helper()
	// A session in the environment would be used before the config's login.
	t.Setenv("SALESFORCE_ACCESS_TOKEN", "")
	t.Setenv("SALESFORCE_INSTANCE_URL", "")
	org := simorg.New(t)
	org.Define(simorg.Object{Name: "Account", Fields: []simorg.Field{{Name: "Name"}}})
	ids := org.InsertMany("Account", 3, func(i int) simorg.Values { return simorg.Values{"Name": fmt.Sprint("row ", i)} })
	org.Advance(simorg.WorkDay)
	return &site{Org: org, t: t, ids: ids, config: org.ConfigFile(t), db: filepath.Join(t.TempDir(), "crm.duckdb")}
}

func (s *site) local(command string, flags ...string) outcome {
	return invoke(s.t, append([]string{command, "--config", s.config, "--db", s.db}, flags...)...)
}

func TestExitCodesFollowTheKindOfFailure(t *testing.T) {
	for want, err := range map[int]error{
		1:  errors.New("unclassified"),
		2:  fault.Configf("a setting"),
		3:  fault.Configf("%w", local.ErrDiffers),
		75: fault.Transientf("for now: %w", fault.Configf("the inner kind does not count")),
	} {
		assert.Equal(t, want, exitCode(fmt.Errorf("Account: %w", err)), err)
	}
}

func TestHelpAndVersionNeedNoConfig(t *testing.T) {
	help := invoke(t).exits(0).stdout
	for _, command := range []string{"demo", "login", "plan", "sync", "verify", "publish", "status", "sql", "spec", "check", "discover", "read", "write", "destination"} {
		assert.Contains(t, help, "\n  "+command+" ")
		assert.Contains(t, invoke(t, command, "--help").exits(0).stdout, "source-salesforce "+command)
	}
	assert.Contains(t, invoke(t, "--version").exits(0).stdout, Version)
}

func TestAMistypedCommandSaysWhatIsWrong(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"synk":                                `unknown command "synk"`,
		"sync --config c":                     `"db" not set. See source-salesforce sync --help.`,
		"sync --config c --db d --ful":        "unknown flag: --ful",
		"sync --config c --db d Account":      `unexpected argument "Account"`,
		"sync --config c --db d --objects=":   "--objects is empty",
		"sync --config c --db d --objects A[": `broken pattern "A["`,
		"sync --config c --db=":               "--db is empty",
		"sync --config c --db d":              "cannot read config c",
		"login --config c":                    "config c does not exist. Create it",
		"publish --db d":                      "--to",
		"publish --db= --to postgres://h/d":   "--db is empty",
		"publish --db d --to out":             "does not start with its kind",
		"publish --db d postgres://u:pw@h/d":  "each target needs its own --to",
		"publish --db d --to postgres://h/d":  "does not exist",
		"sql --db d":                          "give one query",
		"status --db d --max-age soon":        "write it like 15m",
		"status --db d --max-age=-PT1M":       "it is negative",
	} {
		o := invoke(t, strings.Fields(line)...).exits(exitConfig)
		assert.Contains(t, o.stderr, want)
		assert.Empty(t, o.stdout, line)
	}
	left, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAProtocolCommandFailsWithOneTraceAndNothingElse(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, line := range []string{"read --bad", "source discover", "discover --config c", "destination write --config c --catalog d"} {
		messages := invoke(t, strings.Fields(line)...).exits(exitConfig).messages()
		require.Len(t, messages, 1, line)
		assert.Equal(t, fault.Config, messages[0].Trace.Error.FailureType, line)
	}
}

func TestAFailureIsOneJSONValueForScripts(t *testing.T) {
	s := newSite(t)
	s.RevokeTokens()
	for _, config := range []string{s.config, s.config + ".missing"} {
		o := invoke(t, "sync", "--json", "--config", config, "--db", s.db).exits(exitConfig)
		var failure local.Failure
		require.NoError(t, json.Unmarshal([]byte(o.stdout), &failure), o.stdout)
		assert.Equal(t, fault.Config, failure.Kind)
		assert.Contains(t, o.stderr, "Error: "+failure.Error)
	}
}

func TestTheLocalCommandsFromPlanToRepair(t *testing.T) {
	s := newSite(t)
	assert.Regexp(t, `Account +3 +REST`, invoke(t, "plan", "--config", s.config).exits(0).stdout)
	assert.Regexp(t, `Account +3 +0 .*ok`, s.local("sync").exits(0).stdout)
	assert.Regexp(t, `Account +account +3 +0`, invoke(t, "status", "--db", s.db, "--max-age", "P1D").exits(0).stdout)
	assert.Contains(t, invoke(t, "status", "--db", s.db, "--max-age", "0").exits(exitDiffers).stderr, "older than --max-age")
	s.local("verify", "--deep").exits(0)

	s.UpdateSilently("Account", s.ids[0], simorg.Values{"Name": "\x1b[2J"})
	assert.Contains(t, s.local("verify", "--deep").exits(exitDiffers).stdout, s.ids[0])
	s.local("verify", "--deep", "--repair").exits(0)
	const query = "SELECT name, NULL AS nothing FROM live.account ORDER BY name LIMIT 1"
	assert.Equal(t, "name     nothing\n\\x1b[2J  NULL\n", invoke(t, "sql", "--db", s.db, query).exits(0).stdout)
	assert.JSONEq(t, `[{"name":"\u001b[2J","nothing":null}]`, invoke(t, "sql", "--db", s.db, "--json", query).exits(0).stdout)
}

func TestAnInterruptedSyncAsksToBeRunAgain(t *testing.T) {
	s := newSite(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	trap := s.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Account", Before: func(simorg.Request) { interrupt() }, Break: simorg.Hang})
	o := invokeWith(ctx, t, "", "sync", "--config", s.config, "--db", s.db).exits(exitTransient)
	assert.Equal(t, 1, trap.Fired())
	assert.Contains(t, o.stderr, "run again to carry on")
}

func TestReadFeedsWriteWithTheDemosCatalog(t *testing.T) {
	s := newSite(t)
	dir := t.TempDir()
	catalog := filepath.Join(dir, "catalog.json")
	require.NoError(t, writeCatalog(t.Context(), s.config, catalog))
	read := invoke(t, "read", "--config", s.config, "--catalog", catalog).exits(0)
	require.NotEmpty(t, read.messages())

	config := filepath.Join(dir, "destination.json")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `{"destination_path":%q}`, s.db), 0o600))
	write := invokeWith(t.Context(), t, read.stdout, "write", "--config", config, "--catalog", catalog).exits(0)
	require.NotEmpty(t, write.messages())
	assert.Equal(t, "n\n3\n", invoke(t, "sql", "--db", s.db, "SELECT count(*) AS n FROM account").exits(0).stdout)
}
