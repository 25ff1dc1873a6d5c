package engine

import (
	"errors"
	"fmt"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
)

// ErrMassDelete is in the chain of the failure of a stream whose changes were
// all stored, but whose sweep refused to delete.
var ErrMassDelete = errors.New("refusing a mass delete")

// MassDeleteError describes a refused mass delete, with its remedy.
func MassDeleteError(refused plan.MassDelete) error {
	return fault.Configf("%w: %d of its %d live rows are no longer in the org, which suggests that the user has lost access to them", ErrMassDelete, refused.Gone, refused.Live).
		Fix("Restore the user's access, or pass --allow-mass-delete if the rows are really gone.")
}

// StaleColumnNote describes a column that is no longer refreshed.
func StaleColumnNote(field, column string) string {
	return fmt.Sprintf("the column %s keeps its old values but is no longer refreshed, because the field %s was removed, hidden from the user or left out by a setting", column, field)
}

// worse returns the failure to report for a stream. A refused mass delete says
// that everything else was stored, so a failed commit takes its place.
func worse(work, commit error) error {
	if work == nil || commit != nil && errors.Is(work, ErrMassDelete) {
		return commit
	}
	return work
}
