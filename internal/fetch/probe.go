package fetch

import (
	"context"

	"source-salesforce/internal/config"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// Probe returns a resource whose answer settles the task if it has few rows,
// or "". Five probes share one call, and most objects have few changes.
func (f *Fetcher) Probe(task Task) string {
	parent, _ := task.Object.Parent()
	if parent != "" || len(task.Read.Ranges) != 1 || task.Read.Ranges[0].Job != nil {
		return ""
	}
	q, _ := f.reading(task).probe()
	// One statement past the limit would sink the whole call.
	if len(q.SOQL()) > salesforce.MaxSOQL {
		return ""
	}
	return f.client.Path(q)
}

// probe returns the query, and the most rows with which its answer is the whole range.
func (r *reading) probe() (salesforce.Query, int64) {
	q := r.ordered(r.Read.Ranges[0])
	// Rows without Ids are always counted, since only that shows a query that ends early.
	countOnly := r.config.API == config.APIBulk || schema.OneRowPerPage(q.Fields) || r.Object.ID == nil
	if countOnly && !r.losesRowsUnderLimit() {
		return q.Count(), 0
	}
	// The answer is held in memory, and is wasted if there are more rows.
	most := min(max(10_000/len(q.Fields), 10), 200)
	if !r.losesRowsUnderLimit() {
		q.Limit = most + 1
	}
	return q, int64(most)
}

// fromProbe reads the range from the probe's answer, if that covers it.
func (r *reading) fromProbe(ctx context.Context, span *plan.Range) (handled bool, err error) {
	answer := r.Probed
	if r.Probed = nil; answer == nil {
		return false, nil
	}
	q, most := r.probe()
	count, unreadable := salesforce.TotalSize(answer)
	if unreadable != nil || count < 0 || count > most {
		return false, nil
	}
	r.expect(count, REST)
	if count == 0 {
		return true, nil
	}
	return true, r.byREST(ctx, span, q, answer, nil)
}
