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
	wasteKey = "uncompacted_bytes"
	// commitDebt is for the part-filled blocks that a small commit leaves.
	commitWaste = 1 << 20
	// minLoopDebt keeps a run of commits to a small file from compacting after each.
	minLoopWaste = 8 * commitWaste
	// rowDebt is the least for a row that was replaced or removed.
	rowDebt = 512
	// toleratedShare is the part of the file that may be waste: one in so many.
	toleratedShare = 8
)

// rowBytes guesses the stored size of a row from those that arrived.
func (l *load) rowBytes() int64 {
	var rows, bytes int64 = 1, 0
	for _, g := range l.segments {
		rows, bytes = rows+g.rows, bytes+g.bytes
	}
	return max(rowDebt, bytes/rows/2)
}

// owe adds to the estimate, within the caller's transaction.
func (s *session) addWaste(bytes int64) {
	waste, _ := strconv.ParseInt(s.setting(wasteKey), 10, 64)
	s.waste = waste + bytes
	s.setSetting(wasteKey, strconv.FormatInt(s.waste, 10))
}

// checkpoint empties the write-ahead log, and reclaims the waste if there is enough of it.
func (s *session) checkpoint() {
	if !s.compactionDue() {
		s.unlimited("CHECKPOINT " + alias)
		return
	}
	if bulky := s.bulkyTables(); len(bulky) > 0 {
		s.compactOthers(bulky)
	} else {
		s.exec("RESET max_vacuum_tasks")
	}
	s.transaction(func() { s.setSetting(wasteKey, "0") })
	s.waste = 0
	s.unlimited("CHECKPOINT " + alias)
	s.always("SET max_vacuum_tasks = 0")
}

func (s *session) compactionDue() bool {
	info, err := os.Stat(s.path)
	return err == nil && s.waste*toleratedShare >= info.Size()
}
