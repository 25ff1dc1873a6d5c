package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

var errShortfall = errors.New("a query ended with fewer rows than it announced")

// restRange is the state of one range that is being read by REST.
type restRange struct {
	*reading
	span *plan.Range
	// judge, if set, may end the first query when it announces its total.
	judge func(total int64) error
	taken *takenIDs
	// skip is taken, sorted, as it was when the range was last started again.
	skip []uint64
}

// byREST reads a range, starting with q, whose first page may be given.
//
// If Salesforce loses the query's cursor, or the query ends with fewer rows than
// it announced, a new query carries on after the last Id. A shortfall may also
// mean that rows before that Id went missing. Unless a count rules that out, the
// range is read again from its start, skipping the rows already delivered.
func (r *reading) byREST(ctx context.Context, span *plan.Range, q salesforce.Query, first json.RawMessage, judge func(total int64) error) error {
	rest := &restRange{reading: r, span: span, judge: judge, taken: newTakenIDs()}
	start := *span
	began := r.client.Clock()
	beforeRange := r.delivered
	for emptyAttempts := 1; ; emptyAttempts++ {
		beforeAttempt := r.delivered
		err := rest.pages(ctx, q, first)
		short := errors.Is(err, errShortfall)
		if short && !r.Object.ByID && rest.completeSoFar(ctx, start, began, r.delivered-beforeRange) {
			return nil
		}
		if err == nil || !r.Object.ByID || !short && !salesforce.IsLostCursor(err) {
			return err
		}
		if r.delivered > beforeAttempt {
			emptyAttempts = 0
		}
		if short && span.AfterID != start.AfterID && !rest.completeSoFar(ctx, start, began, r.delivered-beforeRange) {
			*span = start
			rest.skip = rest.taken.sorted()
			if rest.taken.full() {
				return err
			}
		}
		if emptyAttempts >= salesforce.Attempts {
			return err
		}
		r.log.Infof("%s: asking for the rows that are still to come: %v", r.Object.Name, errors.Unwrap(err))
		q = r.ordered(*span)
		first = nil
		rest.judge = nil
	}
}

// completeSoFar counts the range's rows up to the last delivered Id, and reports
// whether as many were delivered. Rows that were purged during the query are no
// longer counted, while rows that were lost on the way still are.
func (r *restRange) completeSoFar(ctx context.Context, passed plan.Range, began time.Time, delivered int64) bool {
	if r.Object.ByID {
		passed.ToID = r.span.AfterID
	}
	count := r.recount(ctx, passed, began)
	return count != uncounted && count <= delivered
}

// pages delivers the rows of q, and moves the range's start along with them.
func (r *restRange) pages(ctx context.Context, q salesforce.Query, first json.RawMessage) error {
	var announced, received int64
	shortfall, err := r.client.Query(ctx, q, first, salesforce.Receiver{
		PageCalls: r.progressCalls,
		Total: func(total int64) error {
			announced = total
			if r.judge != nil {
				if err := r.judge(total); err != nil {
					return err
				}
			}
			if first == nil {
				r.expect(max(total-int64(len(r.skip)), 0), REST)
			}
			return nil
		},
		Rows: func(batch *rows.Batch) error {
			received += int64(batch.Len())
			return r.take(batch)
		},
		Page: func() error {
			if received == announced {
				return nil
			}
			return r.progress()
		},
	})
	if err == nil && shortfall > 0 {
		return fault.Transientf("%w (%d of %d)", errShortfall, received, announced).Fix("Run again.")
	}
	return err
}

// take delivers the rows that are not to be skipped, and then moves the range past them.
func (r *restRange) take(batch *rows.Batch) error {
	if !r.Object.ByID {
		return r.deliver(batch)
	}
	last := string(batch.Text(batch.Row(batch.Len() - 1)[0]))
	fresh := batch.Cells[:0]
	for i := range batch.Len() {
		row := batch.Row(i)
		id := r.taken.number(batch.Text(row[0]))
		if _, repeated := slices.BinarySearch(r.skip, id); repeated {
			continue
		}
		fresh = append(fresh, row...)
		r.taken.add(id)
	}
	batch.Cells = fresh
	if err := r.deliver(batch); err != nil {
		return err
	}
	if salesforce.IsID(last) {
		r.span.AfterID = max(r.span.AfterID, last)
	}
	return nil
}
