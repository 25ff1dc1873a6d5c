package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"source-salesforce/internal/rows"
)

// segmentBytes is the size at which a spool file is left for the next one.
// Each is parsed by one thread.
const segmentBytes = 8 << 20

// spool is the directory of the files that wait to be loaded.
type spool struct {
	dir  string
	last atomic.Int64
}

// newSpool empties the directory of what a killed run left. The caller of a
// writable one holds the writers' lock.
func newSpool(path string, readOnly bool) (*spool, error) {
	if readOnly {
		dir, err := os.MkdirTemp("", "source-salesforce-")
		return &spool{dir: dir}, err
	}
	dir := path + ".spool"
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	return &spool{dir: dir}, os.Mkdir(dir, 0o700)
}

func (s *spool) newSegment(l *layout) *segment {
	path := filepath.Join(s.dir, strconv.FormatInt(s.last.Add(1), 10)+".csv")
	g := &segment{path: path, layout: l, contents: contents{requirements: make([]columnRequirements, len(l.columns))}}
	if l.keys != nil {
		g.keys = s.newSegment(l.keys)
	}
	return g
}

// layout is the columns of a spool file. In SQL they are c0, c1 and so on, and
// come after these:
//
//	seq   the order of arrival
//	keep  null for a whole row; otherwise a 1 for each column that keeps its
//	      stored value and a 0 for each other, or tombstoneMask or removalMask
//	at, why  the row's _deleted_at and _deleted_by
type layout struct {
	columns []rows.Column
	purpose purpose
	// keys, if set, is the layout of a second file with the key columns alone.
	// It tells whether rows are new at a tenth of the cost of parsing them.
	keys *layout
}

// leadingCells is the number of cells that come before the columns of a layout.
const leadingCells = 4

type purpose uint8

const (
	upserting purpose = iota
	patching
	backfilling
	comparing
)

// tombstoneMask keeps every value, and adds no row.
const tombstoneMask = "x"

// contents sums up some spooled rows.
type contents struct {
	rows, bytes int64
	longestRow  int
	// firstSeq is the seq of the first row. The others follow it without gaps.
	firstSeq int64
	// partial is set if any row has a keep mask, and keepsValues if any of those is no tombstone.
	partial, keepsValues bool
	// deletes is set if any row is deleted.
	deletes bool
	// requirements has an entry for each column of the layout.
	requirements []columnRequirements
}

// include adds rows that follow those of c.
func (c *contents) include(other *contents) {
	if c.rows == 0 {
		c.firstSeq = other.firstSeq
	}
	c.rows += other.rows
	c.bytes += other.bytes
	c.longestRow = max(c.longestRow, other.longestRow)
	c.partial = c.partial || other.partial
	c.deletes = c.deletes || other.deletes
	c.keepsValues = c.keepsValues || other.keepsValues
	for i := range other.requirements {
		c.requirements[i].include(other.requirements[i])
	}
}

// segment is one spool file, or some consecutive rows of one.
type segment struct {
	path   string
	layout *layout
	// keys is the file of layout.keys, if there is one.
	keys *segment
	contents
	// isPart is set when the file may have rows besides those that contents counts.
	isPart bool
	// copiedBytes is the size of the stored rows that loading these would copy, if that was measured.
	copiedBytes int64
}

// part returns the rows from seq on. Their bytes stay those of the whole file, all of which is parsed.
func (g *segment) part(seq int64) *segment {
	part := *g
	part.isPart = true
	part.firstSeq = seq
	part.rows -= seq - g.firstSeq
	return &part
}

func (g *segment) endBefore(seq int64) { g.rows = seq - g.firstSeq }

// takes reports whether the encoded rows may be appended. A write that was
// cancelled leaves a gap in seq, which a segment must not have.
func (g *segment) takes(l *layout, e *encoder) bool {
	return g.layout == l && g.bytes < segmentBytes && e.firstSeq == g.firstSeq+g.rows
}

// append adds the encoded rows, or none of them. It opens the file each time, since
// thousands of streams may be under way and would run out of file descriptors.
func (g *segment) append(e *encoder) error {
	file, err := os.OpenFile(g.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(e.text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Truncate(g.path, g.bytes))
	}
	if g.keys != nil {
		if err := g.keys.append(e.keys); err != nil {
			return errors.Join(err, os.Truncate(g.path, g.bytes))
		}
	}
	g.include(&e.contents)
	return nil
}

func (g *segment) remove() error {
	if g.keys == nil {
		return os.Remove(g.path)
	}
	return errors.Join(os.Remove(g.path), g.keys.remove())
}

// segments is some files of one layout, in order.
type segments []*segment

func (gs segments) total() contents {
	sum := contents{requirements: make([]columnRequirements, len(gs[0].requirements))}
	for _, g := range gs {
		sum.include(&g.contents)
	}
	return sum
}

// linesDiffer reports whether the files can be read and repeat no line. Rows that
// have one text each then differ too, since equal texts are spooled alike but for their quotes.
func (gs segments) linesDiffer() bool {
	seen := map[string]bool{}
	for _, g := range gs {
		text, err := os.ReadFile(g.path)
		if err != nil {
			return false
		}
		for line := range strings.Lines(strings.ReplaceAll(string(text), string(spoolQuote), "")) {
			if seen[line] {
				return false
			}
			seen[line] = true
		}
	}
	return true
}

// globEscapes keeps DuckDB from reading a path as a pattern.
var globEscapes = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

// csvOptions tells DuckDB how the rows are written. equals goes between an option and
// its value. A file is not split between threads, since DuckDB can only guess where a
// row starts in text that has line breaks.
func (c *contents) csvOptions(equals string) string {
	longest := int64(max(c.longestRow+1024, 256<<10))
	options := [][2]string{
		{"auto_detect", "false"},
		{"header", "false"},
		{"delim", literal(string(spoolDelimiter))},
		{"quote", literal(string(spoolQuote))},
		{"escape", literal(string(spoolQuote))},
		{"new_line", `'\n'`},
		{"allow_quoted_nulls", "false"},
		{"parallel", "false"},
		{"max_line_size", strconv.FormatInt(longest, 10)},
		{"buffer_size", strconv.FormatInt(max(longest, min(c.bytes, 1<<20)), 10)},
	}
	return list(options, func(_ int, option [2]string) string { return option[0] + equals + option[1] })
}

// read returns the SQL that parses the files into the given types.
func (gs segments) read(types []sqlType) string {
	total := gs.total()
	// Successive parts of one file are read together.
	files := slices.CompactFunc(slices.Clone(gs), func(a, b *segment) bool { return a.path == b.path })
	source := fmt.Sprintf(`read_csv([%s], columns = {seq: 'BIGINT', keep: 'VARCHAR', "at": 'TIMESTAMPTZ', why: 'VARCHAR', %s}, hive_partitioning = false, %s)`,
		list(files, func(_ int, g *segment) string { return literal(globEscapes.Replace(g.path)) }),
		list(types, func(i int, t sqlType) string { return fmt.Sprintf("c%d: '%s'", i, t) }),
		total.csvOptions(" = "))
	if slices.ContainsFunc(gs, func(g *segment) bool { return g.isPart }) {
		last := gs[len(gs)-1]
		return fmt.Sprintf("(FROM %s WHERE seq >= %d AND seq < %d)", source, total.firstSeq, last.firstSeq+last.rows)
	}
	return source
}

// cell is the name of a layout's column in SQL.
func cell(i int) string { return "c" + strconv.Itoa(i) }

func cells(l *layout) string {
	return list(l.columns, func(i int, _ rows.Column) string { return cell(i) })
}

func columnNames(l *layout) string {
	return list(l.columns, func(_ int, column rows.Column) string { return ident(column.Name) })
}
