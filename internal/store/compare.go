package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"source-salesforce/internal/rows"
)

// joinedCells is how many hashes of stale rows' values are joined in one step.
const joinedCells = 8 << 20

// comparison spools the org's rows, and compares hashes of their values with
// those of the stored ones, so that no join has to hold whole rows.
type comparison struct {
	reader   *reader
	layout   *layout
	segments segments
	seq      int64
	// result names the temporary table of differences, once there is one.
	result string
}

// Compare implements rows.Reader.
func (r *reader) Compare(_ context.Context, columns []string) (rows.Comparison, error) {
	l, err := r.subset(columns, comparing)
	if err != nil {
		return nil, err
	}
	if err := r.db.file.ensureScratchDir(); err != nil {
		return nil, explain(r.db.file.path, err)
	}
	return &comparison{reader: r, layout: l}, nil
}

func (c *comparison) Add(_ context.Context, batch *rows.Batch) error {
	if batch.Len() == 0 {
		return nil
	}
	e, err := encodePlain(c.layout, batch, &c.seq)
	if err != nil {
		return err
	}
	defer e.recycle()
	if len(c.segments) == 0 || c.segments[len(c.segments)-1].bytes >= segmentBytes {
		c.segments = append(c.segments, c.reader.db.spool.newSegment(c.layout))
	}
	return explain(c.reader.db.file.path, c.segments[len(c.segments)-1].append(e))
}

// sides is the two relations to compare. Each has the columns c0, c1 and so on
// in the same types, and deleted. org also has seq, and copy has row_id.
type sides struct {
	org, copy string
	types     []sqlType
}

func (c *comparison) sides(s *session) sides {
	columns := c.layout.columns
	table := s.ownTable(c.reader.fullName)
	copySource := c.reader.fullName.String()
	if table == nil {
		table = newShape(c.reader.fullName)
		copySource = "(SELECT 0::BIGINT AS rowid, NULL::TIMESTAMPTZ AS _deleted_at LIMIT 0)"
	}
	requirements := make([]columnRequirements, len(columns))
	if len(c.segments) > 0 {
		requirements = c.segments.total().requirements
	}
	// Values meet in a type that holds both sides, so that no rounding hides a difference.
	types := make([]sqlType, len(columns))
	stored := make([]string, len(columns))
	read := make([]string, len(columns))
	deleted := "false"
	for i, column := range columns {
		has := declaredType(column)
		value := "NULL::" + string(has)
		measure := func() columnRequirements { return columnRequirements{} }
		if kept := table.column(column.Name); kept != nil {
			has = kept.sqlType
			value = ident(kept.name)
			measure = func() columnRequirements { return s.measure(table.fullName, kept.name) }
		}
		types[i] = widen(has, declaredType(column), requirements[i], measure)
		stored[i] = convert(value, has, types[i]) + " AS " + cell(i)
		read[i] = cell(i)
		if c.reader.layout.index(column.Name) == c.reader.flag {
			read[i] = fmt.Sprintf("coalesce(%s, 'false') AS %[1]s", cell(i))
			deleted = fmt.Sprintf("%s::VARCHAR IS NOT DISTINCT FROM 'true'", cell(i))
		}
	}
	source := "(SELECT 0 AS seq, " + list(types, func(i int, t sqlType) string { return "NULL::" + string(t) + " AS " + cell(i) }) + " LIMIT 0)"
	if len(c.segments) > 0 {
		source = c.segments.read(types)
	}
	return sides{
		types: types,
		org:   fmt.Sprintf("(SELECT seq, %s AS deleted, %s FROM %s)", deleted, strings.Join(read, ", "), source),
		copy:  fmt.Sprintf("(SELECT rowid AS row_id, _deleted_at IS NOT NULL AS deleted, %s FROM %s)", strings.Join(stored, ", "), copySource),
	}
}

func (c *comparison) Finish(ctx context.Context) (tally rows.Tally, err error) {
	err = c.reader.ask(ctx, func(s *session) {
		both := c.sides(s)
		tally.Live, _ = s.count(c.reader.fullName)
		if len(c.reader.key) == 0 {
			c.countRepeats(s, both, &tally)
		} else {
			c.listDifferences(s, both, &tally)
		}
	})
	return tally, err
}

// rowHash mixes each column with its position first. DuckDB combines hashes
// by XOR, which would let some changes cancel out.
func (both sides) rowHash() string {
	return "hash(" + list(both.types, func(i int, t sqlType) string {
		return fmt.Sprintf("hash(xor(hash(%s), %d::UBIGINT))", t.hashArguments(cell(i)), i)
	}) + ")"
}

// hashArguments stand for a value in a call of hash. A decimal comes with its
// sign, since DuckDB gives 0.00 and -0.01 one hash where there are over 18 digits.
func (t sqlType) hashArguments(value string) string {
	if whole, scale := t.digits(); whole+scale > 18 {
		return fmt.Sprintf("%s, %[1]s < 0", value)
	}
	return value
}

func (c *comparison) countRepeats(s *session, both sides, tally *rows.Tally) {
	s.one(fmt.Sprintf(`SELECT coalesce(sum(greatest(surplus, 0)), 0)::BIGINT, coalesce(sum(greatest(-surplus, 0)), 0)::BIGINT FROM (
			SELECT sum(side) AS surplus FROM (
				SELECT %s AS digest, 1 AS side FROM %s WHERE NOT (deleted AND %t) UNION ALL SELECT %[1]s, -1 FROM %[4]s
			) GROUP BY digest)`, both.rowHash(), both.org, c.reader.db.options.HardDelete, both.copy), &tally.Missing, &tally.Leftover)
}

func (c *comparison) listDifferences(s *session, both sides, tally *rows.Tally) {
	stamp := "NULL::TIMESTAMPTZ"
	if i := c.layout.index(c.reader.table.Cursor); i >= 0 && declaredType(c.layout.columns[i]).isMoment() {
		stamp = fmt.Sprintf("TRY_CAST(%s AS TIMESTAMPTZ)", cell(i))
	}
	if c.result == "" {
		c.result = fmt.Sprintf("_sync_comparison%d", c.reader.db.spool.last.Add(1))
	}
	const summary = "SELECT c0::VARCHAR AS id, %s, deleted, %s AS stamp, %s AS digest FROM %s"
	s.execf("CREATE OR REPLACE TEMP TABLE %s AS "+summary, stage, "seq", stamp, both.rowHash(), both.org)
	s.execf("DELETE FROM %s WHERE seq IN (SELECT s.seq FROM %[1]s s JOIN (SELECT id, max(seq) AS latest FROM %[1]s GROUP BY id HAVING count(*) > 1) r ON s.id = r.id AND s.seq < r.latest)", stage)
	// No index keeps a key from being stored twice. Such a row is stale, and counts once.
	s.execf("CREATE OR REPLACE TEMP TABLE %s AS SELECT c0::VARCHAR AS id, max(row_id) AS row_id FROM %s GROUP BY c0 HAVING count(*) > 1", repeatedKeys, both.copy)
	s.execf(`CREATE OR REPLACE TEMP TABLE %s AS FROM (
			SELECT coalesce(o.id, t.id) AS id, o.seq, t.row_id, o.stamp AS org_stamp, t.stamp AS copy_stamp,
				CASE WHEN t.deleted IS NOT FALSE THEN CASE WHEN NOT o.deleted THEN '%s' END
					WHEN o.seq IS NULL THEN '%s' WHEN o.digest <> t.digest OR twice.id IS NOT NULL THEN '%s' END AS kind
			FROM %s o FULL JOIN (`+summary+`) t ON o.id = t.id LEFT JOIN `+repeatedKeys+` twice ON twice.id = t.id
			WHERE twice.id IS NULL OR twice.row_id = t.row_id
		) WHERE kind IS NOT NULL`, matches, rows.Missing, rows.Leftover, rows.Stale, stage, "row_id", stamp, both.rowHash(), both.copy)
	s.one(fmt.Sprintf("SELECT count(*) FILTER (kind = '%s'), count(*) FILTER (kind = '%s'), count(*) FILTER (kind = '%s') FROM %s",
		rows.Missing, rows.Stale, rows.Leftover, matches), &tally.Missing, &tally.Stale, &tally.Leftover)
	c.nameColumns(s, both, tally.Stale)
}

// nameColumns fills the result. Only the stale rows are read again, to find the columns that differ.
func (c *comparison) nameColumns(s *session, both sides, stale int64) {
	hashes := list(both.types, func(i int, t sqlType) string {
		return fmt.Sprintf("(hash(%s) >> 32)::UINTEGER AS %s", t.hashArguments(cell(i)), cell(i))
	})
	for _, side := range [][3]string{{stage, "seq", both.org}, {storedRows, "row_id", both.copy}} {
		s.execf("CREATE OR REPLACE TEMP TABLE %s AS SELECT %s, %s FROM %s WHERE %t AND %[2]s IN (SELECT %[2]s FROM %[6]s WHERE kind = '%[7]s')",
			side[0], side[1], hashes, side[2], stale > 0, matches, rows.Stale)
	}
	s.execf("CREATE OR REPLACE TEMP TABLE %s AS SELECT kind, id, org_stamp, copy_stamp, '' AS differing FROM %s WHERE kind <> '%s'", c.result, matches, rows.Stale)
	differing := list(c.layout.columns, func(i int, _ rows.Column) string { return fmt.Sprintf("(o.%s <> t.%[1]s)::INTEGER", cell(i)) })
	steps := (stale*int64(len(c.layout.columns)) + joinedCells - 1) / joinedCells
	for step := range steps {
		s.execf(`INSERT INTO %s SELECT kind, id, org_stamp, copy_stamp, concat(%s)
			FROM (FROM %s WHERE kind = '%s' AND row_id %% %d = %d) d JOIN %s o ON o.seq = d.seq
			JOIN (FROM %s WHERE row_id %% %[5]d = %[6]d) t ON t.row_id = d.row_id`, c.result, differing, matches, rows.Stale, steps, step, stage, storedRows)
	}
	s.execf("DROP TABLE %s; DROP TABLE %s; DROP TABLE %s; DROP TABLE %s", stage, matches, storedRows, repeatedKeys)
}

func (c *comparison) Differences(ctx context.Context, kind rows.Mismatch, after string, limit int) (page []rows.Difference, err error) {
	if c.result == "" {
		return nil, nil
	}
	err = c.reader.db.file.use(ctx, func(s *session) error {
		var id, differing string
		var org, stored sql.NullTime
		s.each(fmt.Sprintf("SELECT id, org_stamp, copy_stamp, differing FROM %s WHERE kind = ? AND id > ? ORDER BY id LIMIT %d", c.result, max(limit, 0)),
			[]any{&id, &org, &stored, &differing}, func() {
				difference := rows.Difference{ID: id, OrgStamp: org.Time, CopyStamp: stored.Time}
				for i, differs := range differing {
					if differs == '1' {
						difference.Columns = append(difference.Columns, c.layout.columns[i].Name)
					}
				}
				page = append(page, difference)
			}, string(kind), after)
		return nil
	})
	return page, err
}

func (c *comparison) Close() error {
	var errs []error
	for _, g := range c.segments {
		errs = append(errs, g.remove())
	}
	if c.result != "" {
		c.reader.db.file.dropScratch(c.result)
	}
	c.segments = nil
	c.result = ""
	return errors.Join(errs...)
}
