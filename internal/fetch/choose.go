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
	// maxRESTRows is five full pages: about the calls of a Bulk job, without its wait.
	maxRESTRows  = 10_000
	restPageRows = 2000
	// callsPerJob is a creation, a handful of polls and a deletion.
	callsPerJob = 8
	// uncounted stands for a number of rows that Salesforce was not asked for, or would not tell.
	uncounted = -1
)

// choose picks the API for a range, and counts its rows if the choice needs that.
func (r *reading) choose(ctx context.Context, span *plan.Range) (API, int64, error) {
	if span.Job != nil && span.Job.Query == r.checksum(*span) && !r.restOnly {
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
	case r.client.Halted() != nil || !salesforce.IsRefusal(err):
		return REST, 0, err
	case salesforce.IsTooLarge(err):
		count = uncounted
	default:
		// Some objects cannot be counted. Any other refusal comes again with the query.
		return REST, uncounted, nil
	}
	api, obstacle := r.apiFor(count)
	if obstacle != "" {
		r.fallBack(obstacle)
	}
	// The halves of a small range are small too.
	r.restOnly = r.restOnly || api == REST && count > 0 && len(r.Read.Ranges) == 1
	return api, count, nil
}

// apiFor also says why Bulk cannot be used, where it would have been.
func (r *reading) apiFor(count int64) (api API, obstacle string) {
	large := count == uncounted || count > maxRESTRows
	if count == 0 || r.restOnly || !large && r.config.API != config.APIBulk {
		return REST, ""
	}
	if field := schema.NeedsREST(r.projection.Fields); field != "" {
		return REST, fmt.Sprintf("Bulk cannot return the field %s", field)
	}
	if obstacle := r.client.BulkBarred(); obstacle != "" {
		return REST, obstacle
	}
	return Bulk, ""
}

func (r *reading) fallBack(reason any) {
	r.restOnly = true
	r.log.Infof("%s: reading by REST instead of Bulk: %v", r.Object.Name, reason)
}

// pageRows keeps a page, which is what a cut download costs, near 40 MB.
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
