package store

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Run is the record of one command.
type Run struct {
	Command                 string
	Started, Ended          time.Time
	Rows, Deletes, APICalls int64
	Error                   string
}

// RecordRun adds a run to the record, which keeps the last thousand.
func (db *DB) RecordRun(ctx context.Context, run Run) error {
	return db.update(ctx, func(s *session) {
		s.exec(fmt.Sprintf("INSERT INTO %s SELECT coalesce(max(id), 0) + 1, ?, ?, ?, ?, ?, ?, nullif(?, '') FROM %[1]s", runsTable),
			run.Command, run.Started, run.Ended, run.Rows, run.Deletes, run.APICalls, strings.ToValidUTF8(run.Error, "?"))
		s.execf("DELETE FROM %s WHERE id <= (SELECT max(id) FROM %[1]s) - %d", runsTable, maxRuns)
		s.addWaste(commitWaste)
	})
}

// Runs returns up to limit runs, the newest first.
func (db *DB) Runs(ctx context.Context, limit int) (runs []Run, err error) {
	err = db.file.use(ctx, func(s *session) error {
		if !s.has(runsTable) {
			return nil
		}
		var run Run
		s.each(fmt.Sprintf(`SELECT command, started_at, ended_at, rows_written, rows_deleted, api_calls, coalesce(error, '')
			FROM %s ORDER BY id DESC LIMIT %d`, runsTable, max(limit, 0)),
			[]any{&run.Command, &run.Started, &run.Ended, &run.Rows, &run.Deletes, &run.APICalls, &run.Error},
			func() { runs = append(runs, run) })
		return nil
	})
	return runs, err
}
