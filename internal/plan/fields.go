package plan

import (
	"maps"
	"slices"
	"strings"
)

// mixedValues stands in State.Fields for a definition while some rows may hold
// values of an old one and some of a new one. It equals no real definition, so
// the field is read again even if its old definition comes back.
const mixedValues = "mixed"

// withdrawFields edits a cloned state so that it claims only the fields that
// every row still holds under today's definition.
func withdrawFields(state State, absent []string, goal Goal) State {
	state = respell(state, goal)
	for field, definition := range state.Fields {
		switch today := goal.Fields[field]; {
		case today == "":
			// Rows written from now on lack the field. If it comes back, it is filled in again.
			delete(state.Fields, field)
			state = noteStale(state, field, goal)
		case slices.Contains(absent, field) || renamed(field, state.Naming, goal):
			delete(state.Fields, field)
		case today != definition:
			state.Fields[field] = mixedValues
		}
	}
	maps.DeleteFunc(state.StaleColumns, func(field, _ string) bool { return goal.Fields[field] != "" || slices.Contains(absent, field) })
	if patch := state.Unfinished; patch != nil && patch.Fields != nil {
		outdated := goal.Destination != KeyedTable
		for field, definition := range patch.Fields {
			switch today := goal.Fields[field]; {
			case today == "":
				delete(patch.Fields, field)
				state = noteStale(state, field, goal)
			case today != definition || slices.Contains(absent, field):
				outdated = true
			}
		}
		if outdated || len(patch.Fields) == 0 {
			state.Unfinished = nil
		}
	}
	return state
}

// renamed reports that records would carry a field under another name than the
// delivered ones did. To their receiver it is a new column.
func renamed(field string, was Naming, goal Goal) bool {
	return !goal.Destination.isTable() && was.Style == NamedByCatalog && was.Columns[field] != goal.Naming.Columns[field]
}

// noteUnread records as stale the table's columns that no state accounts for.
// The first release forgot a field as soon as it was hidden.
func noteUnread(state State, columns []string, goal Goal) State {
	for _, column := range columns {
		field := column
		for labelled, name := range state.Naming.Columns {
			if name == column {
				field = labelled
			}
		}
		if goal.Fields[field] == "" {
			state = noteStale(state, field, goal)
		}
	}
	return state
}

// StaleColumns maps each field that a keyed table holds and the goal lacks to its column.
func StaleColumns(stored State, goal Goal) map[string]string {
	return withdrawFields(stored.clone(), nil, goal).StaleColumns
}

// noteStale records that a table keeps the column of a field that is no longer read.
func noteStale(state State, field string, goal Goal) State {
	if goal.Destination != KeyedTable {
		return state
	}
	if state.StaleColumns == nil {
		state.StaleColumns = map[string]string{}
	}
	state.StaleColumns[field] = state.Naming.Column(field)
	return state
}

// WithoutFields returns a state that claims nothing of these fields, in any letter
// case. It is for fields whose stored values have been changed or removed.
func (s State) WithoutFields(fields []string) State {
	s = s.clone()
	isNamed := func(field, _ string) bool {
		return slices.ContainsFunc(fields, func(named string) bool { return strings.EqualFold(named, field) })
	}
	maps.DeleteFunc(s.Fields, isNamed)
	maps.DeleteFunc(s.StaleColumns, isNamed)
	if s.Unfinished != nil && s.Unfinished.Fields != nil {
		// The part that is done may have filled one of them.
		s.Unfinished = nil
	}
	return s
}

// respell gives the state's fields the letter case that they have today. To
// Salesforce, Amount__c and AMOUNT__c are one field.
func respell(state State, goal Goal) State {
	today := make(map[string]string, len(goal.Fields))
	for field := range goal.Fields {
		today[strings.ToLower(field)] = field
	}
	for _, values := range state.fieldMaps() {
		for field, value := range values {
			if spelling := today[strings.ToLower(field)]; spelling != "" && spelling != field {
				delete(values, field)
				values[spelling] = value
			}
		}
	}
	if strings.EqualFold(state.Selection.Cursor, goal.Selection.Cursor) {
		state.Selection.Cursor = goal.Selection.Cursor
	}
	return state
}

// fieldMaps returns each map of the state that is keyed by field.
func (s State) fieldMaps() []map[string]string {
	byField := []map[string]string{s.Fields, s.StaleColumns}
	if s.Unfinished != nil {
		byField = append(byField, s.Unfinished.Fields)
	}
	return byField
}

// dueFields returns the read of single fields that is due, without its ranges, or nil.
func (p Plan) dueFields() *Read {
	refresh := p.refresh()
	unfilled := map[string]string{}
	for field, definition := range p.goal.Fields {
		if p.State.Fields[field] != definition && refresh.all[field] == "" {
			unfilled[field] = definition
		}
	}
	switch {
	case len(unfilled) > 0:
		return &Read{Kind: Backfill, Fields: unfilled}
	case refresh.allDue:
		return &Read{Kind: Formulas, Through: p.goal.Now, Fields: refresh.all}
	case refresh.overdue && len(refresh.scanned) > 0:
		return &Read{Kind: Formulas, Through: p.goal.Now, Fields: refresh.scanned}
	}
	return nil
}
