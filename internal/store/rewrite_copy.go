package store

import (
	"cmp"
	"fmt"

	"github.com/duckdb/duckdb-go/v2"

	"source-salesforce/internal/fault"
)

// freshAlias is the name under which the new file of a rewrite is attached.
const freshAlias = "_sync_fresh"

func (p qualifiedName) in(database string) string {
	return database + "." + ident(p.schema) + "." + ident(p.name)
}

// copyStep is a statement that copies about so many bytes of rows.
type copyStep struct {
	table     qualifiedName
	statement string
	bytes     int64
	// repeated is set for a statement that is run until it copies no more.
	repeated bool
}

// copyDatabase makes a file at path with all that an attached database holds, in
// the same storage format. last is a statement to run on it before it is closed, or empty.
//
// DuckDB copies the definitions. The rows are copied here, a few megabytes at a
// time, since DuckDB holds a row group in memory however long its rows are.
func (s *session) copyDatabase(from, path, last string) {
	removeDatabase(path)
	var version string
	var ordered bool
	s.one(fmt.Sprintf("SELECT rtrim(coalesce(tags['storage_version'], ''), '+'), current_setting('preserve_insertion_order') FROM duckdb_databases() WHERE database_name = '%s'", from), &version, &ordered)
	s.execf("ATTACH %s AS %s (TYPE duckdb, ROW_GROUP_SIZE %d, STORAGE_VERSION %s)", literal(path), freshAlias, rowGroupRows, literal(cmp.Or(version, "v1.2.0")))
	if s.err != nil {
		return
	}
	defer s.execAlways(fmt.Sprintf("SET preserve_insertion_order = %t; DETACH %s", ordered, freshAlias))
	// People rely on the order of their own tables' rows.
	s.exec("SET preserve_insertion_order = true")
	s.withEnoughMemory(func() {
		s.checkpointed(func() { s.execf("COPY FROM DATABASE %s TO %s (SCHEMA)", from, freshAlias) })
	})
	var steps []copyStep
	var bytes int64
	parentsCopied := s.parentsCopied()
	for _, table := range s.tablesToCopy() {
		for _, step := range s.stepsToCopy(from, table, parentsCopied[table.fullName]) {
			if bytes+step.bytes > stepBytes {
				s.runCopySteps(steps)
				steps = nil
				bytes = 0
			}
			steps = append(steps, step)
			bytes += step.bytes
		}
	}
	s.runCopySteps(steps)
	for p := range parentsCopied {
		s.requireCopied(from, p)
	}
	if last != "" {
		s.exec(last)
	}
	s.execUnlimited("CHECKPOINT " + freshAlias) // DETACH would hide its failure
}

// requireCopied fails for a table with rows that are their own ancestors, which no order of statements can add.
func (s *session) requireCopied(from string, p qualifiedName) {
	var lacking int64
	s.one(fmt.Sprintf("SELECT (SELECT count(*) FROM %s) - (SELECT count(*) FROM %s)", p.in(from), p.in(freshAlias)), &lacking)
	if lacking != 0 {
		s.fail(fault.Configf("the foreign keys of %d rows of %s form a loop", lacking, p.display()).Fix("Move that table to another file, and run again."))
	}
}

func (s *session) runCopySteps(steps []copyStep) {
	if len(steps) == 0 {
		return
	}
	var current qualifiedName
	healthy := s.err == nil
	s.withEnoughMemory(func() {
		s.checkpointed(func() {
			for _, step := range steps {
				if s.err == nil {
					current = step.table
					s.runCopyStep(step)
				}
			}
		})
	})
	if healthy && s.err != nil {
		s.err = fmt.Errorf("copy the table %s: %w", current.display(), s.err)
	}
}

func (s *session) runCopyStep(step copyStep) {
	for copied := s.exec(step.statement); step.repeated && copied > 0; {
		copied = s.exec(step.statement)
	}
}

// parentsCopied returns a condition for each table whose foreign keys name its own rows. DuckDB
// checks those against the rows of earlier statements, so the condition picks the rows whose parents are there.
func (s *session) parentsCopied() map[qualifiedName]string {
	conditions := map[qualifiedName]string{}
	var p qualifiedName
	var keys, parents duckdb.Composite[[]string]
	s.each(`SELECT schema_name, table_name, constraint_column_names, referenced_column_names FROM duckdb_constraints()
		WHERE database_name = ? AND lower(referenced_table) = lower(table_name)`, []any{&p.schema, &p.name, &keys, &parents}, func() {
		orphan := joined(keys.Get(), " OR ", func(_ int, key string) string { return "o." + ident(key) + " IS NULL" })
		match := joined(keys.Get(), " AND ", func(i int, key string) string { return "o." + ident(key) + " = parent." + ident(parents.Get()[i]) })
		conditions[p] = cmp.Or(conditions[p], "true") + fmt.Sprintf(" AND (%s OR EXISTS (FROM %s parent WHERE %s))", orphan, p.in(freshAlias), match)
	}, freshAlias)
	return conditions
}

// tablesToCopy lists the new file's tables with their stored columns. They are in
// the order in which they were made, where a table follows those that its foreign keys name.
func (s *session) tablesToCopy() (tables []*shape) {
	var p qualifiedName
	var column storedColumn
	s.each(`SELECT schema_name, table_name, column_name, data_type FROM duckdb_columns() c
		WHERE database_name = $1 AND NOT is_generated AND table_oid IN (SELECT table_oid FROM duckdb_tables() WHERE database_name = $1)
		ORDER BY table_oid, column_index`, []any{&p.schema, &p.name, &column.name, &column.sqlType}, func() {
		if len(tables) == 0 || tables[len(tables)-1].fullName != p {
			tables = append(tables, newShape(p))
		}
		tables[len(tables)-1].add(column)
	}, freshAlias)
	return tables
}

func (s *session) stepsToCopy(from string, table *shape, parentsCopied string) (steps []copyStep) {
	p := table.fullName
	columns := list(table.columns, func(_ int, column storedColumn) string { return ident(column.name) })
	whole := fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s o", p.in(freshAlias), columns, p.in(from))
	if parentsCopied != "" {
		rest := fmt.Sprintf("%s WHERE %s EXCEPT ALL SELECT %s FROM %s", whole, parentsCopied, columns, p.in(freshAlias))
		return []copyStep{{table: p, statement: rest, bytes: stepBytes, repeated: true}}
	}
	if table.column("rowid") != nil {
		return []copyStep{{table: p, statement: whole, bytes: stepBytes}}
	}
	for _, rows := range s.copyStepsFrom(p.in(from), table) {
		steps = append(steps, copyStep{table: p, statement: whole + " WHERE " + rows.condition(), bytes: rows.bytes})
	}
	return steps
}
