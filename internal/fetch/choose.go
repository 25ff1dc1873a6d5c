package fetch

import (
	"cmp"
	"context"
	"fmt"

	"source-salesforce/internal/config"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

const (
	// maxRESTRows is five full pages. Up to there, REST takes about as many calls
	// as a Bulk job, and has no job to wait for.
	maxRESTRows  = 10_000
	restPageRows = 2000
	// callsPerJob is a creation, a handful of polls and a deletion.
	callsPerJob = 8
	// uncounted stands for a number of rows that Salesforce was not asked for, or would not tell.
	uncounted = -1
)

// choose picks the API for a range, and counts its rows if the choice needs that.
func (r *reading) choose(ctx context.Context, span *plan.Range) (API, int64, error) {
	if span.Job != nil && span.Job.Query == r.queryChecksum(*span) && !r.restOnly {
		return Bulk, uncounted, nil
	}
	span.Job = nil
	if r.restOnly {
		return REST, uncounted, nil
	}
	count, err := r.client.Count(ctx, r.query(*span))
	switch {
	case err == nil && count < 0:
		return REST, uncounted, nil
	case err == nil:
		// The count decides, below.
	case r.client.Halted() != nil || !salesforce.IsRefusal(err):
		return REST, 0, err
	case salesforce.IsTooLarge(err):
		count = uncounted
	default:
		// Some objects cannot be counted. Any other refusal comes again with the query.
		return REST, uncounted, nil
	}
	api, whyNotBulk := r.apiFor(count)
	if whyNotBulk != "" {
		r.fallBack(whyNotBulk)
	}
	// If the only range goes by REST and is split later, its halves need no count.
	if api == REST && count > 0 && len(r.Read.Ranges) == 1 {
		r.restOnly = true
	}
	return api, count, nil
}

// apiFor picks the API for a number of rows. If that would be Bulk but cannot
// be, it returns REST and the reason.
func (r *reading) apiFor(count int64) (api API, whyNotBulk string) {
	large := count == uncounted || count > maxRESTRows
	if count == 0 || r.restOnly || !large && r.config.API != config.APIBulk {
		return REST, ""
	}
	if field := schema.NeedsREST(r.projection.Fields); field != "" {
		return REST, fmt.Sprintf("Bulk cannot return the field %s", field)
	}
	if whyNotBulk := r.client.BulkBarred(); whyNotBulk != "" {
		return REST, whyNotBulk
	}
	return Bulk, ""
}

func (r *reading) fallBack(reason any) {
	r.restOnly = true
	r.log.Infof("%s: reading by REST instead of Bulk: %v", r.Object.Name, reason)
}

// pageRows is the size of a Bulk page. It aims at 40 MB, since a download that
// breaks off is repeated from the start of its page.
func (r *reading) pageRows() int {
	return cmp.Or(r.config.BulkPageRows, min(max(2_500_000/len(r.projection.Fields), 5000), 50_000))
}

// Queries returns the query of each range of the task, for counting.
func (f *Fetcher) Queries(task Task) []salesforce.Query {
	if parent, _ := task.Object.Parent(); parent != "" {
		return []salesforce.Query{{Object: parent}}
	}
	r := f.reading(task)
	var queries []salesforce.Query
	for _, span := range task.Read.Ranges {
		queries = append(queries, r.query(span))
	}
	return queries
}

// Cost forecasts how the rows of one of Queries would be read, and in
// how many calls. probed says that the task's Probe would be sent.
func (f *Fetcher) Cost(task Task, count int64, probed bool) (API, int64) {
	pages := func(size int) int64 { return (count + int64(size) - 1) / int64(size) }
	r := f.reading(task)
	if parent, _ := task.Object.Parent(); parent != "" {
		return REST, 1 + pages(restPageRows) + pages(parentsPerQuery)
	}
	if _, most := r.probe(); probed && count <= most {
		return REST, 0
	}
	if api, _ := r.apiFor(count); api == Bulk {
		return Bulk, 1 + callsPerJob + pages(r.pageRows())
	}
	if schema.OneRowPerPage(r.projection.Fields) {
		return REST, 1 + count
	}
	return REST, 1 + pages(restPageRows)
}
