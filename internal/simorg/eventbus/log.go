package eventbus

import (
	"encoding/binary"
	"slices"
	"sort"
	"time"

	"source-salesforce/internal/pubsubpb"
)

const (
	retention = 72 * time.Hour
	// maxRetainedBytes keeps a long run level: older events age out early.
	maxRetainedBytes = 64 << 20
	eventOverhead    = 256
)

// Access is what an admin has done about an object's change events.
type Access int

const (
	// NoTopic objects answer topic.not.found. All start so, but those given to Start.
	NoTopic Access = iota
	// Enabled objects publish their changes.
	Enabled
	// Unselected objects have a topic that accepts subscribers and stays empty.
	Unselected
	// Forbidden objects publish, but the user may not subscribe.
	Forbidden
)

type storedEvent struct {
	position uint64
	at       time.Time
	event    *pubsubpb.ProducerEvent
}

// topic is one object's retained events, oldest first. Bus.mu guards it.
type topic struct {
	object string
	access Access
	events []storedEvent
	bytes  int
	// lost is the position of the newest event that has aged out.
	lost uint64
}

func (t *topic) add(e storedEvent) {
	t.events = append(t.events, e)
	t.bytes += len(e.event.GetPayload()) + eventOverhead
	t.trim(e.at)
}

func (t *topic) trim(now time.Time) {
	for len(t.events) > 0 && (now.Sub(t.events[0].at) > retention || len(t.events) > 1 && t.bytes > maxRetainedBytes) {
		t.dropOldest()
	}
}

func (t *topic) dropOldest() {
	t.lost = t.events[0].position
	t.bytes -= len(t.events[0].event.GetPayload()) + eventOverhead
	t.events[0] = storedEvent{}
	t.events = t.events[1:]
}

// after returns the next events past a position: at most limit, and past the
// first no more than maxBytes.
func (t *topic) after(position uint64, limit, maxBytes int) []storedEvent {
	rest := t.events[sort.Search(len(t.events), func(i int) bool { return t.events[i].position > position }):]
	rest = rest[:min(limit, len(rest))]
	for i, e := range rest {
		if maxBytes -= len(e.event.GetPayload()); maxBytes < 0 && i > 0 {
			return slices.Clone(rest[:i])
		}
	}
	return slices.Clone(rest)
}

func replayID(position uint64) []byte { return binary.BigEndian.AppendUint64(nil, position) }
