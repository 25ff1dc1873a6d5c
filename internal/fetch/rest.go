package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"hash/maphash"
	"slices"
	"time"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

// maxRemembered bounds, at 8 MB, the Ids that are kept in case a range has to be read again.
const maxRemembered = 1 << 20

var errShortfall = errors.New("a query ended with fewer rows than it announced")

// restRange is one range on its way by REST.
type restRange struct {
	*reading
	span *plan.Range
	// sent holds a hash of each delivered Id, and earlier, sorted, those that a rewind must not repeat.
	sent, earlier []uint64
	seed          maphash.Seed
}

// byREST reads a range, starting with q, whose first page may be given. It
// carries on after the last Id when a cursor is lost or ends early.
func (r *reading) byREST(ctx context.Context, span *plan.Range, q salesforce.Query, first json.RawMessage) error {
	rest := &restRange{reading: r, span: span, seed: maphash.MakeSeed()}
	start, began, before := *span, r.client.Clock(), r.delivered
	for fruitless := 1; ; fruitless++ {
		reached := r.delivered
		err := rest.pages(ctx, q, first)
		short := errors.Is(err, errShortfall)
		if err == nil || !r.Object.ByID || !short && !salesforce.IsLostCursor(err) {
			return err
		}
		if r.delivered > reached {
			fruitless = 0
		}
		if short && span.AfterID != start.AfterID && !rest.explained(ctx, start, began, r.delivered-before) {
			*span, rest.earlier = start, slices.Sorted(slices.Values(rest.sent))
			if len(rest.sent) >= maxRemembered {
				return err
			}
		}
		if fruitless >= salesforce.Attempts {
			return err
		}
		r.log.Infof("%s: asking for the rows that are still to come: %v", r.Object.Name, errors.Unwrap(err))
		q, first = r.ordered(*span), nil
	}
}

// explained tells rows that were purged meanwhile, which are no longer counted,
// from rows that went missing on the way.
func (r *restRange) explained(ctx context.Context, passed plan.Range, began time.Time, delivered int64) bool {
	passed.ToID = r.span.AfterID
	if r.Object.Cursor != nil && r.Object.Cursor == r.Object.Stamp && (passed.To.IsZero() || passed.To.After(began)) {
		passed.To = began.Add(time.Second)
	}
	count, err := r.client.Count(ctx, r.query(passed))
	return err == nil && count <= delivered
}

// pages delivers the rows of q, and moves the range's start along with them.
func (r *restRange) pages(ctx context.Context, q salesforce.Query, first json.RawMessage) error {
	var announced, received int64
	shortfall, err := r.client.Query(ctx, q, first, salesforce.Receiver{
		Total: func(total int64) {
			if announced = total; first == nil {
				r.expect(max(total-int64(len(r.earlier)), 0), REST)
			}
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

func (r *restRange) take(batch *rows.Batch) error {
	if !r.Object.ByID {
		return r.deliver(batch)
	}
	last, fresh := string(batch.Text(batch.Row(batch.Len() - 1)[0])), batch.Cells[:0]
	for i := range batch.Len() {
		row := batch.Row(i)
		id := maphash.Bytes(r.seed, batch.Text(row[0]))
		if _, repeated := slices.BinarySearch(r.earlier, id); repeated {
			continue
		}
		if fresh = append(fresh, row...); len(r.sent) < maxRemembered {
			r.sent = append(r.sent, id)
		}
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
