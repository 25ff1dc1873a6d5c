package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// lag holds the commit times of an object's oldest change events that are not in
// the file yet: of those that wait, and of those that a write has taken. Zero is none.
type lag struct{ waiting, taken time.Time }

func (l lag) seconds(now time.Time) float64 {
	return secondsSince(earlier(l.waiting, l.taken), now)
}

// secondsSince is never negative, though Salesforce's clock may be ahead of ours.
func secondsSince(committed, now time.Time) float64 {
	if committed.IsZero() {
		return 0
	}
	return max(now.Sub(committed).Seconds(), 0)
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func newDelays() prometheus.Histogram {
	return prometheus.NewHistogram(prometheus.HistogramOpts{
		Namespace: namespace,
		Name:      "streaming_delay_seconds",
		Help:      "For each write of an object's change events, the time from Salesforce's commit of the oldest to ours.",
		Buckets:   []float64{0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800},
	})
}

// Heard notes a change event, before the follower can take it.
func (m *Monitor) Heard(name string, committed time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := &m.object(name).lag
	l.waiting = earlier(l.waiting, committed)
}

// Taken notes that the events heard so far are about to be written.
func (m *Monitor) Taken(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := &m.object(name).lag
	*l = lag{taken: earlier(l.waiting, l.taken)}
}

// Written notes that the events taken so far are in the file.
func (m *Monitor) Written(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := &m.object(name).lag
	if !l.taken.IsZero() {
		m.delays.Observe(secondsSince(l.taken, time.Now()))
	}
	l.taken = time.Time{}
}
