package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"

	"source-salesforce/internal/rows"
)

// reader answers questions about one table, and changes nothing. It is a rows.Reader.
type reader struct {
	db       *DB
	table    Load
	fullName qualifiedName
	// layout is the declared columns, and then the deleted flag if it is not among them.
	layout *layout
	// key, cursor and flag are positions in the layout. The last two may be -1.
	key          []int
	cursor, flag int
	// stream is set once a Writer owns the reader. Its failure then fails every
	// question, because the answer would leave out rows that were written.
	stream *stream
}

// Reader implements rows.Mirror.
func (db *DB) Reader(table rows.Table) (rows.Reader, error) {
	r, err := db.newReader(Load{Table: table})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (db *DB) newReader(table Load) (*reader, error) {
	r := &reader{db: db, table: table, fullName: qualifiedName{cmp.Or(table.Schema, db.options.Schema), table.Name}}
	if err := cmp.Or(checkName(r.fullName.schema), checkName(table.Name), checkColumns(&table.Table)); err != nil {
		return nil, err
	}
	r.layout = &layout{columns: slices.Clone(table.Columns)}
	for _, name := range table.Key {
		i := r.layout.index(name)
		if i < 0 {
			return nil, fmt.Errorf("the key %q is not a column of %s", name, table.Name)
		}
		r.key = append(r.key, i)
	}
	flag := flagOf(&table.Table)
	if r.layout.index(flag) < 0 && len(r.key) > 0 {
		r.layout.columns = append(r.layout.columns, rows.Column{Name: flag, Kind: rows.Boolean})
	}
	r.cursor = r.layout.index(table.Cursor)
	r.flag = r.layout.index(flag)
	return r, nil
}

// flagOf names the column that says whether a row is deleted.
func flagOf(table *rows.Table) string { return cmp.Or(table.Deleted, flagColumn) }

func (r *reader) keepsHistory() bool { return r.table.History && len(r.key) > 0 && !r.table.Replace }

// ownTable returns nil unless the table is ours. One of the user's holds none of our rows.
func (s *session) ownTable(p qualifiedName) *shape {
	if !s.owns(p) {
		return nil
	}
	return s.table(p)
}

// Live implements rows.Reader.
func (r *reader) Live(ctx context.Context, ids []string, timeColumn string) ([]rows.LiveRow, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	if len(r.key) != 1 {
		return nil, fmt.Errorf("rows of %s cannot be looked up by Id, as that is not its key", r.table.Name)
	}
	found := map[string]rows.LiveRow{}
	err := r.ask(ctx, func(s *session) {
		stored := s.ownTable(r.fullName)
		if stored == nil || stored.column(r.table.Key[0]) == nil {
			return
		}
		moment := "NULL::TIMESTAMPTZ"
		if column := stored.column(timeColumn); column != nil && (column.sqlType.isMoment() || column.sqlType == varchar) {
			moment = fmt.Sprintf("TRY_CAST(%s AS TIMESTAMPTZ)", ident(column.name))
		}
		var id string
		var at sql.NullTime
		query := fmt.Sprintf("SELECT %s::VARCHAR, %s FROM %s WHERE _deleted_at IS NULL AND %[1]s::VARCHAR IN (SELECT unnest(?::VARCHAR[]))",
			ident(r.table.Key[0]), moment, r.fullName)
		s.each(query, []any{&id, &at}, func() { found[id] = rows.LiveRow{ID: id, Time: at.Time} }, ids)
	})
	if err != nil {
		return nil, err
	}
	var live []rows.LiveRow
	for _, id := range ids {
		if row, ok := found[id]; ok {
			live = append(live, row)
			delete(found, id)
		}
	}
	return live, nil
}

// Count implements rows.Reader.
func (r *reader) Count(ctx context.Context) (live, deleted int64, err error) {
	err = r.ask(ctx, func(s *session) { live, deleted = s.count(r.fullName) })
	return live, deleted, err
}

// Count returns the numbers of a table's rows. A table that is not there, or is not ours, has none.
func (db *DB) Count(ctx context.Context, table string) (live, deleted int64, err error) {
	err = db.afterWrites(ctx, func(s *session) error {
		live, deleted = s.count(qualifiedName{db.options.Schema, table})
		return nil
	})
	return live, deleted, err
}

func (s *session) count(p qualifiedName) (live, deleted int64) {
	if s.owns(p) {
		s.one(fmt.Sprintf("SELECT count(*) - count(_deleted_at), count(_deleted_at) FROM %s", p), &live, &deleted)
	}
	return live, deleted
}

// ask runs a question once every earlier write has been committed.
func (r *reader) ask(ctx context.Context, question func(*session)) error {
	return r.db.afterWrites(ctx, func(s *session) error {
		if r.stream != nil {
			s.fail(r.db.queue.report(r.stream))
		}
		s.withEnoughMemory(func() { question(s) })
		return nil
	})
}

// subset returns the layout of some of the declared columns.
func (r *reader) subset(names []string, p purpose) (*layout, error) {
	l := &layout{purpose: p}
	for _, name := range names {
		i := r.table.Index(name)
		if i < 0 {
			return nil, fmt.Errorf("%q is not a column of %s", name, r.table.Name)
		}
		l.columns = append(l.columns, r.table.Columns[i])
	}
	if len(names) == 0 || len(r.key) > 0 && !slices.Equal(r.table.Key, names[:1]) {
		return nil, fmt.Errorf("the columns %q do not start with the key of %s", names, r.table.Name)
	}
	return l, nil
}

// encodePlain encodes rows that have no notes.
func encodePlain(l *layout, batch *rows.Batch, seq *int64) (*encoder, error) {
	if batch.Width != len(l.columns) {
		return nil, fmt.Errorf("rows of %d cells do not fit %d columns", batch.Width, len(l.columns))
	}
	e := newEncoder(l)
	for i := range batch.Len() {
		*seq++
		e.begin(*seq, nil, nil, "")
		e.cells(batch, batch.Row(i), 0)
		e.end()
	}
	return e, nil
}
