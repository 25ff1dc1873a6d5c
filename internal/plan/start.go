package plan

import (
	"bytes"
	"maps"
	"time"
)

// New plans a run. The plan's State has lost every claim that no longer holds.
func New(stored State, table Table, goal Goal) Plan {
	state := withdrawClaims(stored, table, goal)
	p := Plan{goal: goal, firstLoad: state.Empty() && !table.Exists}
	if p.firstLoad {
		// A first load sees every row, so it counts as a sweep.
		state.DeletesThrough = goal.Now
		state.SweptAt = goal.Now
	}
	reread, reason := mustReread(state, goal)
	if reread {
		state = startOver(state, goal)
		p.Reason = reason
		p.readToNow = true
	} else {
		state = followSelection(state, goal.Selection)
		p.SkipsToNow = setAheadByHand(state, goal)
	}
	if reread || !listingHolds(stored, goal) {
		state = state.withoutListing()
	}
	state.SweepDue = goal.Destination == KeyedTable && !p.firstLoad && (state.SweepDue || reread || goal.Request.Sweep)
	state.KeyPrefix = goal.KeyPrefix
	state.Keyed = state.Keyed || goal.Destination.TracksDeletes()
	state.Keyless = state.Keyless || goal.Destination == ReplacedTable
	state.Keyed = state.Keyed && !state.Keyless
	p.State = state
	// No run builds on the state of an object that has no cursor and had none.
	builtOn := p.firstLoad || p.Resumable() || stored.Selection.Cursor != ""
	p.SaveFirst = goal.Destination.TracksDeletes() && builtOn && !bytes.Equal(stored.JSON(), state.JSON())
	return p
}

// Revise carries on after the object's describe changed during the run.
// reached is the state that the interrupted step had got to.
func (p Plan) Revise(reached State, goal Goal) Plan {
	if !p.Resumable() || goal.Destination != p.goal.Destination || !goal.Selection.equal(p.goal.Selection) {
		return New(reached, Table{Exists: goal.Destination.isTable()}, goal)
	}
	begun := p.State.Unfinished == nil && reached.Unfinished != nil
	p.readToNow = p.readToNow || begun
	p.State = withdrawFields(reached.clone(), nil, goal)
	p.State.Naming = goal.Naming
	p.goal = goal
	p.listed = false
	if goal.Destination == KeyedTable {
		// A field that has just appeared is filled in by this run, and a patch is
		// always followed by a read of the changes.
		p.readToNow = false
		p.SaveFirst = true
	}
	return p
}

// withdrawClaims returns the part of a stored state that still describes the
// destination's rows. It leaves the comparison of the settings to its callers.
func withdrawClaims(stored State, table Table, goal Goal) State {
	state := stored.clone()
	if goal.Destination.isTable() && !table.Exists {
		state = State{}
	}
	if state.imported {
		state = takeImported(state, goal)
	}
	state = withdrawFields(state, table.AbsentFields, goal)
	state = noteUnread(state, table.UnreadColumns, goal)
	state = withdrawTimes(state, goal)
	state.RereadDue = state.RereadDue || table.RowsAltered
	state.Naming = goal.Naming
	return state
}

// takeImported takes another connector's progress to have been made under today's settings.
func takeImported(state State, goal Goal) State {
	var gaps []Range
	if covered := state.Selection.Start; covered.After(goal.Selection.Start) {
		gaps = append(gaps, Range{To: covered})
	}
	reached := state.Through
	if state.Unfinished != nil {
		gaps = append(gaps, state.Unfinished.Ranges...)
		reached = state.Unfinished.Through
	}
	state.imported = false
	state.Selection = goal.Selection
	state.Fields = maps.Clone(goal.Fields)
	for _, field := range goal.Masked {
		// The other connector delivered it in clear.
		delete(state.Fields, field)
	}
	state.DeletesThrough = state.Through
	state.FormulasAt = state.Through
	state.Unfinished = &Read{Kind: Gaps, Through: reached, Ranges: goal.Selection.clip(gaps...)}
	return state
}

// mustReread reports whether only a whole read can bring the rows level, and
// why, unless that is plain from the command or the object.
func mustReread(state State, goal Goal) (reread bool, reason string) {
	was, is := state.Selection, goal.Selection
	readingRows := state.Unfinished != nil && state.Unfinished.Fields == nil
	switch {
	case goal.Request.Full, is.Cursor == "", goal.Destination == ReplacedTable, state.Through.IsZero() && !readingRows:
		return true, ""
	case aheadOfClock(state, goal):
		return true, "an earlier run saw the server's clock ahead of where it is now"
	case state.RereadDue:
		return true, "its table was changed by something other than a sync"
	case state.KeyPrefix != "" && goal.KeyPrefix != "" && state.KeyPrefix != goal.KeyPrefix:
		return true, "its Ids have another prefix, so it is a new object with the old name"
	case readingRows && !was.equal(is):
		return true, "its settings changed while a read was unfinished"
	case was.Cursor != is.Cursor:
		return true, "its cursor changed"
	case was.Where != "" && was.Where != is.Where, was.Scope != is.Scope, was.SkipDeleted && !is.SkipDeleted:
		// Which rows the old filter left out cannot be told without reading them all.
		return true, "its where, scope or include_deleted changed"
	}
	return false, ""
}

// startOver withdraws every claim about rows, and begins a whole read.
func startOver(state State, goal Goal) State {
	if aheadOfClock(state, goal) {
		state.DeletesThrough = time.Time{}
	}
	state.Through = time.Time{}
	state.RereadDue = false
	state.ClockLead = new(goal.clockLead())
	state.Selection = goal.Selection
	state.Fields = maps.Clone(goal.Fields)
	state.FormulasAt = goal.Now
	state.Unfinished = &Read{Kind: Whole, Through: goal.reach(), Ranges: goal.Selection.clip(Range{})}
	return state
}

// followSelection takes in the changes of the settings that need no whole read:
// other dates, a first row filter, and leaving out deleted rows.
func followSelection(state State, is Selection) State {
	was := state.Selection
	if was.equal(is) {
		return state
	}
	state.Selection = is
	state.Unfinished = nil
	state.SweepDue = state.SweepDue || was.Where != is.Where || was.SkipDeleted != is.SkipDeleted
	// Rows past a lowered end_date are no longer patched, so a raised one has to read them again.
	if !is.End.IsZero() && is.End.Before(state.Through) {
		state.Through = is.End
	}
	if is.Start.Before(was.Start) {
		state.Unfinished = &Read{Kind: Gaps, Through: state.Through, Ranges: is.clip(Range{To: was.Start})}
	}
	return state
}
