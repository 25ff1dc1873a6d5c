package engine

import (
	"context"
	"slices"
	"time"

	"source-salesforce/internal/fetch"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// Forecast is what a sync would do for one stream.
type Forecast struct {
	// Steps is the plan that Sync would follow.
	Steps []plan.Expected
	// Rows counts whole rows; it is -1 where Salesforce will not count them.
	Rows int64
	API  fetch.API
	// Calls allows a minute for each of the Jobs. FewestCalls is for jobs that
	// end at once, and MostCalls for jobs of ten minutes.
	Calls, FewestCalls, MostCalls int64
	Jobs                          int64
}

// countedQuery is one query of a planned step.
type countedQuery struct {
	stream   *Stream
	forecast *Forecast
	kind     plan.Kind
	task     fetch.Task
	query    salesforce.Query
	// index is the query's place among those of its task.
	index int
	// probed is set for a query that shares its first call with other objects.
	probed bool
}

// sharedStep names a step whose first request shares a call.
type sharedStep struct {
	stream *Stream
	kind   plan.Kind
}

// RunCost is the part of a forecast that belongs to no single stream.
type RunCost struct {
	// Shared is the calls that the streams share, and those for streams that are left out.
	Shared int64
	// IdlePoll is all the calls of a later sync that finds no change.
	IdlePoll int64
}

// Forecast counts, five queries to a call, the rows that a Sync of the
// described streams would read. mirror is nil if there is none yet.
func (e *Engine) Forecast(ctx context.Context, mirror rows.Mirror, streams []*Stream) (forecasts []Forecast, cost RunCost, err error) {
	to := tableDestination{mirror: mirror}
	tables := make([]plan.Table, len(streams))
	if mirror != nil {
		if tables, err = to.inspect(ctx, e, streams); err != nil {
			return nil, cost, err
		}
	}
	runs := make([]*objectRun, len(streams))
	for i, stream := range streams {
		runs[i] = newObjectRun(e, to, stream, tables[i], Options{})
	}
	sharing, prefetches := sharedSteps(runs)
	forecasts = make([]Forecast, len(streams))
	var counted []countedQuery
	for i, run := range runs {
		if run.stream.Err == nil {
			counted = append(counted, e.plannedQueries(run, sharing, &forecasts[i])...)
		}
	}
	if err := e.addCosts(ctx, counted); err != nil {
		return nil, cost, err
	}
	fewest, usual, most := salesforce.Polls(e.config.BulkPollInterval)
	for i := range forecasts {
		streams[i].leaveOutIfRefused()
		if streams[i].Refusal != nil {
			cost.Shared += callsToBeRefused
		}
		forecast := &forecasts[i]
		forecast.FewestCalls = forecast.Calls + forecast.Jobs*fewest
		forecast.MostCalls = forecast.Calls + forecast.Jobs*most
		forecast.Calls += forecast.Jobs * usual
	}
	cost.Shared += runCalls(len(streams)) + int64(prefetches)
	cost.IdlePoll = e.idlePollCalls(runs, forecasts)
	return forecasts, cost, nil
}

// LiveRowsQuery selects some columns of a described stream's rows that are not
// deleted and pass its filters. Unless since is zero, their cursor is no earlier.
func (e *Engine) LiveRowsQuery(stream *Stream, columns []schema.Column, since time.Time) salesforce.Query {
	task := e.newSource(stream).allRows(columns, nil)
	isDeleted := stream.object.IsDeleted
	task.Selection.SkipDeleted = isDeleted != nil && isDeleted.Filterable.On()
	if span := &task.Read.Ranges[0]; since.After(span.From) {
		span.From = since
	}
	return e.org.Fetcher.Queries(task)[0]
}

// sharedSteps returns the steps that a run would prefetch, and the calls that this takes.
func sharedSteps(runs []*objectRun) (steps map[sharedStep]bool, calls int) {
	steps = map[sharedStep]bool{}
	if len(runs) < 2 {
		return steps, 0
	}
	for group := range slices.Chunk(runs, salesforce.MaxQueriesInOneCall) {
		for _, batch := range sharedCalls(group) {
			calls++
			for _, next := range batch {
				steps[sharedStep{next.source.stream, next.kind}] = true
			}
		}
	}
	return steps, calls
}

// plannedQueries returns the queries whose cost follows their rows, and adds the other calls to the forecast.
func (e *Engine) plannedQueries(run *objectRun, sharing map[sharedStep]bool, forecast *Forecast) []countedQuery {
	var counted []countedQuery
	forecast.Steps = run.plan.Steps()
	for _, step := range forecast.Steps {
		shares := sharing[sharedStep{run.stream, step.Kind}]
		delete(sharing, sharedStep{run.stream, step.Kind})
		switch {
		case step.Kind.IsRead() || step.Kind == plan.Sweep:
			task := run.source.task(&step.Step)
			for index, query := range e.org.Fetcher.Queries(task) {
				counted = append(counted, countedQuery{
					stream: run.stream, forecast: forecast, kind: step.Kind, task: task, query: query, index: index, probed: shares,
				})
			}
		case !shares && (!step.Since.IsZero() || step.Kind == plan.FilterExits || len(step.IDs) > 0):
			forecast.Calls++
		}
	}
	return counted
}

// addCosts counts the rows of each query, and adds what they cost to its forecast.
func (e *Engine) addCosts(ctx context.Context, counted []countedQuery) error {
	queries := make([]salesforce.Query, len(counted))
	for i := range counted {
		queries[i] = counted[i].query
	}
	counts, err := e.org.Client.Counts(ctx, queries)
	if err != nil {
		return err
	}
	for i, count := range counts {
		query := counted[i]
		switch {
		case query.stream.Err != nil:
			continue
		case salesforce.IsTooLarge(count.Err):
			count.Rows = -1
		case count.Err != nil:
			// Only a read can tell an object that cannot be counted from one that cannot be read.
			count.Rows, query.stream.Err = e.org.Fetcher.Measure(ctx, query.task, query.index)
		}
		if err := e.halted(ctx); err != nil {
			return err
		}
		if query.stream.Err == nil {
			e.addCost(query, count.Rows)
		}
	}
	return nil
}

func (e *Engine) addCost(query countedQuery, count int64) {
	forecast := query.forecast
	api, calls := e.org.Fetcher.Cost(query.task, count, query.probed)
	forecast.Calls += calls
	if api == fetch.Bulk {
		forecast.Jobs++
	}
	if forecast.API != fetch.Bulk {
		forecast.API = api
	}
	wholeRows := query.kind.IsRead() && query.task.Read.Fields == nil
	switch {
	case count < 0:
		forecast.Rows = -1
	case wholeRows && forecast.Rows >= 0:
		forecast.Rows += count
	}
}
