package destination

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"source-salesforce/internal/rows"
	"source-salesforce/internal/scan"
)

// cellOf copies a value into the batch as a cell of the given kind, or as a
// misfit, which is stored as text, if it is not of that kind.
func cellOf(batch *rows.Batch, line []byte, v scan.Value, kind rows.Kind) rows.Cell {
	start := len(batch.Buf)
	if size := v.End - v.Start; size > rows.BatchBytes {
		// Leave room for the rest of the row, so that a long value is copied only once.
		batch.Buf = slices.Grow(batch.Buf, size+rows.BatchBytes)
	}
	var cell rows.Cell
	switch {
	case v.Type == scan.Null:
		return rows.Null
	case v.Type == scan.Nested || kind == rows.JSON:
		batch.Buf = scan.AppendCompact(batch.Buf, rawOf(line, v))
		cell = rows.Span(start, len(batch.Buf))
	case v.Escaped:
		batch.Buf = scan.Unescape(batch.Buf, line[v.Start:v.End])
		cell = rows.Span(start, len(batch.Buf))
	default:
		batch.Buf = append(batch.Buf, line[v.Start:v.End]...)
		cell = rows.PlainSpan(start, len(batch.Buf))
	}
	switch kind {
	case rows.Text, rows.JSON:
		return cell
	case rows.LocalTimestamp:
		kind = rows.Timestamp
	}
	cell = batch.Canonical(kind, cell)
	if cell.Misfit() {
		normalized := batch.Canonical(kind, batch.Store(normalizeSpelling(batch.Text(cell), kind)))
		if !normalized.Misfit() {
			return normalized
		}
	}
	return cell
}

// isHash reports that a value is text of the form that hash_fields gives.
func isHash(line []byte, v scan.Value) bool {
	return v.Type == scan.String && v.End-v.Start == 2*sha256.Size && len(bytes.TrimLeft(line[v.Start:v.End], "0123456789abcdef")) == 0
}
