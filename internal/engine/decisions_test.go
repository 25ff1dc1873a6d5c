package engine

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/reconcile"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

var noon = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

func TestAnObjectKeepsTheKeyThatItsRowsWereDeliveredWith(t *testing.T) {
	withID := map[string]string{"Id": "id"}
	for name, c := range map[string]struct {
		state    plan.State
		settings config.Object
		want     schema.Key
	}{
		"no state":                        {want: schema.KeyAsDescribed},
		"keyed":                           {state: plan.State{Keyed: true}, want: schema.KeyID},
		"keyless":                         {state: plan.State{Keyless: true, Fields: withID}, want: schema.KeyNone},
		"a table of the first release":    {state: plan.State{Fields: withID, CurrentAt: noon}, want: schema.KeyDespiteDurableID},
		"the same, with a DurableId":      {state: plan.State{Fields: map[string]string{"Id": "id", "DurableId": "string"}, CurrentAt: noon}, want: schema.KeyAsDescribed},
		"the same, which was not to read": {state: plan.State{Fields: withID, CurrentAt: noon}, settings: config.Object{ExcludeFields: []string{"durableid"}}, want: schema.KeyAsDescribed},
		"records":                         {state: plan.State{Fields: withID}, want: schema.KeyAsDescribed},
	} {
		require.Equal(t, c.want, keyOf(c.state, c.settings), name)
	}
}

func TestAFieldIsAbsentOnlyFromATableThatExists(t *testing.T) {
	columns := map[string]string{"Id": "id", "Name": "Account Name", "Phone": "phone"}
	stored := rows.Stored{Exists: true, Columns: []string{"ID", "account name"}}
	require.Equal(t, plan.Table{Exists: true, AbsentFields: []string{"Phone"}}, tableFacts(stored, columns))
	require.Equal(t, plan.Table{}, tableFacts(rows.Stored{}, columns))
}

func TestAFailedCommitOutweighsOnlyARefusedMassDelete(t *testing.T) {
	read, commit, refused := errors.New("read"), errors.New("commit"), MassDeleteError(plan.MassDelete{})
	for _, c := range []struct{ work, commit, want error }{
		{nil, nil, nil},
		{nil, commit, commit},
		{read, commit, read},
		{refused, nil, refused},
		{refused, commit, commit},
	} {
		require.Equal(t, c.want, worse(c.work, c.commit))
	}
}

func TestTheRunsFailureIsOneThatAnotherTryCanMendIfAnyIs(t *testing.T) {
	streams := []*Stream{{Name: "A"}, {Name: "B", Err: fault.Configf("typo")}, {Name: "C", Err: fault.Transientf("outage")}}
	require.NoError(t, Outcome(streams[:1], nil))
	require.EqualError(t, Outcome(streams[:2], nil), "B: typo")
	require.EqualError(t, Outcome(streams, nil), "2 of 3 objects failed (B, C). C: outage")
	require.Equal(t, fault.Transient, fault.KindOf(Outcome(streams, nil)))
	require.EqualError(t, Outcome(streams, errors.New("quota")), "quota\nLeft to do: 2 of 3 objects (B, C)")
}

func TestTheDeleteLogGivesEachRowOnceByItsLongID(t *testing.T) {
	entry := func(id string, at time.Time) salesforce.Deletion {
		return salesforce.Deletion{ID: id, At: salesforce.Stamp{Time: at}}
	}
	later := noon.Add(time.Hour)
	logged := loggedRows([]salesforce.Deletion{entry("001000000000001", noon), entry("' OR Id != '", noon), entry("001000000000001AAA", later)})
	require.Equal(t, []suspect{{id: "001000000000001AAA", signal: reconcile.DeleteLogEntry, at: later}}, logged)
}

func TestADeleteEventThatAPollHasPassedIsNotTakenAtItsWord(t *testing.T) {
	earlier := noon.Add(-time.Second)
	require.ElementsMatch(t, []suspect{
		{id: "old", signal: reconcile.ReplayedDeleteEvent, at: earlier},
		{id: "new", signal: reconcile.DeleteEvent, at: noon},
	}, deleteEvents(map[string]time.Time{"old": earlier, "new": noon}, noon))
}

func TestOnlyABinnedRowWithAnOldStampIsWatched(t *testing.T) {
	ruled := func(id string, lookup reconcile.Lookup, stamp time.Time) ruling {
		return ruling{suspect: suspect{id: id, at: noon}, answer: answer{lookup: lookup, stamp: stamp, hasCursor: true}}
	}
	old := noon.Add(-time.Hour)
	require.Equal(t, []string{"unstamped"}, unstamped([]ruling{
		ruled("unstamped", reconcile.InRecycleBin, old),
		ruled("restamped", reconcile.InRecycleBin, noon.Add(-time.Second)),
		ruled("restored", reconcile.Present, old),
	}))
}

func TestADifferenceIsPendingOnlyIfItAroseAfterTheLastSync(t *testing.T) {
	recent := recentChanges{
		source: &source{stream: &Stream{table: rows.Table{Deleted: "isdeleted"}}},
		state:  plan.State{Through: noon},
		logged: map[string]bool{"logged": true},
	}
	before, after := noon.Add(-time.Hour), noon.Add(time.Hour)
	for name, c := range map[string]struct {
		difference rows.Difference
		pending    bool
	}{
		"edited since":                   {rows.Difference{OrgStamp: after, CopyStamp: before}, true},
		"edited in the second of a read": {rows.Difference{OrgStamp: noon, CopyStamp: noon}, true},
		"missed":                         {rows.Difference{OrgStamp: before}, false},
		"newer in the file":              {rows.Difference{OrgStamp: noon, CopyStamp: after}, false},
		"binned without a stamp":         {rows.Difference{ID: "logged", OrgStamp: before, CopyStamp: before, Columns: []string{"isdeleted"}}, true},
		"logged, but otherwise wrong":    {rows.Difference{ID: "logged", OrgStamp: before, CopyStamp: before, Columns: []string{"name"}}, false},
	} {
		require.Equal(t, c.pending, recent.changed(c.difference), name)
	}
}
