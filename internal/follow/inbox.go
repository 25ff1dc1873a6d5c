package follow

import (
	"context"
	"sync"
	"time"

	"source-salesforce/internal/config"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/salesforce"
)

const (
	// maxInboxIDs bounds the inbox to about 20 MB. So many changes are cheaper to poll for anyway.
	maxInboxIDs = 200_000
	// settleTime lets the events of one transaction arrive together.
	settleTime = 100 * time.Millisecond
	// briefGather is the time between two writes while the quota is untouched.
	briefGather = 2 * time.Second
)

// gatherTime grows as the calls that the guard allows run out: fourfold with half of them left.
func gatherTime(usage salesforce.Usage, cfg *config.Source) time.Duration {
	left := max(1-usage.Percent()/cfg.MaxAPIUsagePercent, 0.01)
	return min(time.Duration(float64(briefGather)/(left*left)), max(cfg.PollInterval, briefGather))
}

// catchUp is how much an object has to be read after events could not tell what changed.
type catchUp int

const (
	poll catchUp = iota + 1
	sweep
	reread
)

// inbox gathers what the subscriptions tell until the follower takes it.
type inbox struct {
	arrived chan struct{}

	mu       sync.Mutex
	objects  map[string]*objectEvents
	ids      int
	catchUps map[string]catchUp
}

type objectEvents struct {
	// deletedAt holds each row's latest event: the time of its delete, or zero for a change.
	deletedAt map[string]time.Time
	replayID  []byte
}

func newInbox() *inbox {
	return &inbox{arrived: make(chan struct{}, 1), objects: map[string]*objectEvents{}, catchUps: map[string]catchUp{}}
}

func (in *inbox) wake() {
	select {
	case in.arrived <- struct{}{}:
	default:
	}
}

// await waits for events and for the earliest time to act on it. It returns false once ctx ends.
func (in *inbox) await(ctx context.Context, earliest time.Time) bool {
	select {
	case <-in.arrived:
	case <-ctx.Done():
		return false
	}
	select {
	case <-time.After(max(time.Until(earliest), settleTime)):
		return true
	case <-ctx.Done():
		in.wake() // The events are still there for the next wait.
		return false
	}
}

func (in *inbox) of(object string) *objectEvents {
	if in.objects[object] == nil {
		in.objects[object] = &objectEvents{deletedAt: map[string]time.Time{}}
	}
	return in.objects[object]
}

// add notes changed rows, or deleted ones if deletedAt is set, and the event's place in the stream.
func (in *inbox) add(object string, ids []string, deletedAt time.Time, replayID []byte) {
	defer in.wake()
	in.mu.Lock()
	defer in.mu.Unlock()
	events := in.of(object)
	in.ids -= len(events.deletedAt)
	for _, id := range ids {
		events.deletedAt[id] = deletedAt
	}
	if in.ids+len(events.deletedAt) > maxInboxIDs {
		events.deletedAt = map[string]time.Time{}
		in.catchUps[object] = max(in.catchUps[object], sweep)
	}
	in.ids += len(events.deletedAt)
	if replayID != nil {
		events.replayID = replayID
	}
}

func (in *inbox) ask(object string, owed catchUp) {
	defer in.wake()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.catchUps[object] = max(in.catchUps[object], owed)
}

func (in *inbox) takeCatchUps() map[string]catchUp {
	in.mu.Lock()
	defer in.mu.Unlock()
	taken := in.catchUps
	in.catchUps = map[string]catchUp{}
	return taken
}

// take removes the events of the streams. Those of a stream that is owed a
// catch-up stay, since their replay id must not be saved ahead of the catch-up.
func (in *inbox) take(streams []*engine.Stream) []engine.ChangeSet {
	in.mu.Lock()
	defer in.mu.Unlock()
	var sets []engine.ChangeSet
	for _, stream := range streams {
		events := in.objects[stream.Name]
		if events == nil || in.catchUps[stream.Name] != 0 {
			continue
		}
		set := engine.ChangeSet{Stream: stream, Deleted: map[string]time.Time{}, ReplayID: events.replayID}
		for id, at := range events.deletedAt {
			if at.IsZero() {
				set.Changed = append(set.Changed, id)
			} else {
				set.Deleted[id] = at
			}
		}
		sets = append(sets, set)
		in.ids -= len(events.deletedAt)
		delete(in.objects, stream.Name)
	}
	return sets
}

// putBack returns a set that could not be written. What has arrived since is newer, and stands.
func (in *inbox) putBack(set engine.ChangeSet) {
	in.mu.Lock()
	defer in.mu.Unlock()
	events := in.of(set.Stream.Name)
	restore := func(id string, at time.Time) {
		if _, newer := events.deletedAt[id]; !newer {
			events.deletedAt[id] = at
			in.ids++
		}
	}
	for _, id := range set.Changed {
		restore(id, time.Time{})
	}
	for id, at := range set.Deleted {
		restore(id, at)
	}
	if events.replayID == nil {
		events.replayID = set.ReplayID
	}
}
