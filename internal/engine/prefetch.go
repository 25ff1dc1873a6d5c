package engine

import (
	"context"
	"encoding/json"
)

// prefetch asks, in one call, for the first rows and the deletes of several
// objects. It only saves calls: whatever it does not get is asked for again.
func (e *Engine) prefetch(ctx context.Context, group []*replication) {
	var paths []string
	var answers []*json.RawMessage
	for _, r := range group {
		if r.Err != nil {
			continue
		}
		if path := e.fetcher.Probe(r.task(r.plan.Next())); path != "" {
			paths, answers = append(paths, path), append(answers, &r.probed)
		}
		if window, wanted := r.deleteWindow(); wanted {
			paths, answers = append(paths, e.Client.DeletedPath(window)), append(answers, &r.deleteLog)
		}
	}
	if len(paths) < 2 {
		return
	}
	for i, body := range e.Client.Prefetch(ctx, paths) {
		*answers[i] = body
	}
}
