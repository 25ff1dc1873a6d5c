package fetch

import (
	"context"
	"errors"
	"slices"
	"time"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/salesforce"
)

// Some objects end a query early, with no error and a total to match. Only
// COUNT() tells, so a read is held to its count. A difference is explained if a
// second count no longer shows it: rows were deleted or edited in between.

var (
	errShortOfCount = errors.New("the read ends short of its count")
	errPastLimit    = errors.New("it has more rows than one query may return")
	// errManyRows ends a query whose total shows that Bulk should read its range.
	errManyRows = errors.New("there are too many rows for REST")
)

// knownCap is the number of rows at which the queries of knownCapped end.
const knownCap = 2500

var knownCapped = []string{"OauthToken", "ThirdPartyAccountLink", "TwoFactorMethodsInfo"}

// looksCapped reports that a read which was not counted is worth a count, since
// it has a number of rows at which Salesforce might cut one off.
func looksCapped(rows int64) bool { return rows > 0 && rows <= 50_000 && rows%500 == 0 }

func shortOfCount(count, given int64) error {
	return fault.Transientf("%w: Salesforce counts %d rows, but a query gives %d", errShortOfCount, count, given).
		Fix("Run again. If it stays so, narrow the rows with objects.<name>.where, or leave the object out.")
}

// recount counts the rows that a query of the range, begun at that time, had to
// return. It gives uncounted if Salesforce will not tell.
func (r *reading) recount(ctx context.Context, span plan.Range, began time.Time) int64 {
	q := r.query(span)
	// Leave out the rows that came, or changed, after the query began.
	for _, field := range []*salesforce.Field{r.Object.Stamp, r.Object.Created} {
		if field != nil && field.Filterable.On() && r.Object.Cursor != nil {
			bound := field.Name + " < " + field.Literal(began.Add(time.Second))
			if field.Nillable {
				bound = "(" + bound + " OR " + field.Name + " = null)"
			}
			q = q.And(bound)
			break
		}
	}
	count, err := r.client.Count(ctx, q)
	if err != nil || count < 0 {
		return uncounted
	}
	return count
}

// byRESTChecked reads a range by REST, and holds the rows to their count, which may be uncounted.
func (r *reading) byRESTChecked(ctx context.Context, span *plan.Range, count int64) error {
	inOneQuery := r.parts == 1 && (r.limit == 0 || !r.Object.ByID)
	start := *span
	for attempt := 1; ; attempt++ {
		began := r.client.Clock()
		before := r.delivered
		var err error
		if inOneQuery {
			err = r.byOneQuery(ctx, span, count)
		} else {
			err = r.byManyQueries(ctx, span, count)
		}
		given := r.delivered - before
		doubtful := !inOneQuery && given < count || count == uncounted && r.mayCountAfterwards() && looksCapped(given)
		if err != nil || !doubtful {
			return err
		}
		recounted := r.recount(ctx, start, began)
		if recounted != uncounted {
			count = recounted
		}
		if count <= given {
			return nil
		}
		// The rows that did not come may lie anywhere, so all of the range is still to be read.
		*span = start
		if err := r.progress(); err != nil {
			return err
		}
		if attempt > 1 || r.Object.ID == nil {
			return shortOfCount(count, given)
		}
		r.sent.seal()
	}
}

func (r *reading) mayCountAfterwards() bool { return !r.Short && !r.countless }

func (r *reading) byManyQueries(ctx context.Context, span *plan.Range, count int64) error {
	r.sent.remembering = r.sent.remembering || !r.Short
	if r.parts > 1 {
		return r.byColumnParts(ctx, span)
	}
	if count != uncounted {
		r.expect(count, REST)
	}
	return r.byKeyset(ctx, span)
}

// byOneQuery reads a range by one query, unless the total that it announces shows,
// before any row is delivered, that rows would be left out.
func (r *reading) byOneQuery(ctx context.Context, span *plan.Range, count int64) error {
	previous := int64(uncounted)
	for attempt := 1; ; attempt++ {
		began := r.client.Clock()
		before := r.delivered
		var announced int64
		err := r.byREST(ctx, span, r.ordered(*span), nil, func(total int64) error {
			announced = total
			return r.judgeTotal(total, count)
		})
		switch {
		case r.delivered > before:
			return err
		case errors.Is(err, errPastLimit):
			return r.bySlices(ctx, *span, count, err)
		case !errors.Is(err, errShortOfCount):
			return err
		}
		recounted := r.recount(ctx, *span, began)
		switch {
		case recounted != uncounted && recounted <= announced:
			// The difference is explained. Rows may go on vanishing, so any total will now do.
			count = 0
		case announced == previous && announced > 0:
			return r.bySlices(ctx, *span, count, err)
		case announced == previous || attempt >= salesforce.Attempts:
			return err
		}
		previous = announced
	}
}

// judgeTotal decides whether a query that announces so many rows is to go on.
func (r *reading) judgeTotal(total, count int64) error {
	switch {
	case total < 0:
		return nil
	case r.limit > 0 && total >= int64(r.limit):
		return fault.Configf("%w (%d)", errPastLimit, r.limit).Fix("Narrow the rows with objects.<name>.where, or leave the object out.")
	case total < count:
		return shortOfCount(count, total)
	case count != uncounted:
		return nil
	case total == knownCap && slices.Contains(knownCapped, r.Object.Name):
		return fault.Transientf("%w (%d), and cannot be counted", errPastLimit, total).Fix("Run again.")
	case r.bulkIfMany && total > maxRESTRows:
		return errManyRows
	}
	r.sent.remembering = r.sent.remembering || r.mayCountAfterwards() && looksCapped(total)
	return nil
}
