package local

import (
	"source-salesforce/internal/config"
	"source-salesforce/internal/pace"
	"source-salesforce/internal/salesforce"
)

// FollowForecast is what a day of --follow costs while nothing changes.
type FollowForecast struct {
	// PollCalls is for one poll of every object.
	PollCalls int64 `json:"api_calls_per_poll"`
	// Unslowed is for a day of such polls at poll_interval, and DayCalls for a day within follow_api_percent.
	Unslowed int64 `json:"api_calls_per_day_unslowed"`
	DayCalls int64 `json:"api_calls_per_day"`
	// Allowed is zero if the org tells no limit.
	Allowed int64 `json:"calls_allowed"`
	// QuietSeconds is the time between two polls of a quiet object.
	QuietSeconds float64 `json:"quiet_interval_seconds"`
}

// FollowShare is the calls that a day's idle polling may use, or zero if the org tells no limit.
func FollowShare(quota salesforce.Usage, cfg *config.Source) float64 {
	return float64(quota.Max) * cfg.FollowAPIPercent / 100
}

func forecastFollow(objects int, pollCalls int64, quota salesforce.Usage, cfg *config.Source) *FollowForecast {
	budget := pace.Budget{Interval: cfg.PollInterval, Share: FollowShare(quota, cfg), Objects: objects, PollCalls: float64(pollCalls)}
	return &FollowForecast{
		PollCalls:    pollCalls,
		Unslowed:     budget.CallsPerDay(budget.Interval),
		DayCalls:     budget.CallsPerDay(budget.QuietInterval()),
		Allowed:      int64(budget.Share),
		QuietSeconds: budget.QuietInterval().Seconds(),
	}
}
