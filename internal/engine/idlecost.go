package engine

import (
	"source-salesforce/internal/plan"
	"source-salesforce/internal/salesforce"
)

// callsToBeRefused is about what it takes to learn that an object is still refused.
const callsToBeRefused = 3

// runCalls is the calls that every run of so many objects makes: for the limits, the list of objects and the describes.
func runCalls(objects int) int64 {
	return int64(2 + (objects+salesforce.MaxSubrequests-1)/salesforce.MaxSubrequests)
}

// idlePollCalls is the cost of a sync that follows the forecast one, and finds no change.
func (e *Engine) idlePollCalls(runs []*objectRun, forecasts []Forecast) int64 {
	calls := runCalls(len(runs))
	var next []*objectRun
	var wholeReads []int64
	for i, run := range runs {
		if run.stream.Err != nil || run.stream.Refusal != nil {
			calls += callsToBeRefused
			continue
		}
		steps := forecasts[i].Steps
		again := *run
		again.plan = plan.New(steps[len(steps)-1].After, plan.Table{Exists: true}, e.goal(run.to.kind(run.stream), run.stream))
		next = append(next, &again)
		wholeReads = append(wholeReads, forecasts[i].Calls)
	}
	sharing, prefetches := sharedSteps(next)
	calls += int64(prefetches)
	for i, run := range next {
		if !run.plan.Resumable() {
			calls += wholeReads[i] // It is read whole each time.
			continue
		}
		var own Forecast
		for _, query := range e.plannedQueries(run, sharing, &own) {
			e.addCost(query, 0)
		}
		calls += own.Calls
	}
	return calls
}
