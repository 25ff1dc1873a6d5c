package plan

import (
	"maps"
	"slices"
)

// maxUnstamped is the number of Ids that one query can look up. A sweep finds
// the undeletes of any further rows.
const maxUnstamped = 1000

// Outcome is what a finished step found. The zero value is nothing unusual.
type Outcome struct {
	// Log is nil if the step read no delete log, or the object turned out to have none.
	Log *LogReply
	// Unstamped lists the rows that were found in the recycle bin with a cursor
	// from before their delete.
	Unstamped []string
	// NeedsSweep is set when the step left rows that only a sweep can settle.
	NeedsSweep bool
	// Refused is the mass delete that a sweep refused.
	Refused *MassDelete
}

// Advance returns the plan that is left once a step from Next has finished.
func (p Plan) Advance(step Step, outcome Outcome) Plan {
	state := step.during.clone()
	switch step.Kind {
	case Whole, Gaps, FilterExits:
		state = finishRows(state)
	case Changes:
		state = p.afterChanges(state)
	case Backfill, Formulas:
		state = finishFields(state)
	case FormulaSample:
		if len(p.refresh().scanned) == 0 {
			state.FormulasAt = p.goal.Now
		}
	case DeleteLogStart:
		if log := outcome.Log; log != nil && log.Refusal == "" && !log.Earliest.After(step.Since) {
			state.DeletesThrough = step.Since
		}
	case DeleteLog:
		state = afterDeleteLog(state, outcome.Log, p.goal)
	case Undeletes:
		state.Unstamped = nil
	case Sweep:
		state = afterSweep(state, step, outcome.Refused)
	}
	// A read that this plan begins, rather than resumes, reaches the present.
	begun := p.State.Unfinished == nil && (step.Kind == Whole || step.Kind == Changes)
	p.readToNow = p.readToNow || begun
	p.listed = p.listed || step.KeepsIDs
	p.done = append(slices.Clip(p.done), step.Kind)
	p.State = state.With(outcome)
	return p
}

// With returns the state with the rows to watch and the call for a sweep that
// an outcome holds. It serves change events too, which belong to no plan.
func (s State) With(outcome Outcome) State {
	s.SweepDue = s.SweepDue || outcome.NeedsSweep
	s.Unstamped = slices.Clone(s.Unstamped)
	for _, id := range outcome.Unstamped {
		if len(s.Unstamped) < maxUnstamped && !slices.Contains(s.Unstamped, id) {
			s.Unstamped = append(s.Unstamped, id)
		}
	}
	return s
}

func (p Plan) afterChanges(state State) State {
	if p.watchesFilterExits() {
		// Through moves only once the rows that left the filter are marked too.
		state.Unfinished.Ranges = []Range{}
		return state
	}
	// Where rows cannot be looked up, only a sweep shows which have left the filter.
	state.SweepDue = state.SweepDue || p.goal.Destination == KeyedTable && state.Selection.HasRowFilter()
	return finishRows(state)
}

func finishRows(state State) State {
	state.Through = state.Unfinished.Through
	state.Unfinished = nil
	return state
}

func finishFields(state State) State {
	maps.Copy(state.Fields, state.Unfinished.Fields)
	if state.Unfinished.Kind == Formulas {
		state.FormulasAt = state.Unfinished.Through
	}
	state.Unfinished = nil
	return state
}
