package reconcile

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"source-salesforce/internal/rows"
)

const week = 7 * 24 * time.Hour

var (
	now   = time.Date(2026, time.March, 20, 0, 0, 0, 0, time.UTC)
	old   = now.Add(-week)
	young = old.Add(time.Second)
)

func TestDecide(t *testing.T) {
	ordinary := Policy{Now: now, CanLookUp: true}
	expiring := Policy{Now: now, CanLookUp: true, Retention: Retention{MaxAge: week}}
	expiringFiltered := Policy{Now: now, CanLookUp: true, Retention: Retention{MaxAge: week}, Filtered: true}
	expiringHard := Policy{Now: now, CanLookUp: true, Retention: Retention{MaxAge: week}, HardDelete: true}
	transient := Policy{Now: now, CanLookUp: true, Retention: Retention{Transient: true}}
	noLookup := Policy{Now: now}
	noLookupWithDates := Policy{Now: now, DateLimited: true}

	keep := Decision{Action: Keep}
	ask := Decision{Action: Ask}
	expired := Decision{Action: Keep, Expired: true}
	mark := func(by rows.DeletedBy) Decision { return Decision{Action: Mark, By: by} }
	vanished := func(by rows.DeletedBy) Decision { return Decision{Action: Mark, By: by, Vanished: true} }

	for name, c := range map[string]struct {
		evidence Evidence
		policy   Policy
		want     Decision
	}{
		"a row that arrives in the bin":          {Evidence{Signal: ArrivedDeleted}, ordinary, mark(rows.ByRecycleBin)},
		"a fresh delete event":                   {Evidence{Signal: DeleteEvent}, ordinary, mark(rows.ByChangeEvent)},
		"a replayed delete event is checked":     {Evidence{Signal: ReplayedDeleteEvent}, ordinary, ask},
		"a replayed delete event that holds":     {Evidence{ReplayedDeleteEvent, Absent, old}, expiring, mark(rows.ByChangeEvent)},
		"a log entry is checked":                 {Evidence{DeleteLogEntry, NotAsked, old}, expiring, ask},
		"a logged row that was restored":         {Evidence{Signal: DeleteLogEntry, Lookup: Present}, ordinary, keep},
		"a logged row that is in the bin":        {Evidence{Signal: DeleteLogEntry, Lookup: InRecycleBin}, ordinary, mark(rows.ByRecycleBin)},
		"a logged purge, whatever its age":       {Evidence{DeleteLogEntry, Absent, old}, expiring, mark(rows.ByDeleteLog)},
		"a log entry that cannot be checked":     {Evidence{Signal: DeleteLogEntry}, noLookupWithDates, mark(rows.ByDeleteLog)},
		"an edit out of the filter":              {Evidence{Signal: Edited, Lookup: FilteredOut}, ordinary, mark(rows.ByFilter)},
		"an edit within the filter":              {Evidence{Signal: Edited, Lookup: Present}, ordinary, keep},
		"a changed row that is not there":        {Evidence{Signal: ChangeEvent, Lookup: Absent}, ordinary, vanished(rows.ByChangeEvent)},
		"an unlisted row is checked":             {Evidence{NotListed, NotAsked, old}, ordinary, ask},
		"an unlisted row outside the dates":      {Evidence{Signal: NotListed, Lookup: Present}, ordinary, keep},
		"an old row that never expires":          {Evidence{NotListed, Absent, old}, ordinary, vanished(rows.BySweep)},
		"an expired row is not even asked for":   {Evidence{NotListed, NotAsked, old}, expiring, expired},
		"an old row under a filter is checked":   {Evidence{NotListed, NotAsked, old}, expiringFiltered, ask},
		"an expired row under a filter":          {Evidence{NotListed, Absent, old}, expiringFiltered, expired},
		"an old row that the filter leaves out":  {Evidence{NotListed, FilteredOut, old}, expiringFiltered, mark(rows.ByFilter)},
		"a row too young to have expired":        {Evidence{NotListed, Absent, young}, expiring, vanished(rows.BySweep)},
		"a row of unknown age is marked":         {Evidence{Signal: NotListed, Lookup: Absent}, expiring, mark(rows.BySweep)},
		"a row of unknown age is never removed":  {Evidence{Signal: NotListed, Lookup: Absent}, expiringHard, expired},
		"an expired row is never removed":        {Evidence{NotListed, Absent, old}, expiringHard, expired},
		"a young row is removed":                 {Evidence{NotListed, Absent, young}, expiringHard, Decision{Action: Remove, By: rows.BySweep, Vanished: true}},
		"a transient row is no mass delete":      {Evidence{Signal: NotListed, Lookup: Absent}, transient, mark(rows.BySweep)},
		"an unlisted row that cannot be checked": {Evidence{Signal: NotListed}, noLookup, vanished(rows.BySweep)},
		"the same, where dates limit the list":   {Evidence{Signal: NotListed}, noLookupWithDates, keep},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, c.want, Decide(c.evidence, c.policy))
		})
	}
}

func TestALookupAlwaysSettlesTheQuestion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		evidence := Evidence{
			Signal:    Signal(rapid.IntRange(int(ArrivedDeleted), int(NotListed)).Draw(t, "signal")),
			Lookup:    Lookup(rapid.IntRange(int(Present), int(Absent)).Draw(t, "lookup")),
			CreatedAt: rapid.SampledFrom([]time.Time{{}, old, young}).Draw(t, "created"),
		}
		policy := Policy{
			Now:        now,
			Retention:  rapid.SampledFrom([]Retention{{}, {MaxAge: week}, {Transient: true}}).Draw(t, "retention"),
			HardDelete: rapid.Bool().Draw(t, "hard"),
			CanLookUp:  true,
			Filtered:   rapid.Bool().Draw(t, "filtered"),
		}
		decision := Decide(evidence, policy)
		require.NotEqual(t, Ask, decision.Action)
		require.Equal(t, decision.Deletes(), decision.By != "")
		require.Equal(t, decision.Deletes() && policy.HardDelete, decision.Action == Remove)
	})
}

func guardAfter(live, expired, vanished, explained int) *MassDeleteGuard {
	guard := &MassDeleteGuard{Live: int64(live)}
	for range expired {
		guard.Count(Decision{Expired: true})
	}
	for range vanished {
		guard.Count(Decision{Action: Mark, Vanished: true})
	}
	for range explained {
		guard.Count(Decision{Action: Mark})
	}
	return guard
}

func TestTheGuardRefusesOverHalfOfTheRowsThatShouldBeThere(t *testing.T) {
	for name, c := range map[string]struct {
		live, expired, vanished, explained int
		refuses                            bool
	}{
		"exactly half":                      {live: 10, vanished: 5},
		"over half":                         {live: 9, vanished: 5, refuses: true},
		"all of a tiny table":               {live: 4, vanished: 4},
		"all, but each with a reason":       {live: 100, explained: 100},
		"all expired":                       {live: 100, expired: 100},
		"expired rows do not hide the rest": {live: 100, expired: 91, vanished: 5, refuses: true},
	} {
		require.Equal(t, c.refuses, guardAfter(c.live, c.expired, c.vanished, c.explained).Refuses(), name)
	}
}

func TestCountingIsSkippedOnlyWhereTheGuardCannotRefuse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(0, 20)
		retention := rapid.SampledFrom([]Retention{{}, {MaxAge: week}}).Draw(t, "retention")
		expired := 0
		if retention.MaxAge > 0 {
			expired = count.Draw(t, "expired")
		}
		vanished := count.Draw(t, "vanished")
		suspects := expired + vanished
		guard := guardAfter(suspects+count.Draw(t, "others"), expired, vanished, 0)
		if guard.Refuses() {
			require.True(t, guard.CouldRefuse(int64(suspects), retention))
		}
	})
}
