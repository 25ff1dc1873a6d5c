package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/rows"
)

// findings is the damage that Inspect has told its caller of.
type findings struct {
	lostColumns []string
	rowsAltered bool
}

// Inspect implements rows.Mirror.
func (db *DB) Inspect(ctx context.Context, tables []rows.Table) ([]rows.Stored, error) {
	found := make([]rows.Stored, len(tables))
	readers := make([]*reader, len(tables))
	var places []qualifiedName
	for i, table := range tables {
		readers[i], found[i].Refusal = db.newReader(mirrorLoad(table))
		if found[i].Refusal == nil {
			places = append(places, readers[i].fullName)
		}
	}
	err := db.afterWrites(ctx, func(s *session) error {
		s.examine(places)
		for i, r := range readers {
			if r != nil {
				found[i] = s.describe(r)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

// describe reports on an examined table, and remembers the damage that it reports.
func (s *session) describe(r *reader) rows.Stored {
	key := r.fullName.folded()
	delete(s.reported, key)
	if refusal := s.refusal(r); refusal != nil {
		return rows.Stored{Refusal: refusal}
	}
	delete(s.dropped, key)
	if !s.owns(r.fullName) {
		return rows.Stored{}
	}
	e, table := s.entry(r.fullName), s.table(r.fullName)
	stored := rows.Stored{Exists: true, RowsAltered: e.rowsAltered}
	told := findings{rowsAltered: e.rowsAltered}
	registered := e.byName()
	for _, declared := range r.table.Columns {
		if column := registered[fold(declared.Name)]; column != nil && column.Lost {
			told.lostColumns = append(told.lostColumns, fold(declared.Name))
		} else if table.column(declared.Name) != nil {
			stored.Columns = append(stored.Columns, declared.Name)
		}
		delete(registered, fold(declared.Name))
	}
	for _, column := range table.columns {
		// No field's column starts with an underscore, and the flag may be our own.
		ofField := !strings.HasPrefix(column.name, "_") && !sameName(column.name, flagColumn)
		if other := registered[fold(column.name)]; other != nil && !other.Lost && ofField {
			stored.Undeclared = append(stored.Undeclared, column.name)
		}
	}
	s.reported[key] = told
	return stored
}

// Acknowledge implements rows.Mirror. It clears only what the last Inspect of the
// table reported, so damage done since then is still reported by the next.
//
// It changes nothing but the bookkeeping. So it also keeps a stream in sight
// whose table is refused, does not exist, or has no name or columns yet.
func (db *DB) Acknowledge(ctx context.Context, table rows.Table, state json.RawMessage) error {
	if err := db.writable(); err != nil {
		return err
	}
	if !json.Valid(state) {
		return fmt.Errorf("the state of %s is not valid JSON", table.Stream)
	}
	p := qualifiedName{db.options.Schema, table.Name}
	return db.afterWrites(ctx, func(s *session) error {
		if err := s.outdatedRefusal(); err != nil {
			return err
		}
		s.transaction(func() {
			if table.Name != "" {
				s.acknowledge(p, &table)
			}
			s.saveStates([]streamState{{table: p, stream: table.Stream, state: state}})
			s.saveEntries()
		})
		return nil
	})
}

func (s *session) acknowledge(p qualifiedName, table *rows.Table) {
	s.examine([]qualifiedName{p})
	e := s.entry(p)
	switch {
	case s.dropped[p.folded()]:
		// The caller has not heard of the drop. The entry stays, so that making the table resets this state.
	case !s.has(p):
		s.setEntry(p, &entry{status: statusPlanned})
	case e == nil:
		s.setEntry(p, &entry{status: statusTaken})
	case s.owns(p):
		e.clear(s.reported[p.folded()], s.table(p), flagOf(table))
		delete(s.reported, p.folded())
	}
}

// clear takes back the findings that the caller's state now accounts for. The
// flag stays lost, since only refillFlag mends it.
func (e *entry) clear(told findings, table *shape, flag string) {
	if !told.rowsAltered && len(told.lostColumns) == 0 {
		return
	}
	e.rowsAltered = e.rowsAltered && !told.rowsAltered
	var kept []registeredColumn
	for _, column := range e.columns {
		if slices.Contains(told.lostColumns, fold(column.Name)) && !sameName(column.Name, flag) {
			if table.column(column.Name) == nil {
				continue
			}
			column.Lost = false
			column.HasValues = false
		}
		kept = append(kept, column)
	}
	e.columns = kept
	e.register(table, func(storedColumn) bool { return false })
	e.unsaved = true
}
