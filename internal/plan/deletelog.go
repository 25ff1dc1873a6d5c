package plan

import "time"

// DeleteLogReach is how far back the delete log and the recycle bin go at best.
const DeleteLogReach = 15 * 24 * time.Hour

// LogReply is what Salesforce said about its delete log.
type LogReply struct {
	// Earliest is when the log was last trimmed: earlier deletes may be lost.
	Earliest time.Time
	// Covered is how far the log is complete, or zero if Salesforce did not say.
	Covered time.Time
	// Refusal is Salesforce's reason for not giving the log at all.
	Refusal string
	// WindowRefused is set when the reason is the window's start, which no later run would get either.
	WindowRefused bool
}

// LogStart is where a look at the delete log that is made now begins.
func (s State) LogStart(now time.Time) time.Time {
	if reach := now.Add(-DeleteLogReach); s.DeletesThrough.Before(reach) {
		return reach
	}
	return s.DeletesThrough
}

// deleteLogStart precedes a first load. The next run should read the log from a
// lookback before the load, for deletes that commit late. But a log that does
// not reach so far would then seem to have a gap, so this step asks.
func (p Plan) deleteLogStart() (Step, bool) {
	due := p.firstLoad && p.goal.Destination.TracksDeletes() && p.goal.HasDeleteLog && !p.did(DeleteLogStart)
	state := State{DeletesThrough: p.goal.Now.Add(-p.goal.Lookback)}
	return Step{Kind: DeleteLogStart, Since: state.LogStart(p.goal.Now).Truncate(time.Minute), during: p.State}, due
}

// deleteLog follows the reads, which have by then marked most of the logged
// rows. Only the others cost a lookup.
func (p Plan) deleteLog() (Step, bool) {
	step := Step{Kind: DeleteLog, during: p.State}
	if p.goal.HasDeleteLog {
		step.Since = p.State.LogStart(p.goal.Now)
	}
	return step, !p.firstLoad && p.goal.Destination.TracksDeletes() && !p.did(DeleteLog)
}

// deleteLogBeforeReads is for an object that cannot be asked whether a logged
// row has been restored. The reads that follow bring such a row back.
func (p Plan) deleteLogBeforeReads() (Step, bool) {
	step, due := p.deleteLog()
	return step, due && !p.goal.CanLookUp
}

// DeleteGap says why deletes since the last run may have gone unseen, or
// returns "". reply is nil where the object has no log.
func (s State) DeleteGap(now time.Time, reply *LogReply) string {
	switch {
	case reply != nil && reply.Refusal != "":
		return "its delete log cannot be read: " + reply.Refusal
	case now.Sub(s.DeletesThrough) > DeleteLogReach:
		return "the last look at its deletes lies further back than the recycle bin and the delete log reach"
	case reply != nil && reply.Earliest.After(s.DeletesThrough):
		return "Salesforce has trimmed its delete log since the last run"
	}
	return ""
}

// afterDeleteLog moves the start of the next look, and calls for a sweep if this one left a gap.
func afterDeleteLog(state State, reply *LogReply, goal Goal) State {
	gap := state.DeleteGap(goal.Now, reply) != ""
	mayPass := reply != nil && reply.Refusal != "" && !reply.WindowRefused
	switch {
	case mayPass && goal.Destination != KeyedTable:
		// No sweep stands in for the log here, so the next run asks for the same window.
	case gap || reply == nil || reply.Covered.After(goal.Now):
		state.DeletesThrough = goal.Now
	case !reply.Covered.IsZero():
		state.DeletesThrough = reply.Covered
	}
	state.SweepDue = state.SweepDue || gap && goal.Destination == KeyedTable
	return state
}
