package acceptance

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/local"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/simorg"
	"source-salesforce/internal/testservers"
)

func TestTheSettingPublishesAfterASyncAndWhileFollowing(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	eachTarget(t, func(w *world, to target) {
		w.set(settings{"publish": []string{to.text}, "poll_interval": "PT1S"})
		ids := w.fill("Account", 3)
		w.syncAndPublish().exits(0).says(tablesWritten(1))
		w.requirePublished(to, "Account")

		w.Update("Account", ids[0], simorg.Values{"Name": "before following"})
		follower := w.syncAndPublish("--follow")
		follower.awaitSaying("Published to", 1)
		w.requirePublished(to, "Account")
		w.Delete("Account", ids[1])
		follower.awaitSaying("Published to", 2)
		w.requirePublished(to, "Account")
		// A delete that falls within a poll is first found in the log, and its new stamp comes with the next poll.
		eventually(w.t, "the check finds no difference", func() bool { return w.publish(to, "--check").wait() == 0 })
		follower.signal(syscall.SIGTERM).exits(0)
		require.NotContains(w.t, follower.output(), "Warning")
	})
}

func TestASyncPublishesPastAFailedObjectAndAFailedTarget(t *testing.T) {
	w := newWorld(t)
	up := postgresTarget(w)
	w.set(settings{"publish": []string{up.text}})
	w.fill("Account", 2)
	w.fill("Contact", 2)
	outage := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Contact", Status: 400, Code: "MALFORMED_QUERY", Times: simorg.Always})
	require.NotZero(t, w.syncAndPublish("--objects", "Account,Contact").wait())
	require.Positive(t, outage.Fired())
	w.requirePublished(up, "Account")
	outage.Remove()

	w.set(settings{"publish": []string{"postgres://me@" + closedPort(t) + "/crm", up.text}})
	result := decode[struct {
		local.Failure
		Targets []publish.TargetReport
	}](t, w.syncAndPublish("--json").exits(exitTransient).stdout.String())
	require.Contains(t, result.Error, "cannot be reached")
	require.Len(t, result.Targets, 2)
	w.requireMirrored("Account", "Contact")
	w.requirePublished(up, "Account", "Contact")
}

func TestAFileOfAnotherOrgIsNotPublished(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 1)
	w.sync()
	w.RefreshSandbox()
	w.set(settings{"publish": []string{"postgres://me@" + closedPort(t) + "/crm"}})
	require.NotContains(t, w.syncAndPublish().exits(exitConfig).output(), "postgres")
	require.Empty(t, w.targetStatuses())
}

func TestABadTargetStopsASyncAtOnceAndNoAirbyteCommand(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 1)
	w.set(settings{"publish": []string{"postgress://me:hunter2@localhost/crm"}})
	for _, flags := range [][]string{nil, {"--follow"}} {
		require.NotContains(t, w.syncAndPublish(flags...).exits(exitConfig).says("publish[0]", "no kind of target").output(), "hunter2")
	}
	require.Zero(t, w.Count())
	require.NoFileExists(t, w.db)
	require.NotContains(t, w.run("check", "--config", w.config).exits(0).says("SUCCEEDED").output(), "publish")
}

func TestATargetsPasswordStaysInTheConfig(t *testing.T) {
	w := newWorld(t)
	db := testservers.Postgres(t)
	const wrong = "hunter2hunter2"
	w.set(settings{"publish": []string{
		strings.Replace(db.URL, "admin", "admin:"+testservers.Secret(), 1),
		db.URL + "?schema=refused&password=" + wrong,
	}})
	w.fill("Account", 1)
	written := w.local("sync").exits(exitConfig).says(tablesWritten(1), "password authentication failed").output()
	written += w.local("sync", "--json").exits(exitConfig).output()
	written += w.run("status", "--db", w.db, "--json").exits(0).says("schema=refused").output()
	require.NoError(t, filepath.WalkDir(w.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path == w.config {
			return err
		}
		content, err := os.ReadFile(path)
		written += string(content)
		return err
	}))
	for _, password := range []string{testservers.Secret(), wrong} {
		require.Zero(t, strings.Count(written, password))
	}
}

func TestStreamedChangesReachATargetThatWasDown(t *testing.T) {
	w := newWorld(t)
	db := testservers.Postgres(t)
	to := inDatabase(t, db)
	// Nobody can publish while there is no such user.
	user := db.Name
	ids := w.fill("Account", 2)
	w.stream(settings{"publish": []string{strings.Replace(db.URL, "admin", user, 1)}}, "Account")
	follower := w.syncAndPublish("--follow")
	follower.awaitSaying("the target will be tried again", 1)
	w.Update("Account", ids[0], simorg.Values{"Name": "while it is down"})
	w.awaitMirrored("Account")

	db.Psql(t, "CREATE ROLE "+user+" LOGIN PASSWORD '"+testservers.Secret()+"'; GRANT CREATE ON DATABASE "+db.Name+" TO "+user)
	t.Cleanup(func() { db.Psql(t, "DROP OWNED BY "+user+"; DROP ROLE "+user) })
	follower.awaitSaying("Published to", 1)
	w.requirePublished(to, "Account")
	w.Update("Account", ids[1], simorg.Values{"Name": "streamed"})
	follower.awaitSaying("Published to", 2)
	w.requirePublished(to, "Account")
	follower.signal(syscall.SIGTERM).exits(0)
	require.Equal(t, 1, strings.Count(follower.output(), "Polled"))
}
