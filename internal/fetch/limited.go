package fetch

import (
	"context"
	"errors"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/salesforce"
)

// largestLimit is the highest LIMIT that is taken by the objects that demand one.
const largestLimit = 1000

// losesRowsUnderLimit reports whether a LIMIT makes Salesforce leave out rows
// with no error. For a user without View All Data it checks only some rows of
// this object, and drops the rest, so the refusal of a plain query has to stand.
func (r *reading) losesRowsUnderLimit() bool { return r.Object.Name == "EntitySubscription" }

// byRESTOrLimits reads a range by a plain query. If Salesforce refuses that, it
// tries queries with a LIMIT, and returns the first refusal if they are refused too.
func (r *reading) byRESTOrLimits(ctx context.Context, span *plan.Range, count int64) error {
	if r.limit > 0 && r.Object.ByID {
		return r.underLimit(ctx, span, count)
	}
	before := r.delivered
	refusal := r.byRESTChecked(ctx, span, count)
	repeatable := r.Object.ByID || r.delivered == before
	lower := lowerLimit(r.limit, refusal)
	if lower == 0 || !repeatable || r.losesRowsUnderLimit() || r.client.Halted() != nil {
		return refusal
	}
	if r.delivered > before {
		count = uncounted
	}
	was := r.limit
	r.limit = lower
	err := r.byRESTOrLimits(ctx, span, count)
	if salesforce.MayNeedLimit(err) || errors.Is(err, errPastLimit) && !r.isSlice {
		r.limit = was
		return refusal
	}
	if err == nil {
		r.noteLimit()
	}
	return err
}

// underLimit reads an object with Ids, lowering the limit while its answer outgrows a page.
func (r *reading) underLimit(ctx context.Context, span *plan.Range, count int64) error {
	for {
		err := r.byRESTChecked(ctx, span, count)
		lower := lowerLimit(r.limit, err)
		if lower == 0 {
			return err
		}
		r.limit = lower
	}
}

// lowerLimit returns the LIMIT to try after a query with the given one, or with
// none, has failed. It returns zero if no LIMIT would help.
func lowerLimit(limit int, err error) int {
	switch {
	case limit == 0 && salesforce.MayNeedLimit(err):
		return largestLimit
	case salesforce.IsUnpageable(err):
		return limit / 5
	}
	return 0
}

// noteLimit spares the object's later reads the trial.
func (r *reading) noteLimit() {
	if r.learn(func(q *quirks) { q.limit = r.limit }).limit == 0 {
		r.log.Infof("%s: reading it %d rows at a time, as Salesforce refuses a query without a LIMIT", r.Object.Name, r.limit)
	}
}

// byKeyset reads a range in queries of at most r.limit rows, each of which starts
// after the last Id. Only an empty one ends it: Salesforce may apply the user's
// access after the LIMIT, which leaves a page short.
func (r *reading) byKeyset(ctx context.Context, span *plan.Range) error {
	for {
		after := span.AfterID
		before := r.delivered
		if err := r.byREST(ctx, span, r.ordered(*span), nil, nil); err != nil || r.delivered == before {
			return err
		}
		if span.AfterID == after {
			return ErrPlaceholderID
		}
		if err := r.progress(); err != nil {
			return err
		}
	}
}
