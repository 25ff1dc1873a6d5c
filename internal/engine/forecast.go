package engine

import (
	"context"

	"source-salesforce/internal/fetch"
	"source-salesforce/internal/salesforce"
)

// Forecast is what a sync would do for one stream.
type Forecast struct {
	// Work names the reads, in order: plan.Kind values, and "sweep".
	Work []string
	// Rows counts whole rows; it is -1 where Salesforce will not count them.
	Rows  int64
	API   fetch.API
	Calls int64
}

// Forecast counts, five queries to a call, the rows that a sync of the
// described streams would read. It uses up their states. shared is the calls
// that belong to no single stream.
func (e *Engine) Forecast(ctx context.Context, streams []*Stream) (forecasts []Forecast, shared int64, err error) {
	type step struct {
		stream int
		task   fetch.Task
		whole  bool
	}
	var steps []step
	var queries []salesforce.Query
	forecasts = make([]Forecast, len(streams))
	for i, stream := range streams {
		if stream.Err != nil {
			continue
		}
		add := func(work string, task fetch.Task, whole bool) {
			forecasts[i].Work = append(forecasts[i].Work, work)
			for _, query := range e.fetcher.Queries(task) {
				steps, queries = append(steps, step{i, task, whole}), append(queries, query)
			}
		}
		r := e.prepare(&Target{Mirror: true}, stream)
		listed := false
		for read := r.plan.Next(); read != nil; read = r.plan.Next() {
			listed = listed || r.listsEveryID(read)
			add(string(read.Kind), r.task(read), read.Fields == nil)
			r.plan.Finish()
		}
		if !listed && (r.sweepDue() || r.tracksDeletes() && !r.first && r.Start.Sub(r.State.DeletesThrough) > salesforce.DeleteLogReach) {
			add("sweep", r.listingTask(fetch.Task{Columns: r.stampColumns()}), false)
		}
	}
	counts, err := e.Client.Counts(ctx, queries)
	if err != nil {
		return nil, 0, err
	}
	for k, count := range counts {
		step := steps[k]
		forecast, stream := &forecasts[step.stream], streams[step.stream]
		if count.Err != nil {
			if forecast.Rows = -1; !salesforce.IsTooLarge(count.Err) && !salesforce.IsUncountable(count.Err) {
				stream.Err = count.Err
			}
			continue
		}
		// An object's first read shares a probe with others, which settles it if it is small.
		probed := len(streams) > 1 && (k == 0 || steps[k-1].stream != step.stream)
		api, calls := e.fetcher.Cost(step.task, count.Rows, probed)
		if forecast.Calls += calls; forecast.API != fetch.Bulk {
			forecast.API = api
		}
		if step.whole && forecast.Rows >= 0 {
			forecast.Rows += count.Rows
		}
	}
	calls := func(perCall int) int64 { return int64((len(streams) + perCall - 1) / perCall) }
	// The limits, the list of objects, the describes and the probes.
	return forecasts, 2 + calls(salesforce.MaxSubrequests) + calls(salesforce.MaxQueriesInOneCall), nil
}
