package pubsub

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/simorg"
	"source-salesforce/internal/simorg/eventbus"
)

func TestChangesArriveInOrder(t *testing.T) {
	w := newWorld(t)
	w.create("Account")
	f := w.fromNow("Account")

	id := w.create("Account")
	w.org.Update("Account", id, simorg.Values{"Description": strings.Repeat("é", 131_072)})
	w.org.Delete("Account", id)
	w.org.Undelete("Account", id)
	f.expect(Subscribed)
	for _, kind := range []Kind{Changed, Changed, Deleted, Changed} {
		notice := f.expect(kind, id)
		require.NotEmpty(t, notice.ReplayID)
		require.WithinDuration(t, w.org.Now(), notice.At, time.Hour)
	}
	require.Equal(t, 1, w.bus.Counters().SchemaFetches)
	require.Empty(t, w.logged())
}

func TestASilentStreamIsEstablishedOnceItSettles(t *testing.T) {
	w := newWorld(t)
	w.client.acceptedAfter = time.Millisecond
	f := w.fromNow("Account")
	f.expect(Subscribed)
	require.Zero(t, w.bus.Counters().Keepalives)
	f.expect(Changed, w.create("Account"))
}

func TestResumesAfterAReplayID(t *testing.T) {
	w := newWorld(t)
	first := w.positioned("Account")
	seen, missed := w.create("Account"), w.create("Account")
	position := first.expect(Changed, seen).ReplayID
	first.cancel()
	require.ErrorIs(t, first.result(), context.Canceled)

	second := w.follow("Account", position)
	second.expect(Subscribed)
	second.expect(Changed, missed)
}

func TestTransactions(t *testing.T) {
	w := newWorld(t)
	w.org.Freeze() // Only changes with equal stamps merge.
	a, b := w.create("Account"), w.create("Account")
	f := w.positioned("Account")
	removeBoth := func() { w.org.Delete("Account", a, b) }
	restoreBoth := func() { w.org.Undelete("Account", a, b) }

	w.bus.Transact(eventbus.Merged, removeBoth)
	f.expect(Deleted, a, b)
	w.bus.Transact(eventbus.Overflow, restoreBoth)
	overflow := f.expect(CatchUp)
	require.Contains(t, overflow.Reason, "too much")
	require.NotEmpty(t, overflow.ReplayID)
	w.bus.Transact(eventbus.Gap, removeBoth)
	f.expect(Changed, a, b)
	w.bus.Transact(eventbus.Wildcard, restoreBoth)
	require.Contains(t, f.expect(CatchUp).Reason, "wildcard")

	counters := w.bus.Counters()
	require.Equal(t, map[string]int{"CREATE": 3, "DELETE": 1, "GAP_OVERFLOW": 1, "GAP_DELETE": 1, "UPDATE": 1}, counters.Published)
	require.Equal(t, 2, counters.Merged)
	require.Equal(t, 1, counters.Wildcards)
}

func TestABlockedHandlerHoldsBackOnlyItsOwnObject(t *testing.T) {
	w := newWorld(t)
	slow, quick := w.positioned("Account"), w.positioned(customObject)

	ids := w.org.InsertMany("Account", 5*maxCredit, nil)
	for _, id := range w.org.InsertMany(customObject, 3*maxCredit, nil) {
		quick.expect(Changed, id)
	}
	require.LessOrEqual(t, w.bus.Counters().Delivered-(1+3*maxCredit), maxCredit, "deliveries to the blocked handler")
	for _, id := range ids {
		slow.expect(Changed, id)
	}
	require.Equal(t, 2, w.bus.Counters().Subscriptions)
}

func TestAStreamClosedForWantOfCreditLosesNothing(t *testing.T) {
	w := newWorld(t)
	w.bus.SetCreditTimeout(time.Millisecond)
	f := w.fromNow("Account")
	ids := w.org.InsertMany("Account", maxCredit+10, nil)
	w.await(func(c eventbus.Counters) bool { return c.Starved > 0 })
	w.bus.SetCreditTimeout(time.Hour)
	f.expect(Subscribed)
	for _, id := range ids[:maxCredit] {
		f.expect(Changed, id)
	}
	f.expect(Subscribed)
	for _, id := range ids[maxCredit:] {
		f.expect(Changed, id)
	}
}

func TestKeepalivesMoveThePosition(t *testing.T) {
	w := newWorld(t)
	w.bus.SetKeepalive(time.Millisecond)
	f := w.follow("Account", nil)
	f.expect(Subscribed)
	first, second := f.expect(Position), f.expect(Position)
	require.NotEqual(t, first.ReplayID, second.ReplayID)
	f.cancel()
	w.bus.SetKeepalive(time.Hour)

	id := w.create("Account")
	resumed := w.follow("Account", second.ReplayID)
	resumed.expect(Subscribed)
	resumed.expect(Changed, id)
}

func TestSchemaChanges(t *testing.T) {
	w := newWorld(t)
	f := w.positioned("Account")
	w.org.AddField("Account", simorg.Field{Name: "Tier__c"})
	for _, id := range w.org.InsertMany("Account", 3, nil) {
		f.expect(Changed, id)
	}
	require.Equal(t, 2, w.bus.Counters().SchemaFetches)
}

func TestEventsOnTheRecordedSchemas(t *testing.T) {
	w := newWorld(t)
	f := w.positioned("Account")
	for _, object := range []string{"Account", "Contact"} {
		schema := recordedSchema(t, object)
		w.bus.PublishRaw("Account", schema, encodeEvent(t, schema, "UPDATE", idA, idB))
		require.Equal(t, committed, f.expect(Changed, idA, idB).At)
	}
	// Past gRPC's usual limit on a message.
	schema := recordedSchema(t, "Account")
	w.bus.PublishRaw("Account", schema, append(encodeEvent(t, schema, "DELETE", idA), make([]byte, 5<<20)...))
	f.expect(Deleted, idA)
}

func TestAnUnreadableEventIsACatchUp(t *testing.T) {
	const header = `{"fields":[{"name":"ChangeEventHeader","type":%s}]}`
	w := newWorld(t)
	f := w.positioned("Account")
	for _, schema := range []string{
		"", "<html>", `{"fields":[]}`,
		strings.Replace(header, "%s", `"Unknown"`, 1),
		strings.Replace(header, "%s", `"string"`, 1),
		strings.Replace(header, "%s", `{"type":"record","name":"H","fields":[{"name":"changeType","type":"string"}]}`, 1),
		strings.Replace(header, "%s", `{"type":"record","name":"H","fields":[{"name":"recordIds","type":"H"},
			{"name":"changeType","type":"string"},{"name":"commitTimestamp","type":"long"}]}`, 1),
	} {
		w.bus.PublishRaw("Account", schema, []byte{0xff})
		require.NotEmpty(t, f.expect(CatchUp).ReplayID, schema)
	}
	f.expect(Changed, w.create("Account"))
	require.Equal(t, 1, w.bus.Counters().Subscriptions)
}

func TestTheHandlersErrorEndsTheSubscription(t *testing.T) {
	w := newWorld(t)
	w.bus.SetKeepalive(time.Millisecond)
	full := errors.New("the disk is full")
	err := w.client.Subscribe(t.Context(), "Account", nil, func(Notice) error { return full })
	require.Equal(t, full, err)
	w.await(func(c eventbus.Counters) bool { return c.Open == 0 })
}

func TestCloseEndsTheSubscriptions(t *testing.T) {
	w := newWorld(t)
	f := w.positioned("Account")
	require.NoError(t, w.client.Close())
	require.ErrorContains(t, f.result(), "closed")
}
