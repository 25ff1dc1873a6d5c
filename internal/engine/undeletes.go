package engine

import (
	"context"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/reconcile"
)

// undeletes is the step that looks for rows which may leave the recycle bin
// without moving their cursor. It writes those that are back, and keeps
// watching those that are still in the bin.
type undeletes struct{ rows rowWriter }

func (u undeletes) run(ctx context.Context, step *plan.Step) (plan.Outcome, error) {
	var outcome plan.Outcome
	if !u.rows.source.object.ByID {
		return outcome, nil
	}
	answers, err := u.rows.source.lookUp(ctx, step.IDs)
	if err != nil {
		return outcome, err
	}
	var restored []string
	for _, id := range step.IDs {
		switch answers[id].lookup {
		case reconcile.Present:
			restored = append(restored, id)
		case reconcile.InRecycleBin:
			outcome.Unstamped = append(outcome.Unstamped, id)
		}
	}
	_, err = u.rows.readByID(ctx, restored)
	return outcome, err
}
