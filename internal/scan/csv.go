package scan

import (
	"bytes"
	"errors"
	"io"
	"math/bits"

	"source-salesforce/internal/rows"
)

// ErrBadCSV is returned for a quote where CSV allows none.
var ErrBadCSV = errors.New("invalid CSV: a quote is out of place")

// CSVRow scans the record in b.Buf[pos:end], appends its cells to b.Cells and
// returns where the next one starts. An empty cell is null. A record counts
// only with its line ending: without one the error is io.ErrUnexpectedEOF. On
// any error b.Cells is as it was.
func CSVRow(b *rows.Batch, pos, end int) (next int, err error) {
	buf, cells := b.Buf[:end], b.Cells
	for pos < len(buf) {
		cells, pos = plainCells(cells, buf, pos)
		var cell rows.Cell
		if buf[pos] != '"' {
			cell, pos = bareCell(buf, pos)
		} else if stop := nextSpecial(buf, pos+1); stop+1 < len(buf) && buf[stop] == '"' && buf[stop+1] != '"' {
			cell, pos = rows.PlainSpan(pos+1, stop), stop+1
		} else {
			cell, pos = quotedCell(b, buf, pos+1)
		}
		if cell.Len() == 0 {
			cell = rows.Null
		}
		cells = append(cells, cell)
		if pos < len(buf) && buf[pos] == ',' {
			pos++
			continue
		}
		if pos < len(buf) && buf[pos] == '\r' {
			pos++
		}
		if pos == len(buf) {
			break
		}
		if buf[pos] != '\n' {
			return 0, ErrBadCSV
		}
		b.Cells = cells
		return pos + 1, nil
	}
	return 0, io.ErrUnexpectedEOF
}

// plainCells takes cells for as long as each is plain text in quotes with another
// quoted cell after it, as nearly all of Salesforce's are. It returns where the first
// other one starts. It finds the quotes of many cells at once, so that the search
// for one cell's end does not wait for that of the cell before.
func plainCells(cells []rows.Cell, buf []byte, pos int) ([]rows.Cell, int) {
	const (
		stepBytes = 64
		// seam is what stands between two such cells. A window has room for one that starts at a step's last byte.
		seam        = `","`
		windowBytes = stepBytes + len(seam)
	)
	if buf[pos] != '"' {
		return cells, pos
	}
	// passed has the bits of a seam that reaches into the next step.
	var passed uint64
	for at := pos + 1; at+windowBytes <= len(buf); at += stepBytes {
		window := (*[windowBytes]byte)(buf[at:])
		found := specialBits((*[stepBytes]byte)(window[:])) &^ passed
		passed = 0
		for found != 0 {
			i := bits.TrailingZeros64(found)
			if string(window[i:i+len(seam)]) != seam {
				return cells, pos
			}
			cell := rows.PlainSpan(pos+1, at+i)
			if pos+1 == at+i {
				cell = rows.Null
			}
			cells = append(cells, cell)
			pos = at + i + len(seam) - 1
			// These clear the seam's two quotes, which are the lowest bits.
			found &= found - 1
			found &= found - 1
			passed = 0b111 >> uint(stepBytes-i)
		}
	}
	return cells, pos
}

func bareCell(buf []byte, start int) (rows.Cell, int) {
	size := bytes.IndexAny(buf[start:], ",\n\"")
	if size < 0 {
		return rows.Null, len(buf)
	}
	stop := start + size
	if size > 0 && buf[stop] == '\n' && buf[stop-1] == '\r' {
		stop--
	}
	return rows.Span(start, stop), stop
}

// quotedCell reads up to and past the closing quote. Text with doubled quotes
// is rebuilt at the end of b.Buf, so that a cut record can be scanned again.
func quotedCell(b *rows.Batch, buf []byte, start int) (rows.Cell, int) {
	rebuilt := len(b.Buf)
	for pos := start; ; {
		size := bytes.IndexByte(buf[pos:], '"')
		stop := pos + size
		switch {
		case size < 0 || stop+1 == len(buf):
			return rows.Null, len(buf)
		case buf[stop+1] == '"':
			b.Buf = append(b.Buf, buf[pos:stop+1]...)
			pos = stop + 2
		case pos == start:
			return rows.Span(start, stop), stop + 1
		default:
			b.Buf = append(b.Buf, buf[pos:stop]...)
			return rows.Span(rebuilt, len(b.Buf)), stop + 1
		}
	}
}
