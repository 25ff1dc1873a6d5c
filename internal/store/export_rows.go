package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	// pieceBytes is the size at which a working file of CSV is handed on.
	pieceBytes = 16 << 20
	// firstPieceRows is how many rows are taken before their size is known.
	firstPieceRows = 128
	// csvOut is the dialect of PostgreSQL's COPY: an empty cell is null, and "" is empty text.
	csvOut = `FORMAT csv, HEADER false, DELIMITER ',', QUOTE '"', ESCAPE '"', NEW_LINE '\n', COMPRESSION none, USE_TMP_FILE false`
)

// ExportRows is some rows of an ExportTable, in no order.
type ExportRows struct {
	table      *ExportTable
	conditions []string
	// atMost bounds the number of rows.
	atMost int64
	sent   func(rows int64)
}

// All returns every row.
func (t *ExportTable) All() ExportRows {
	all := ExportRows{table: t, atMost: t.Rows, sent: func(int64) {}}
	if t.liveOnly {
		return all.where(deletedAtColumn + " IS NULL")
	}
	return all
}

func (r ExportRows) where(condition string) ExportRows {
	r.conditions = append(slices.Clone(r.conditions), condition)
	return r
}

// Watched returns the same rows, and has sent called with the number of those that have been written out.
func (r ExportRows) Watched(sent func(rows int64)) ExportRows {
	r.sent = sent
	return r
}

// KeyRange is the keys from From up to, but without, To, in the order of their bytes. An empty end is open.
type KeyRange struct{ From, To string }

// Within narrows the rows to those whose key is in the range.
func (r ExportRows) Within(keys KeyRange) ExportRows {
	if keys.From != "" {
		r = r.where(ident(r.table.Key) + " >= " + literal(keys.From))
	}
	if keys.To != "" {
		r = r.where(ident(r.table.Key) + " < " + literal(keys.To))
	}
	return r
}

// Split returns ranges, in order, that hold up to maxRows of the rows each and together
// cover every key. A table without a key has one range.
func (r ExportRows) Split(ctx context.Context, maxRows int64) (ranges []KeyRange, err error) {
	if r.table.Key == "" || r.atMost <= maxRows {
		return []KeyRange{{}}, nil
	}
	err = r.table.export.run(ctx, func(s *session) {
		ranges = []KeyRange{{}}
		var key string
		numbered := fmt.Sprintf("SELECT %s AS k, row_number() OVER (ORDER BY %[1]s) - 1 AS n %s", ident(r.table.Key), r.from())
		s.each(fmt.Sprintf("SELECT k FROM (%s) WHERE n > 0 AND n %% %d = 0 ORDER BY k", numbered, maxRows), []any{&key}, func() {
			ranges[len(ranges)-1].To = key
			ranges = append(ranges, KeyRange{From: key})
		})
	})
	return ranges, err
}

// Count returns the number of rows.
func (r ExportRows) Count(ctx context.Context) (count int64, err error) {
	err = r.table.export.run(ctx, func(s *session) { s.one("SELECT count(*) "+r.from(), &count) })
	return count, err
}

func (r ExportRows) from() string {
	if len(r.conditions) == 0 {
		return "FROM " + r.table.source()
	}
	return fmt.Sprintf("FROM %s WHERE %s", r.table.source(), strings.Join(r.conditions, " AND "))
}

func (r ExportRows) query() string {
	return fmt.Sprintf("SELECT %s %s", list(r.table.Columns, func(_ int, c ExportColumn) string { return c.value + " AS " + ident(c.Name) }), r.from())
}

// csvPiece is a working file that waits to be handed on.
type csvPiece struct {
	path string
	rows int64
}

// WriteCSV writes the rows with no header, in the dialect of PostgreSQL's COPY:
// an empty cell is null, "" is empty text, and times are in UTC. DuckDB makes
// the next piece while w takes the last.
func (r ExportRows) WriteCSV(ctx context.Context, w io.Writer) error {
	pieces := make(chan csvPiece)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(pieces)
		return r.makePieces(ctx, pieces)
	})
	group.Go(func() error {
		for piece := range pieces {
			if err := handOn(piece.path, w); err != nil {
				return err
			}
			r.sent(piece.rows)
		}
		return nil
	})
	return group.Wait()
}

func (r ExportRows) makePieces(ctx context.Context, pieces chan<- csvPiece) error {
	export := r.table.export
	span := firstPieceRows * max(r.table.endRowID/max(r.atMost, 1), 1)
	for next := int64(0); next < r.table.endRowID && r.atMost > 0; {
		piece := csvPiece{path: export.ScratchPath(".csv")}
		some := r.where(fmt.Sprintf("rowid >= %d AND rowid < %d", next, next+span))
		err := export.run(ctx, func(s *session) {
			piece.rows = s.execf("COPY (%s) TO %s (%s)", some.query(), literal(piece.path), r.table.csvOptions())
		})
		if err != nil {
			return explain(piece.path, err)
		}
		info, err := os.Stat(piece.path)
		if err != nil {
			return err
		}
		next += span
		span = nextSpan(span, info.Size())
		select {
		case pieces <- piece:
		case <-ctx.Done():
			return errors.Join(ctx.Err(), os.Remove(piece.path))
		}
	}
	return nil
}

func (t *ExportTable) csvOptions() string {
	quoted := t.without(func(column ExportColumn) bool { return !column.quoted }).Columns
	if len(quoted) == 0 {
		return csvOut
	}
	return csvOut + ", FORCE_QUOTE (" + list(quoted, func(_ int, column ExportColumn) string { return ident(column.Name) }) + ")"
}

// nextSpan aims at pieceBytes, given that the last span of row ids made so many bytes.
func nextSpan(span, bytes int64) int64 {
	const fastestGrowth = 8
	return max(min(span*pieceBytes/max(bytes, 1), span*fastestGrowth), 1)
}

// handOn copies a working file to w, and removes it.
func handOn(path string, w io.Writer) error {
	piece, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, piece)
	return errors.Join(err, piece.Close(), os.Remove(path))
}

// ParquetOptions shape a Parquet file.
type ParquetOptions struct {
	// FieldIDs has one id for each column, in order, or none.
	FieldIDs []int
	Metadata map[string]string
}

// WriteParquet writes the rows to one file, and returns their number.
func (r ExportRows) WriteParquet(ctx context.Context, path string, o ParquetOptions) (count int64, err error) {
	options := fmt.Sprintf("FORMAT parquet, USE_TMP_FILE false, ROW_GROUP_SIZE %d, ROW_GROUP_SIZE_BYTES '16MB'", rowGroupRows)
	if len(o.FieldIDs) > 0 {
		options += ", FIELD_IDS {" + list(r.table.Columns, func(i int, c ExportColumn) string { return fmt.Sprintf("%s: %d", literal(c.Name), o.FieldIDs[i]) }) + "}"
	}
	if keys := slices.Sorted(maps.Keys(o.Metadata)); len(keys) > 0 {
		options += ", KV_METADATA {" + list(keys, func(_ int, key string) string { return literal(key) + ": " + literal(o.Metadata[key]) }) + "}"
	}
	err = r.table.export.run(ctx, func(s *session) { count = s.execf("COPY (%s) TO %s (%s)", r.query(), literal(path), options) })
	if err == nil {
		r.sent(count)
	}
	return count, explain(path, err)
}
