package store

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Run is the record of one command.
type Run struct {
	Command  string    `json:"command"`
	Started  time.Time `json:"started_at"`
	Ended    time.Time `json:"ended_at"`
	Rows     int64     `json:"rows"`
	Deletes  int64     `json:"deletes"`
	APICalls int64     `json:"api_calls"`
	Error    string    `json:"error,omitempty"`
}

// RecordRun adds a run to the record, which keeps the last thousand. For a
// follower it ends a poll: other processes then see all of it, and can have the file.
func (db *DB) RecordRun(ctx context.Context, run Run) error {
	if err := db.writable(); err != nil {
		return err
	}
	run.Error = strings.ToValidUTF8(run.Error, "?")
	err := db.file.use(ctx, func(s *session) error {
		if !s.keepIdleRun(run) {
			s.keepingEdition(func() bool {
				s.transaction(func() { s.saveRuns([]Run{run}) })
				return true
			})
		}
		return nil
	})
	if db.options.Share {
		db.file.release(ctx)
	}
	return err
}

// saveRuns adds runs in their order, within the caller's transaction.
func (s *session) saveRuns(runs []Run) {
	if len(runs) == 0 {
		return
	}
	var last int64
	s.one(fmt.Sprintf("SELECT coalesce(max(id), 0) FROM %s", runsTable), &last)
	values := list(runs, func(i int, run Run) string {
		return fmt.Sprintf("(%d, %s, %s, %s, %d, %d, %d, nullif(%s, ''))", last+1+int64(i), literal(run.Command),
			timeLiteral(run.Started), timeLiteral(run.Ended), run.Rows, run.Deletes, run.APICalls, literal(run.Error))
	})
	s.execf("INSERT INTO %s VALUES %s", runsTable, values)
	s.execf("DELETE FROM %s WHERE id <= %d", runsTable, last+int64(len(runs))-maxRuns)
	s.addWaste(commitWaste)
}

// Runs returns up to limit runs, the newest first.
func (db *DB) Runs(ctx context.Context, limit int) (runs []Run, err error) {
	err = db.file.use(ctx, func(s *session) error {
		if !s.has(runsTable) {
			return nil
		}
		runs = s.idle.newestRuns(limit)
		var run Run
		s.each(fmt.Sprintf(`SELECT command, started_at, ended_at, rows_written, rows_deleted, api_calls, coalesce(error, '')
			FROM %s ORDER BY id DESC LIMIT %d`, runsTable, max(limit-len(runs), 0)),
			[]any{&run.Command, &run.Started, &run.Ended, &run.Rows, &run.Deletes, &run.APICalls, &run.Error},
			func() { runs = append(runs, run) })
		return nil
	})
	return runs, err
}
