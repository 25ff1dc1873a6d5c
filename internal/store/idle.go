package store

// A poll that changes no table still moves each stream's state, and is a run.
// Storing those would take the write lock, and so lock readers out. A follower
// keeps them as idle work instead, and stores them ahead of its next write, or when
// it stops.
//
// After each poll the idle work is also written to a small file beside the
// database, with the revision that it extends. Whoever opens the database at that
// revision takes it as stored: status shows it, and the next writer stores it.
// To lose that file is harmless, as the stored states are earlier ones of the same rows.

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// stopWait bounds a stopping follower's wait for the file, since idle work can stay where it is.
const stopWait = 2 * time.Second

// idleWork is what has been saved but is not in the database yet.
type idleWork struct {
	// Extends is the revision of the database that all of it is true of.
	Extends string      `json:"extends"`
	States  []idleState `json:"states"`
	// Runs starts with the oldest.
	Runs []Run `json:"runs"`
}

type idleState struct {
	Schema string `json:"schema"`
	Stream string `json:"stream"`
	Table  string `json:"table"`
	// State is text, so that it comes back byte for byte.
	State   string    `json:"state"`
	SavedAt time.Time `json:"saved_at"`
}

func (w *idleWork) isEmpty() bool { return len(w.States) == 0 && len(w.Runs) == 0 }

// over returns a schema's streams with their idle states in the place of the stored ones.
func (w *idleWork) over(stored []Stream, schema string) []Stream {
	byName := map[string]Stream{}
	for _, stream := range stored {
		byName[strings.ToLower(stream.Stream)] = stream
	}
	for _, idle := range w.States {
		if sameName(idle.Schema, schema) {
			byName[strings.ToLower(idle.Stream)] = Stream{Stream: idle.Stream, Table: idle.Table, State: json.RawMessage(idle.State), UpdatedAt: idle.SavedAt}
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Stream) int { return strings.Compare(a.Stream, b.Stream) })
}

// newestRuns starts with the newest.
func (w *idleWork) newestRuns(limit int) []Run {
	runs := slices.Clone(w.Runs)
	slices.Reverse(runs)
	return runs[:min(len(runs), max(limit, 0))]
}

// keepIdleStates is saveStates for a file that is attached for reading.
func (s *session) keepIdleStates(saved []streamState) {
	for _, one := range saved {
		s.idle.Extends = s.revision
		s.idle.States = slices.DeleteFunc(s.idle.States, func(kept idleState) bool {
			return strings.EqualFold(kept.Stream, one.stream) && sameName(kept.Schema, one.table.schema)
		})
		s.idle.States = append(s.idle.States, idleState{one.table.schema, one.stream, one.table.name, string(one.state), time.Now().UTC()})
	}
}

// keepIdleRun reports whether the run could be kept as idle work, and told to other processes.
func (s *session) keepIdleRun(run Run) bool {
	if s.access != forReading || run.Rows > 0 || run.Deletes > 0 {
		return false
	}
	run.Started = run.Started.UTC().Truncate(time.Microsecond)
	run.Ended = run.Ended.UTC().Truncate(time.Microsecond)
	s.idle.Extends = s.revision
	before := s.idle.Runs
	s.idle.Runs = append(before[max(len(before)+1-maxRuns, 0):], run)
	if s.writeIdleFile() != nil {
		s.idle.Runs = before
		return false
	}
	return true
}

// saveIdleWork commits the idle work. The caller forgets it once that commit is in the file.
func (s *session) saveIdleWork() error {
	if s.idle.isEmpty() {
		return nil
	}
	var states []streamState
	for _, idle := range s.idle.States {
		states = append(states, streamState{table: qualifiedName{idle.Schema, idle.Table}, stream: idle.Stream, state: json.RawMessage(idle.State)})
	}
	s.transaction(func() {
		s.saveStates(states)
		s.saveRuns(s.idle.Runs)
	})
	return s.err
}

func (f *file) forgetIdleWork() {
	f.idle = idleWork{}
	if !f.options.ReadOnly {
		_ = os.Remove(f.path + idleSuffix) // one that stays extends a revision that is past
	}
}

// storeIdleWork is a follower's last write.
func (f *file) storeIdleWork(ctx context.Context) {
	f.turn.await()
	defer f.turn.give()
	if _, err := os.Stat(f.path); errors.Is(err, fs.ErrNotExist) {
		f.forgetIdleWork()
	}
	if f.idle.isEmpty() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, stopWait)
	defer cancel()
	if err := f.takeForWriting(ctx); err != nil && !f.idle.isEmpty() {
		f.options.Log.Warnf("The progress of the last polls stays in %s for the next run: %v", f.path+idleSuffix, errors.Join(err, f.writeIdleFile()))
	}
}

// writeIdleFile replaces the file in one step, and lets those read it who can read the database.
func (f *file) writeIdleFile() error {
	text, err := json.Marshal(f.idle)
	if err != nil {
		return err
	}
	fresh := filepath.Join(f.scratchDir, "idle.json")
	if err := os.WriteFile(fresh, text, 0o600); err != nil {
		return err
	}
	copyAttributes(fresh, f.path)
	return os.Rename(fresh, f.path+idleSuffix)
}

// readIdleFile returns no work for a file that is missing or damaged.
func readIdleFile(path string) idleWork {
	var work idleWork
	text, err := os.ReadFile(path + idleSuffix)
	if err != nil || json.Unmarshal(text, &work) != nil {
		return idleWork{}
	}
	if slices.ContainsFunc(work.States, func(idle idleState) bool { return !json.Valid([]byte(idle.State)) }) {
		return idleWork{}
	}
	return work
}
