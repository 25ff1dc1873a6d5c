package metrics

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"source-salesforce/internal/publish"
)

const namespace = "source_salesforce"

// metric is one name that a scrape can hold.
type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc(namespace+"_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) metric {
	return metric{gauge(name, help, labels...).desc, prometheus.CounterValue}
}

var (
	buildInfo = gauge("build_info", "Always 1, with the release as a label.", "version")

	objectAge      = gauge("object_age_seconds", "Time since the start of the last sync that finished the object; +Inf if none has.", "object")
	objectSyncedAt = gauge("object_last_success_timestamp_seconds", "Start of the last sync that finished the object; 0 if none has.", "object")
	objectRows     = counter("object_rows_total", "Rows that were new or changed.", "object")
	objectDeletes  = counter("object_deletes_total", "Rows that were newly marked as deleted, or removed.", "object")
	objectFailures = counter("object_failures_total", "Syncs of the object, and writes of its change events, that failed.", "object")
	objectFailing  = gauge("object_failing", "1 if this process's last work on the object failed.", "object")

	runsEnded   = counter("runs_total", "Syncs that have ended. Each poll of a follower is one.")
	runsFailed  = counter("run_failures_total", "Syncs that have failed, in whole or in part.")
	lastSuccess = gauge("last_run_success", "1 if the last sync left nothing out.")
	lastEnded   = gauge("last_run_timestamp_seconds", "End of the last sync.")
	lastTook    = gauge("last_run_duration_seconds", "Length of the last sync.")

	apiCalls   = counter("api_calls_total", "Requests sent to Salesforce's REST and Bulk APIs, retries included.")
	quotaUsed  = gauge("api_quota_used_calls", "Calls that all of the org's clients have made in the last 24 hours.")
	quotaLimit = gauge("api_quota_limit_calls", "Calls that the org may make in 24 hours.")

	streamingLag = gauge("streaming_lag_seconds", "Age of the oldest change event that has arrived and is not in the file; 0 if there is none.")

	targetAge         = gauge("target_age_seconds", "Time since the start of the last publish that brought the target level; +Inf if none has.", "target")
	targetPublishedAt = gauge("target_last_success_timestamp_seconds", "Start of the last publish that brought the target level; 0 if none has.", "target")
	targetFailing     = gauge("target_failing", "1 if the last publish to the target failed.", "target")
)

// collector works the metrics out at each scrape, so that ages grow while nothing happens.
type collector struct{ *Monitor }

// Describe names no metric, which lets the set of them vary between scrapes.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	s := scrape{out: out, now: time.Now()}
	s.add(buildInfo, 1, c.version)
	s.add(apiCalls, float64(c.calls.Load()))

	c.mu.Lock()
	c.addObjects(s)
	s.addRuns(c.runs)
	usage := c.quota()
	targets := c.targets
	c.mu.Unlock()

	if usage.Max > 0 {
		s.add(quotaUsed, float64(usage.Used))
		s.add(quotaLimit, float64(usage.Max))
	}
	s.addTargets(c.path, targets)
}

func (c collector) addObjects(s scrape) {
	worstLag := 0.0
	for name, o := range c.objects {
		changes := c.changes(name)
		s.addAge(objectAge, objectSyncedAt, o.syncedAt, name)
		s.add(objectRows, float64(changes.Written), name)
		s.add(objectDeletes, float64(changes.Deleted), name)
		s.add(objectFailures, float64(o.failures), name)
		s.add(objectFailing, oneIf(o.failing), name)
		worstLag = max(worstLag, o.lag.seconds(s.now))
	}
	s.add(streamingLag, worstLag)
}

type scrape struct {
	out chan<- prometheus.Metric
	now time.Time
}

func (s scrape) add(m metric, value float64, labels ...string) {
	for i, label := range labels {
		labels[i] = strings.ToValidUTF8(label, "\uFFFD") // A target's path can hold any byte.
	}
	s.out <- prometheus.MustNewConstMetric(m.desc, m.kind, value, labels...)
}

// addAge gives a time in both forms, since an age stands still once it is written to a file.
func (s scrape) addAge(age, timestamp metric, at time.Time, label string) {
	if at.IsZero() {
		s.add(age, math.Inf(1), label)
		s.add(timestamp, 0, label)
		return
	}
	s.add(age, s.now.Sub(at).Seconds(), label)
	s.add(timestamp, unixSeconds(at), label)
}

func (s scrape) addRuns(r runs) {
	s.add(runsEnded, float64(r.ended))
	s.add(runsFailed, float64(r.failed))
	if r.ended > 0 {
		s.add(lastSuccess, oneIf(!r.lastFailed))
		s.add(lastEnded, unixSeconds(r.lastEnded))
		s.add(lastTook, r.lastTook.Seconds())
	}
}

// addTargets reads the notes beside the file, so that a publish by hand counts too.
func (s scrape) addTargets(path string, targets []string) {
	noted, _ := publish.ReadStatus(path) // A file that does not exist yet was never published.
	for _, target := range targets {
		var status publish.Status
		if i := slices.IndexFunc(noted, func(note publish.Status) bool { return note.Target == target }); i >= 0 {
			status = noted[i]
		}
		s.addAge(targetAge, targetPublishedAt, status.PublishedAt, target)
		s.add(targetFailing, oneIf(status.Error != ""), target)
	}
}

func unixSeconds(at time.Time) float64 { return float64(at.UnixMilli()) / 1000 }

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
