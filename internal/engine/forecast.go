package engine

import (
	"context"

	"source-salesforce/internal/fetch"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

// Forecast is what a sync would do for one stream.
type Forecast struct {
	// Steps is the plan that Sync would follow.
	Steps []plan.Expected
	// Rows counts whole rows; it is -1 where Salesforce will not count them.
	Rows  int64
	API   fetch.API
	Calls int64
}

// countedQuery is one query of a planned step.
type countedQuery struct {
	stream int
	kind   plan.Kind
	task   fetch.Task
	// probed is set for a query that shares its first call with other objects.
	probed bool
}

// Forecast counts, five queries to a call, the rows that a Sync of the
// described streams would read. shared is the calls that belong to no single
// stream. mirror is nil if there is none yet.
func (e *Engine) Forecast(ctx context.Context, mirror rows.Mirror, streams []*Stream) (forecasts []Forecast, shared int64, err error) {
	to := tableDestination{mirror: mirror}
	tables := make([]plan.Table, len(streams))
	if mirror != nil {
		if tables, err = to.inspect(ctx, e, streams); err != nil {
			return nil, 0, err
		}
	}
	forecasts = make([]Forecast, len(streams))
	var counted []countedQuery
	var queries []salesforce.Query
	for i, stream := range streams {
		if stream.Err != nil {
			continue
		}
		run := newObjectRun(e, to, stream, tables[i], Options{})
		forecasts[i].Steps = run.plan.Steps()
		probed := len(streams) > 1
		for _, step := range forecasts[i].Steps {
			if !step.Kind.IsRead() && step.Kind != plan.Sweep {
				continue
			}
			task := run.source.task(&step.Step)
			for _, query := range e.org.Fetcher.Queries(task) {
				counted = append(counted, countedQuery{stream: i, kind: step.Kind, task: task, probed: probed})
				queries = append(queries, query)
				probed = false
			}
		}
	}
	counts, err := e.org.Client.Counts(ctx, queries)
	if err != nil {
		return nil, 0, err
	}
	for k, count := range counts {
		query := counted[k]
		if count.Err == nil {
			e.addCost(&forecasts[query.stream], query, count.Rows)
			continue
		}
		forecasts[query.stream].Rows = -1
		if !salesforce.IsTooLarge(count.Err) && !salesforce.IsUncountable(count.Err) {
			streams[query.stream].Err = count.Err
		}
	}
	calls := func(perCall int) int64 { return int64((len(streams) + perCall - 1) / perCall) }
	// The shared calls are the limits, the list of objects, the describes and the probes.
	return forecasts, 2 + calls(salesforce.MaxSubrequests) + calls(salesforce.MaxQueriesInOneCall), nil
}

func (e *Engine) addCost(forecast *Forecast, query countedQuery, count int64) {
	api, calls := e.org.Fetcher.Cost(query.task, count, query.probed)
	forecast.Calls += calls
	if forecast.API != fetch.Bulk {
		forecast.API = api
	}
	wholeRows := query.kind.IsRead() && query.task.Read.Fields == nil
	if wholeRows && forecast.Rows >= 0 {
		forecast.Rows += count
	}
}
