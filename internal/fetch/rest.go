package fetch

import (
	"context"
	"encoding/json"
	"errors"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

var errShortfall = errors.New("a query ended with fewer rows than it announced")

// byREST reads a range, carrying on after the last Id when a cursor is lost or ends early.
func (r *reading) byREST(ctx context.Context, span *plan.Range) error {
	for fruitless, rewound := 1, false; ; fruitless++ {
		start, before := *span, r.delivered
		err := r.pages(ctx, span, r.ordered(start), nil)
		if span.AfterID != start.AfterID {
			fruitless = 0
		}
		if err == nil || r.unlessResumable(err) != nil || fruitless == salesforce.Attempts {
			return err
		}
		r.log.Infof("%s: asking for the rest of the range: %v", r.Object.Name, errors.Unwrap(err))
		if !errors.Is(err, errShortfall) || rewound || fruitless > 0 {
			continue
		}
		// Rows that were purged meanwhile are no longer counted; rows that went missing are.
		passed := start
		passed.ToID = span.AfterID
		count, err := r.client.Count(ctx, r.query(passed))
		if rewound = err != nil || count > r.delivered-before; rewound {
			*span = start
		}
	}
}

// unlessResumable returns nil for a failure that a query for the rest of the range mends.
func (r *reading) unlessResumable(err error) error {
	if r.Object.ByID && (salesforce.IsLostCursor(err) || errors.Is(err, errShortfall)) {
		return nil
	}
	return err
}

// pages delivers the rows of q, and moves the range's start along with them.
func (r *reading) pages(ctx context.Context, span *plan.Range, q salesforce.Query, first json.RawMessage) error {
	var announced, received int64
	shortfall, err := r.client.Query(ctx, q, first, salesforce.Receiver{
		Total: func(total int64) {
			if announced = total; first == nil {
				r.expect(total, REST)
			}
		},
		Rows: func(batch *rows.Batch) error {
			last := string(batch.Text(batch.Row(batch.Len() - 1)[0]))
			if err := r.deliver(batch); err != nil {
				return err
			}
			received += int64(batch.Len())
			if r.Object.ByID && salesforce.IsID(last) {
				span.AfterID = max(span.AfterID, last)
			}
			return nil
		},
		Page: func() error {
			if received >= announced {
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
