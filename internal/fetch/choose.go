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
	// uncounted stands for a number of rows that Salesforce was not asked for, or would not tell.
	uncounted = -1
)

// choose picks the API for a range, and counts its rows if the choice needs that.
func (r *reading) choose(ctx context.Context, span *plan.Range) (API, int64, error) {
	if span.Job != nil && span.Job.Query == r.queryChecksum(*span) && !r.restOnly {
		return Bulk, uncounted, nil
	}
	span.Job = nil
	if !r.countsFirst() {
		return r.chooseUncounted()
	}
	count, err := r.client.Count(ctx, r.query(*span))
	switch {
	case ctx.Err() != nil || err != nil && r.client.Halted() != nil:
		return REST, 0, cmp.Or(err, context.Cause(ctx))
	case salesforce.IsTooLarge(err):
		count = uncounted
	case salesforce.IsRefusal(err):
		// Some objects cannot be counted. Any other refusal comes again with the query.
		r.learn(func(q *quirks) { q.countless = true })
		return r.chooseUncounted()
	case err != nil:
		r.log.Infof("%s: reading it without a count: %v", r.Object.Name, salesforce.Reason(err))
		r.countless = true
		if r.config.API != config.APIBulk {
			return r.chooseUncounted()
		}
		count = uncounted
	case count < 0 || count == 0 && r.losesRowsUnderLimit():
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

// countsFirst reports whether a range is counted before it is read. Beside the
// choice of API, that serves rows which could not be read twice, having no Ids.
func (r *reading) countsFirst() bool {
	if r.countless || r.Short {
		return false
	}
	return !r.restOnly || r.Object.ID == nil || r.isSlice
}

// chooseUncounted starts with REST, and lets the query's total decide if Bulk is open.
func (r *reading) chooseUncounted() (API, int64, error) {
	api, _ := r.apiFor(uncounted)
	r.bulkIfMany = api == Bulk
	return REST, uncounted, nil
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
