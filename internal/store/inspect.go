package store

import (
	"context"
	"encoding/json"

	"source-salesforce/internal/rows"
)

// Inspect implements rows.Mirror.
func (db *DB) Inspect(ctx context.Context, tables []rows.Table) ([]rows.Stored, error) {
	found := make([]rows.Stored, len(tables))
	err := db.settled(ctx, func(s *session) error {
		for i, table := range tables {
			stored := s.table(place{db.options.Schema, table.Name})
			if stored == nil {
				continue
			}
			found[i].Exists = true
			for _, column := range table.Columns {
				if stored.column(column.Name) != nil {
					found[i].Columns = append(found[i].Columns, column.Name)
				}
			}
		}
		return nil
	})
	return found, err
}

// Acknowledge implements rows.Mirror.
func (db *DB) Acknowledge(ctx context.Context, table rows.Table, state json.RawMessage) error {
	w, err := db.OpenCopy(ctx, table)
	if err != nil {
		return err
	}
	if err := w.Checkpoint(ctx, state); err != nil {
		return err
	}
	return w.Wait(ctx)
}
