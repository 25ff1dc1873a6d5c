package store

import (
	"bytes"
	"strconv"
	"sync"

	"source-salesforce/internal/rows"
)

// maxPooledBytes keeps the buffer of a huge row from staying around.
const maxPooledBytes = 4 << 20

// encoder turns rows into the text of a spool file.
type encoder struct {
	text     []byte
	columns  []rows.Column
	rowStart int
	// keys encodes for the layout's keys.
	keys *encoder
	contents
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func newEncoder(l *layout) *encoder {
	e := encoders.Get().(*encoder)
	*e = encoder{text: e.text[:0], columns: l.columns, contents: contents{requirements: append(e.requirements[:0], make([]columnRequirements, len(l.columns))...)}}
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
	e.rowStart, e.partial = len(e.text), e.partial || len(keep) > 0
	text := append(strconv.AppendInt(e.text, seq, 10), ',')
	text = append(append(append(append(text, keep...), ','), at...), ',')
	if by != "" {
		text = appendQuoted(text, []byte(by))
	}
	e.text = text
}

// cells writes a row's columns, from the one at position first.
func (e *encoder) cells(batch *rows.Batch, row []rows.Cell, first int) {
	text, columns, requirements := e.text, e.columns[first:], e.requirements[first:]
	for i, cell := range row {
		text = append(text, ',')
		if cell.IsNull() {
			continue
		}
		value, kind := batch.Text(cell), columns[i].Kind
		if cell.Misfit() {
			requirements[i].text = true
		} else if kind != rows.Text {
			requirements[i].observe(kind, value)
		}
		switch {
		case !cell.Plain():
			text = appendQuoted(text, value)
		case kind == rows.Text || kind == rows.JSON || cell.Misfit():
			text = append(append(append(text, '"'), value...), '"')
		default:
			text = append(text, value...)
		}
	}
	e.text = text
}

// flag writes the column that says whether the row is deleted.
func (e *encoder) flag(i int, deleted bool) {
	e.text = strconv.AppendBool(append(e.text, ','), deleted)
	if e.columns[i].Kind != rows.Boolean {
		e.requirements[i].text = true
	}
}

func (e *encoder) end() {
	e.text = append(e.text, '\n')
	size := len(e.text) - e.rowStart
	e.rows, e.bytes, e.longestRow = e.rows+1, int64(len(e.text)), max(e.longestRow, size)
	if size > bulkyRowBytes {
		e.bulkyBytes += int64(size)
	}
}

func appendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	for {
		quote := bytes.IndexByte(text, '"')
		if quote < 0 {
			return append(append(dst, text...), '"')
		}
		dst, text = append(append(dst, text[:quote+1]...), '"'), text[quote+1:]
	}
}
