package fetch

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// slice is a part of a range. It has conditions on the fields that are used up,
// and bounds on the first of those that are left.
type slice struct {
	conditions []string
	fields     []*salesforce.Field
	// above and below are SOQL literals. They are exclusive, and empty when open.
	above, below string
}

// where returns all of the slice's conditions.
func (s slice) where() []string {
	where := slices.Clone(s.conditions)
	if s.above == "" && s.below == "" {
		return where
	}
	field := s.fields[0]
	if field.Nillable {
		where = append(where, field.Name+" != null")
	}
	if s.above != "" {
		where = append(where, field.Name+" > "+s.above)
	}
	if s.below != "" {
		where = append(where, field.Name+" < "+s.below)
	}
	return where
}

// cut divides the slice at a value of its first field, into parts that hold each of its rows once.
func (s slice) cut(pivot string) []slice {
	field := s.fields[0]
	equal := func(literal string) slice {
		return slice{conditions: append(slices.Clone(s.conditions), field.Name+" = "+literal), fields: s.fields[1:]}
	}
	lower, upper := s, s
	lower.below = pivot
	upper.above = pivot
	parts := []slice{lower, equal(pivot), upper}
	if field.Nillable && s.above == "" && s.below == "" {
		parts = append(parts, equal("null"))
	}
	return parts
}

// slicingFields lists the fields by which an object's rows can be divided. Those
// that an edit is least likely to change come first.
func slicingFields(object *schema.Object) []*salesforce.Field {
	var fields []*salesforce.Field
	for _, suits := range []func(*salesforce.Field) bool{
		func(f *salesforce.Field) bool { return f == object.ID && object.ByID },
		func(f *salesforce.Field) bool { return f.Name == "UserId" || f.Name == "DurableId" },
		func(f *salesforce.Field) bool { return f == object.Created || f.Name == "QualifiedApiName" },
		func(f *salesforce.Field) bool { return f.Type == "reference" },
		func(f *salesforce.Field) bool { return f.Kind() == rows.Timestamp },
	} {
		for _, column := range object.Columns {
			// A pivot goes into a query, and so into the log of requests.
			if field := column.Field; !column.Masked() && field.Filterable.On() && suits(field) && !slices.Contains(fields, field) {
				fields = append(fields, field)
			}
		}
	}
	return fields
}

// plainText is what needs no escape inside quotes.
var plainText = regexp.MustCompile(`^[\w.]+$`)

// literal spells a cell of the field for SOQL, or returns "" if it will not do as a pivot.
func literal(field *salesforce.Field, text string) string {
	if field.Kind() == rows.Timestamp {
		at, err := time.Parse(rows.TimestampLayout, text)
		if err != nil {
			return ""
		}
		return field.Literal(at)
	}
	if !plainText.MatchString(text) {
		return ""
	}
	return "'" + text + "'"
}

// bySlices reads a range of which no one query returns every row. It cuts the
// range by the values of some fields until each slice fits a query, and returns
// cause if that cannot be done.
func (r *reading) bySlices(ctx context.Context, span plan.Range, count int64, cause error) error {
	if r.isSlice {
		return cause
	}
	r.log.Infof("%s: reading it in slices, as %v", r.Object.Name, salesforce.Reason(cause))
	began := r.client.Clock()
	before := r.delivered
	err := r.cutAndRead(ctx, span, slice{conditions: r.conditions, fields: slicingFields(r.Object)})
	if doesNotFit(err) || salesforce.IsRefusal(err) && r.client.Halted() == nil {
		return cause
	}
	given := r.delivered - before
	if err != nil || given >= count {
		return err
	}
	if recounted := r.recount(ctx, span, began); recounted == uncounted || recounted > given {
		return shortOfCount(count, given)
	}
	return nil
}

func doesNotFit(err error) bool {
	return errors.Is(err, errShortOfCount) || errors.Is(err, errPastLimit)
}

// cutAndRead reads a slice that is too large for one query.
func (r *reading) cutAndRead(ctx context.Context, span plan.Range, whole slice) error {
	if len(whole.fields) == 0 {
		return errPastLimit
	}
	pivot, err := r.sliceReading(span, whole).median(ctx, whole.fields[0])
	if err != nil {
		return err
	}
	if pivot == "" || pivot == whole.above || pivot == whole.below {
		return r.cutAndRead(ctx, span, slice{conditions: whole.where(), fields: whole.fields[1:]})
	}
	for _, part := range whole.cut(pivot) {
		reading := r.sliceReading(span, part)
		err := reading.run(ctx)
		r.delivered += reading.delivered
		r.limit = reading.limit
		if doesNotFit(err) && reading.delivered == 0 {
			err = r.cutAndRead(ctx, span, part)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sliceReading reads one slice. It reports no progress, since a saved range cannot describe slices.
func (r *reading) sliceReading(span plan.Range, part slice) *reading {
	task := r.Task
	task.Read = &plan.Read{Ranges: []plan.Range{span}}
	task.Progress = nil
	reading := r.reading(task, part.where()...)
	reading.isSlice = true
	reading.restOnly = true
	reading.limit = r.limit
	reading.countless = r.countless
	reading.sent = r.sent
	return reading
}

// median returns the middle one of the field's values in the rows that one query
// gives, as a literal. It returns "" if they have none.
func (r *reading) median(ctx context.Context, field *salesforce.Field) (string, error) {
	q := r.query(r.Read.Ranges[0])
	q.Fields = []*salesforce.Field{field}
	q.Limit = cmp.Or(r.limit, restPageRows)
	var values []string
	_, err := r.client.Query(ctx, q, nil, salesforce.Receiver{Rows: func(batch *rows.Batch) error {
		for _, cell := range batch.Cells {
			text := string(batch.Text(cell))
			if field == r.Object.ID && (cell.IsNull() || text == salesforce.PlaceholderID) {
				return r.placeholderError()
			}
			if value := literal(field, text); value != "" {
				values = append(values, value)
			}
		}
		return nil
	}})
	if err != nil || len(values) == 0 {
		return "", err
	}
	slices.Sort(values)
	return values[len(values)/2], nil
}
