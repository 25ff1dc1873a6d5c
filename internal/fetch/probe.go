package fetch

import (
	"context"

	"source-salesforce/internal/config"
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
	if r.config.API == config.APIBulk || schema.OneRowPerPage(q.Fields) {
		return q.Count(), 0
	}
	// The answer is held in memory, and is wasted if there are more rows.
	most := min(max(10_000/len(q.Fields), 10), 200)
	q.Limit = most + 1
	return q, int64(most)
}

func (r *reading) fromProbe(ctx context.Context) (done bool, err error) {
	if r.Probed == nil {
		return false, nil
	}
	q, most := r.probe()
	count, unreadable := salesforce.TotalSize(r.Probed)
	if unreadable != nil || count > most {
		return false, nil
	}
	r.expect(count, REST)
	if count > 0 {
		span := r.Read.Ranges[0] // a copy, so that a failure starts the few rows over
		if err := r.pages(ctx, &span, q, r.Probed); err != nil {
			return false, r.unlessResumable(err)
		}
	}
	r.Read.Ranges = r.Read.Ranges[1:]
	return true, nil
}
