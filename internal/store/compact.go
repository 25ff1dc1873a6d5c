package store

import (
	"os"
	"strconv"
)

// Left to itself, DuckDB merges part-filled row groups at every checkpoint,
// which has a large load compress many rows twice and a small one rewrite far
// more than it changed. So the store keeps an estimate of the bytes that have
// gone to waste, and compacts when they are a fair share of the file.
const (
	debtKey = "uncompacted_bytes"
	// commitDebt is for the part-filled blocks that a small commit leaves.
	commitDebt = 1 << 20
	// rowDebt is for a row that was replaced or removed.
	rowDebt = 512
	// toleratedShare is the part of the file that may be waste: one in so many.
	toleratedShare = 8
)

// owe adds to the estimate, within the caller's transaction.
func (s *session) owe(bytes int64) {
	debt, _ := strconv.ParseInt(s.setting(debtKey), 10, 64)
	s.debt = debt + bytes
	s.setSetting(debtKey, strconv.FormatInt(s.debt, 10))
}

// checkpoint empties the write-ahead log, and reclaims the waste if there is enough of it.
func (s *session) checkpoint() {
	if !s.indebted() {
		s.exec("CHECKPOINT " + alias)
		return
	}
	s.exec("RESET max_vacuum_tasks")
	s.transaction(func() { s.setSetting(debtKey, "0") })
	s.debt = 0
	s.withRoom(func() { s.exec("CHECKPOINT " + alias) })
	s.always("SET max_vacuum_tasks = 0")
}

func (s *session) indebted() bool {
	info, err := os.Stat(s.path)
	return err == nil && s.debt*toleratedShare >= info.Size()
}

// minLoopDebt keeps a run of small commits to a small file from compacting after each.
const minLoopDebt = 8 * commitDebt
