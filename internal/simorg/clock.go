package simorg

import (
	"sync"
	"time"
)

type clock struct {
	mu     sync.Mutex
	offset time.Duration
	frozen time.Time // zero while the clock runs
}

func (c *clock) read() time.Time {
	if !c.frozen.IsZero() {
		return c.frozen
	}
	return time.Now().Add(c.offset).UTC()
}

func (c *clock) set(to time.Time) {
	c.offset = time.Until(to)
	if !c.frozen.IsZero() {
		c.frozen = to.UTC()
	}
}

func (c *clock) lock() (unlock func()) {
	c.mu.Lock()
	return c.mu.Unlock
}

// Now reads the org's clock, which runs with real time plus an offset. It
// stamps rows, fills the Date header, and ages the recycle bin and delete log
// (15 days), cursors (2 days), jobs (7 days) and daily usage (24 hours).
func (o *Org) Now() time.Time {
	defer o.clock.lock()()
	return o.clock.read()
}

// SetClock moves the clock to a time. A frozen clock stays frozen.
func (o *Org) SetClock(to time.Time) {
	defer o.clock.lock()()
	o.clock.set(to)
}

// Advance moves the clock by a duration. A frozen clock stays frozen.
func (o *Org) Advance(by time.Duration) {
	defer o.clock.lock()()
	o.clock.set(o.clock.read().Add(by))
}

// Freeze stops the clock.
func (o *Org) Freeze() {
	defer o.clock.lock()()
	o.clock.frozen = o.clock.read()
}

// Unfreeze lets the clock run on from where it stands.
func (o *Org) Unfreeze() {
	defer o.clock.lock()()
	o.clock.set(o.clock.read())
	o.clock.frozen = time.Time{}
}

func (o *Org) stamp() time.Time { return o.Now().Truncate(time.Second) }
