// Package pace keeps a follower's idle polling within its share of the org's
// daily calls. It does no I/O, and takes the time as an argument.
//
// Calls that find nothing are taken from a balance, which fills at a steady
// rate. While the balance is not negative, a poll takes every object. While it
// is, a poll takes only the busy objects, so the quiet ones wait until the last
// poll of all of them has been paid for.
//
// Invariants:
//
//   - The idle calls of polls of every object stay within the share in any 24 hours.
//   - A busy object is in every poll.
//   - Busy objects take at most half of what fills the balance, so quiet ones
//     are never starved. Idle calls beyond that half are not counted.
package pace

import (
	"maps"
	"math"
	"slices"
	"time"
)

const (
	day = 24 * time.Hour
	// busyPolls is for how many polls a change keeps an object busy: an hour at the default interval.
	busyPolls = 12
	// A follower of a few objects may spend a part of the share ahead of time, so
	// that a trial with a short poll_interval runs at that interval for a while.
	fewObjects   = 25
	reserveShare = 0.1
)

// Budget is what idle polling may cost, and what one poll of every object does.
type Budget struct {
	// Interval is the time between two polls.
	Interval time.Duration
	// Share is the calls that a day's idle polling may use. Zero is no limit.
	Share float64
	// Objects is the number of objects, and PollCalls what a poll of all of them costs when none has changed.
	Objects   int
	PollCalls float64
}

// reserve is the most that the balance can hold.
func (b Budget) reserve() float64 {
	if b.Objects > fewObjects {
		return 0
	}
	return b.Share * reserveShare
}

// earned is what the balance gains in a span of time. Any 24 hours can also hold
// the reserve and one poll that is not yet paid for, so a day earns that much less.
func (b Budget) earned(span time.Duration) float64 {
	daily := max(b.Share-b.reserve()-b.PollCalls, b.Share/2)
	return daily * float64(span) / float64(day)
}

// QuietInterval is the time between two polls of a quiet object in the long
// run, while no object is busy. It is a whole number of intervals.
func (b Budget) QuietInterval() time.Duration {
	if b.Share == 0 {
		return b.Interval
	}
	return b.Interval * time.Duration(max(math.Ceil(b.PollCalls/b.earned(b.Interval)), 1))
}

// CallsPerDay is what a day of idle polls of every object costs at an interval.
func (b Budget) CallsPerDay(interval time.Duration) int64 {
	return int64(math.Round(b.PollCalls * float64(day) / float64(interval)))
}

// Finding is what a poll found of one object.
type Finding int

const (
	// Nothing makes the object's calls idle ones.
	Nothing Finding = iota
	// Changes makes the object busy.
	Changes
	// Upkeep is a first load, a sweep or a refresh that changed nothing. It is no polling, so its calls are not counted.
	Upkeep
	// Trouble is a failure that may pass, so the next poll takes the object again.
	Trouble
)

// Polled is one object's part of a Poll.
type Polled struct {
	Name    string
	Finding Finding
	// Calls leaves out those that the object shared with others.
	Calls int64
}

// Poll is what one poll did.
type Poll struct {
	Began time.Time
	// All is set when the poll took every object.
	All     bool
	Calls   int64
	Objects []Polled
	// Share is the Budget's, by the limit that the org reported in this poll.
	Share float64
}

// idleCalls gives each object an equal part of the shared calls.
func (p Poll) idleCalls() float64 {
	shared := float64(p.Calls)
	var own, idleObjects float64
	for _, object := range p.Objects {
		shared -= float64(object.Calls)
		if object.Finding == Nothing {
			own += float64(object.Calls)
			idleObjects++
		}
	}
	return own + shared*idleObjects/float64(max(len(p.Objects), 1))
}

// Pacer says which objects each poll takes.
type Pacer struct {
	budget Budget
	// balance is as of paidAt, which is zero before the first poll.
	balance float64
	paidAt  time.Time
	// busy holds the number of further polls that each busy object is in.
	busy map[string]int
}

// New returns a Pacer whose first poll takes every object.
func New(interval time.Duration) *Pacer {
	return &Pacer{budget: Budget{Interval: interval}, busy: map[string]int{}}
}

// Budget is as of the last poll of every object.
func (p *Pacer) Budget() Budget { return p.budget }

// TakesAll reports whether a poll that begins at a time takes every object. If not, it takes those of Busy.
func (p *Pacer) TakesAll(at time.Time) bool {
	return p.budget.Share == 0 || p.balanceAt(at) >= 0
}

// Busy lists the objects that keep the interval.
func (p *Pacer) Busy() []string { return slices.Sorted(maps.Keys(p.busy)) }

func (p *Pacer) balanceAt(at time.Time) float64 {
	return min(p.balance+p.budget.earned(at.Sub(p.paidAt)), p.budget.reserve())
}

// Record pays for a poll, and notes which objects are busy.
func (p *Pacer) Record(poll Poll) {
	cost := poll.idleCalls()
	balance := p.balanceAt(poll.Began)
	if poll.All {
		unlimited := p.budget.Share == 0
		p.budget = Budget{Interval: p.budget.Interval, Share: poll.Share, Objects: len(poll.Objects), PollCalls: cost}
		if unlimited {
			balance = p.budget.reserve()
		}
	} else {
		cost = min(cost, p.budget.earned(poll.Began.Sub(p.paidAt))/2)
	}
	p.balance = balance - cost
	p.paidAt = poll.Began

	for name := range p.busy {
		p.busy[name]--
	}
	for _, object := range poll.Objects {
		switch object.Finding {
		case Changes:
			p.busy[object.Name] = busyPolls
		case Trouble:
			p.busy[object.Name] = max(p.busy[object.Name], 1)
		}
	}
	maps.DeleteFunc(p.busy, func(_ string, polls int) bool { return polls <= 0 })
}
