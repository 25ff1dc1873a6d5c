// Package metrics tells Prometheus how a sync or a follower is doing, and a
// supervisor whether it is stuck.
//
// A Monitor is told of the work as it happens, and keeps a few numbers for each
// object. A scrape turns those into metrics (collect.go), which are served
// (server.go) or written to a file (textfile.go).
//
// Invariants:
//
//   - A scrape makes no API call and does not open the DuckDB file, so it is
//     answered even while the run is stuck.
//   - An object has metrics for as long as status lists it, also before its first
//     load and while the org cannot be reached.
//   - A label holds an object's name, or a target's without its credentials.
package metrics

import (
	"context"
	"errors"
	"maps"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/local"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/store"
)

// Monitor gathers the metrics of one sync command. It is safe for concurrent use.
type Monitor struct {
	version, path string
	registry      *prometheus.Registry
	delays        prometheus.Histogram
	calls         atomic.Int64
	// replica is used only by the goroutine that runs the sync.
	replica *local.Replica

	mu      sync.Mutex
	objects map[string]*object
	targets []string
	// changes and quota read the counts of the file and of the client, which move during a run.
	changes func(object string) store.Changes
	quota   func() salesforce.Usage
	runs    runs
	pulse   pulse
}

// object is what is known of one object.
type object struct {
	// syncedAt is the start of the last sync that finished it, or zero.
	syncedAt time.Time
	failures int
	// tried is set once this process has worked on it, and failing if that last ended badly.
	tried, failing bool
	lag            lag
}

// runs counts the syncs that have ended. Each poll of a follower is one.
type runs struct {
	ended, failed int
	lastEnded     time.Time
	lastTook      time.Duration
	lastFailed    bool
}

// New returns the Monitor of a sync into the DuckDB file at path.
func New(version, path string) *Monitor {
	m := &Monitor{
		version:  version,
		path:     path,
		registry: prometheus.NewRegistry(),
		delays:   newDelays(),
		objects:  map[string]*object{},
		changes:  func(string) store.Changes { return store.Changes{} },
		quota:    func() salesforce.Usage { return salesforce.Usage{} },
	}
	// Without the namespace, a file's process metrics would clash with those of node_exporter, which serves it.
	process := collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: namespace})
	m.registry.MustRegister(collector{m}, m.delays, process)
	return m
}

// Observing returns a context whose API calls are counted, and whose HTTP replies are signs of life.
func (m *Monitor) Observing(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(salesforce.WithMeter(ctx, &m.calls), &httptrace.ClientTrace{GotFirstResponseByte: m.Alive})
}

// Attach makes the Monitor one of the replica's features, before its first run.
func (m *Monitor) Attach(ctx context.Context, replica *local.Replica, targets []publish.Address) {
	m.replica = replica
	replica.Features = append(replica.Features, local.Feature{Name: "metrics", BeforeRows: m.beforeRows})
	m.readAges(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pulse = newPulse(replica.Config, time.Now())
	for _, target := range targets {
		m.targets = append(m.targets, target.String())
	}
}

func (m *Monitor) beforeRows(_ context.Context, run *local.Run) error {
	client := run.Client
	m.mu.Lock()
	defer m.mu.Unlock()
	m.changes = run.File.Changes
	m.quota = func() salesforce.Usage { return client.Limits().Calls }
	return nil
}

// readAges takes the list of objects, and their ages, from the file.
func (m *Monitor) readAges(ctx context.Context) {
	syncedAt, err := m.replica.SyncedAt(ctx)
	if err != nil {
		return // The sync meets the same failure and reports it. Until then the ages grow.
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.objects, func(name string, _ *object) bool {
		_, listed := syncedAt[name]
		return !listed
	})
	for name, at := range syncedAt {
		m.object(name).syncedAt = at
	}
}

func (m *Monitor) object(name string) *object {
	if m.objects[name] == nil {
		m.objects[name] = &object{}
	}
	return m.objects[name]
}

// Watch takes the events of the engine.
func (m *Monitor) Watch(stream *engine.Stream, event engine.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pulse.heardAt = time.Now()
	if event == engine.Advanced {
		m.object(stream.Name)
	}
	if event != engine.Ended || stream.Refusal != nil || errors.Is(stream.Err, context.Canceled) {
		return
	}
	o := m.object(stream.Name)
	o.tried = true
	o.failing = stream.Err != nil
	if o.failing {
		o.failures++
		return
	}
	o.syncedAt = stream.State.CurrentAt
	m.pulse.failing = span{}
}

// Synced notes the state that a sync has left the file and the quota in. The file has to be still open.
func (m *Monitor) Synced(ctx context.Context, report *local.Report) {
	m.readAges(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	// A run that the quota guard stops may not get as far as beforeRows.
	if usage := report.Quota; report.Halted && usage.Max > 0 {
		m.quota = func() salesforce.Usage { return usage }
	}
}

// Ended counts a run that has ended with err.
func (m *Monitor) Ended(took time.Duration, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.runs.ended++
	m.runs.lastEnded = time.Now()
	m.runs.lastTook = took
	m.runs.lastFailed = err != nil
	if err != nil {
		m.runs.failed++
	}
}

// Polled counts a follower's poll as a run.
func (m *Monitor) Polled(ctx context.Context, report *local.Report, err error) {
	took := time.Duration(report.Seconds * float64(time.Second))
	m.Synced(ctx, report)
	m.Ended(took, err)
	m.mu.Lock()
	defer m.mu.Unlock()
	// Waiting for the quota is the follower's own choice, and a restart would only cost calls.
	futile := err != nil && !errors.Is(err, salesforce.ErrQuota) && !report.MadeProgress() && (report.Halted || m.allFailing())
	m.pulse = m.pulse.afterPoll(time.Now(), took, futile)
}

// allFailing looks beyond the last poll, which may have taken only some objects.
func (m *Monitor) allFailing() bool {
	for _, o := range m.objects {
		if o.tried && !o.failing {
			return false
		}
	}
	return true
}
