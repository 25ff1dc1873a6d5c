package follow

import (
	"context"
	"sync"
	"time"

	"source-salesforce/internal/config"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/rows"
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
	objects  map[string]*gathered
	ids      int
	catchUps map[string]catchUp
}

type gathered struct {
	// deletedAt holds each row's latest news: the time of its delete, or zero for a change.
	deletedAt map[string]time.Time
	replayID  []byte
}

func newInbox() *inbox {
	return &inbox{arrived: make(chan struct{}, 1), objects: map[string]*gathered{}, catchUps: map[string]catchUp{}}
}

func (in *inbox) wake() {
	select {
	case in.arrived <- struct{}{}:
	default:
	}
}

// await waits for news and for the earliest time to act on it. It returns false once ctx ends.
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
		return false
	}
}

func (in *inbox) of(object string) *gathered {
	if in.objects[object] == nil {
		in.objects[object] = &gathered{deletedAt: map[string]time.Time{}}
	}
	return in.objects[object]
}

// add notes changed rows, or deleted ones if deletedAt is set, and the event's place in the stream.
func (in *inbox) add(object string, ids []string, deletedAt time.Time, replayID []byte) {
	defer in.wake()
	in.mu.Lock()
	defer in.mu.Unlock()
	g := in.of(object)
	in.ids -= len(g.deletedAt)
	for _, id := range ids {
		g.deletedAt[id] = deletedAt
	}
	if in.ids+len(g.deletedAt) > maxInboxIDs {
		g.deletedAt, in.catchUps[object] = map[string]time.Time{}, max(in.catchUps[object], sweep)
	}
	in.ids += len(g.deletedAt)
	if replayID != nil {
		g.replayID = replayID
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

// take removes the news of the streams. That of one which is owed a catch-up
// stays, since its replay id must not be saved ahead of the catch-up.
func (in *inbox) take(streams []*engine.Stream) []engine.News {
	in.mu.Lock()
	defer in.mu.Unlock()
	var news []engine.News
	for _, stream := range streams {
		g := in.objects[stream.Name]
		if g == nil || in.catchUps[stream.Name] != 0 {
			continue
		}
		item := engine.News{Stream: stream, ReplayID: g.replayID}
		for id, at := range g.deletedAt {
			if at.IsZero() {
				item.Changed = append(item.Changed, id)
			} else {
				item.Deleted = append(item.Deleted, rows.Tombstone{ID: id, At: at, By: rows.ByChangeEvent})
			}
		}
		news, in.ids = append(news, item), in.ids-len(g.deletedAt)
		delete(in.objects, stream.Name)
	}
	return news
}

// putBack returns news that could not be written. What has arrived since is newer.
func (in *inbox) putBack(news engine.News) {
	in.mu.Lock()
	defer in.mu.Unlock()
	g := in.of(news.Stream.Name)
	restore := func(id string, at time.Time) {
		if _, newer := g.deletedAt[id]; !newer {
			g.deletedAt[id] = at
			in.ids++
		}
	}
	for _, id := range news.Changed {
		restore(id, time.Time{})
	}
	for _, gone := range news.Deleted {
		restore(gone.ID, gone.At)
	}
	if g.replayID == nil {
		g.replayID = news.ReplayID
	}
}
