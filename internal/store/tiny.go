package store

// Most objects of an org have a few rows. For those, DuckDB takes longer to plan an
// INSERT from read_csv, with a type to parse for each column, than to store the rows.
// COPY takes its types from the table and a third of the time. It cannot skip or
// compute a column, so it gets a file that has the table's columns alone.

import (
	"bytes"
	"os"
	"time"
)

// tinyLoadBytes is the size up to which the spooled rows of a table count as a few.
const tinyLoadBytes = 256 << 10

// copyTiny adds the rows as insert would, and reports whether it has. It leaves them
// to insert if they are many, if any is deleted, or if there is no room for its file.
func (l *load) copyTiny(gs segments) bool {
	s, g := l.s, gs[0]
	if len(gs) > 1 || g.bytes > tinyLoadBytes || g.isPart || g.deletes || s.access != forWriting {
		return false
	}
	spooled, err := os.ReadFile(g.path)
	if err != nil {
		return false
	}
	now := s.nextTick()
	path := g.path + ".copy"
	defer func() { _ = os.Remove(path) }() // Close removes the directory
	if err := os.WriteFile(path, withLeadingCell(spooled, now.UTC().Format(time.RFC3339Nano)), 0o600); err != nil {
		return false
	}
	l.changes.Written += s.execf("COPY %s (_synced_at, %s) FROM %s (FORMAT csv, %s)",
		l.target.fullName, columnNames(l.layout), literal(globEscapes.Replace(path)), g.csvOptions(" "))
	l.empty = false
	l.addVersions(timeLiteral(now))
	return true
}

// withLeadingCell gives each spooled row one cell in place of those that come before its columns.
func withLeadingCell(spooled []byte, cell string) (rewritten []byte) {
	quoted := false
	for line := range bytes.Lines(spooled) {
		if !quoted {
			rewritten = append(append(rewritten, cell...), spoolDelimiter)
			for range leadingCells {
				_, line, _ = bytes.Cut(line, []byte{spoolDelimiter})
			}
		}
		rewritten = append(rewritten, line...)
		// A line break after an odd number of quotes is part of a value.
		if bytes.Count(line, []byte{spoolQuote})%2 == 1 {
			quoted = !quoted
		}
	}
	return rewritten
}

// fillsManyTinyTables reports that the loads are mostly new tables, with a few rows each.
func fillsManyTinyTables(loads []*load) bool {
	const manyTables = 20
	var created, weight int64
	for _, l := range loads {
		weight += l.weight
		if l.copiedFromBlueprint {
			created++
		}
	}
	return created >= manyTables && weight < created*tinyLoadBytes
}

// checkpointedPlainly is checkpointed without the compression that has to study
// each column first, which for a few rows takes longer than all the rest.
func (s *session) checkpointedPlainly(action func()) {
	s.exec("SET disabled_compression_methods = 'fsst,alp,alprd,dictionary,rle,bitpacking'")
	s.checkpointed(action)
	s.execAlways("RESET disabled_compression_methods")
}
