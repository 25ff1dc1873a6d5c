package doctor

import (
	"time"

	"source-salesforce/internal/config"
	"source-salesforce/internal/salesforce"
)

// tolerableDrift is the most that the clocks may differ without a word.
const tolerableDrift = time.Minute

// Limits is the org's allowances and their use. A usage with no Max is unknown.
type Limits struct {
	Calls         salesforce.Usage `json:"daily_calls"`
	BulkJobs      salesforce.Usage `json:"daily_bulk_jobs"`
	BulkMegabytes salesforce.Usage `json:"daily_bulk_megabytes"`
	// GuardPercent is the max_api_usage_percent setting.
	GuardPercent float64 `json:"max_api_usage_percent"`
	// Concurrency is how many long requests the org runs at once, or null if that is unknown.
	Concurrency *int `json:"concurrent_long_requests"`
	// DriftSeconds is how far this machine's clock is ahead of the org's.
	DriftSeconds int64 `json:"clock_drift_seconds"`
}

// driftOf compares this machine's time with a Date header, which drops its fraction of a second.
func driftOf(local, header time.Time) time.Duration {
	return local.Sub(header.Add(time.Second / 2)).Truncate(time.Second)
}

func limitsOf(limits salesforce.Limits, edition salesforce.Edition, drift time.Duration, cfg *config.Source) *Limits {
	return &Limits{
		Calls:         limits.Calls,
		BulkJobs:      limits.BulkJobs,
		BulkMegabytes: limits.BulkMegabytes,
		GuardPercent:  cfg.MaxAPIUsagePercent,
		Concurrency:   edition.Concurrency(),
		DriftSeconds:  int64(drift / time.Second),
	}
}

func judgeLimits(limits *Limits) []Finding {
	return []Finding{
		judgeCalls(limits.Calls, limits.GuardPercent),
		judgeBulk("Daily Bulk query jobs", limits.BulkJobs, limits.GuardPercent),
		judgeBulk("Daily megabytes of Bulk results", limits.BulkMegabytes, limits.GuardPercent),
		judgeConcurrency(limits.Concurrency),
		judgeDrift(time.Duration(limits.DriftSeconds) * time.Second),
	}
}

func judgeCalls(usage salesforce.Usage, guard float64) Finding {
	switch {
	case usage.Max == 0:
		return TopicLimits.finding(Unknown, "Daily API calls: the org does not tell, so max_api_usage_percent cannot guard them.")
	case usage.Past(guard):
		return TopicLimits.passing("Daily API calls: %v are used, which is past max_api_usage_percent (%v), so a sync would stop at once. "+
			"Wait for usage to drop, or raise that setting.", usage, guard)
	case usage.Used >= usage.Max:
		return TopicLimits.passing("Daily API calls: %v are used, so the org may refuse a sync. Wait for usage to drop.", usage)
	}
	return TopicLimits.finding(OK, "Daily API calls: %v are used; max_api_usage_percent is %v.", usage, guard)
}

func judgeBulk(limit string, usage salesforce.Usage, guard float64) Finding {
	switch {
	case usage.Max == 0:
		return TopicLimits.finding(Unknown, "%s: the org does not tell this user.", limit)
	case usage.Past(guard) || usage.Used >= usage.Max:
		return TopicLimits.finding(Warning, "%s: %v are used, so a sync would read by REST, at more calls.", limit, usage)
	}
	return TopicLimits.finding(OK, "%s: %v are used.", limit, usage)
}

func judgeConcurrency(limit *int) Finding {
	if limit == nil {
		return TopicLimits.finding(Unknown, "Concurrent long requests: the org does not tell its edition. The limit is %d in a Developer or trial org, and %d in others.",
			salesforce.DeveloperConcurrency, salesforce.ProductionConcurrency)
	}
	return TopicLimits.finding(OK, "Concurrent long requests: the org allows %d, for all its integrations together.", *limit)
}

func judgeDrift(drift time.Duration) Finding {
	direction := "ahead of"
	if drift < 0 {
		direction = "behind"
	}
	if drift.Abs() <= tolerableDrift {
		return TopicLimits.finding(OK, "Clock drift: this machine is %v %s the org.", drift.Abs(), direction)
	}
	return TopicLimits.finding(Warning, "Clock drift: this machine is %v %s the org. A sync keeps its progress on the org's clock, "+
		"but a JWT login may be refused. Set this machine's clock.", drift.Abs(), direction)
}
