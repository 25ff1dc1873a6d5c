package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// shapes returns the definitions of a table of the file and of its history, which is nil if it has none.
func (t *ExportTable) shapes(ctx context.Context) (table, history *shape, err error) {
	err = t.export.use(ctx, func(s *session) error {
		table = s.shapeOf(t.place)
		if s.ownsHistory(t.place) {
			history = s.table(t.place.inSchemaFor("history"))
		}
		return nil
	})
	return table, history, err
}

// HistoryVersions returns for each table a short text that moves with its history, and is empty if it has none.
// For a table of the schema meta it moves with the views and macros, so that a change in those alone is published too.
func (e *Export) HistoryVersions(ctx context.Context, tables []*ExportTable) ([]string, error) {
	versions := make([]string, len(tables))
	var scans []string
	for i, table := range tables {
		if e.recalled != nil {
			versions[i] = e.recalled.Histories[table.FoldedName()]
			continue
		}
		if table.isMeta() {
			if err := e.use(ctx, func(s *session) error {
				versions[i] = s.definitionsVersion()
				return nil
			}); err != nil {
				return nil, err
			}
			continue
		}
		_, history, err := table.shapes(ctx)
		if err != nil {
			return nil, err
		}
		if history != nil {
			versions[i] = shortHash(fmt.Sprint(history.comment, history.columns))
			scans = append(scans, fmt.Sprintf("SELECT %d AS i, hash(hash(_synced_at, _valid_from, _valid_to)) AS h FROM %s", i, history.fullName))
		}
	}
	digests := make([]string, len(tables))
	for some := range slices.Chunk(scans, tablesPerQuery) {
		err := e.run(ctx, func(s *session) {
			var i int
			var digest string
			s.each(fmt.Sprintf("SELECT i, sum(h)::VARCHAR FROM (%s) GROUP BY i", strings.Join(some, " UNION ALL ")), []any{&i, &digest}, func() { digests[i] = shortHash(digest) })
		})
		if err != nil {
			return nil, err
		}
	}
	for i, digest := range digests {
		versions[i] += digest
		e.histories[tables[i].FoldedName()] = versions[i]
	}
	return versions, nil
}

// Replace gives the draft the table of the rows, with its live view, its history and their comments.
// After a failure the draft is fit only to be closed.
func (d *Draft) Replace(ctx context.Context, rows ExportRows) error {
	t := rows.table
	table, history, err := t.shapes(ctx)
	if err != nil {
		return err
	}
	if t.isMeta() {
		defer rows.sent(t.Rows)
		return d.replaceMeta(ctx, table)
	}
	statements := definition(table)
	if old := d.history(t); old != nil {
		statements = append(statements, "DROP TABLE IF EXISTS "+old.fullName.inDraft())
	}
	if history != nil {
		statements = append(statements, definition(history)...)
	}
	statements = append(statements, viewDefinition(draftAlias, table)...)
	err = d.run(ctx, func(s *session) { s.transaction(func() { s.exec(strings.Join(statements, ";\n")) }) })
	if err == nil {
		err = d.fill(ctx, table, rows.sent)
	}
	if err == nil && history != nil {
		err = d.fill(ctx, history, func(int64) {})
	}
	return err
}

// definition returns the statements that make a table anew in the draft, with no rows.
func definition(table *shape) []string {
	p := table.fullName
	statements := []string{
		fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS %s.%s", draftAlias, ident(p.schema)),
		fmt.Sprintf("CREATE OR REPLACE TABLE %s AS FROM %s LIMIT 0", p.inDraft(), p),
	}
	return append(statements, table.comments("TABLE", p.inDraft())...)
}

// fill copies in steps with checkpoints between them, as DuckDB holds a row group
// in memory until then, however long its rows are.
func (d *Draft) fill(ctx context.Context, table *shape, sent func(rows int64)) error {
	var steps []rowRange
	if err := d.export.run(ctx, func(s *session) { steps = s.copySteps(table) }); err != nil {
		return err
	}
	for _, step := range steps {
		var copied int64
		// The checkpoint comes first, so that the rows can have the space of the table that was dropped.
		err := d.run(ctx, func(s *session) {
			if d.unsaved+step.bytes >= stepBytes {
				s.execUnlimited("CHECKPOINT " + draftAlias)
				d.unsaved = 0
			}
			s.transaction(func() {
				copied = s.execf("INSERT INTO %s FROM %s WHERE %s", step.table.inDraft(), step.table, step.condition())
			})
		})
		if err != nil {
			return err
		}
		d.unsaved += step.bytes
		sent(copied)
	}
	return nil
}

// copySteps cuts a table into ranges of about stepBytes.
func (s *session) copySteps(table *shape) []rowRange {
	return s.copyStepsFrom(table.fullName.String(), table)
}

// copyStepsFrom is copySteps for the rows that source names, in any database.
func (s *session) copyStepsFrom(source string, table *shape) (steps []rowRange) {
	const grain = 64
	var first, bytes int64
	query := fmt.Sprintf("SELECT rowid - rowid %% %d, sum(%s)::BIGINT FROM %s o GROUP BY 1 ORDER BY 1", grain, rowSize(table), source)
	s.each(query, []any{&first, &bytes}, func() {
		if len(steps) == 0 || steps[len(steps)-1].bytes >= stepBytes {
			steps = append(steps, rowRange{table: table.fullName, first: first})
		}
		last := &steps[len(steps)-1]
		last.count = first + grain - last.first
		last.bytes += bytes
	})
	return steps
}

// Read adds the draft's rows of a table to into. Where those are equal to the
// file's, but its live view or its history is not, it returns a ShapeError.
func (d *Draft) Read(ctx context.Context, into *Readback) error {
	t := into.Table
	table, history, err := t.shapes(ctx)
	if err != nil {
		return err
	}
	if !sameColumns(d.catalog.tables[t.place.folded()], table) {
		return &ShapeError{"its columns are not the file's"}
	}
	if err := into.add(ctx, t.place.inDraft(), storedValue); err != nil {
		return err
	}
	var reason string
	err = d.export.run(ctx, func(s *session) {
		s.catalog = d.catalog
		switch {
		case !t.isMeta() && !s.hasOurView(t.place):
			reason = "it lacks its live view"
		case !s.sameRows(d.history(t), history):
			reason = "its history is not the file's"
		}
	})
	if err != nil || reason == "" {
		return asShapeError(err)
	}
	found, err := into.Compare(ctx)
	if err != nil || found.Missing+found.Different+found.Extra > 0 {
		return err
	}
	return &ShapeError{reason}
}

func sameColumns(a, b *shape) bool {
	return a != nil && b != nil && len(a.columns) == len(b.columns) && a.hasAll(b.columns)
}

// sameRows compares a table of the draft with one of the file. Either may be nil.
func (s *session) sameRows(inDraft, inFile *shape) (same bool) {
	if !sameColumns(inDraft, inFile) {
		return inDraft == nil && inFile == nil
	}
	digest := fmt.Sprintf("SELECT (count(*), sum(hash(hash(%s)))) FROM ", list(inFile.columns, func(_ int, c storedColumn) string { return c.sqlType.hashArguments(ident(c.name)) }))
	s.one(fmt.Sprintf("SELECT (%s) IS NOT DISTINCT FROM (%s)", digest+inDraft.fullName.inDraft(), digest+inFile.fullName.String()), &same)
	return same
}
