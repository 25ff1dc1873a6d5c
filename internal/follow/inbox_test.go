package follow

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/salesforce/pubsub"
)

var (
	noon = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
	// changed is what add takes for an event that is no delete.
	changed time.Time
)

func streams(names ...string) (streams []*engine.Stream) {
	for _, name := range names {
		streams = append(streams, &engine.Stream{Name: name})
	}
	return streams
}

func takeOne(t *testing.T, in *inbox, object string) engine.ChangeSet {
	t.Helper()
	sets := in.take(streams(object))
	require.Len(t, sets, 1)
	return sets[0]
}

func TestTheLatestEventOfARowStands(t *testing.T) {
	in := newInbox()
	in.add("Account", []string{"restored"}, noon, []byte{1})
	in.add("Account", []string{"restored", "deleted"}, changed, []byte{2})
	in.add("Account", []string{"deleted"}, noon, nil)
	set := takeOne(t, in, "Account")
	require.Equal(t, []string{"restored"}, set.Changed)
	require.Equal(t, map[string]time.Time{"deleted": noon}, set.Deleted)
	require.Equal(t, []byte{2}, set.ReplayID)
	require.Empty(t, in.take(streams("Account")))
	require.Zero(t, in.ids)
}

func TestEventsWaitForTheirStreamAndItsCatchUp(t *testing.T) {
	in := newInbox()
	in.add("Account", []string{"a"}, changed, nil)
	in.add("Contact", []string{"c"}, changed, nil)
	in.ask("Account", reread)
	in.ask("Account", poll)
	require.Empty(t, in.take(streams("Account", "Lead")))
	require.Equal(t, map[string]catchUp{"Account": reread}, in.takeCatchUps())
	require.Empty(t, in.takeCatchUps())
	require.Len(t, in.take(streams("Account", "Contact")), 2)
}

func TestASetThatIsPutBackGivesWayToNewerEvents(t *testing.T) {
	for name, c := range map[string]struct{ newer, want []byte }{
		"with a replay id":    {[]byte{2}, []byte{2}},
		"without a replay id": {nil, []byte{1}},
	} {
		t.Run(name, func(t *testing.T) {
			in := newInbox()
			in.add("Account", []string{"edited"}, changed, nil)
			in.add("Account", []string{"deleted", "restored"}, noon, []byte{1})
			failed := takeOne(t, in, "Account")
			in.add("Account", []string{"restored"}, changed, c.newer)
			in.putBack(failed)
			set := takeOne(t, in, "Account")
			require.ElementsMatch(t, []string{"edited", "restored"}, set.Changed)
			require.Equal(t, map[string]time.Time{"deleted": noon}, set.Deleted)
			require.Equal(t, c.want, set.ReplayID)
			require.Zero(t, in.ids)
		})
	}
}

func TestAFullInboxTradesAnObjectsIDsForASweep(t *testing.T) {
	in := newInbox()
	many := make([]string, maxInboxIDs-1)
	for i := range many {
		many[i] = strconv.Itoa(i)
	}
	in.add("Contact", []string{"c"}, changed, nil)
	in.add("Account", many, changed, nil)
	require.Empty(t, in.takeCatchUps())
	in.add("Account", []string{"one more"}, changed, []byte{1})
	require.Equal(t, map[string]catchUp{"Account": sweep}, in.takeCatchUps())
	set := takeOne(t, in, "Account")
	require.Empty(t, set.Changed)
	require.Equal(t, []byte{1}, set.ReplayID)
	require.Equal(t, []string{"c"}, takeOne(t, in, "Contact").Changed)
}

func TestAwaitEndsWithAnEventOrWithItsContext(t *testing.T) {
	in := newInbox()
	in.ask("Account", poll)
	require.True(t, in.await(t.Context(), time.Time{}))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.False(t, in.await(ended, time.Time{}))
	in.wake()
	require.False(t, in.await(ended, time.Now().Add(time.Hour)))
}

func TestANoticeThatNamesNoRowsAsksForACatchUp(t *testing.T) {
	l := &listener{inbox: newInbox(), monitor: noMonitor{}}
	l.deliver("Overflowed", pubsub.Notice{Kind: pubsub.CatchUp, ReplayID: []byte{1}})
	l.deliver("Missed", pubsub.Notice{Kind: pubsub.CatchUp})
	l.deliver("Account", pubsub.Notice{Kind: pubsub.Deleted, IDs: []string{"undated"}})
	require.Equal(t, map[string]catchUp{"Overflowed": reread, "Missed": sweep}, l.inbox.takeCatchUps())
	require.Contains(t, takeOne(t, l.inbox, "Account").Deleted, "undated")
}

func TestEventsAreGatheredLongerAsTheQuotaRunsOut(t *testing.T) {
	for name, c := range map[string]struct {
		usage      salesforce.Usage
		poll, want time.Duration
	}{
		"unknown quota":  {salesforce.Usage{}, time.Minute, briefGather},
		"untouched":      {salesforce.Usage{Max: 100}, time.Minute, briefGather},
		"half left":      {salesforce.Usage{Used: 40, Max: 100}, time.Minute, 4 * briefGather},
		"past the guard": {salesforce.Usage{Used: 99, Max: 100}, time.Minute, time.Minute},
		"rapid polls":    {salesforce.Usage{Used: 40, Max: 100}, time.Second, briefGather},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, c.want, gatherTime(c.usage, &config.Source{MaxAPIUsagePercent: 80, PollInterval: c.poll}))
		})
	}
}
