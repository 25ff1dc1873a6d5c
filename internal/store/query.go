package store

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"source-salesforce/internal/fault"
)

// Query runs SQL of the user's, and hands over the last statement's result as
// JSON values: numbers with all their digits, and times in UTC. The values are
// valid until row returns. Neither callback may use the DB. A statement that
// would write over the file or its working files is refused.
func (db *DB) Query(ctx context.Context, sql string, header func(names []string) error, row func(values []json.RawMessage) error) error {
	return db.afterWrites(ctx, func(s *session) error {
		s.execf("SET preserve_insertion_order = true; USE %s", alias)
		if fold(db.options.Schema) != "main" {
			s.execf("USE %s.%s", alias, ident(db.options.Schema))
		}
		s.fail(s.ensureScratchDir())
		s.query(s.runGuarded(sql), func(names []string) error {
			s.removeScratchDir()
			return header(names)
		}, row)
		s.execAlways(fmt.Sprintf("USE memory; SET preserve_insertion_order = %t", db.options.ReadOnly))
		s.removeScratchDir()
		s.catalog = nil
		switch {
		case s.err == nil:
		case strings.Contains(s.err.Error(), "attached in read-only mode"):
			s.err = fault.Configf("the query would change the file, which is open read-only").Fix("Use a DuckDB client for that.")
		case isType(s.err, duckdb.ErrorTypeConversion):
			// The excerpt would show the wrapper around the query.
			cause, _, _ := strings.Cut(s.err.Error(), "\n\nLINE ")
			s.err = fault.Configf("%s", cause)
		case isType(s.err, duckdb.ErrorTypeParser, duckdb.ErrorTypeCatalog, duckdb.ErrorTypeBinder):
			s.err = fault.Configf("%s", strings.ReplaceAll(s.err.Error(), alias+".", ""))
		}
		return nil
	})
}

// query has DuckDB write a SELECT's result to a file, as the driver holds any
// result whole in memory and rounds the numbers within JSON.
func (s *session) query(sql string, header func([]string) error, row func([]json.RawMessage) error) {
	if s.err != nil {
		return
	}
	var names []string
	var types []sqlType
	var name, unused any
	var t sqlType
	source := "query(" + literal(sql) + ")"
	s.each("DESCRIBE FROM "+source, []any{&name, &t, &unused, &unused, &unused, &unused}, func() { types = append(types, t) })
	if s.err != nil && s.ctx.Err() == nil {
		s.err = s.conn.Raw(func(conn any) error { return runOther(s.ctx, conn.(*duckdb.Conn), sql, header, row) })
		return
	}
	s.fail(s.conn.Raw(func(conn any) (err error) { names, err = columnsOf(s.ctx, conn.(*duckdb.Conn), sql); return err }))
	path := filepath.Join(s.scratchDir, resultFile)
	defer func() { _ = os.Remove(path) }()
	s.execf("COPY (SELECT %s FROM %s AS result(%s)) TO %s (FORMAT csv, HEADER false, DELIMITER '\t', QUOTE '', ESCAPE '', NEW_LINE '\\n')",
		list(types, func(i int, t sqlType) string { return asJSON(cell(i), t) }),
		source, list(types, func(i int, _ sqlType) string { return cell(i) }), literal(path))
	if s.err == nil {
		s.err = readResult(s.ctx, path, func() error { return header(names) }, row)
	}
}

// readResult reads lines of compact JSON values, which hold no tab or line
// break. It calls opened before the first.
func readResult(ctx context.Context, path string, opened func() error, row func([]json.RawMessage) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if err := opened(); err != nil {
		return err
	}
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	var values []json.RawMessage
	for lines.Scan() {
		values = values[:0]
		for value := range bytes.SplitSeq(lines.Bytes(), []byte("\t")) {
			if !bytes.HasPrefix(value, []byte(`"`)) && !json.Valid(value) { // NaN and Infinity
				value, _ = json.Marshal(string(value))
			}
			values = append(values, value)
		}
		if err := cmp.Or(ctx.Err(), row(values)); err != nil {
			return err
		}
	}
	return lines.Err()
}

func asJSON(value string, t sqlType) string {
	switch t {
	case timestampTZ:
		value = fmt.Sprintf("CASE WHEN isfinite(%s) THEN %s ELSE %[1]s::VARCHAR END", value, convert(value, t, varchar))
	case jsonType: // to_json would round its numbers
		return fmt.Sprintf(`coalesce(regexp_replace(%s::VARCHAR, '[\t\r\n]', '', 'g'), 'null')`, value)
	}
	return fmt.Sprintf("coalesce(to_json(%s)::VARCHAR, 'null')", value)
}

// columnsOf returns the names as the statement gives them; a subquery would make them unique.
func columnsOf(ctx context.Context, conn *duckdb.Conn, sql string) ([]string, error) {
	prepared, err := conn.PrepareContext(ctx, sql)
	if err != nil {
		return nil, err
	}
	defer func() { _ = prepared.Close() }()
	statement := prepared.(*duckdb.Stmt)
	count, err := statement.ColumnCount()
	names := make([]string, count)
	for i := 0; i < count && err == nil; i++ {
		names[i], err = statement.ColumnName(i)
	}
	return names, err
}

// runOther runs what is no single SELECT, such as EXPLAIN, PIVOT or a script.
func runOther(ctx context.Context, conn *duckdb.Conn, sql string, header func([]string) error, row func([]json.RawMessage) error) error {
	result, err := conn.QueryContext(ctx, sql, nil)
	if err != nil {
		return err
	}
	defer func() { _ = result.Close() }()
	names := result.Columns()
	scanned, values := make([]driver.Value, len(names)), make([]json.RawMessage, len(names))
	for err = header(names); err == nil; {
		if err = result.Next(scanned); errors.Is(err, io.EOF) {
			return nil
		}
		for i := 0; i < len(scanned) && err == nil; i++ {
			values[i], err = marshalValue(scanned[i])
		}
		if err == nil {
			err = row(values)
		}
	}
	return err
}

func marshalValue(value any) (json.RawMessage, error) {
	switch v := value.(type) {
	case duckdb.Decimal:
		return json.RawMessage(v.String()), nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			value = fmt.Sprint(v)
		}
	}
	return json.Marshal(value)
}
