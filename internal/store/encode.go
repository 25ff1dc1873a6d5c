package store

import (
	"bytes"
	"slices"
	"strconv"
	"sync"

	"source-salesforce/internal/rows"
)

// maxPooledBytes keeps the buffer of a huge row from staying around.
const maxPooledBytes = 4 << 20

// DuckDB compresses a row group, and lets go of it, when it is full or committed.
// Long rows never fill one, so a commit holds them all in memory, and their
// commits have to be smaller. A row of up to plainRowBytes counts against the
// queue's limits with its size, and a longer one with proportionally more, up to
// maxWeightFactor times its size.
const (
	plainRowBytes   = 2 << 10
	maxWeightFactor = 4
)

func rowWeight(size int64) int64 {
	return min(max(size, size*size/plainRowBytes), maxWeightFactor*size)
}

// A spool file is CSV with control bytes for its punctuation. Plain text has none, and
// so needs no quotes, and the quotes of a JSON value need not be doubled and undone again.
const (
	spoolDelimiter = '\t'
	spoolQuote     = '\x1f'
)

// encoder turns rows into the text of a spool file.
type encoder struct {
	text     []byte
	columns  []rows.Column
	rowStart int
	// weight is the sum of the rows' rowWeight.
	weight int64
	// keys writes the second file of a layout that has one, with the key columns alone.
	keys *encoder
	contents
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func newEncoder(l *layout) *encoder {
	e := encoders.Get().(*encoder)
	requirements := append(e.requirements[:0], make([]columnRequirements, len(l.columns))...)
	*e = encoder{text: e.text[:0], columns: l.columns, contents: contents{requirements: requirements}}
	if l.keys != nil {
		e.keys = newEncoder(l.keys)
	}
	return e
}

func (e *encoder) recycle() {
	if e.keys != nil {
		e.keys.recycle()
	}
	if cap(e.text) <= maxPooledBytes {
		encoders.Put(e)
	}
}

// begin starts a row. See layout for the arguments.
func (e *encoder) begin(seq int64, keep, at []byte, by rows.DeletedBy) {
	e.rowStart = len(e.text)
	if e.rows == 0 {
		e.firstSeq = seq
	}
	if len(keep) > 0 {
		e.partial = true
		e.keepsValues = e.keepsValues || !isTombstoneMask(string(keep))
	}
	text := append(strconv.AppendInt(e.text, seq, 10), spoolDelimiter)
	text = append(append(text, keep...), spoolDelimiter)
	text = append(append(text, at...), spoolDelimiter)
	if by != "" {
		e.deletes = true
		text = appendQuoted(text, []byte(by))
	}
	e.text = text
}

// cells writes a row's columns, from the one at position first.
func (e *encoder) cells(batch *rows.Batch, row []rows.Cell, first int) {
	text, columns, requirements := e.text, e.columns[first:], e.requirements[first:]
	for i, cell := range row {
		text = append(text, spoolDelimiter)
		if cell.IsNull() {
			continue
		}
		value, kind := batch.Text(cell), columns[i].Kind
		if cell.Misfit() {
			requirements[i].text = true
		} else if kind != rows.Text {
			requirements[i].observe(kind, value)
		}
		// Empty text needs quotes to differ from null.
		if cell.Plain() && len(value) > 0 && len(value) <= rows.BatchBytes {
			text = append(text, value...)
		} else {
			text = appendQuoted(text, value)
		}
	}
	e.text = text
}

// flag writes the column that says whether the row is deleted.
func (e *encoder) flag(i int, deleted bool) {
	e.text = strconv.AppendBool(append(e.text, spoolDelimiter), deleted)
	if e.columns[i].Kind != rows.Boolean {
		e.requirements[i].text = true
	}
}

// end finishes the row, and counts it.
func (e *encoder) end() {
	e.text = append(e.text, '\n')
	size := len(e.text) - e.rowStart
	e.rows++
	e.bytes = int64(len(e.text))
	e.longestRow = max(e.longestRow, size)
	e.weight += rowWeight(int64(size))
}

// appendQuoted writes a CSV field in quotes.
func appendQuoted(dst, text []byte) []byte {
	if len(text) > rows.BatchBytes {
		// Growing by steps would leave several copies of a long value for the collector.
		dst = slices.Grow(dst, len(text)+bytes.Count(text, []byte{spoolQuote})+rows.BatchBytes)
	}
	dst = append(dst, spoolQuote)
	for {
		quote := bytes.IndexByte(text, spoolQuote)
		if quote < 0 {
			return append(append(dst, text...), spoolQuote)
		}
		dst = append(append(dst, text[:quote+1]...), spoolQuote)
		text = text[quote+1:]
	}
}
