package fetch

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

// assumedStart is used to find the middle of a range that has no start. The first
// half keeps the open start, so earlier rows are still read.
var assumedStart = time.Date(1999, time.January, 1, 0, 0, 0, 0, time.UTC)

// splitRange halves the first range, by time while that can be done and then
// by Id. It returns cause if the range is as narrow as can be.
func (r *reading) splitRange(ctx context.Context, cause error) error {
	span := r.Read.Ranges[0]
	span.Job = nil
	halves, err := r.halvesByTime(ctx, span)
	if halves == nil && err == nil {
		halves, err = r.halvesByID(ctx, span)
	}
	if halves == nil && err == nil && !r.restOnly && r.failedJobs > 0 {
		r.fallBack(salesforce.Reason(cause))
		return nil
	}
	if halves == nil {
		return cmp.Or(err, cause)
	}
	if len(r.Read.Ranges) == 1 {
		r.log.Infof("%s: splitting the range, as Salesforce finds the query too large", r.Object.Name)
	}
	r.Read.Ranges = slices.Replace(r.Read.Ranges, 0, 1, halves...)
	return nil
}

func (r *reading) halvesByTime(ctx context.Context, span plan.Range) ([]plan.Range, error) {
	cursor := r.Object.Cursor
	if cursor == nil || cursor.Kind() != rows.Timestamp || span.ToID != "" {
		return nil, nil
	}
	low := cmp.Or(span.From, assumedStart)
	high := cmp.Or(span.To, r.client.Clock().Add(time.Second))
	least, most, err := r.minMax(ctx, span, cursor)
	if err != nil {
		return nil, err
	}
	first, firstErr := time.Parse(rows.TimestampLayout, least)
	last, lastErr := time.Parse(rows.TimestampLayout, most)
	if firstErr == nil && lastErr == nil {
		low = first
		high = last.Add(time.Second)
	}
	// Seconds, as a Duration cannot span the dates that Salesforce allows.
	middle := time.Unix((low.Unix()+high.Unix())/2, 0).UTC()
	if !middle.After(low) {
		return nil, nil
	}
	early, late := span, span
	early.To = middle
	late.From = middle
	late.SkipNulls = true // Rows with no cursor value belong to the first half alone.
	return []plan.Range{early, late}, nil
}

func (r *reading) halvesByID(ctx context.Context, span plan.Range) ([]plan.Range, error) {
	if !r.Object.ByID {
		return nil, nil
	}
	low, high, err := r.minMax(ctx, span, r.Object.ID)
	if err != nil {
		return nil, err
	}
	if !salesforce.IsID(low) || !salesforce.IsID(high) {
		prefix := r.Object.KeyPrefix
		low = cmp.Or(span.AfterID, (prefix + strings.Repeat("0", 15))[:15])
		high = cmp.Or(span.ToID, (prefix + strings.Repeat("z", 15))[:15])
	}
	if !salesforce.IsID(low) || !salesforce.IsID(high) || low[:15] >= high[:15] {
		return nil, nil
	}
	middle := salesforce.MiddleID(low, high)
	if strings.HasPrefix(span.AfterID, middle[:15]) {
		return nil, nil
	}
	early, late := span, span
	early.ToID = middle
	late.AfterID = middle
	return []plan.Range{early, late}, nil
}

// minMax returns the least and the greatest value of a field in the range,
// or nothing where Salesforce will not tell.
func (r *reading) minMax(ctx context.Context, span plan.Range, field *salesforce.Field) (least, most string, err error) {
	if r.minMaxRefused || !field.Sortable.On() {
		return "", "", nil
	}
	q := r.query(span)
	if field.Nillable {
		q = q.And(field.Name + " != null")
	}
	least, err = r.first(ctx, q, field, "ASC")
	if err == nil {
		most, err = r.first(ctx, q, field, "DESC")
	}
	if err != nil && ctx.Err() == nil {
		r.minMaxRefused = true
		return "", "", r.client.Halted()
	}
	return least, most, err
}

// first returns the value of a field in the first row of q, when sorted by that field.
func (r *reading) first(ctx context.Context, q salesforce.Query, field *salesforce.Field, direction string) (value string, err error) {
	q.Fields = []*salesforce.Field{field}
	q.OrderBy = field.Name + " " + direction
	q.Limit = 1
	_, err = r.client.Query(ctx, q, nil, salesforce.Receiver{Rows: func(batch *rows.Batch) error {
		value = string(batch.Text(batch.Cells[0]))
		return nil
	}})
	return value, err
}
