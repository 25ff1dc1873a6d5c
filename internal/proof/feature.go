package proof

import (
	"context"
	"errors"
	"fmt"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/local"
	"source-salesforce/internal/plan"
)

const featureName = "formulas"

// keeper is what a follower remembers between its polls.
type keeper struct {
	// parents holds the latest describe of each object that a formula reads, by its name in lower case.
	parents map[string]*engine.Stream
	// days holds, by object, the date that its formulas were last compared on. A follower
	// does not take the write lock just to note that. It is nil until the first save.
	days map[string]string
	// before holds the states that the run under way began with.
	before map[*engine.Stream]plan.State
}

// Feature keeps formulas.<table> and meta.formulas, and refreshes the formulas that it has proved.
func Feature() local.Feature {
	k := &keeper{parents: map[string]*engine.Stream{}}
	return local.Feature{Name: featureName, BeforeSteps: k.beforeSteps, AfterRows: k.afterRows, Plan: planSection, Status: statusSection}
}

func (k *keeper) beforeSteps(ctx context.Context, run *local.Run) error {
	k.before = map[*engine.Stream]plan.State{}
	for _, stream := range run.Streams {
		k.before[stream] = stream.State
	}
	return excuse(ctx, run)
}

func (k *keeper) afterRows(ctx context.Context, run *local.Run) (local.Section, error) {
	found, err := k.survey(ctx, run)
	if err != nil {
		return nil, fmt.Errorf("compile the formulas: %w", err)
	}
	var failures []error
	var level []*subject
	for _, s := range found.subjects {
		if err := (&trial{subject: s, run: run, day: found.day}).do(ctx); err != nil {
			failures = append(failures, fmt.Errorf("%s: refresh its formulas: %w", s.stream.Name, err))
			if ctx.Err() != nil || run.Client.Halted() != nil {
				break
			}
			continue
		}
		level = append(level, s)
	}
	if ctx.Err() == nil {
		if err := k.save(ctx, run, found, level); err != nil {
			failures = append(failures, fmt.Errorf("save the proofs of the formulas: %w", err))
		}
	}
	return nil, errors.Join(failures...)
}
