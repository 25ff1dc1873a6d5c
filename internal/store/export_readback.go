package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
)

// ShapeError says that a copy of a table cannot be compared row by row: its
// columns are not the table's, or it cannot be parsed.
type ShapeError struct{ Reason string }

func (e *ShapeError) Error() string { return e.Reason }

// Readback gathers the rows of a copy of a table, to set them against the
// file's. It keeps a key and a hash of each, which DuckDB spills to disk.
type Readback struct {
	// Table has the columns that are wanted, in order.
	Table *ExportTable

	hashes string
	added  func(rows int64)
}

// NewReadback starts an empty Readback, which calls added as rows come.
func (t *ExportTable) NewReadback(ctx context.Context, added func(rows int64)) (*Readback, error) {
	b := &Readback{Table: t, hashes: t.export.scratchTable(), added: added}
	return b, t.export.run(ctx, func(s *session) { s.execf("CREATE TABLE %s (k VARCHAR, h UBIGINT)", b.hashes) })
}

// Close frees what was gathered.
func (b *Readback) Close() { b.Table.export.dropScratchTable(b.hashes) }

// ScratchPath returns a new name for a working file, such as a download.
func (b *Readback) ScratchPath(extension string) string { return b.Table.export.ScratchPath(extension) }

// keyAndHash is the select list of the columns k and h.
func (t *ExportTable) keyAndHash(value func(int, ExportColumn) string) string {
	key := "''"
	if i := slices.IndexFunc(t.Columns, func(column ExportColumn) bool { return column.Name == t.Key }); i >= 0 {
		key = value(i, t.Columns[i])
	}
	return fmt.Sprintf("%s AS k, %s AS h", key, t.rowHash(value))
}

func (b *Readback) add(ctx context.Context, source string, value func(int, ExportColumn) string) error {
	var count int64
	err := b.Table.export.run(ctx, func(s *session) {
		count = s.execf("INSERT INTO %s SELECT %s FROM %s", b.hashes, b.Table.keyAndHash(value), source)
	})
	b.added(count)
	return asShapeError(err)
}

// asShapeError blames the copy for a failure to parse it. DuckDB's own words are left out, as they quote values.
func asShapeError(err error) error {
	_, fromDuckDB := errors.AsType[*duckdb.Error](err)
	if !fromDuckDB || isType(err, duckdb.ErrorTypeOutOfMemory, duckdb.ErrorTypeFatal, duckdb.ErrorTypeInterrupt) || diskFull.MatchString(err.Error()) {
		return err
	}
	return &ShapeError{"it is damaged, or holds values that are not of their columns' types"}
}

// maxRecordBytes keeps a stray quote from drawing the rest of a file into memory.
// An object's long text fields have 1,638,400 characters between them.
const maxRecordBytes = 64 << 20

// AddCSV takes rows in the dialect of ExportRows.WriteCSV.
func (b *Readback) AddCSV(ctx context.Context, r io.Reader) error {
	buffer := make([]byte, 0, 64<<10)
	for {
		n, err := io.ReadFull(r, buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
		if err == io.EOF || err == io.ErrUnexpectedEOF { // a wrapped one is the reader's own failure
			return b.addPiece(ctx, buffer)
		}
		if err != nil {
			return err
		}
		end := wholeRecords(buffer)
		if end == 0 && len(buffer) >= maxRecordBytes {
			return &ShapeError{"it has a quote that is never closed"}
		}
		if len(buffer) < pieceBytes || end == 0 {
			buffer = slices.Grow(buffer, len(buffer))
			continue
		}
		if err := b.addPiece(ctx, buffer[:end]); err != nil {
			return err
		}
		buffer = buffer[:copy(buffer, buffer[end:])]
	}
}

// wholeRecords returns the length of the CSV's complete records.
func wholeRecords(csv []byte) int {
	quote := []byte{'"'}
	quotes := bytes.Count(csv, quote)
	for end := len(csv); ; {
		lineEnd := bytes.LastIndexByte(csv[:end], '\n')
		quotes -= bytes.Count(csv[lineEnd+1:end], quote)
		if lineEnd < 0 || quotes%2 == 0 {
			return lineEnd + 1
		}
		end = lineEnd
	}
}

func (b *Readback) addPiece(ctx context.Context, csv []byte) error {
	if len(csv) == 0 {
		return nil
	}
	path := b.ScratchPath(".csv")
	defer func() { _ = os.Remove(path) }()
	if err := os.WriteFile(path, csv, 0o600); err != nil {
		return explain(path, err)
	}
	source := fmt.Sprintf(`read_csv(%s, columns = {%s}, auto_detect = false, header = false, delim = ',', quote = '"', escape = '"', new_line = '\n',
		allow_quoted_nulls = false, hive_partitioning = false, parallel = false, max_line_size = %d, buffer_size = %[3]d)`,
		literal(globEscapes.Replace(path)), list(b.Table.Columns, func(i int, c ExportColumn) string { return fmt.Sprintf("%s: '%s'", cell(i), c.sqlType()) }), len(csv)+1024)
	return b.add(ctx, source, func(i int, _ ExportColumn) string { return cell(i) })
}

func readParquet(path string) string {
	return fmt.Sprintf("read_parquet(%s, hive_partitioning = false)", literal(globEscapes.Replace(path)))
}

// AddParquet takes the rows of a file that has the wanted columns, by name and type. It may have others.
func (b *Readback) AddParquet(ctx context.Context, path string) error {
	found := newShape(qualifiedName{})
	err := b.Table.export.run(ctx, func(s *session) {
		var column storedColumn
		s.each("SELECT column_name, column_type FROM (DESCRIBE FROM "+readParquet(path)+")", []any{&column.name, &column.sqlType}, func() { found.add(column) })
	})
	if err != nil {
		return asShapeError(err)
	}
	for _, wanted := range b.Table.Columns {
		switch column := found.column(wanted.Name); {
		case column == nil:
			return &ShapeError{"it lacks the column " + wanted.Name}
		case column.sqlType != wanted.sqlType():
			return &ShapeError{fmt.Sprintf("its column %s is %s, and the file's is %s", wanted.Name, column.sqlType, wanted.sqlType())}
		}
	}
	return b.add(ctx, readParquet(path), func(_ int, column ExportColumn) string { return ident(column.Name) })
}

// Differences is how the rows of a copy differ from the file's. Without a key,
// a row that differs counts as one missing and one extra.
type Differences struct {
	Missing   int64 `json:"missing"`
	Different int64 `json:"different"`
	Extra     int64 `json:"extra"`
	// Keys has the first few keys of such rows.
	Keys []string `json:"ids,omitempty"`
}

// keysListed bounds Differences.Keys.
const keysListed = 20

// Compare sets the gathered rows against the file's.
func (b *Readback) Compare(ctx context.Context) (found Differences, err error) {
	t := b.Table
	stored := fmt.Sprintf("SELECT %s %s", t.keyAndHash(storedValue), t.All().from())
	err = t.export.run(ctx, func(s *session) {
		var same bool
		s.one(fmt.Sprintf("SELECT (SELECT (count(*), sum(h)) FROM (%s)) IS NOT DISTINCT FROM (SELECT (count(*), sum(h)) FROM %s)", stored, b.hashes), &same)
		if same {
			return
		}
		var keys string
		s.one(fmt.Sprintf(`WITH unmatched AS (SELECT k, sum(side) AS surplus FROM (SELECT *, 1 AS side FROM (%s) UNION ALL SELECT *, -1 FROM %s) GROUP BY k, h HAVING surplus <> 0),
			by_key AS (SELECT k, sum(greatest(surplus, 0)) AS in_file, sum(greatest(-surplus, 0)) AS in_copy, CASE WHEN k <> '' THEN least(in_file, in_copy) ELSE 0 END AS in_both FROM unmatched GROUP BY k)
			SELECT sum(in_file - in_both)::BIGINT, sum(in_both)::BIGINT, sum(in_copy - in_both)::BIGINT, coalesce(array_to_string(min(k, %d) FILTER (k <> ''), chr(10)), '') FROM by_key`,
			stored, b.hashes, keysListed), &found.Missing, &found.Different, &found.Extra, &keys)
		if keys != "" {
			found.Keys = strings.Split(keys, "\n")
		}
	})
	return found, err
}
