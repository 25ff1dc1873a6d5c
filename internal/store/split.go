package store

// The queue bounds a commit by the bytes that arrived. But a short row can make a
// merge copy a long stored one: a partial row keeps the stored values, and with a
// history every tombstone and patch adds a whole version. Such work is measured
// before it is loaded, and cut into pieces that commit one after another. Its
// state goes with the last piece, so it still never gets ahead of its rows.

import (
	"context"
	"fmt"
	"slices"
)

// splitByCopiedBytes returns the same work in pieces that each copy about stepBytes of stored rows at most.
func (db *DB) splitByCopiedBytes(ctx context.Context, taken []*pendingWrites) (pieces []*pendingWrites) {
	for _, pending := range taken {
		if !slices.ContainsFunc(pending.segments, pending.writer.copiesStoredRows) {
			pieces = append(pieces, pending)
			continue
		}
		split := []*pendingWrites{pending}
		// If the measuring fails, the work stays whole, and loading it reports whatever is wrong.
		_ = db.file.use(ctx, func(s *session) error {
			var measured []*pendingWrites
			s.withEnoughMemory(func() { measured = s.split(pending) })
			if s.err == nil {
				split = measured
			}
			return nil
		})
		pieces = append(pieces, split...)
	}
	return pieces
}

func (w *Writer) copiesStoredRows(g *segment) bool {
	if w.keepsHistory() {
		return g.partial || g.layout.purpose == patching
	}
	return g.keepsValues
}

func (s *session) split(pending *pendingWrites) (pieces []*pendingWrites) {
	var piece segments
	var bytes int64
	for _, g := range pending.segments {
		for _, part := range s.cut(pending.writer, g) {
			if bytes > 0 && bytes+part.copiedBytes > stepBytes {
				pieces = append(pieces, &pendingWrites{writer: pending.writer, segments: piece})
				piece = nil
				bytes = 0
			}
			piece = append(piece, part)
			bytes += part.copiedBytes
		}
	}
	last := *pending
	last.segments = piece
	return append(pieces, &last)
}

// cut returns the segment in parts that each copy about stepBytes, or one longer row.
func (s *session) cut(w *Writer, g *segment) []*segment {
	table := s.table(w.fullName)
	if w.table.Replace {
		table = s.table(w.incoming)
	}
	if table == nil || !w.copiesStoredRows(g) {
		return []*segment{g}
	}
	var sameKey, keyCells []string
	for _, name := range w.table.Key {
		column := table.column(name)
		if column == nil {
			return []*segment{g}
		}
		// The table has not been widened for these rows yet, so they are read as text.
		key := cell(g.layout.index(name))
		keyCells = append(keyCells, key)
		sameKey = append(sameKey, fmt.Sprintf("o.%s = TRY_CAST(s.%s AS %s)", ident(name), key, column.sqlType))
	}
	spooled := segments{g}.read(slices.Repeat([]sqlType{varchar}, len(g.layout.columns)))
	// The stored rows are found first, so that only those have their long values read.
	s.execf("CREATE OR REPLACE TEMP TABLE %s AS SELECT o.rowid AS row_id, s.seq FROM %s o JOIN (SELECT min(seq) AS seq, %s FROM %s GROUP BY ALL) s ON %s",
		matches, table.fullName, list(keyCells, asIs), spooled, joined(sameKey, " AND ", asIs))
	parts := []*segment{g.part(g.firstSeq)}
	var seq, bytes int64
	s.each(fmt.Sprintf("SELECT m.seq, o.bytes FROM (SELECT rowid AS row_id, %s::BIGINT AS bytes FROM %s o WHERE %s) o JOIN %s m USING (row_id) ORDER BY m.seq",
		rowSize(table), table.fullName, s.isMatch("true"), matches), []any{&seq, &bytes}, func() {
		last := parts[len(parts)-1]
		if last.copiedBytes > 0 && last.copiedBytes+bytes > stepBytes && seq > last.firstSeq {
			last.endBefore(seq)
			last = g.part(seq)
			parts = append(parts, last)
		}
		last.copiedBytes += bytes
	})
	return parts
}

func asIs(_ int, text string) string { return text }
