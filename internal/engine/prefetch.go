package engine

import (
	"context"
	"encoding/json"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/salesforce"
)

// prefetch asks, five queries to a call, for the first rows and the deletes of
// several objects. It only saves calls: whatever it does not get is asked for again.
func (e *Engine) prefetch(ctx context.Context, group []*replication) {
	var paths []string
	var answers []*json.RawMessage
	queries := 0
	send := func() {
		if len(paths) > 1 {
			for i, body := range e.Client.Prefetch(ctx, paths) {
				*answers[i] = body
			}
		}
		paths, answers, queries = nil, nil, 0
	}
	query := func(path string, answer *json.RawMessage) {
		if path == "" {
			return
		}
		if queries == salesforce.MaxQueriesInOneCall {
			send()
		}
		paths, answers, queries = append(paths, path), append(answers, answer), queries+1
	}
	for _, r := range group {
		if r.Err != nil {
			continue
		}
		read := r.plan.Next()
		query(e.fetcher.Probe(r.task(read)), &r.probed)
		if exits, wanted := r.exitsTask(); wanted && read.Kind == plan.Changes {
			query(e.fetcher.Probe(exits), &r.probedExits)
		}
		if window, wanted := r.deleteWindow(); wanted {
			paths, answers = append(paths, e.Client.DeletedPath(window)), append(answers, &r.deleteLog)
		}
	}
	send()
}
