package destination

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/scan"
	"source-salesforce/internal/store"
)

const (
	// maxEchoes and maxEchoBytes bound the states that wait for a commit, and
	// the latter also those that wait for a swap.
	maxEchoes    = 1 << 16
	maxEchoBytes = 32 << 20
)

// heldState waits for the swap of the streams that it covers.
type heldState struct {
	covers  []*stream
	payload json.RawMessage
}

// handleState flushes the rows that a state covers, and then queues its echo or holds it back.
func (r *run) handleState(ctx context.Context, state *airbyte.State, raw []byte) error {
	if err := r.noteData(ctx); err != nil {
		return err
	}
	covers, count := r.streams, r.uncounted
	var err error
	if state.Stream == nil {
		err = r.flushBatches(ctx)
		for _, s := range covers {
			if s.records > 0 || r.globalStateCovers(state.Global, s) {
				s.sawState()
			}
		}
	} else if s := r.byDescriptor[state.Stream.Descriptor]; s != nil {
		covers = []*stream{s}
		count = s.uncounted
		err = s.flushBatch(ctx)
		s.sawState()
	} else {
		// It may be any stream under another name, so it waits for them all.
		count = 0
		err = r.flushBatches(ctx)
	}
	if err != nil {
		return err
	}
	r.uncounted -= count
	r.readCompletions(state)
	if slices.ContainsFunc(covers, (*stream).refused) {
		return nil
	}
	payload := withStats(raw, count)
	if slices.ContainsFunc(covers, (*stream).discardedUnlessSwapped) {
		r.hold(heldState{covers, payload})
		return nil
	}
	return r.echoes.add(ctx, payload)
}

// globalStateCovers reports whether a global or legacy state applies to s. One that names no stream applies to all.
func (r *run) globalStateCovers(global *airbyte.GlobalState, s *stream) bool {
	return global == nil || len(global.Streams) == 0 ||
		slices.ContainsFunc(global.Streams, func(state airbyte.StreamState) bool { return r.byDescriptor[state.Descriptor] == s })
}

// hold keeps a state until the swap, since an echo promises that the records
// before it will last. Past maxEchoBytes it replaces the previous state of the
// same streams, which is safe because a later state implies the earlier ones.
func (r *run) hold(state heldState) {
	r.heldBytes += len(state.payload)
	if r.heldBytes > maxEchoBytes {
		for i, earlier := range slices.Backward(r.held) {
			if slices.Equal(earlier.covers, state.covers) {
				r.heldBytes -= len(earlier.payload)
				r.held = slices.Delete(r.held, i, i+1)
				break
			}
		}
	}
	r.held = append(r.held, state)
}

// countStreamStates counts the stream states of a global state without decoding
// them. Like encoding/json, it takes a key in any letter case.
func countStreamStates(state []byte) (count int) {
	members(state, func(key string, global []byte) {
		if !strings.EqualFold(key, "global") {
			return
		}
		members(global, func(key string, states []byte) {
			if !strings.EqualFold(key, "stream_states") {
				return
			}
			j := scan.JSON{Buf: states}
			j.Expect('[')
			for first := true; j.More(']', first); first = false {
				j.Value()
				count++
			}
		})
	})
	return count
}

// withStats copies a state with all its keys, and sets its destinationStats.
func withStats(state []byte, count int64) json.RawMessage {
	payload := []byte{'{'}
	members(state, func(key string, value []byte) {
		if key != "destinationStats" {
			payload = append(scan.AppendString(payload, []byte(key)), ':')
			payload = append(append(payload, value...), ',')
		}
	})
	return fmt.Appendf(payload, `"destinationStats":{"recordCount":%d.0}}`, count)
}

// echoQueue prints states in order, each once the store has committed what came before it.
type echoQueue struct {
	db      *store.DB
	waiting chan echo
	room    *semaphore.Weighted
	done    chan error
}

type echo struct {
	after   store.Mark
	payload json.RawMessage
}

func (e echo) weight() int64 { return min(int64(len(e.payload)), maxEchoBytes) }

// startEchoQueue starts the goroutine that wait ends. If a commit or an echo fails,
// it calls fail and echoes no more, but keeps draining so that add cannot block.
func startEchoQueue(ctx context.Context, db *store.DB, output *airbyte.Output, fail func(error)) *echoQueue {
	e := &echoQueue{db: db, waiting: make(chan echo, maxEchoes), room: semaphore.NewWeighted(maxEchoBytes), done: make(chan error, 1)}
	go func() {
		var err error
		for next := range e.waiting {
			if err == nil {
				err = db.Await(ctx, next.after)
			}
			if err == nil {
				err = output.Send(airbyte.Message{Type: "STATE", State: next.payload})
			}
			if err != nil {
				fail(err)
			}
			e.room.Release(next.weight())
		}
		e.done <- err
	}()
	return e
}

// add queues a state that covers everything given to the store so far. It waits if the queue is full.
func (e *echoQueue) add(ctx context.Context, payload json.RawMessage) error {
	next := echo{e.db.Mark(), payload}
	if err := e.room.Acquire(ctx, next.weight()); err != nil {
		return err
	}
	e.waiting <- next
	return nil
}

func (e *echoQueue) wait() error {
	close(e.waiting)
	return <-e.done
}
