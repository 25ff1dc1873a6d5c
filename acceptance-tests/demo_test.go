package acceptance

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
)

func TestTheDemoRunsTwiceAndReplacesOnlyItsOwnFile(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	for range 2 {
		demo := prepare(t, w.dir, "demo")
		// Credentials for some other org must not lead the demo there.
		demo.cmd.Env = append(demo.cmd.Env, "SALESFORCE_ACCESS_TOKEN="+w.NewAccessToken(), "SALESFORCE_INSTANCE_URL="+w.URL())
		demo.start().exits(0).says("Closed Won", "delete_log", "equal")
	}
	require.Empty(t, w.Requests())
	w.fill("Account", 1)
	w.sync()
	w.run("demo", "--db", w.db).exits(exitConfig).says("no demo made it")
	w.requireMirrored("Account")
}

func TestEveryCommandThatTheServedDemoSuggestsWorks(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	server := w.run("demo", "--serve")
	eventually(t, "the demo serves", func() bool { return strings.Contains(server.stdout.String(), "--catalog") })
	tried := 0
	for line := range strings.Lines(server.stdout.String()) {
		command, query, _ := strings.Cut(line, `"`)
		if args := strings.Fields(command); len(args) > 0 && filepath.Base(args[0]) == "source-salesforce" {
			if query != "" {
				args = append(args, strings.TrimSuffix(query, "\"\n"))
			}
			require.NotContains(t, w.run(args[1:]...).exits(0).output(), "FAILED")
			tried++
		}
	}
	require.Equal(t, 10, tried)
	server.signal(syscall.SIGTERM).exits(0)
	w.run("--version").exits(0).says("source-salesforce version ")
}
