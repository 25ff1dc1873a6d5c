package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"
)

// alias is the name under which the file is attached. It is the same for every
// file, so that it cannot be mistaken for one of the file's schemas.
const alias = "_sync_file"

// fold is the name as DuckDB compares it, which ignores the case of ASCII letters only.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

func sameName(a, b string) bool { return len(a) == len(b) && fold(a) == fold(b) }

// eachText turns a parameter that is a list of texts into a column.
const eachText = "unnest(?::VARCHAR[])"

func ident(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

var literalEscapes = strings.NewReplacer("'", "''", "\x00", "")

func literal(text string) string { return "'" + literalEscapes.Replace(text) + "'" }

func timeLiteral(t time.Time) string {
	return "TIMESTAMPTZ '" + t.UTC().Format("2006-01-02 15:04:05.000000Z") + "'"
}

// list joins what each makes of the items with commas.
func list[T any](items []T, each func(int, T) string) string { return joined(items, ", ", each) }

func joined[T any](items []T, separator string, each func(int, T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = each(i, item)
	}
	return strings.Join(parts, separator)
}

// qualifiedName names a table, view or macro within the file.
type qualifiedName struct{ schema, name string }

func (p qualifiedName) String() string        { return alias + "." + ident(p.schema) + "." + ident(p.name) }
func (p qualifiedName) folded() qualifiedName { return qualifiedName{fold(p.schema), fold(p.name)} }

// display is the name as messages give it.
func (p qualifiedName) display() string { return p.schema + "." + p.name }

// inSchemaFor is the same name in the schema for live views or for history.
func (p qualifiedName) inSchemaFor(purpose string) qualifiedName {
	if fold(p.schema) == "main" {
		return qualifiedName{purpose, p.name}
	}
	return qualifiedName{p.schema + "_" + purpose, p.name}
}

// session runs statements for whoever has the file's turn. It keeps the first
// failure in err and skips every statement after it, so that a series of
// statements needs only one check, at its end.
type session struct {
	*file
	ctx context.Context
	err error
}

// exec runs a statement, and returns the number of rows that it affected.
func (s *session) exec(statement string, args ...any) (affected int64) {
	if s.err != nil {
		return 0
	}
	var result sql.Result
	if result, s.err = s.conn.ExecContext(s.ctx, statement, args...); s.err == nil {
		affected, s.err = result.RowsAffected()
	}
	return affected
}

// execf is exec for a statement whose arguments are already quoted.
func (s *session) execf(format string, parts ...any) int64 {
	return s.exec(fmt.Sprintf(format, parts...))
}

// scratch fills a temporary table from a query, and returns its number of rows.
func (s *session) scratch(name, query string, parts ...any) (count int64) {
	s.execf("CREATE OR REPLACE TEMP TABLE %s AS %s", name, fmt.Sprintf(query, parts...))
	s.one("SELECT count(*) FROM "+name, &count)
	return count
}

// each scans every row of a query into targets, and then calls row.
func (s *session) each(query string, targets []any, row func(), args ...any) {
	if s.err != nil {
		return
	}
	result, err := s.conn.QueryContext(s.ctx, query, args...)
	if err != nil {
		s.err = err
		return
	}
	defer func() { _ = result.Close() }()
	for s.err == nil && result.Next() {
		if s.err = result.Scan(targets...); s.err == nil {
			row()
		}
	}
	s.fail(result.Err())
}

// one scans the only row of a query.
func (s *session) one(query string, targets ...any) { s.each(query, targets, func() {}) }

func (s *session) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// execAlways runs a statement even after a failure or a cancellation.
func (s *session) execAlways(statement string) {
	_, err := s.conn.ExecContext(context.WithoutCancel(s.ctx), statement)
	s.fail(err)
}

// transaction commits what action does, or none of it.
func (s *session) transaction(action func()) {
	if s.access == forReading {
		s.fail(errWriteNeeded)
		return
	}
	s.exec("BEGIN")
	if s.err == nil {
		action()
	}
	s.execUnlimited("COMMIT")
	if s.err != nil {
		s.execAlways("ROLLBACK")
		s.catalog = nil
	}
}

// execUnlimited lifts the memory limit for a statement that may checkpoint, because
// DuckDB invalidates the database if a checkpoint runs out of memory.
func (s *session) execUnlimited(statement string) {
	if s.err == nil {
		s.execf("RESET memory_limit; %s", statement)
		// A failure here must not pass for that of a commit, which would be repeated.
		_, _ = s.conn.ExecContext(context.WithoutCancel(s.ctx), fmt.Sprintf("SET memory_limit = '%dMiB'", s.memoryMB))
	}
}

// checkpointed is a transaction that commits by a checkpoint and leaves nothing
// in the write-ahead log. DuckDB 1.x cannot open a file whose log holds an ALTER.
func (s *session) checkpointed(action func()) {
	s.exec("SET checkpoint_threshold = '0B'; SET auto_checkpoint_skip_wal_threshold = 0")
	s.transaction(action)
	s.execAlways("RESET checkpoint_threshold; RESET auto_checkpoint_skip_wal_threshold")
}
