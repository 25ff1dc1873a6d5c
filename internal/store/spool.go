package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
//	      stored value and a 0 for each other, or tombstoneMask
//	at, why  the row's _deleted_at and _deleted_by
type layout struct {
	columns []rows.Column
	purpose purpose
	// keys, if set, is the layout of a second file with the key columns alone.
	// It tells whether rows are new at a tenth of the cost of parsing them.
	keys *layout
}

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
	// bulkyBytes is the part of bytes that is in bulky rows.
	bulkyBytes int64
	// partial is set if any row has a keep.
	partial      bool
	requirements []columnRequirements
}

func (c *contents) include(other *contents) {
	c.rows, c.bytes, c.longestRow = c.rows+other.rows, c.bytes+other.bytes, max(c.longestRow, other.longestRow)
	c.partial, c.bulkyBytes = c.partial || other.partial, c.bulkyBytes+other.bulkyBytes
	for i := range other.requirements {
		c.requirements[i].include(other.requirements[i])
	}
}

// segment is one spool file.
type segment struct {
	path   string
	layout *layout
	keys   *segment
	contents
}

// append opens the file each time, as thousands of streams may be under way.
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

// globEscapes keeps DuckDB from reading a path as a pattern.
var globEscapes = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

// read returns the SQL that parses the files into the given types. A file is
// not split between threads, since DuckDB can only guess where a row starts in
// text that has line breaks.
func (gs segments) read(types []sqlType) string {
	longest := max(gs.total().longestRow+1024, 256<<10)
	return fmt.Sprintf(`read_csv([%s], columns = {seq: 'BIGINT', keep: 'VARCHAR', "at": 'TIMESTAMPTZ', why: 'VARCHAR', %s},
		auto_detect = false, header = false, delim = ',', quote = '"', escape = '"', new_line = '\n', allow_quoted_nulls = false,
		hive_partitioning = false, parallel = false, max_line_size = %d, buffer_size = %d)`,
		list(gs, func(_ int, g *segment) string { return literal(globEscapes.Replace(g.path)) }),
		list(types, func(i int, t sqlType) string { return fmt.Sprintf("c%d: '%s'", i, t) }),
		longest, max(longest, 1<<20))
}

// cell is the name of a layout's column in SQL.
func cell(i int) string { return "c" + strconv.Itoa(i) }

func cells(l *layout) string {
	return list(l.columns, func(i int, _ rows.Column) string { return cell(i) })
}

func columnNames(l *layout) string {
	return list(l.columns, func(_ int, column rows.Column) string { return ident(column.Name) })
}
