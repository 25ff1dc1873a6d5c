package destination

import (
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"

	"source-salesforce/internal/rows"
	"source-salesforce/internal/scan"
)

// addAirbyteCells adds the cells of airbyteColumns.
func (s *stream) addAirbyteCells(m *message) {
	batch := &s.batch
	// add takes the buffer with a value appended. If nothing was appended, the cell is null.
	add := func(kind rows.Kind, text []byte) {
		cell := rows.Null
		if len(text) > len(batch.Buf) {
			start := len(batch.Buf)
			batch.Buf = text
			cell = batch.Canonical(kind, rows.Span(start, len(text)))
		}
		batch.Cells = append(batch.Cells, cell)
	}
	add(rows.Text, append(batch.Buf, uuid.NewString()...))
	add(rows.Timestamp, emittedAt(m).AppendFormat(batch.Buf, rows.TimestampLayout))
	if s.GenerationID == nil {
		add(rows.Integer, nil)
	} else {
		add(rows.Integer, strconv.AppendInt(batch.Buf, *s.GenerationID, 10))
	}
	meta := s.appendChanges(append(batch.Buf, `{"changes":`...), m)
	if s.SyncID != nil {
		meta = fmt.Appendf(meta, `,"sync_id":%d`, *s.SyncID)
	}
	add(rows.JSON, append(meta, '}'))
	extra, separator := batch.Buf, byte('{')
	for _, unknown := range s.unknown {
		s.warnOnce(string(unknown.key), "%s: %.80q is not in the catalog's schema, and goes into the column _airbyte_extra")
		extra = append(scan.AppendString(append(extra, separator), unknown.key), ':')
		extra = scan.AppendCompact(extra, rawOf(m.line, unknown.value))
		separator = ','
	}
	if len(s.unknown) > 0 {
		extra = append(extra, '}')
	}
	add(rows.JSON, extra)
}

// appendChanges appends the list of the changes that the source reported, and then of those made here.
func (s *stream) appendChanges(dst []byte, m *message) []byte {
	reported := []byte("[]")
	members(m.meta, func(key string, value []byte) {
		if key == "changes" && value[0] == '[' {
			reported = value
		}
	})
	dst = scan.AppendCompact(dst, reported)
	dst = dst[:len(dst)-len("]")]
	for _, c := range s.changes {
		if dst[len(dst)-1] != '[' {
			dst = append(dst, ',')
		}
		dst = scan.AppendString(append(dst, `{"field":`...), []byte(c.field))
		dst = fmt.Appendf(dst, `,"change":%q,"reason":%q}`, c.name, c.reason)
	}
	return append(dst, ']')
}

// emittedAt is the record's time or, where it has none that makes sense, now.
func emittedAt(m *message) time.Time {
	const year9999 = 253402214400000
	if ms, err := strconv.ParseFloat(string(m.emittedAt), 64); err == nil && 0 <= ms && ms < year9999 {
		return time.UnixMilli(int64(ms)).UTC()
	}
	return time.Now().UTC()
}
