package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/rows"
)

// ExportTable is one of our tables, as an Export gives it out.
type ExportTable struct {
	Name string
	// Object is the API name of the table's object, or Name where the file knows none.
	Object  string
	Comment string
	Columns []ExportColumn
	// Key names the column that identifies a row, and is empty if none does.
	Key string
	// Rows counts the rows, deleted ones included.
	Rows int64
	// Purge is the number of the table's last purge, and empty if it has had none.
	Purge string

	export *Export
	place  qualifiedName
	// viewRows names the scratch table that has the rows, if place is a view.
	viewRows string
	// digest sums up the rows, and endRowID is past the last of them.
	digest   string
	endRowID int64
	liveOnly bool
}

// ExportColumn is one column of an ExportTable.
type ExportColumn struct {
	Name, Comment string
	// Kind is Text for a type that the program never gives a column.
	Kind rows.Kind
	// Precision and Scale are a Decimal's.
	Precision, Scale int

	// value is the expression that gives the column from the stored row.
	value string
	// quoted is set for a column whose cells a CSV always has in quotes.
	quoted bool
}

func (c ExportColumn) sqlType() sqlType {
	if c.Kind == rows.Decimal {
		return decimal(c.Precision, c.Scale)
	}
	return kindTypes[c.Kind]
}

func exportColumn(stored storedColumn) ExportColumn {
	column := ExportColumn{Name: stored.name, Comment: stored.comment, value: ident(stored.name)}
	for kind, t := range kindTypes {
		if t == stored.sqlType {
			column.Kind = kind
			return column
		}
	}
	if whole, scale := stored.sqlType.digits(); stored.sqlType == decimal(whole+scale, scale) {
		column.Kind = rows.Decimal
		column.Precision = whole + scale
		column.Scale = scale
	} else {
		column.value += "::VARCHAR"
	}
	return column
}

// Tables lists, by name, those of our tables that wanted picks, and then those of the schema meta.
func (e *Export) Tables(ctx context.Context, wanted func(*ExportTable) bool) (tables []*ExportTable, err error) {
	err = e.use(ctx, func(s *session) error {
		states := s.exportStates()
		purges := s.purgeNumbers()
		hasObjects := false
		for p, stored := range s.currentCatalog().tables {
			if p.schema != "main" || !s.owns(p) {
				continue
			}
			hasObjects = true
			table := e.newTable(stored, states[p.name])
			table.Purge = purges[purgeKey(p)]
			if wanted(table) {
				tables = append(tables, table)
			}
		}
		slices.SortFunc(tables, func(a, b *ExportTable) int { return strings.Compare(a.Name, b.Name) })
		if hasObjects {
			tables = append(tables, e.metaTables(s, wanted)...)
		}
		return nil
	})
	for some := range slices.Chunk(tables, tablesPerQuery) {
		if err == nil {
			err = e.run(ctx, func(s *session) { s.takeDigests(some) })
		}
	}
	return tables, explain(e.file.path, err)
}

// exportState is what a table's saved state says of it.
type exportState struct {
	object  string
	keyless bool
}

func (s *session) exportStates() map[string]exportState {
	states := map[string]exportState{}
	if !s.has(stateTable) {
		return states
	}
	var table string
	var state exportState
	query := fmt.Sprintf(`SELECT table_name, stream, coalesce((state->>'keyless') = 'true', false) FROM %s WHERE schema_name = 'main' ORDER BY updated_at`, stateTable)
	s.each(query, []any{&table, &state.object, &state.keyless}, func() { states[fold(table)] = state })
	return states
}

func (e *Export) newTable(stored *shape, state exportState) *ExportTable {
	name := stored.fullName.name
	table := &ExportTable{Name: name, Object: cmp.Or(state.object, name), Comment: stored.comment, export: e, place: stored.fullName}
	for _, column := range stored.columns {
		table.Columns = append(table.Columns, exportColumn(column))
	}
	if id := stored.column("id"); id != nil && id.sqlType == varchar && !state.keyless {
		table.Key = id.name
	}
	return table
}

// takeDigests reads two columns of a table that has a key, as every write moves
// a row's _synced_at. Of one that has none it reads every value.
func (s *session) takeDigests(tables []*ExportTable) {
	scans := joined(tables, " UNION ALL ", func(i int, t *ExportTable) string {
		return fmt.Sprintf("SELECT %d AS i, rowid AS row_id, %s AS h FROM %s", i, t.Stamps().rowHash(storedValue), t.source())
	})
	var i int
	var found ExportTable
	s.each(fmt.Sprintf("SELECT i, count(*), sum(h)::VARCHAR, max(row_id) + 1 FROM (%s) GROUP BY i", scans), []any{&i, &found.Rows, &found.digest, &found.endRowID}, func() {
		tables[i].Rows = found.Rows
		tables[i].digest = found.digest
		tables[i].endRowID = found.endRowID
	})
}

// Stamps returns the table with only the columns that tell whether a row has changed.
func (t *ExportTable) Stamps() *ExportTable {
	if t.Key == "" {
		return t
	}
	return t.without(func(column ExportColumn) bool { return column.Name != t.Key && !sameName(column.Name, syncedAtColumn) })
}

func (t *ExportTable) without(unwanted func(ExportColumn) bool) *ExportTable {
	narrow := *t
	narrow.Columns = slices.DeleteFunc(slices.Clone(t.Columns), unwanted)
	return &narrow
}

// wholeNumbers finds 15.0 and -0.0 in JSON, which jsonb may give back as 15 and 0.0. Its first group passes over strings.
const wholeNumbers = `("(?:[^"\\]|\\.)*")|-(0)\.0\b|(\d)\.0\b`

// rowHash is the expression that sums up a row whose cells value gives. A table
// without a key is stamped anew by every sync, so there the stamp does not count.
func (t *ExportTable) rowHash(value func(int, ExportColumn) string) string {
	var cells []string
	for i, column := range t.Columns {
		switch {
		case t.Key == "" && sameName(column.Name, syncedAtColumn):
		case column.Kind == rows.JSON:
			// A target may keep JSON in an order, a spacing and a spelling of numbers of its own.
			cells = append(cells, fmt.Sprintf(`regexp_replace(json_normalize(%s), '%s', '\1\2\3', 'g')`, value(i, column), wholeNumbers))
		default:
			cells = append(cells, column.sqlType().hashArguments(value(i, column)))
		}
	}
	return "hash(hash(" + strings.Join(cells, ", ") + "))"
}

func storedValue(_ int, column ExportColumn) string { return column.value }

// Shape is a short text that moves when the key or a column's name, place or type does.
func (t *ExportTable) Shape() string {
	return shortHash(t.Key + list(t.Columns, func(_ int, c ExportColumn) string { return ident(c.Name) + string(c.sqlType()) }))
}

// Version is a short text that moves with the shape, the comments, and every row
// that the program writes or removes. A value that somebody else edits may not move it.
func (t *ExportTable) Version() string {
	comments := list(t.Columns, func(_ int, c ExportColumn) string { return literal(c.Comment) })
	return shortHash(fmt.Sprintln(t.Shape(), literal(t.Comment), comments, t.Rows, t.digest+t.Purge))
}

func shortHash(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

// WithSoundKey returns the table as it is, or without its key if that is null or repeated in any row.
func (t *ExportTable) WithSoundKey(ctx context.Context) (*ExportTable, error) {
	if t.Key == "" || t.Rows == 0 {
		return t, nil
	}
	var sound bool
	err := t.export.run(ctx, func(s *session) {
		// Hashes take a fifth of the memory, and the keys themselves settle a doubt.
		const query = "SELECT count(DISTINCT %s) = count(*) AND count(%s) = count(*) FROM %s"
		key := ident(t.Key)
		s.one(fmt.Sprintf(query, "hash("+key+")", key, t.place), &sound)
		if !sound {
			s.one(fmt.Sprintf(query, key, key, t.place), &sound)
		}
	})
	if sound || err != nil {
		return t, err
	}
	keyless := *t
	keyless.Key = ""
	return &keyless, nil
}
