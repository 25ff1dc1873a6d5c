package store

import (
	"context"
	"slices"
	"strings"
	"time"
)

const (
	// linger lets the checkpoints of many streams gather into one transaction.
	linger = 100 * time.Millisecond
	// idleRelease is how long a shared file stays locked after its last use.
	idleRelease = 100 * time.Millisecond
)

// runLoader commits the queue's work until the queue is closed. While it is
// busy more gathers, so transactions grow with the pace of the writers.
func (db *DB) runLoader(ctx context.Context) {
	defer close(db.loaded)
	for last := false; !last; {
		for !db.awaitWork(idleRelease/2, false) {
			if err := db.file.releaseIfIdle(idleRelease); err != nil {
				db.options.Log.Warnf("%v", err) // the write-ahead log still has it all
			}
		}
		db.awaitWork(linger, true)
		var taken []*work
		var reach Mark
		taken, reach, last = db.queue.take()
		for _, round := range rounds(db.splitByCopiedBytes(ctx, taken)) {
			db.loadRound(ctx, round)
		}
		for _, k := range taken {
			for _, g := range k.segments {
				_ = g.remove() // Close removes the directory
			}
		}
		db.queue.finish(reach)
		if db.options.Share && db.lock.readerWaits() {
			if err := db.file.giveReaderATurn(); err != nil {
				db.options.Log.Warnf("%v", err) // the write-ahead log still has it all
			}
		}
	}
	if !db.options.ReadOnly && !db.options.Share {
		_ = db.file.use(ctx, func(s *session) error { s.dropIncoming(isFleeting); return nil }) // or else the next Open does
	}
}

// awaitWork gives up after limit, unless it is waiting for any work on a file that is not shared.
func (db *DB) awaitWork(limit time.Duration, hurry bool) bool {
	if !hurry && !db.options.Share {
		return db.queue.awaitWork(context.Background(), false)
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return db.queue.awaitWork(ctx, hurry)
}

// rounds splits work so that no round has two pieces for one table or stream.
func rounds(taken []*work) (split [][]*work) {
	tables, streams := map[place]int{}, map[*stream]int{}
	for _, k := range taken {
		table, stream := k.writer.place.folded(), k.writer.stream
		round := max(tables[table], streams[stream])
		if round == len(split) {
			split = append(split, nil)
		}
		split[round] = append(split[round], k)
		tables[table], streams[stream] = round+1, round+1
	}
	return split
}

// loadRound commits the work together or, failing that, piece by piece, so
// that one table's trouble stays its own.
func (db *DB) loadRound(ctx context.Context, round []*work) {
	round = slices.DeleteFunc(round, func(k *work) bool { return db.queue.hasFailed(k.writer.stream) })
	if len(round) == 0 {
		return
	}
	var loads []*load
	divisible := false
	err := db.file.use(ctx, func(s *session) error {
		s.ctx = context.WithoutCancel(ctx)
		s.withRoom(func() {
			round = db.dropRefused(s, round)
			loads = s.commit(round)
		})
		divisible = s.err != nil && !failsWholeFile(s.err)
		if divisible && len(round) == 1 {
			s.err = s.explainTableFailure(round[0].writer, s.err)
		}
		if s.err == nil && s.waste >= minLoopWaste && s.compactionDue() {
			s.checkpoint()
		}
		return nil
	})
	switch {
	case err == nil:
		for _, l := range loads {
			l.committed()
			db.queue.recordChanges(l.stream, l.changes)
		}
	case divisible && len(round) > 1:
		db.loadRound(ctx, round[:len(round)/2])
		db.loadRound(ctx, round[len(round)/2:])
	default:
		for _, k := range round {
			db.queue.recordFailure(k.writer.stream, err, !divisible)
		}
	}
}

// commit first changes the tables' definitions, and then stores all the rows
// and states in one transaction.
func (s *session) commit(round []*work) []*load {
	if s.err != nil {
		return nil
	}
	loads := make([]*load, len(round))
	var reshapes []func()
	swaps := false
	for i, k := range round {
		loads[i] = s.plan(k)
		reshapes = append(reshapes, loads[i].reshapes...)
		swaps = swaps || loads[i].swaps()
	}
	if len(reshapes) > 0 {
		s.checkpointed(func() {
			for _, reshape := range reshapes {
				reshape()
			}
			s.saveEntries()
		})
	}
	if s.err != nil || !slices.ContainsFunc(loads, (*load).writes) {
		return loads
	}
	transaction := s.transaction
	if swaps {
		transaction = s.checkpointed
	}
	transaction(func() {
		s.noteWrittenTables(loads)
		waste, large := int64(0), false
		for _, l := range loads {
			l.run()
			waste, large = waste+l.replaced*l.rowBytes(), large || l.changes.Written-l.replaced >= rowGroupRows
		}
		s.saveStates(statesOf(loads))
		s.registerRows(loads)
		s.saveEntries()
		if !large {
			waste += commitWaste
		}
		s.addWaste(waste)
		s.exec("DROP TABLE IF EXISTS " + strings.Join(scratchTables, "; DROP TABLE IF EXISTS "))
	})
	return loads
}

func statesOf(loads []*load) (states []streamState) {
	for _, l := range loads {
		if l.state != nil && !l.stateless {
			states = append(states, streamState{table: l.place, stream: l.table.Stream, state: l.state})
		}
	}
	return states
}

// dropRefused fails the streams whose tables may not be written, and returns the other work.
func (db *DB) dropRefused(s *session, round []*work) (allowed []*work) {
	var tables []place
	for _, k := range round {
		tables = append(tables, k.writer.place)
	}
	s.examine(tables)
	for _, k := range round {
		if refusal := s.refusal(k.writer.reader); refusal != nil && s.err == nil {
			db.queue.recordFailure(k.writer.stream, refusal, false)
		} else {
			allowed = append(allowed, k)
		}
	}
	return allowed
}
