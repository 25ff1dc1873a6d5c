package store

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
)

const (
	// loadAtBytes of waiting rows start a load with no checkpoint asking for it.
	loadAtBytes = 32 << 20
	// maxWaitingBytes make writers wait. As much again may be loading.
	maxWaitingBytes = 128 << 20
)

var (
	errClosed  = errors.New("the DuckDB file is closed")
	errRetired = errors.New("the stream has been opened again since this writer was made")
)

// pendingWrites is what one writer has written since the loader last emptied the queue.
type pendingWrites struct {
	writer   *Writer
	segments segments
	// weight is what the rows count for in the queue's bytes.
	weight int64
	state  json.RawMessage
	// endsRead is set by Complete.
	endsRead bool
	// endsReplacement is set too if the rows now replace the table.
	endsReplacement bool
}

// waitsForItsEnd reports a follower's unfinished replacement. Only all of its
// rows together can show that the table need not be written.
func (p *pendingWrites) waitsForItsEnd() bool {
	w := p.writer
	return w.db.options.Share && w.table.mirrored && w.table.Replace && !p.endsReplacement && w.stream.current == w && w.stream.failure == nil
}

// queue hands pending writes from the writers to the loader.
type queue struct {
	mu      sync.Mutex
	waiting []*pendingWrites
	bytes   int64
	// These count the writers' calls. asked is all of them so far. The first wanted
	// of those are to be committed soon, the first hurried at once, and the first
	// done have been committed or have failed.
	asked, wanted, hurried, done Mark
	closed                       bool
	streams                      map[qualifiedName]*stream
	// changed is closed and replaced when a waiter may have something to do.
	changed chan struct{}
}

func newQueue() *queue {
	return &queue{streams: map[qualifiedName]*stream{}, changed: make(chan struct{})}
}

func (q *queue) announce() {
	close(q.changed)
	q.changed = make(chan struct{})
}

// until waits, with mu held, for ready to be true.
func (q *queue) until(ctx context.Context, ready func() bool) error {
	for !ready() {
		changed := q.changed
		q.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		q.mu.Lock()
		if err := ctx.Err(); err != nil && !ready() {
			return err
		}
	}
	return nil
}

// open makes w the writer of its stream. A stream that has failed is refused
// until its caller has been told so, and then starts afresh.
func (q *queue) open(w *Writer, waitsItself bool) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	key := qualifiedName{w.fullName.schema, w.table.Stream}.folded()
	switch s := q.streams[key]; {
	case q.closed:
		return errClosed
	case s == nil:
		q.streams[key] = &stream{}
	case s.failure != nil && s.failure.ended:
		// The earlier writers keep the failed stream, so nothing more of theirs is stored.
		q.streams[key] = &stream{changes: s.changes}
	case s.failure != nil:
		return s.end()
	}
	w.stream = q.streams[key]
	w.stream.current = w
	w.stream.waitsItself = waitsItself
	// A mirror's table waits for the first write, so that an object which cannot be read leaves no empty one.
	if !w.table.mirrored {
		q.extend(w)
	}
	return nil
}

// add lets change extend the writer's pending writes.
func (q *queue) add(w *Writer, change func(*pendingWrites) error) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.closed:
		return errClosed
	case w.stream.failure != nil:
		return w.stream.report()
	case w.stream.current != w:
		return errRetired
	}
	return change(q.extend(w))
}

// extend counts a call of the writer's, and returns the pending writes that it adds to.
func (q *queue) extend(w *Writer) *pendingWrites {
	if w.waiting == nil || w.waiting.endsReplacement {
		w.waiting = &pendingWrites{writer: w}
		q.waiting = append(q.waiting, w.waiting)
	}
	q.asked++
	w.stream.lastCall = q.asked
	return w.waiting
}

// addRows appends encoded rows to the writer's last segment, or to a new one.
func (q *queue) addRows(ctx context.Context, w *Writer, l *layout, e *encoder) error {
	q.mu.Lock()
	// Below loadAtBytes no load has been asked for, so waiting would never end.
	err := q.until(ctx, func() bool { return q.bytes < loadAtBytes || q.bytes+e.weight <= maxWaitingBytes || q.closed })
	q.mu.Unlock()
	if err != nil {
		return err
	}
	return q.add(w, func(pending *pendingWrites) error {
		gs := pending.segments
		if len(gs) == 0 || !gs[len(gs)-1].takes(l, e) {
			gs = append(gs, w.db.spool.newSegment(l))
		}
		if err := gs[len(gs)-1].append(e); err != nil {
			w.stream.fail(explain(w.db.file.path, err), true)
			return w.stream.report()
		}
		pending.segments = gs
		pending.weight += e.weight
		q.bytes += e.weight
		if q.bytes >= loadAtBytes && q.bytes-e.weight < loadAtBytes {
			q.want(true)
		}
		return nil
	})
}

// want asks the loader to commit all that is pending: at once with hurry, and otherwise after linger.
func (q *queue) want(hurry bool) {
	q.wanted = q.asked
	if hurry {
		q.hurried = q.asked
	}
	q.announce()
}

func (q *queue) mark(hurry bool) Mark {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.want(hurry)
	return q.asked
}

func (q *queue) await(ctx context.Context, mark Mark) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.until(ctx, func() bool { return q.done >= mark })
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.want(true)
}

// awaitWork reports whether any work is wanted, or with hurry is hurried, before ctx ends.
func (q *queue) awaitWork(ctx context.Context, hurry bool) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.until(ctx, func() bool { return q.closed || q.hurried > q.done || !hurry && q.wanted > q.done }) == nil
}

// take empties the queue, but for rows that are better off waiting. It returns the
// pending writes, the mark that they reach, and whether the queue is closed.
func (q *queue) take() (taken []*pendingWrites, reach Mark, last bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	all := q.waiting
	hasRoom := q.bytes < loadAtBytes && !q.closed
	q.waiting = nil
	q.bytes = 0
	for _, pending := range all {
		if hasRoom && pending.waitsForItsEnd() {
			q.waiting = append(q.waiting, pending)
			q.bytes += pending.weight
			continue
		}
		pending.writer.waiting = nil
		taken = append(taken, pending)
	}
	q.announce()
	return taken, q.asked, q.closed
}

func (q *queue) finish(reach Mark) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.done = reach
	q.announce()
}
