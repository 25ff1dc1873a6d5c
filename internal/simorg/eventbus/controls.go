package eventbus

import (
	"maps"
	"time"
)

// Counters prove that something happened. All but Open only grow.
type Counters struct {
	// Subscriptions counts the streams accepted, and Open those still running.
	Subscriptions, Open int
	// Published counts events by change type, and those of PublishRaw as "RAW".
	Published map[string]int
	// Merged and Wildcards count the events with several Ids or a wildcard.
	Merged, Wildcards int
	// Withheld counts the changes that a Silent transaction hid.
	Withheld int
	// Delivered counts the events sent, replays included.
	Delivered, Keepalives, SchemaFetches int
	// Dropped counts the connections cut by DropConnections.
	Dropped int
	// Starved counts the streams closed for giving no credit.
	Starved int
	// Refusals counts errors by the end of their code, as in "topic.not.found".
	Refusals map[string]int
}

// Counters returns the counts so far.
func (b *Bus) Counters() Counters {
	return locked(b, func() Counters {
		counters := b.counters
		counters.Published, counters.Refusals = maps.Clone(counters.Published), maps.Clone(counters.Refusals)
		return counters
	})
}

// SetAccess turns an object's change events on or off, for open streams too.
// Here and in Start, an object is spelled as it was defined, in the same case.
func (b *Bus) SetAccess(object string, access Access) {
	b.update(func() { b.topicOf(object).access = access })
}

// SetAllowance lets so many more events be delivered, to all subscribers
// together. The allowance starts without limit.
func (b *Bus) SetAllowance(deliveries int) { b.update(func() { b.allowance = max(deliveries, 0) }) }

// SetKeepalive sets the silence before an empty response, at first 270 s.
func (b *Bus) SetKeepalive(every time.Duration) { b.update(func() { b.keepalive = every }) }

// SetCreditTimeout sets how long a stream may have no credit, at first 60 s.
func (b *Bus) SetCreditTimeout(limit time.Duration) { b.update(func() { b.creditTimeout = limit }) }

// SetDown starts or ends an outage, in which streams and calls are refused as
// unavailable. Events are still stored.
func (b *Bus) SetDown(down bool) { b.update(func() { b.down = down }) }

// FailSchemas refuses the next calls of GetSchema as unavailable.
func (b *Bus) FailSchemas(calls int) { b.update(func() { b.schemaFailures = calls }) }

// DropConnections cuts every TCP connection without a word.
func (b *Bus) DropConnections() { b.update(func() { b.counters.Dropped += b.listener.cut() }) }

// ExpireReplayIDs ages out every event and replay id given so far.
func (b *Bus) ExpireReplayIDs() {
	b.update(func() {
		b.oldestValid = b.advance()
		for _, t := range b.topics {
			for len(t.events) > 0 {
				t.dropOldest()
			}
		}
	})
}

// PublishRaw publishes any payload under any schema on an object's topic. An
// empty schema gives the event an id that GetSchema does not know.
func (b *Bus) PublishRaw(object, schema string, payload []byte) {
	id, now := b.register(schema), b.org.Now()
	b.update(func() {
		b.store(object, id, payload, now)
		b.counters.Published["RAW"]++
	})
}
