package acceptance

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/local"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

func (w *world) runStatus(code int, flags ...string) *process {
	w.t.Helper()
	return w.run(append([]string{"status", "--db", w.db}, flags...)...).exits(code)
}

func (w *world) status() []local.ObjectStatus {
	w.t.Helper()
	return decodeReport[local.Status](w.t, w.runStatus(0, "--json").stdout.String()).Objects
}

func doubtKinds(doubts []local.Doubt) (kinds []string) {
	for _, doubt := range doubts {
		kinds = append(kinds, doubt.Kind)
	}
	return kinds
}

// awaitPolls waits until a follower has made so many whole polls from now on.
func (p *process) awaitPolls(polls int) {
	p.t.Helper()
	p.awaitSaying("Polled", strings.Count(p.output(), "Polled")+polls+1)
}

// loseMostAccounts syncs 1,000 rows, of which 600 then vanish, and lets a sweep fall due.
func (w *world) loseMostAccounts() (left []string) {
	w.t.Helper()
	ids := w.fill("Account", 1000)
	w.sync()
	w.Vanish("Account", ids[:600]...)
	w.Advance(8 * day)
	return ids[600:]
}

func TestAFollowerDoesNotRepeatARefusedSweep(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, configure := range map[string]func(*world){
		"weekly sweeps":   func(w *world) { w.set(settings{"poll_interval": "PT1S"}) },
		"constant sweeps": func(w *world) { w.set(settings{"poll_interval": "PT1S", "sweep_interval": "PT0S"}) },
		"streaming":       func(w *world) { w.stream(settings{"poll_interval": "PT1S"}, "Account") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			configure(w)
			left := w.loseMostAccounts()
			follower := w.follow().says("--allow-mass-delete")
			w.ResetLog()
			w.Update("Account", left[0], simorg.Values{"Name": "edited"})
			w.Purge("Account", left[1])
			follower.awaitPolls(2)
			require.Less(t, w.served(), len(left), "the Ids were listed again")
			w.runStatus(0).says("Account: refusing a mass delete", "600 of its 1000")
			follower.signal(syscall.SIGTERM).exits(0)
			require.Equal(t, left[0], w.value(`SELECT id FROM live.account WHERE name = 'edited'`))
			require.Equal(t, left[1], w.value(`SELECT id FROM account WHERE isdeleted`))

			w.local("sync").exits(exitConfig).says("--allow-mass-delete")
			w.sync("--allow-mass-delete")
			w.requireMirrored("Account")
			require.Empty(t, w.status()[0].Doubts)
		})
	}
}

func TestARefusedMassDeleteIsListedUntilItIsAllowed(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, allow := range map[string]func(*world){
		"sync":   func(w *world) { w.sync("--allow-mass-delete") },
		"repair": func(w *world) { w.verify(0, "--repair", "--allow-mass-delete") },
		"follower": func(w *world) {
			follower := w.local("sync", "--follow", "--allow-mass-delete")
			follower.awaitSaying("Polled", 1)
			follower.signal(syscall.SIGTERM).exits(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.loseMostAccounts()
			w.local("sync").exits(exitConfig)
			require.Equal(t, []string{local.RefusedMassDelete}, doubtKinds(w.status()[0].Doubts))
			require.Equal(t, []string{local.RefusedMassDelete}, doubtKinds(w.verify(exitDiffers)[0].Doubts))
			w.runVerify(exitDiffers).says("Account: refusing a mass delete")
			allow(w)
			w.requireMirrored("Account")
			require.Empty(t, w.status()[0].Doubts)
			w.sync()
		})
	}
}

func TestAMassDeleteThatAFullReadOrARepairRefusedIsListedUntilTheRowsAreBack(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, refuse := range map[string]func(*world) *process{
		"full":   func(w *world) *process { return w.local("sync", "--full").exits(exitConfig) },
		"repair": func(w *world) *process { return w.runVerify(exitConfig, "--repair") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			ids := w.fill("Account", 20)
			w.sync()
			w.Hide("Account", ids[:12]...)
			refuse(w).says("--allow-mass-delete")
			require.Equal(t, []string{local.RefusedMassDelete}, doubtKinds(w.status()[0].Doubts))
			w.local("sync").exits(exitConfig).says("--allow-mass-delete")
			w.Show("Account", ids[:12]...)
			w.sync()
			require.Empty(t, w.status()[0].Doubts)
			w.requireMirrored("Account")
		})
	}
}

func TestAnObjectThatNeverLoadedStaysInSight(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	named := []string{"--objects", "Account,Contact"}
	for name, c := range map[string]struct {
		flags   []string
		contact settings
	}{
		"all objects":          {nil, settings{"where": "Nmae != null"}},
		"named objects":        {named, settings{"where": "Nmae != null"}},
		"failed before a read": {named, settings{"cursor": "Nmae"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.fill("Account", 2)
			w.fill("Contact", 2)
			w.set(settings{"objects": settings{"Contact": c.contact}})
			w.local("sync", c.flags...).exits(exitConfig).says("Contact", "Nmae")
			w.set(settings{"objects": settings{"Contact": settings{"where": "Name != null"}}})
			w.sync("--objects", "Account")

			listed := w.status()
			require.Len(t, listed, 2)
			require.Equal(t, "Contact", listed[1].Object)
			require.Equal(t, []string{local.NeverLoaded}, doubtKinds(listed[1].Doubts))
			w.runStatus(0).says("Contact: ")
			w.runStatus(exitDiffers, "--max-age", "P1D").says("(24h0m0s): Contact")
			w.runVerify(exitConfig).says("Contact: ", "could not be checked")
			verified := w.verify(exitConfig)
			require.Equal(t, local.Equal, verified[0].Result)
			require.Equal(t, []string{local.NeverLoaded}, doubtKinds(verified[1].Doubts))

			w.sync()
			w.requireMirrored("Account", "Contact")
			w.runStatus(0, "--max-age", "P1D")
			require.Empty(t, w.verify(0)[1].Doubts)
		})
	}
}

func TestAnObjectThatNeverLoadedLeavesOnceItIsExcluded(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 2)
	w.fill("Contact", 2)
	w.set(settings{"objects": settings{"Contact": settings{"where": "Nmae != null"}}})
	w.local("sync").exits(exitConfig)
	w.set(settings{"exclude_objects": []string{"Contact"}})
	w.sync()
	require.Len(t, w.status(), 1)
	w.runStatus(0, "--max-age", "P1D")
	require.Len(t, w.verify(0), 1)
}

func TestAFieldThatTheUserLostIsNamedUntilItIsBack(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for style, column := range map[string]string{"lowercase": "rating__c", "api": "Rating__c", "label": "Credit Rating"} {
		t.Run(style, func(t *testing.T) {
			w := newWorld(t)
			w.set(settings{"field_names": style})
			w.fill("Account", 0, simorg.Field{Name: "Rating__c", Label: "Credit Rating"})
			ids := w.InsertMany("Account", 2, func(int) simorg.Values { return simorg.Values{"Rating__c": "AAA"} })
			w.sync()
			w.HideField("Account", "Rating__c", true)
			w.Update("Account", ids[0], simorg.Values{"Name": "edited", "Rating__c": "B"})
			w.UpdateSilently("Account", ids[1], simorg.Values{"Rating__c": "C"})
			w.Advance(time.Hour)
			w.runVerify(0).says("Rating__c")
			w.sync().says("Rating__c")
			w.sync("--full")

			w.runStatus(0, "--max-age", "P1D").says("Rating__c", "no longer refreshed")
			w.runVerify(0).says("Rating__c", "no longer refreshed")
			for _, doubts := range [][]local.Doubt{w.status()[0].Doubts, w.verify(0, "--deep")[0].Doubts} {
				require.Len(t, doubts, 1)
				require.Equal(t, []string{local.StaleColumn, "Rating__c", column}, []string{doubts[0].Kind, doubts[0].Field, doubts[0].Column})
			}
			require.Equal(t, []string{"AAA", "AAA"}, w.values(`SELECT "%s" FROM account`, column))

			w.HideField("Account", "Rating__c", false)
			w.sync()
			require.Equal(t, []string{"B", "C"}, w.values(`SELECT "%s" FROM account ORDER BY 1`, column))
			require.Empty(t, w.status()[0].Doubts)
		})
	}
}

func TestAStreamingFollowerNamesAFieldThatTheUserLost(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.fill("Account", 0, simorg.Field{Name: "Rating__c"})
	id := w.Insert("Account", simorg.Values{"Rating__c": "AAA"})
	w.stream(nil, "Account")
	follower := w.follow()
	w.HideField("Account", "Rating__c", true)
	w.Update("Account", id, simorg.Values{"Name": "edited"})
	w.awaitMirrored("Account")
	follower.signal(syscall.SIGTERM).exits(0).says("Rating__c")
	require.Equal(t, []string{local.StaleColumn}, doubtKinds(w.status()[0].Doubts))
	require.Equal(t, "AAA", w.value(`SELECT rating__c FROM account`))
}

func TestDroppingAStaleColumnEndsTheDoubt(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 2, simorg.Field{Name: "Rating__c"})
	w.sync()
	w.RemoveField("Account", "Rating__c")
	w.sync().says("Rating__c")
	w.tamper(`ALTER TABLE account DROP COLUMN rating__c`)
	w.sync()
	require.Empty(t, w.status()[0].Doubts)
	w.requireMirrored("Account")
}

func TestAStaleColumnIsNamedThoughNoStateNotesIt(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.fillRated(3)
	w.sync()
	w.HideField("Account", "Rating__c", true)
	w.sync()
	w.tamper(`UPDATE _sync.state SET state = replace(state::VARCHAR, '"stale_columns"', '"forgotten"')`)
	require.Empty(t, w.status()[0].Doubts)
	w.sync().says("rating__c")
	require.Equal(t, []string{local.StaleColumn}, doubtKinds(w.status()[0].Doubts))
	w.HideField("Account", "Rating__c", false)
	w.sync()
	require.Empty(t, w.status()[0].Doubts)
}

func TestASyncSaysWhatATableWithoutAKeyHasLost(t *testing.T) {
	w := newWorld(t)
	ids := w.fill("Ledger__x", 20, simorg.Field{Name: "Note__c"})
	w.sync()
	require.NotContains(t, w.sync().output(), "replaced whole")
	w.HideField("Ledger__x", "Note__c", true)
	w.Hide("Ledger__x", ids[2:]...)
	w.sync().says("Note__c", "its column is gone", "from 20 rows to 2")
}
