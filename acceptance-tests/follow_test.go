package acceptance

import (
	"maps"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/local"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
	"source-salesforce/internal/simorg/eventbus"
)

func (w *world) awaitMirrored(objects ...string) {
	w.t.Helper()
	for _, object := range objects {
		eventually(w.t, object+" is mirrored", func() bool { return w.mismatch(object) == "" })
	}
}

func (p *process) awaitSaying(phrase string, times int) {
	p.t.Helper()
	eventually(p.t, "it says "+phrase, func() bool {
		select {
		case <-p.ended:
			require.FailNow(p.t, "it ended", p.tail())
		default:
		}
		return strings.Count(p.output(), phrase) >= times
	})
}

// follow starts a follower and waits for its first poll.
func (w *world) follow() *process {
	w.t.Helper()
	follower := w.local("sync", "--follow")
	follower.awaitSaying("Polled", 1)
	return follower
}

func TestAFollowerPicksUpEverythingAndRidesOutTrouble(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.DailyAPIRequests = 100_000 })
	w.set(settings{"poll_interval": "PT1S"})
	ids := w.fill("Account", 3)
	follower := w.follow()
	w.AddField("Account", simorg.Field{Name: "New__c"})
	w.Update("Account", ids[0], simorg.Values{"New__c": "new"})
	w.Purge("Account", ids[1])
	w.fill("Lead", 2)
	w.awaitMirrored("Account", "Lead")
	w.run("status", "--db", w.db, "--max-age", "PT1H").exits(0)

	outage := w.Inject(simorg.Fault{Status: 503, Times: simorg.Always})
	follower.awaitSaying("Still following", 2)
	w.Insert("Account", nil)
	outage.Remove()
	w.awaitMirrored("Account")

	w.SetUsage(simorg.Usage{APIRequests: 90_000})
	follower.awaitSaying("max_api_usage_percent", 1)
	w.Insert("Account", nil)
	w.SetUsage(simorg.Usage{})
	w.awaitMirrored("Account")

	waits := strings.Count(follower.output(), "; waiting")
	editor := w.hold(forWriting)
	w.Insert("Account", nil)
	follower.awaitSaying("; waiting", waits+1)
	follower.awaitSaying("publish --to duckdb:PATH", 1)
	require.NoError(t, editor.Close())
	w.awaitMirrored("Account")

	follower.signal(syscall.SIGTERM).exits(0)
	w.run("status", "--db", w.db, "--max-age", "1ms").exits(exitDiffers).says("older than --max-age", "Account")
}

func TestAFollowerEndsWhenItsLoginIsRevoked(t *testing.T) {
	w := newWorld(t)
	w.set(settings{"poll_interval": "PT1S"})
	w.fill("Account", 1)
	follower := w.follow()
	w.RevokeTokens()
	follower.exits(exitConfig).says("login")
}

// stream turns streaming on, with polls too far apart to bring anything.
func (w *world) stream(extra settings, objects ...string) *eventbus.Bus {
	w.t.Helper()
	bus, err := eventbus.Start(w.Org, objects...)
	require.NoError(w.t, err)
	w.t.Cleanup(bus.Close)
	all := settings{"streaming": true, "pubsub_endpoint": bus.Addr(), "poll_interval": "PT1H"}
	maps.Copy(all, extra)
	w.set(all)
	return bus
}

func TestStreamedChangesArriveWithoutAPoll(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	ids := w.fill("Account", 6, simorg.Field{Name: "Notes__c", Type: simorg.TextArea, Length: 131072})
	w.fill("Lead", 1)
	bus := w.stream(nil, "Account")
	// This row is in neither the first load's result nor a later poll.
	overlap := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Account", After: func(simorg.Request) { w.Insert("Account", nil) }})
	follower := w.follow().says("Following change events of: Account", "Polling instead: Lead")
	require.Equal(t, 1, overlap.Fired())
	w.Update("Account", ids[0], simorg.Values{"Notes__c": strings.Repeat("long\r\n", 20_000) + "."})
	w.Vanish("Account", ids[1])
	w.Delete("Account", ids[2])
	w.awaitMirrored("Account")

	w.ExpireTokens()
	bus.DropConnections()
	w.Undelete("Account", ids[2])
	bus.Transact(eventbus.Gap, func() { w.Update("Account", ids[3], simorg.Values{"Name": "gap"}); w.Vanish("Account", ids[4]) })
	w.awaitMirrored("Account")
	require.Equal(t, 1, w.Count(simorg.KindGlobalDescribe))

	follower.signal(syscall.SIGTERM).exits(0)
	require.Equal(t, []string{"change_event", "change_event"}, w.values(`SELECT _deleted_by FROM account WHERE isdeleted AND name IS NOT NULL`))
	// Only the stored replay id can bring this delete.
	w.Vanish("Account", ids[5])
	w.follow()
	w.awaitMirrored("Account")
}

func TestStreamedDeletesFollowDeleteModeAndTheRowFilter(t *testing.T) {
	w := newWorld(t)
	ids := w.fill("Account", 3)
	w.stream(settings{"delete_mode": "hard", "objects": settings{"Account": settings{"where": "Name != 'out'"}}}, "Account")
	w.follow()
	w.Delete("Account", ids[0])
	w.Update("Account", ids[1], simorg.Values{"Name": "out"})
	eventually(t, "one row is left", func() bool {
		stored, _ := tryQuery(w.db, `SELECT id FROM account`)
		return len(stored) == 1 && stored[0]["id"] == ids[2]
	})
}

func TestWhatEventsCannotTellIsCaughtUp(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, disturb := range map[string]func(*world, *eventbus.Bus, func()){
		"overflow": func(_ *world, bus *eventbus.Bus, writes func()) { bus.Transact(eventbus.Overflow, writes) },
		"wildcard": func(_ *world, bus *eventbus.Bus, writes func()) { bus.Transact(eventbus.Wildcard, writes) },
		"expired replay id": func(_ *world, bus *eventbus.Bus, writes func()) {
			bus.SetDown(true)
			writes()
			bus.ExpireReplayIDs()
			bus.SetDown(false)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			ids := w.fill("Account", 4)
			bus := w.stream(nil, "Account")
			follower := w.follow()
			w.Insert("Account", nil)
			w.awaitMirrored("Account")
			disturb(w, bus, func() { w.Update("Account", ids[0], simorg.Values{"Name": "edited"}); w.Vanish("Account", ids[1]) })
			w.awaitMirrored("Account")
			follower.says("catching up")
		})
	}
}

func TestANewFieldArrivesWithTheFirstEventThatHasIt(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	ids := w.fill("Account", 2, simorg.Field{Name: "Old__c"})
	w.stream(nil, "Account")
	w.follow()
	w.AddField("Account", simorg.Field{Name: "New__c"})
	w.RemoveField("Account", "Old__c")
	w.UpdateSilently("Account", ids[0], simorg.Values{"New__c": "old row"})
	w.Update("Account", ids[1], simorg.Values{"New__c": "edited"})
	w.awaitMirrored("Account")
}

func TestPollingTakesOverOnceTheAllowanceIsSpent(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.fill("Account", 1)
	bus := w.stream(settings{"poll_interval": "PT2S"}, "Account")
	bus.SetAllowance(1)
	follower := w.follow()
	w.add("Account", 5)
	follower.awaitSaying("allowance", 1)
	w.awaitMirrored("Account")
	follower.says("Polling instead: Account")
}

func TestStreamedNewsOutlastsAnOutageOfTheRESTAPI(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	ids := w.fill("Account", 3)
	w.stream(nil, "Account")
	follower := w.follow()
	outage := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Status: 503, Times: simorg.Always})
	w.Advance(time.Minute)
	w.Update("Account", ids[0], simorg.Values{"Name": "edited"})
	w.Vanish("Account", ids[1])
	follower.awaitSaying("Still following", 1)
	outage.Remove()
	w.awaitMirrored("Account")
}

func TestAReplayedDeleteDoesNotUndoARestore(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	ids := w.fill("Account", 3)
	bus := w.stream(nil, "Account")
	follower := w.follow()
	w.Insert("Account", nil)
	w.awaitMirrored("Account")
	follower.signal(syscall.SIGTERM).exits(0)
	w.Vanish("Account", ids[1])
	w.Delete("Account", ids[0])
	w.Undelete("Account", ids[0])
	w.Advance(time.Hour)
	bus.SetAllowance(2) // the deletes, but not the undelete
	w.follow()
	w.awaitMirrored("Account")
}

func TestAFollowerStopsThoughAWriterHoldsItsFile(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.fill("Account", 1)
	w.sync()
	// The notebook takes the file while the poll waits for Salesforce.
	trap := w.Inject(simorg.Fault{Kind: simorg.KindCount, Hold: true})
	w.add("Account", 1)
	follower := w.local("sync", "--follow")
	await(t, trap.Hit(), "the poll")
	notebook := w.hold(forWriting)
	trap.Release()
	follower.awaitSaying("waiting", 1)
	follower.signal(syscall.SIGTERM).exits(0).says("the next run reads them again")
	require.NoError(t, notebook.Close())
	w.sync()
	w.requireMirrored("Account")
}

func TestVerifyGivesItsVerdictBesideAFollower(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, flags := range map[string][]string{"stamps": nil, "deep": {"--deep"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.set(settings{"poll_interval": "PT1S"})
			ids := w.fill("Account", 5)
			follower := w.follow()
			require.Equal(t, local.Equal, w.verify(0, flags...)[0].Result)

			// Only verify asks for the rows with no condition. The follower writes while it waits for them.
			listing := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Account", Hold: true, Match: func(r simorg.Request) bool { return !strings.Contains(r.SOQL, "WHERE") }})
			verifier := w.local("verify", append(flags, "--json")...)
			await(t, listing.Hit(), "the listing")
			w.add("Account", 1)
			w.awaitMirrored("Account")
			listing.Release()
			require.EqualValues(t, 1, decodeReport[local.Verification](t, verifier.exits(0).stdout.String()).Objects[0].Pending)

			w.Vanish("Account", ids[0])
			require.Equal(t, map[string]string{ids[0]: "leftover"}, findings(w.verify(exitDiffers, flags...)[0]))
			w.local("plan").exits(0).says("Account")
			follower.signal(syscall.SIGTERM).exits(0)
			w.requireOnlyTheDatabase()
		})
	}
}
