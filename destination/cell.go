package destination

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"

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
		batch.Buf = appendCompact(batch.Buf, rawOf(line, v))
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

// appendCompact appends valid JSON without its white space.
func appendCompact(dst, value []byte) []byte {
	if value[0] == '"' || !bytes.ContainsAny(value, " \t\r") {
		return append(dst, value...)
	}
	compact := bytes.NewBuffer(dst)
	_ = json.Compact(compact, value)
	return compact.Bytes()
}

var (
	dateAndClock = regexp.MustCompile(`^(\d{4}-\d\d-\d\d) `)
	hourOffset   = regexp.MustCompile(`:\d\d(\.\d+)?[+-]\d\d$`)
	midnight     = regexp.MustCompile(`[T ]00:00:00(\.0+)?(Z|\+00:?00)?$`)
)

// normalizeSpelling rewrites what databases print, such as 1 for true or a space
// for the T of a timestamp, into the spelling that the protocol asks for.
func normalizeSpelling(text []byte, kind rows.Kind) []byte {
	const longest = 64
	switch {
	case len(text) > longest:
		return nil
	case kind == rows.Boolean && (string(text) == "0" || string(text) == "1"):
		return strconv.AppendBool(nil, text[0] == '1')
	case kind == rows.Boolean:
		return bytes.ToLower(text)
	case kind == rows.Date:
		return midnight.ReplaceAll(text, nil)
	}
	text = dateAndClock.ReplaceAll(bytes.ToUpper(text), []byte("${1}T"))
	switch {
	case kind == rows.Timestamp && len(text) == len("2006-01-02"):
		return append(text, "T00:00:00"...)
	case hourOffset.Match(text):
		return append(text, ":00"...)
	}
	return text
}
