package plan

import (
	"time"
)

// Kind is the purpose of a Step. The first five are the reads, which a State
// can hold unfinished.
type Kind string

const (
	// Whole reads every selected row.
	Whole Kind = "whole"
	// Changes reads the rows whose cursor has moved since the last read.
	Changes Kind = "changes"
	// Gaps reads ranges that earlier settings, or another connector, left out.
	Gaps Kind = "gaps"
	// Backfill reads new, retyped or lost fields of old rows.
	Backfill Kind = "backfill"
	// Formulas reads the derived fields of old rows.
	Formulas Kind = "formulas"

	// FormulaSample reads the proved fields of a few rows.
	FormulaSample Kind = "formula_sample"
	// FilterExits finds the stored rows that an edit took out of the row filter.
	FilterExits Kind = "filter_exits"
	// DeleteLogStart finds where to read the delete log from after a first load.
	DeleteLogStart Kind = "delete_log_start"
	// DeleteLog applies the deletes that were logged since the last run.
	DeleteLog Kind = "delete_log"
	// Undeletes looks for the rows of State.Unstamped to come back.
	Undeletes Kind = "undeletes"
	// Sweep compares all the org's Ids with the table.
	Sweep Kind = "sweep"
)

// IsRead reports whether the kind is one of the reads.
func (k Kind) IsRead() bool {
	return k == Whole || k == Changes || k == Gaps || k == Backfill || k == Formulas
}

// Step is one piece of work.
type Step struct {
	Kind Kind
	// Read holds the ranges and fields to query, and Selection the filters to
	// query them with. Steps that send no such query have no ranges.
	Read      Read
	Selection Selection
	// KeepsIDs is set on a Whole read whose Ids are to be kept for the sweep, and on that Sweep.
	KeepsIDs bool
	// Listed is what earlier attempts at a Sweep have listed, if it carries on from them.
	Listed Mark
	// Since is where a DeleteLog or DeleteLogStart step starts in the log. It is
	// zero for an object that has none: the step then only notes whether the
	// recycle bin still reached back to the last run.
	Since time.Time
	// IDs is the rows that an Undeletes step looks for, or that a FormulaSample reads.
	IDs []string

	// during is the state while the step is under way.
	during State
}

// Progress returns the state to save while the step is under way. Whoever runs
// a read takes the delivered rows out of the step's Read.Ranges.
func (s Step) Progress() State {
	state := s.during.clone()
	if s.Kind.IsRead() {
		state.Unfinished.Ranges = s.Read.clone().Ranges
	}
	return state
}

// rules holds a function for each kind of work, in the order in which the work
// is done. Each returns its step if that is due.
var rules = []func(Plan) (Step, bool){
	Plan.deleteLogStart,
	Plan.deleteLogBeforeReads,
	Plan.filterExits,
	Plan.unfinishedRead,
	Plan.formulaSample,
	Plan.fieldRead,
	Plan.changesRead,
	Plan.undeletes,
	Plan.deleteLog,
	Plan.sweep,
}

// readStep returns the step that makes the unfinished read of a state.
func (p Plan) readStep(during State) Step {
	read := during.Unfinished.clone()
	step := Step{Kind: read.Kind, Read: read, Selection: during.Selection, during: during}
	// A table has to hear of the rows that went to the bin, even if it stores none.
	// A patch has to cover those that it still has as live, as they may be restored.
	if (read.Kind == Changes || read.Fields != nil) && p.goal.Destination == KeyedTable {
		step.Selection.SkipDeleted = false
	}
	fromTheStart := len(read.Ranges) == 1 && read.Ranges[0] == during.Selection.AllRows()
	step.KeepsIDs = read.Kind == Whole && fromTheStart && p.sweepDue()
	return step
}

func (p Plan) begin(read Read) Step {
	during := p.State
	during.Unfinished = &read
	return p.readStep(during)
}

func (p Plan) unfinishedRead() (Step, bool) {
	if p.State.Unfinished == nil {
		return Step{}, false
	}
	return p.readStep(p.State), true
}

// fieldRead fills in or refreshes single fields. Rows that have changed since
// the last run are left out, as they are about to be read whole.
func (p Plan) fieldRead() (Step, bool) {
	if p.readToNow {
		return Step{}, false
	}
	read := p.dueFields()
	if read == nil {
		return Step{}, false
	}
	if p.goal.Destination != KeyedTable {
		// Records cannot be amended, so every row is sent again.
		return p.readStep(startOver(p.State, p.goal)), true
	}
	read.Ranges = p.State.Selection.clip(Range{To: p.State.Through})
	return p.begin(*read), true
}

// changesRead is due unless a whole read began in this run. It follows a
// resumed read and a patch, since either may come from an old Bulk job.
func (p Plan) changesRead() (Step, bool) {
	if p.readToNow {
		return Step{}, false
	}
	ranges := p.State.Selection.clip(Range{From: p.changedSince()})
	return p.begin(Read{Kind: Changes, Through: p.goal.reach(), Ranges: ranges}), true
}

func (p Plan) changedSince() time.Time {
	return p.State.Through.Add(-p.goal.Lookback).Truncate(time.Second)
}

// filterExits completes a read of the changes under a row filter, which cannot
// show a row that no longer matches. It lists the Ids of all changed rows.
func (p Plan) filterExits() (Step, bool) {
	read := p.State.Unfinished
	if read == nil || read.Kind != Changes || len(read.Ranges) > 0 || !p.watchesFilterExits() {
		return Step{}, false
	}
	return Step{Kind: FilterExits, Read: Read{Ranges: []Range{{From: p.changedSince()}}}, during: p.State}, true
}

func (p Plan) watchesFilterExits() bool {
	return p.goal.Destination == KeyedTable && p.goal.CanLookUp && p.State.Selection.HasRowFilter()
}

func (p Plan) undeletes() (Step, bool) {
	due := p.goal.Destination.TracksDeletes() && len(p.State.Unstamped) > 0 && !p.did(Undeletes) && !p.did(DeleteLog)
	return Step{Kind: Undeletes, IDs: p.State.Unstamped, during: p.State}, due
}
