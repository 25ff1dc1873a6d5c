package local

import (
	"context"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/fetch"
	"source-salesforce/internal/salesforce"
)

// Planned is one object's part of a Forecast.
type Planned struct {
	Object string   `json:"object"`
	Work   []string `json:"work"`
	// Rows is null where Salesforce will not count them.
	Rows     *int64    `json:"rows"`
	API      fetch.API `json:"api"`
	APICalls int64     `json:"api_calls"`
	Failure
}

// Forecast is what a sync would do and cost.
type Forecast struct {
	Objects  []Planned        `json:"objects"`
	Rows     int64            `json:"rows"`
	APICalls int64            `json:"api_calls"`
	BulkJobs int64            `json:"bulk_jobs"`
	Quota    salesforce.Usage `json:"quota"`
	// Allowed is the calls that are left before the quota guard stops a run.
	Allowed int64 `json:"calls_allowed"`
	Fits    bool  `json:"fits"`
	Failure
}

// Plan forecasts a sync without reading rows. It returns a result even when it fails.
func (m *Mirror) Plan(ctx context.Context, patterns []string) (*Forecast, error) {
	forecast := &Forecast{Objects: []Planned{}}
	err := m.plan(ctx, patterns, forecast)
	forecast.Failure = FailureOf(err)
	return forecast, err
}

func (m *Mirror) plan(ctx context.Context, patterns []string, total *Forecast) error {
	if m.db == nil && m.path != "" {
		m.log.Infof("There is no file %s, so this is the forecast of a first load", m.path)
	}
	if err := m.connect(ctx); err != nil {
		return err
	}
	m.org.Client.Unguard()
	chosen, held, err := m.pick(ctx, patterns, false)
	if err != nil {
		return err
	}
	streams := m.describe(ctx, chosen, held)
	forecasts, shared, err := m.org.Forecast(ctx, streams)
	if err != nil {
		return err
	}
	total.APICalls = shared
	for i, f := range forecasts {
		object := Planned{Object: streams[i].Name, Work: f.Work, API: f.API, APICalls: f.Calls, Failure: FailureOf(streams[i].Err)}
		if f.Rows >= 0 && streams[i].Err == nil {
			object.Rows, total.Rows = &f.Rows, total.Rows+f.Rows
		}
		if f.API == fetch.Bulk {
			total.BulkJobs++
		}
		total.Objects, total.APICalls = append(total.Objects, object), total.APICalls+f.Calls
	}
	total.Quota = m.Quota()
	total.Allowed = max(int64(float64(total.Quota.Max)*m.Config.MaxAPIUsagePercent/100)-total.Quota.Used, 0)
	total.Fits = total.Quota.Max == 0 || total.APICalls <= total.Allowed
	return engine.Outcome(streams, nil)
}
