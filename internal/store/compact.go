package store

// A replaced row stays in its row group until the whole group is gone, and every
// checkpoint starts a new group. DuckDB's own vacuum mends both, but it rewrites
// everything at once, so the file doubles, and it fills groups by rows and not by
// bytes, so long rows take gigabytes of memory. It is therefore turned off.
//
// Instead each commit adds to an estimate of wasted bytes and notes its tables.
// Once the estimate is a fair share of the file, those tables are examined, and the
// live rows of sparse or tiny row groups are moved to the end of their table.
// That is done a few megabytes at a time, with a checkpoint after each step,
// so a step reuses the space that the one before it freed.
//
// A step deletes and inserts the same rows in one transaction. It can therefore be
// interrupted anywhere, and never changes what a table holds.

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
)

const (
	wasteKey         = "uncompacted_bytes"
	writtenTablesKey = "uncompacted_tables"
	// commitWaste stands for the part-filled blocks that a small commit leaves.
	commitWaste = 1 << 20
	// minLoopWaste keeps a run of commits to a small file from compacting after each.
	minLoopWaste = 8 * commitWaste
	// minRowWaste is the least that a replaced or removed row counts for.
	minRowWaste = 512
	// Tables are examined when the estimate reaches one in toleratedShare of the file's bytes.
	toleratedShare = 8
)

// rowBytes guesses the size of a replaced row from the rows that arrived.
func (l *load) rowBytes() int64 {
	var rows, bytes int64
	for _, g := range l.segments {
		rows += g.rows
		bytes += max(g.bytes, g.copiedBytes)
	}
	return max(minRowWaste, bytes/max(rows, 1))
}

// addWaste adds to the estimate, within the caller's transaction.
func (s *session) addWaste(bytes int64) {
	saved, _ := strconv.ParseInt(s.setting(wasteKey), 10, 64) // A file that has no estimate starts at 0.
	s.waste = saved + bytes
	s.setSetting(wasteKey, strconv.FormatInt(s.waste, 10))
}

// noteWrittenTables lists the tables of the loads for the next compaction, within
// the caller's transaction. That spares it looking at thousands that are unchanged.
func (s *session) noteWrittenTables(loads []*load) {
	var written [][2]string
	for _, l := range loads {
		if l.empty || len(l.segments) == 0 && l.replaced == 0 {
			continue
		}
		written = append(written, [2]string{l.fullName.schema, l.fullName.name})
		if l.history != nil {
			written = append(written, [2]string{l.history.fullName.schema, l.history.fullName.name})
		}
	}
	if len(written) == 0 {
		return
	}
	noted := s.writtenTables()
	written = slices.DeleteFunc(written, func(name [2]string) bool { return slices.Contains(noted, name) })
	if len(written) > 0 {
		text, err := json.Marshal(append(noted, written...))
		s.fail(err)
		s.setSetting(writtenTablesKey, string(text))
	}
}

// writtenTables returns a schema and a name for each noted table.
func (s *session) writtenTables() (names [][2]string) {
	// If the list is missing or damaged, a table is examined after its next write.
	_ = json.Unmarshal([]byte(s.setting(writtenTablesKey)), &names)
	return names
}

func (s *session) compactionDue() bool {
	info, err := os.Stat(s.path)
	return err == nil && s.waste*toleratedShare >= info.Size()
}

// checkpoint empties the write-ahead log, and compacts if that is due.
func (s *session) checkpoint() {
	if !s.compactionDue() {
		s.execUnlimited("CHECKPOINT " + alias)
		return
	}
	tables := slices.Concat(bookkeepingTables, s.companionTables())
	for _, name := range s.writtenTables() {
		tables = append(tables, qualifiedName{name[0], name[1]})
	}
	s.transaction(func() {
		s.setSetting(wasteKey, "0")
		s.setSetting(writtenTablesKey, "[]")
	})
	s.waste = 0
	// This drops the row groups that have no live rows, which renumbers the rows after them.
	s.execUnlimited("CHECKPOINT " + alias)
	if s.err != nil {
		return
	}
	s.compact(tables)
	if s.err != nil && !failsWholeFile(s.err) {
		s.options.Log.Warnf("%s could not be compacted, and keeps its size: %v", s.path, s.err)
		s.err = nil
	}
}

// compact moves rows in steps of about stepBytes. Small tables share a step,
// because a checkpoint of a file with many tables is slow.
func (s *session) compact(tables []qualifiedName) {
	indexed := s.indexedTables()
	var step []rowRange
	var bytes int64
	for _, p := range tables {
		// DuckDB never drops a row group of a table that has an index, so moving its rows would only add to it.
		if !s.has(p) || !s.mayCompact(p) || indexed[p.folded()] {
			continue
		}
		// Going backwards keeps the rowids that are still to be moved as they were.
		for _, moved := range slices.Backward(s.rangesToMove(p)) {
			if bytes+moved.bytes > stepBytes {
				s.moveToEnd(step)
				step = nil
				bytes = 0
			}
			step = append(step, moved)
			bytes += moved.bytes
		}
	}
	s.moveToEnd(step)
}

func (s *session) indexedTables() map[qualifiedName]bool {
	indexed := map[qualifiedName]bool{}
	var p qualifiedName
	s.each(fmt.Sprintf("SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = '%s' AND index_count > 0", alias),
		[]any{&p.schema, &p.name}, func() { indexed[p.folded()] = true })
	return indexed
}

func (s *session) moveToEnd(step []rowRange) {
	if len(step) == 0 {
		return
	}
	s.withEnoughMemory(func() {
		s.transaction(func() {
			for _, moved := range step {
				s.execf("INSERT INTO %[1]s FROM %[1]s WHERE %[2]s; DELETE FROM %[1]s WHERE %[2]s", moved.table, moved.condition())
			}
		})
	})
	s.execUnlimited("CHECKPOINT " + alias)
}
