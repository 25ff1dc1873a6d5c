package plan

import "time"

const (
	// clockSlack is how far the servers of one org may disagree about the time.
	clockSlack = time.Minute
	// minClockDrop is the least fall of State.ClockLead that rounding cannot explain.
	minClockDrop = 2
	// farFuture is further ahead than a server's clock is taken to stray.
	farFuture = 365 * 24 * time.Hour
)

// aheadOfClock reports that the state claims progress beyond the present. The
// clock was wrong then, and nothing tells what the right time was.
func aheadOfClock(state State, goal Goal) bool {
	limit := goal.Now.Add(clockSlack)
	ahead := state.Through.After(limit) || state.DeletesThrough.After(limit) ||
		state.Unfinished != nil && state.Unfinished.Through.After(limit)
	return ahead && !setAheadByHand(state, goal)
}

// setAheadByHand reports a state of records that lies in the far future though
// no run saw such a clock. That is how Airbyte asks a source to send nothing.
func setAheadByHand(state State, goal Goal) bool {
	seen := goal.Now
	if state.ClockLead != nil {
		seen = goal.LocalNow.Add(time.Duration(*state.ClockLead) * time.Minute)
	}
	return !goal.Destination.isTable() && state.Through.After(goal.Now.Add(farFuture)) && state.Through.After(seen.Add(farFuture))
}

func (g Goal) clockLead() int64 {
	return int64(g.Now.Sub(g.LocalNow).Round(time.Minute) / time.Minute)
}

// withdrawTimes edits a cloned state for a server's clock that has been set
// back since the last run. Once the present has overtaken the wrong time, only
// the local clock can show that: the server's lead over it has fallen. Moving
// the progress back by as much costs a few rows if the local clock was at fault.
func withdrawTimes(state State, goal Goal) State {
	lead := goal.clockLead()
	if setAheadByHand(state, goal) {
		state.DeletesThrough = goal.Now
		return state
	}
	if aheadOfClock(state, goal) {
		return state // startOver follows, and notes the clock.
	}
	before := state.ClockLead
	state.ClockLead = &lead
	var drop time.Duration
	if before != nil && *before-lead >= minClockDrop {
		drop = time.Duration(*before-lead+1) * time.Minute
	}
	rewind := func(progress time.Time) time.Time {
		if progress.IsZero() {
			return progress
		}
		if progress.After(goal.Now) {
			progress = goal.Now
		}
		return progress.Add(-drop)
	}
	state.Through = rewind(state.Through)
	state.DeletesThrough = rewind(state.DeletesThrough)
	state.SweptAt = rewind(state.SweptAt)
	state.FormulasAt = rewind(state.FormulasAt)
	if state.Unfinished != nil {
		state.Unfinished.Through = rewind(state.Unfinished.Through)
	}
	return state
}
