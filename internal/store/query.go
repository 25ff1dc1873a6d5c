package store

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"source-salesforce/internal/fault"
)

// pivotTable holds the result of a PIVOT while it is handed over.
const pivotTable = ReservedPrefix + "_pivot"

// Query runs SQL of the user's, and hands over the last statement's result as
// JSON values: numbers with all their digits, and times in UTC. Rows come as
// DuckDB finds them, so a query can still fail after its first. The values are
// valid until row returns. Neither callback may use the DB. A statement that
// would write over the file or its working files is refused.
func (db *DB) Query(ctx context.Context, sql string, header func(names []string) error, row func(values []json.RawMessage) error) error {
	if len(splitStatements(sql)) == 0 {
		return fault.Configf("the query holds no statement").Fix("Put one in it; a -- comment runs to the end of its line.")
	}
	return db.afterWrites(ctx, func(s *session) error {
		s.execf("SET preserve_insertion_order = true; USE %s", alias)
		if fold(db.options.Schema) != "main" {
			s.execf("USE %s.%s", alias, ident(db.options.Schema))
		}
		s.fail(s.ensureScratchDir())
		s.query(s.lastQuery(s.runGuarded(sql)), header, row)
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

// lastQuery runs a script up to its last statement if that is a query, and
// returns what is left to run. Only a lone query can be streamed.
func (s *session) lastQuery(script string) string {
	statements := splitStatements(script)
	if len(statements) < 2 || !statements[len(statements)-1].isQuery() {
		return script
	}
	start := statements[len(statements)-1].tokens[0].start
	s.exec(script[:start])
	// The empty lines keep an error's line number that of the script.
	return strings.Repeat("\n", strings.Count(script[:start], "\n")) + script[start:]
}

func (s statement) isQuery() bool {
	return slices.ContainsFunc([]string{"select", "from", "with", "values", "table", "pivot", "unpivot", "("}, s.tokens[0].is)
}

// query runs a statement and hands over its result.
func (s *session) query(sql string, header func([]string) error, row func([]json.RawMessage) error) {
	if s.err != nil {
		return
	}
	source := "query(" + literal(sql) + ")"
	types := s.typesOf(source)
	if types == nil && s.storePivot(sql) {
		defer s.execAlways("DROP TABLE temp." + pivotTable)
		source = "temp." + pivotTable
		sql = "FROM " + source
		types = s.typesOf(source)
	}
	if types == nil {
		s.fail(s.conn.Raw(func(conn any) error { return runOther(s.ctx, conn.(*duckdb.Conn), sql, header, row) }))
		return
	}
	var names []string
	s.fail(s.conn.Raw(func(conn any) (err error) { names, err = columnsOf(s.ctx, conn.(*duckdb.Conn), sql); return err }))
	values := list(types, func(i int, t sqlType) string { return asJSON(cell(i), t) })
	cells := list(types, func(i int, _ sqlType) string { return cell(i) })
	// DuckDB keeps a parallel copy in order by holding whole row groups in memory, with all that they
	// join to. A branch without rows, which it cannot divide, makes it copy as the rows come.
	nulls := list(types, func(int, sqlType) string { return "NULL" })
	inOrder := fmt.Sprintf("SELECT %s FROM %s AS result(%s) UNION ALL SELECT %s FROM unnest([])", values, source, cells, nulls)
	s.stream(inOrder, func() error { return header(names) }, row)
}

// typesOf returns nil for what DuckDB cannot select from. Running that by itself gives the better error.
func (s *session) typesOf(source string) (types []sqlType) {
	trial := *s
	var name, unused any
	var t sqlType
	trial.each("DESCRIBE FROM "+source, []any{&name, &t, &unused, &unused, &unused, &unused}, func() { types = append(types, t) })
	if trial.err != nil {
		return nil
	}
	return types
}

// storePivot puts the result of a query with a PIVOT into a temporary table, as
// its columns are not known before it has run. It reports whether it did.
func (s *session) storePivot(sql string) bool {
	statements := splitStatements(sql)
	if len(statements) != 1 || !statements[0].isQuery() || !statements[0].has("pivot") {
		return false
	}
	trial := *s
	trial.execf("CREATE TEMP TABLE %s AS %s", pivotTable, statements[0])
	return trial.err == nil
}

func asJSON(value string, t sqlType) string {
	switch t {
	case timestampTZ:
		// A cast would follow a time zone that the script has set.
		inUTC := convert("make_timestamp(epoch_us("+value+"))", timestamp, varchar)
		value = fmt.Sprintf("CASE WHEN isfinite(%s) THEN %s ELSE %[1]s::VARCHAR END", value, inUTC)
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

// runOther runs what is no single SELECT, such as EXPLAIN, COPY or a script that ends in one.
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
