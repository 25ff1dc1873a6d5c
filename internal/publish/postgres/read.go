package postgres

import (
	"context"
	"fmt"

	"source-salesforce/internal/publish"
)

func (t *target) Read(ctx context.Context, into *publish.Readback) error {
	whole, err := newLayout(t.schema, t.tables[into.Table.Name])
	if err != nil {
		return err
	}
	part, err := newLayout(t.schema, into.Table)
	if err != nil {
		return err
	}
	return t.server.transact(ctx, readOnly, func(tx *transaction) error {
		holdings, err := inspect(tx, t.schema, whole.name)
		if err != nil {
			return err
		}
		if reason := holdings[whole.name].difference(whole); reason != "" {
			return publish.Differs("%s", reason)
		}
		return tx.copyOut(fmt.Sprintf("COPY %s (%s) TO STDOUT (%s)", part.table(), part.columns.quoted(), plain), into.AddCSV)
	})
}

// difference says how the table's definition is not the wanted one, or is empty.
func (h holding) difference(want *layout) string {
	for _, c := range want.columns {
		switch stored, exists := h.table.columns.find(c.name); {
		case !exists:
			return "it lacks the column " + c.name
		case stored != c:
			return fmt.Sprintf("its column %s is %s, and the file's is %s", c.name, stored.sqlType, c.sqlType)
		}
	}
	for _, c := range h.table.columns {
		if h.table.note.owns(c.name) && !want.columns.has(c.name) {
			return fmt.Sprintf("it still has the column %s, which has left the file", c.name)
		}
	}
	return h.damage()
}
