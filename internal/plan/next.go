package plan

import (
	"maps"
	"time"
)

// Goal is what a run wants of an object.
type Goal struct {
	// Now is the run's start.
	Now       time.Time
	Selection Selection
	// Fields maps today's fields to their definitions.
	Fields map[string]string
	// Derived lists the fields that change without moving the cursor.
	Derived         []string
	Lookback        time.Duration
	FormulaInterval time.Duration
	// Patchable is set when single columns of the delivered rows can be updated.
	Patchable bool
	// Whole asks for every row, whatever the state says.
	Whole bool
}

// Plan steps a State toward a Goal: Next, read, Finish, until Next returns nil.
type Plan struct {
	*State
	goal Goal
	// current is set once a read that began in this run has been planned.
	current bool
	// refreshed is set once the derived fields have been, in this run.
	refreshed bool
}

// New squares the state with today's settings and fields.
func New(state *State, goal Goal) *Plan {
	p := &Plan{State: state, goal: goal}
	if p.imported {
		p.adopt()
	}
	p.forget()
	if p.mustStartOver() {
		p.startOver()
	} else {
		p.follow()
	}
	return p
}

// Refit takes in fields that changed during the run, and keeps the progress.
func (p *Plan) Refit(fields map[string]string, derived []string) {
	p.goal.Fields, p.goal.Derived = fields, derived
	p.forget()
}

// adopt takes another connector's progress to have been made under today's settings.
func (p *Plan) adopt() {
	covered := p.Selection.Start
	p.Selection, p.Fields, p.imported = p.goal.Selection, maps.Clone(p.goal.Fields), false
	p.DeletesThrough, p.FormulasAt = p.Through, p.Through
	var gaps []Range
	if covered.After(p.Selection.Start) {
		gaps = append(gaps, Range{To: covered})
	}
	reached := p.Through
	if p.Unfinished != nil {
		gaps, reached = append(gaps, p.Unfinished.Ranges...), p.Unfinished.Through
	}
	p.Unfinished = &Read{Kind: Gaps, Through: reached, Ranges: p.clip(gaps...)}
}

func (p *Plan) mustStartOver() bool {
	was, is := p.Selection, p.goal.Selection
	reading := p.Unfinished != nil && p.Unfinished.Fields == nil
	switch {
	case p.goal.Whole || is.Cursor == "" || p.Through.IsZero() && !reading:
		return true
	case reading && !same(was, is):
		return true
	}
	// Which rows another filter left out cannot be told without reading them all.
	return was.Cursor != is.Cursor || was.Where != is.Where && was.Where != "" ||
		was.Scope != is.Scope || was.SkipDeleted && !is.SkipDeleted
}

func same(a, b Selection) bool {
	return a.Start.Equal(b.Start) && a.End.Equal(b.End) && a.Cursor == b.Cursor &&
		a.Where == b.Where && a.Scope == b.Scope && a.SkipDeleted == b.SkipDeleted
}

func (p *Plan) startOver() {
	now := p.goal.Now
	if first := p.Fields == nil; first {
		p.DeletesThrough, p.SweptAt = now, now
	} else {
		p.SweepDue = true
	}
	p.Through, p.Selection, p.Fields, p.FormulasAt = time.Time{}, p.goal.Selection, maps.Clone(p.goal.Fields), now
	p.Unfinished, p.current = &Read{Kind: Whole, Through: p.reach(), Ranges: p.clip(Range{})}, true
}

// follow takes in changes of the settings that need no whole read.
func (p *Plan) follow() {
	was, is := p.Selection, p.goal.Selection
	if same(was, is) {
		return
	}
	p.Selection, p.Unfinished = is, nil
	p.SweepDue = p.SweepDue || was.Where != is.Where || was.SkipDeleted != is.SkipDeleted
	if is.Start.Before(was.Start) {
		p.Unfinished = &Read{Kind: Gaps, Through: p.Through, Ranges: p.clip(Range{To: was.Start})}
	}
}

// reach is how far a read that starts now gets.
func (p *Plan) reach() time.Time {
	if end := p.Selection.End; !end.IsZero() && end.Before(p.goal.Now) {
		return end
	}
	return p.goal.Now
}

// clip keeps ranges within the selection's dates, and drops the empty ones.
func (p *Plan) clip(ranges ...Range) []Range {
	clipped := []Range{}
	for _, r := range ranges {
		if r.From.Before(p.Selection.Start) {
			r.From = p.Selection.Start
		}
		if end := p.Selection.End; !end.IsZero() && (r.To.IsZero() || r.To.After(end)) {
			r.To = end
		}
		if r.To.IsZero() || r.From.Before(r.To) {
			clipped = append(clipped, r)
		}
	}
	return clipped
}

// Since is where the next read of changes starts.
func (s *State) Since(lookback time.Duration) time.Time {
	return s.Through.Add(-lookback).Truncate(time.Second)
}

// Next returns the read to make, which is also the state's Unfinished, or nil
// when the goal is met. A resumed read is followed by one of the changes since
// its first attempt, and so is a patch, which may come from an old job.
func (p *Plan) Next() *Read {
	if p.Unfinished != nil || p.current {
		return p.Unfinished
	}
	switch patch := p.patch(); {
	case patch == nil:
		p.current = true
		p.Unfinished = &Read{Kind: Changes, Through: p.reach(), Ranges: p.clip(Range{From: p.Since(p.goal.Lookback)})}
	case p.goal.Patchable:
		// Rows changed since are about to be read whole.
		patch.Ranges = p.clip(Range{To: p.Through})
		p.Unfinished = patch
	default:
		p.startOver()
	}
	return p.Unfinished
}

// patch returns the read of single fields that is due, without its ranges.
func (p *Plan) patch() *Read {
	backfill, formulas, redefined := map[string]string{}, map[string]string{}, false
	for _, name := range p.goal.Derived {
		if was := p.Fields[name]; was != "" {
			formulas[name] = p.goal.Fields[name]
			redefined = redefined || was != formulas[name]
		}
	}
	for name, definition := range p.goal.Fields {
		if p.Fields[name] != definition && formulas[name] == "" {
			backfill[name] = definition
		}
	}
	age := p.goal.Now.Sub(p.FormulasAt)
	switch {
	case len(backfill) > 0:
		return &Read{Kind: Backfill, Fields: backfill}
	// One formula may use another, so a new definition refreshes them all.
	case len(formulas) > 0 && (redefined || !p.refreshed && age >= p.goal.FormulaInterval):
		p.refreshed = true
		return &Read{Kind: Formulas, Through: p.goal.Now, Fields: formulas}
	}
	return nil
}

// Finish records that the unfinished read has delivered all its ranges.
func (p *Plan) Finish() {
	read := p.Unfinished
	p.Unfinished = nil
	maps.Copy(p.Fields, read.Fields)
	switch read.Kind {
	case Formulas:
		p.FormulasAt = read.Through
	case Whole, Changes, Gaps:
		p.Through = read.Through
	}
}

// forget drops the fields that are gone, so that one which comes back is filled again.
func (p *Plan) forget() {
	gone := func(name, _ string) bool { return p.goal.Fields[name] == "" }
	maps.DeleteFunc(p.Fields, gone)
	if read := p.Unfinished; read != nil && read.Fields != nil {
		if maps.DeleteFunc(read.Fields, gone); len(read.Fields) == 0 || !p.goal.Patchable {
			p.Unfinished = nil
		}
	}
}
