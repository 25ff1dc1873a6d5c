// Package plan decides what a run does for one object. It does no I/O, takes
// the time as an argument, and never changes a value that it was given.
//
// New takes the stored State, the facts of the stored Table and today's Goal.
// It first withdraws every claim of the state that no longer holds, because a
// setting, a field, the table or the clock has changed (start.go). What is left
// to do then follows from the state alone. Next returns the first Step that is
// due, by the ordered rules of steps.go, and Advance returns the plan that is
// left after it. A step's Outcome can add later steps, as when the delete log
// has a gap that calls for a sweep. Steps lists them all as they are expected
// to go, each with the state after it.
//
// Invariants:
//
//   - A state claims only what has been delivered. Advance alone adds claims.
//   - Any state that a plan returns is safe to save and to start from, under
//     any later settings.
//   - Withdrawn claims are saved before the first row is written (SaveFirst),
//     so no crash leaves rows that the saved state knows nothing about.
//
// A new kind of work is a Kind, a rule in steps.go and a case in Advance.
package plan

import (
	"slices"
	"strings"
	"time"

	"source-salesforce/internal/config"
)

// Destination is what can be done with the rows once they are delivered.
type Destination int

const (
	// Records are sent on, and cannot be looked at or amended.
	Records Destination = iota
	// RecordsAndTombstones are Records whose receiver also hears of purged rows.
	RecordsAndTombstones
	// KeyedTable holds one row for each Id. It can be patched and swept.
	KeyedTable
	// ReplacedTable has no key, so each run replaces all its rows.
	ReplacedTable
)

// TracksDeletes reports whether rows that are gone from the org concern the destination.
func (d Destination) TracksDeletes() bool { return d == RecordsAndTombstones || d == KeyedTable }

func (d Destination) isTable() bool { return d == KeyedTable || d == ReplacedTable }

// Request is what the user, or a follower, asks for beyond the usual work.
type Request struct {
	// Full reads every row, whatever the state says.
	Full bool
	// Sweep compares all Ids, however recent the last sweep is.
	Sweep bool
	// HoldRefusedSweep puts off a sweep that was refused as a mass delete a
	// short while ago. A follower would otherwise list every Id at each poll.
	HoldRefusedSweep bool
}

// Goal is what a run wants of an object, from the settings and the describe.
type Goal struct {
	// Now is the run's start on the server's clock, and LocalNow on the local one.
	Now, LocalNow time.Time
	Destination   Destination
	Request       Request
	Selection     Selection
	Naming        Naming

	// Fields maps today's fields to their definitions.
	Fields map[string]string
	// Masked lists the fields whose values a rule on personal data replaces.
	Masked []string
	// Derived lists the fields that change without moving the cursor.
	Derived   []string
	Proof     Proof
	KeyPrefix string
	// HasDeleteLog is set when Salesforce logs the object's deletes.
	HasDeleteLog bool
	// CanLookUp is set when the object can be queried by Id.
	CanLookUp bool

	Lookback        time.Duration
	FormulaInterval time.Duration
	SweepInterval   time.Duration
}

// reach is how far a read that starts now gets.
func (g Goal) reach() time.Time {
	if end := g.Selection.End; !end.IsZero() && end.Before(g.Now) {
		return end
	}
	return g.Now
}

func (g Goal) elapsed(since time.Time, interval time.Duration) bool {
	return interval != config.Never && g.Now.Sub(since) >= interval
}

// Table is the facts of the stored table. It is the zero value for a
// destination that holds none.
type Table struct {
	Exists bool
	// AbsentFields lists the fields that have no column as a sync last wrote it:
	// new ones, and those whose column somebody else has dropped.
	AbsentFields []string
	// UnreadColumns lists the columns that a sync made, and that belong to no field of the goal or the state.
	UnreadColumns []string
	// RowsAltered is set when somebody else has added, removed or put back rows.
	RowsAltered bool
}

// Changed reports that somebody else has changed the table since the state was saved.
func (t Table) Changed(state State) bool {
	known := map[string]bool{}
	for _, byField := range state.fieldMaps() {
		for field := range byField {
			known[strings.ToLower(field)] = true
		}
	}
	lost := slices.ContainsFunc(t.AbsentFields, func(field string) bool { return known[strings.ToLower(field)] })
	return !t.Exists && !state.Empty() || t.RowsAltered || lost
}

// Plan is the work that is left for one object in one run.
type Plan struct {
	// State covers all the steps that are done.
	State State
	// SaveFirst is set when State has to be saved before any row is written.
	SaveFirst bool
	// Reason says why every row is read again, where the user would not expect that.
	Reason string
	// SkipsToNow is set when the state was set far ahead by hand, so that no change is read.
	SkipsToNow bool

	goal Goal
	// firstLoad is set when nothing was delivered before this run.
	firstLoad bool
	// readToNow is set once a read that began in this run is under way or done.
	readToNow bool
	// listed is set once a whole read has brought the Ids that a sweep needs.
	listed bool
	done   []Kind
}

// Next returns the step to take, or false when the goal is met.
func (p Plan) Next() (Step, bool) {
	for _, rule := range rules {
		if step, due := rule(p); due {
			return step, true
		}
	}
	return Step{}, false
}

// Expected is a step with the state that it leaves if nothing unusual happens.
type Expected struct {
	Step
	After State
}

// Steps returns every step that is left.
func (p Plan) Steps() []Expected {
	var steps []Expected
	for step, due := p.Next(); due; step, due = p.Next() {
		p = p.Advance(step, Outcome{})
		steps = append(steps, Expected{Step: step, After: p.State})
	}
	return steps
}

// Final is the state to save once no step is left.
func (p Plan) Final() State {
	state := p.State
	if p.goal.Destination.isTable() && state.Refused == nil {
		state.CurrentAt = p.goal.LocalNow
	}
	return state
}

// Resumable reports whether the next run could carry on from a state that is
// saved before the end. Without a cursor, rows already read may change unseen.
func (p Plan) Resumable() bool {
	return p.goal.Selection.Cursor != "" && p.goal.Destination != ReplacedTable
}

func (p Plan) did(kind Kind) bool { return slices.Contains(p.done, kind) }
