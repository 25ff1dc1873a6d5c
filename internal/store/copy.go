package store

import (
	"context"
	"fmt"
	"slices"

	"source-salesforce/internal/rows"
)

// Live implements rows.Copy.
func (w *Writer) Live(ctx context.Context, ids []string) (live []string, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	if len(w.key) != 1 {
		return nil, fmt.Errorf("rows of %s cannot be looked up by Id, as that is not its key", w.table.Name)
	}
	stored := map[string]bool{}
	err = w.settled(ctx, func(s *session) {
		var id string
		s.each(fmt.Sprintf("SELECT %s::VARCHAR AS id FROM %s WHERE _deleted_at IS NULL AND %[1]s::VARCHAR IN (SELECT unnest(?::VARCHAR[]))", ident(w.table.Key[0]), w.place),
			[]any{&id}, func() { stored[id] = true }, ids)
	})
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !stored[id] }), err
}

// settled runs work on a table that has all the writer's rows.
func (w *Writer) settled(ctx context.Context, work func(*session)) error {
	return w.db.settled(ctx, func(s *session) error {
		s.fail(w.db.queue.failure(w.stream))
		s.withRoom(func() { work(s) })
		return nil
	})
}

// subset returns the layout of some of the declared columns.
func (w *Writer) subset(names []string, p purpose) (*layout, error) {
	l := &layout{purpose: p}
	for _, name := range names {
		i := w.table.Index(name)
		if i < 0 {
			return nil, fmt.Errorf("%q is not a column of %s", name, w.table.Name)
		}
		l.columns = append(l.columns, w.table.Columns[i])
	}
	if len(names) == 0 || len(w.key) > 0 && !slices.Equal(w.table.Key, names[:1]) {
		return nil, fmt.Errorf("the columns %q do not start with the key of %s", names, w.table.Name)
	}
	return l, nil
}

// plain encodes rows that have no notes.
func plain(l *layout, batch *rows.Batch, seq *int64) (*encoder, error) {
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
