package store

import (
	"cmp"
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

// runLoader commits pending writes until the queue is closed. More gather while it
// is busy, so transactions grow with the pace of the writers.
func (db *DB) runLoader(ctx context.Context) {
	defer close(db.loaded)
	for last := false; !last; {
		for !db.awaitWork(idleRelease/2, false) {
			db.file.releaseIfIdle(idleRelease)
			db.letWaitingReaderIn()
		}
		db.awaitWork(linger, true)
		var taken []*pendingWrites
		var reach Mark
		taken, reach, last = db.queue.take()
		for _, round := range rounds(db.splitByCopiedBytes(ctx, taken)) {
			db.letWaitingReaderIn()
			db.loadRound(ctx, round)
		}
		for _, pending := range taken {
			for _, g := range pending.segments {
				_ = g.remove() // Close removes the directory
			}
		}
		db.queue.finish(reach)
	}
	if db.options.Share {
		db.file.storeIdleWork(ctx)
	}
	if !db.options.ReadOnly && !db.options.Share && db.file.isAttached() {
		// If this fails, or the run has let go of the file, the next Open drops them.
		_ = db.file.use(ctx, func(s *session) error {
			s.dropIncoming(isUnresumable)
			return nil
		})
	}
}

func (db *DB) letWaitingReaderIn() {
	if db.options.Share && db.lock.readerWaits() {
		db.file.giveReaderATurn()
	}
}

// awaitWork reports whether a commit is asked for within limit, or with hurry
// whether an immediate one is. A file that is not shared is never released when
// idle, so there the wait for the next commit has no limit.
func (db *DB) awaitWork(limit time.Duration, hurry bool) bool {
	if !hurry && !db.options.Share {
		return db.queue.awaitWork(context.Background(), false)
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return db.queue.awaitWork(ctx, hurry)
}

// rounds groups pending writes into transactions. Two for one table or stream go
// into different ones, in order, since the second is planned on what the first leaves.
func rounds(taken []*pendingWrites) (split [][]*pendingWrites) {
	// These hold the first round that is still free for each.
	tables := map[qualifiedName]int{}
	streams := map[*stream]int{}
	for _, pending := range taken {
		table, stream := pending.writer.fullName.folded(), pending.writer.stream
		round := max(tables[table], streams[stream])
		if round == len(split) {
			split = append(split, nil)
		}
		split[round] = append(split[round], pending)
		tables[table] = round + 1
		streams[stream] = round + 1
	}
	return split
}

// loadRound commits the round in one transaction. If a table makes that fail, each
// half is tried alone, until only the stream of that table is left to fail.
func (db *DB) loadRound(ctx context.Context, round []*pendingWrites) {
	round = slices.DeleteFunc(round, func(pending *pendingWrites) bool { return db.queue.hasFailed(pending.writer.stream) })
	if len(round) == 0 {
		return
	}
	var loads []*load
	tableAtFault := false
	err := db.file.use(ctx, func(s *session) error {
		s.ctx = context.WithoutCancel(ctx)
		if s.access == forReading {
			round = db.dropRefused(s, round)
			loads = s.rehearse(round)
			return nil
		}
		s.withEnoughMemory(func() {
			round = db.dropRefused(s, round)
			loads = s.commit(round)
		})
		tableAtFault = s.err != nil && !failsWholeFile(s.err)
		if tableAtFault && len(round) == 1 {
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
	case tableAtFault && len(round) > 1:
		db.loadRound(ctx, round[:len(round)/2])
		db.loadRound(ctx, round[len(round)/2:])
	default:
		for _, pending := range round {
			db.queue.recordFailure(pending.writer.stream, err, !tableAtFault)
		}
	}
}

// commit first changes the tables' definitions, and then stores all the rows
// and states in one transaction.
func (s *session) commit(round []*pendingWrites) []*load {
	if s.err != nil {
		return nil
	}
	loads := make([]*load, len(round))
	swaps := false
	for i, pending := range round {
		loads[i] = s.plan(pending)
		swaps = swaps || loads[i].swaps()
	}
	s.reshapeAll(loads)
	if s.err != nil || !slices.ContainsFunc(loads, (*load).writes) {
		return loads
	}
	transaction := s.transaction
	if swaps {
		transaction = s.checkpointed
	}
	if fillsManyTinyTables(loads) {
		transaction = s.checkpointedPlainly
	}
	s.keepingEdition(func() bool {
		registered := !s.hasUnsavedEntries()
		transaction(func() { s.runLoads(loads) })
		return registered && !slices.ContainsFunc(loads, (*load).changedAnyRow)
	})
	return loads
}

// runLoads stores the rows and states, within the caller's transaction.
func (s *session) runLoads(loads []*load) {
	s.noteWrittenTables(loads)
	var waste int64
	fillsRowGroup := false
	for _, l := range loads {
		l.run()
		waste += l.replaced * l.rowBytes()
		fillsRowGroup = fillsRowGroup || l.changes.Written-l.replaced >= rowGroupRows
	}
	s.saveStates(statesOf(loads))
	s.registerRows(loads)
	s.saveEntries()
	if !fillsRowGroup {
		waste += commitWaste
	}
	s.addWaste(waste)
	s.exec("DROP TABLE IF EXISTS " + strings.Join(scratchTables, "; DROP TABLE IF EXISTS "))
}

// reshapeAll creates and alters the loads' tables in one transaction.
func (s *session) reshapeAll(loads []*load) {
	if !slices.ContainsFunc(loads, func(l *load) bool { return len(l.reshapes) > 0 }) {
		return
	}
	drawn := s.drawBlueprints(loads)
	defer s.discardBlueprints(drawn)
	s.checkpointed(func() {
		s.copyBlueprints(drawn)
		var created []*load
		var untrue []qualifiedName
		for _, l := range loads {
			for _, reshape := range l.reshapes {
				reshape()
			}
			if l.createsTable {
				created = append(created, l)
			}
			if l.resetsStates {
				untrue = append(untrue, l.fullName)
			}
		}
		s.resetStates(untrue...)
		s.labelGenerations(created...)
		s.saveEntries()
	})
}

func statesOf(loads []*load) (states []streamState) {
	for _, l := range loads {
		if l.state != nil && !l.tableVanished {
			states = append(states, streamState{table: l.fullName, stream: l.table.Stream, state: l.state})
		}
	}
	return states
}

// dropRefused fails the streams whose tables may not be written, and returns the other work.
func (db *DB) dropRefused(s *session, round []*pendingWrites) (allowed []*pendingWrites) {
	var tables []qualifiedName
	for _, pending := range round {
		tables = append(tables, pending.writer.fullName)
	}
	s.examine(tables)
	for _, pending := range round {
		if refusal := cmp.Or(s.outdatedRefusal(), s.refusal(pending.writer.reader)); refusal != nil && s.err == nil {
			db.queue.recordFailure(pending.writer.stream, refusal, false)
		} else {
			allowed = append(allowed, pending)
		}
	}
	return allowed
}
