package local

import (
	"maps"
	"slices"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/plan"
)

// The values of Doubt.Kind.
const (
	NeverLoaded       = "never_loaded"
	RefusedMassDelete = "refused_mass_delete"
	StaleColumn       = "stale_column"
)

// Doubt is a known way in which a table may not match the org.
type Doubt struct {
	Kind string `json:"kind"`
	// Field and Column are set for a StaleColumn.
	Field   string `json:"field,omitempty"`
	Column  string `json:"column,omitempty"`
	Message string `json:"message"`
}

// doubtsOf lists what status and verify say about an object beside its rows.
func doubtsOf(state plan.State, hasTable bool) []Doubt {
	if !hasTable {
		return []Doubt{{Kind: NeverLoaded, Message: "it was chosen, but has never loaded or its table is gone; the next sync loads it"}}
	}
	var doubts []Doubt
	if state.CurrentAt.IsZero() && state.Through.IsZero() {
		doubts = append(doubts, Doubt{Kind: NeverLoaded, Message: "its first load has not finished; the next sync carries on with it"})
	}
	if state.Refused != nil {
		doubts = append(doubts, Doubt{Kind: RefusedMassDelete, Message: engine.MassDeleteError(*state.Refused).Error()})
	}
	for _, field := range slices.Sorted(maps.Keys(state.StaleColumns)) {
		column := state.StaleColumns[field]
		doubts = append(doubts, Doubt{Kind: StaleColumn, Field: field, Column: column, Message: engine.StaleColumnNote(field, column)})
	}
	return doubts
}
