package metrics

import (
	"fmt"
	"time"

	"source-salesforce/internal/config"
)

const (
	// missedPolls is how many poll intervals may pass without a result.
	missedPolls = 3
	// silentStalls is how many stall timeouts the client gives a query to answer.
	silentStalls = 5
)

// pulse is what tells a follower that is stuck from one that is slow. Its zero value is healthy.
type pulse struct {
	longestSilence, longestFailure time.Duration
	// heardAt is the last sign of life.
	heardAt time.Time
	// failing spans the latest polls, if they all brought nothing up to date.
	failing span
}

type span struct{ from, to time.Time }

func newPulse(cfg *config.Source, now time.Time) pulse {
	return pulse{
		longestSilence: max(missedPolls*cfg.PollInterval, silentStalls*cfg.StallTimeout),
		longestFailure: missedPolls * cfg.PollInterval,
		heardAt:        now,
	}
}

func (p pulse) afterPoll(now time.Time, took time.Duration, futile bool) pulse {
	p.heardAt = now
	switch {
	case !futile:
		p.failing = span{}
	case p.failing.from.IsZero():
		p.failing = span{from: now.Add(-took), to: now}
	default:
		p.failing.to = now
	}
	return p
}

// stuck says why the follower is stuck, or returns "".
func (p pulse) stuck(now time.Time) string {
	silence := now.Sub(p.heardAt)
	failure := p.failing.to.Sub(p.failing.from)
	switch {
	case p.longestSilence == 0:
	case silence > p.longestSilence:
		return fmt.Sprintf("no sign of life for %v", silence.Round(time.Second))
	case failure > p.longestFailure:
		return fmt.Sprintf("every poll has failed for %v", failure.Round(time.Second))
	}
	return ""
}

// Alive notes a sign of life.
func (m *Monitor) Alive() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pulse.heardAt = time.Now()
}

func (m *Monitor) stuck() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.pulse.stuck(time.Now())
}
