package local

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/fetch"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/salesforce"
)

// Planned is one object's part of a Forecast.
type Planned struct {
	Object string `json:"object"`
	// Work names the steps that read many rows, and Steps has every step.
	Work  []string      `json:"work"`
	Steps []PlannedStep `json:"steps"`
	// Rows is null where Salesforce will not count them.
	Rows     *int64    `json:"rows"`
	API      fetch.API `json:"api"`
	APICalls int64     `json:"api_calls"`
	CallRange
	Failure
}

// CallRange surrounds a number of calls that allows a minute for each Bulk job.
type CallRange struct {
	// FewestCalls is for jobs that end at once, and MostCalls for jobs of ten minutes.
	FewestCalls int64 `json:"api_calls_min"`
	MostCalls   int64 `json:"api_calls_max"`
}

// PlannedStep is one step of a sync.
type PlannedStep struct {
	Kind plan.Kind `json:"kind"`
	// Fields is what a backfill or a refresh of formulas reads.
	Fields []string `json:"fields,omitempty"`
	// Through is how far the object is synced once the step is done.
	Through time.Time `json:"synced_through,omitzero"`
}

// Forecast is what a sync would do and cost.
type Forecast struct {
	Objects  []Planned `json:"objects"`
	Rows     int64     `json:"rows"`
	APICalls int64     `json:"api_calls"`
	CallRange
	BulkJobs int64            `json:"bulk_jobs"`
	Quota    salesforce.Usage `json:"quota"`
	// Allowed is the calls that are left before the quota guard stops a run.
	Allowed  int64           `json:"calls_allowed"`
	Fits     bool            `json:"fits"`
	Follow   *FollowForecast `json:"follow,omitempty"`
	LeftOut  []LeftOut       `json:"left_out,omitempty"`
	Sections Sections        `json:"features,omitempty"`
	Failure
}

// AddCalls adds calls whose number does not depend on how long Bulk jobs take.
func (f *Forecast) AddCalls(calls int64) {
	f.APICalls += calls
	f.FewestCalls += calls
	f.MostCalls += calls
}

// Plan forecasts a sync without reading rows. It returns a result even when it fails.
func (r *Replica) Plan(ctx context.Context, patterns []string) (*Forecast, error) {
	forecast := &Forecast{Objects: []Planned{}}
	err := r.plan(ctx, patterns, forecast)
	forecast.Failure = FailureOf(err)
	return forecast, err
}

func (r *Replica) plan(ctx context.Context, patterns []string, total *Forecast) error {
	if r.ends.File == nil && r.ends.Path != "" {
		r.log.Infof("There is no file %s, so this is the forecast of a first load", r.ends.Path)
	}
	if err := r.connect(ctx); err != nil {
		return err
	}
	r.client.Unguard()
	chosen, inv, err := r.choose(ctx, patterns, false)
	if err != nil {
		return err
	}
	streams := r.describe(ctx, chosen, inv)
	run := r.newRun(streams, Options{Objects: patterns})
	if err := r.beforeSteps(ctx, run); err != nil {
		return err
	}
	forecasts, cost, err := r.engine.Forecast(ctx, r.ends.File, streams)
	if err != nil {
		return err
	}
	total.AddCalls(cost.Shared)
	total.LeftOut = r.leaveOut(streams)
	for i, forecast := range forecasts {
		if streams[i].Refusal != nil {
			continue
		}
		object := planned(streams[i], forecast)
		if object.Rows != nil {
			total.Rows += *object.Rows
		}
		total.BulkJobs += forecast.Jobs
		total.APICalls += object.APICalls
		total.FewestCalls += object.FewestCalls
		total.MostCalls += object.MostCalls
		total.Objects = append(total.Objects, object)
	}
	total.Sections, err = r.planFeatures(ctx, run, total)
	total.Quota = r.Quota()
	total.Allowed = max(int64(float64(total.Quota.Max)*r.Config.MaxAPIUsagePercent/100)-total.Quota.Used, 0)
	total.Fits = total.Quota.Max == 0 || total.APICalls <= total.Allowed
	total.Follow = forecastFollow(len(streams), cost.IdlePoll, total.Quota, r.Config)
	return cmp.Or(engine.Outcome(streams, nil), nothingReadable(streams), err)
}

func planned(stream *engine.Stream, forecast engine.Forecast) Planned {
	object := Planned{Object: stream.Name, API: forecast.API, APICalls: forecast.Calls, Failure: FailureOf(stream.Err)}
	object.CallRange = CallRange{FewestCalls: forecast.FewestCalls, MostCalls: forecast.MostCalls}
	if forecast.Rows >= 0 && stream.Err == nil {
		object.Rows = &forecast.Rows
	}
	for _, step := range forecast.Steps {
		if step.Kind == plan.DeleteLog && step.Since.IsZero() {
			continue // The object has no log to read.
		}
		if step.Kind.IsRead() || step.Kind == plan.Sweep && !step.KeepsIDs {
			object.Work = append(object.Work, string(step.Kind))
		}
		object.Steps = append(object.Steps, PlannedStep{Kind: step.Kind, Fields: slices.Sorted(maps.Keys(step.Read.Fields)), Through: step.After.Through})
	}
	return object
}
