package engine

import (
	"context"
	"slices"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/salesforce"
)

// request is a step's first call, which can share an API call with those of other objects.
type request struct {
	source *source
	kind   plan.Kind
	path   string
	// query is set for a request that counts toward the queries of one call.
	query bool
}

// prefetch asks for the first rows and the deletes of several objects together.
// It only saves calls: whatever it does not get is asked for again.
func (e *Engine) prefetch(ctx context.Context, group []*objectRun) {
	for _, batch := range sharedCalls(group) {
		e.sendTogether(ctx, batch)
	}
}

// sharedCalls packs the first requests of a group of objects into calls.
func sharedCalls(group []*objectRun) [][]request {
	var batches [][]request
	var batch []request
	queries := 0
	for _, run := range group {
		if run.stream.Err != nil {
			continue
		}
		for _, next := range run.source.firstRequests(run.plan) {
			if next.query && queries == salesforce.MaxQueriesInOneCall {
				batches = append(batches, batch)
				batch = nil
				queries = 0
			}
			if next.query {
				queries++
			}
			batch = append(batch, next)
		}
	}
	// A request on its own saves nothing.
	return slices.DeleteFunc(append(batches, batch), func(batch []request) bool { return len(batch) < 2 })
}

// firstRequests returns what can be asked before any step has run: the first
// read, the filter exits that directly follow it, and the delete log.
func (s *source) firstRequests(p plan.Plan) []request {
	var requests []request
	reads := 0
	for _, expected := range p.Steps() {
		next := request{source: s, kind: expected.Kind}
		switch {
		case !expected.Since.IsZero():
			next.path = s.org.Client.DeletedPath(s.deleteWindow(expected.Since, s.org.Start))
		case expected.Kind.IsRead():
			reads++
			next.query = reads == 1
		case expected.Kind == plan.FilterExits:
			next.query = reads == 1
		}
		if next.query {
			next.path = s.org.Fetcher.Probe(s.task(&expected.Step))
		}
		if next.path != "" {
			requests = append(requests, next)
		}
	}
	return requests
}

func (e *Engine) sendTogether(ctx context.Context, batch []request) {
	paths := make([]string, len(batch))
	for i, next := range batch {
		paths[i] = next.path
	}
	for i, body := range e.org.Client.Prefetch(ctx, paths) {
		batch[i].source.prefetched[batch[i].kind] = body
	}
}
