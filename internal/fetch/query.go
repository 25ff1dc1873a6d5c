package fetch

import (
	"strings"
	"time"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

// query selects the rows of one range, in no order.
func (r *reading) query(span plan.Range) salesforce.Query {
	q := salesforce.Query{Object: r.Object.Name, Fields: r.projection.Fields, Scope: r.Selection.Scope}
	if condition := r.cursorCondition(span); condition != "" {
		q = q.And(condition)
	}
	if span.AfterID != "" {
		q = q.And("Id > '" + span.AfterID + "'")
	}
	if span.ToID != "" {
		q = q.And("Id <= '" + span.ToID + "'")
	}
	if r.Selection.SkipDeleted {
		q = q.And("IsDeleted = false")
	}
	if r.Selection.Where != "" {
		q = q.And("(" + r.Selection.Where + ")")
	}
	return q.And(r.conditions...)
}

// ordered is query in an order that lets a REST read carry on after its last
// row, and with the LIMIT that the object demands.
func (r *reading) ordered(span plan.Range) salesforce.Query {
	q := r.query(span)
	q.Limit = r.limit
	if r.Object.ByID {
		q.OrderBy = "Id"
	}
	return q
}

func (r *reading) cursorCondition(span plan.Range) string {
	cursor := r.Object.Cursor
	if cursor == nil {
		return ""
	}
	var bounds []string
	if !span.From.IsZero() {
		bounds = append(bounds, cursor.Name+" >= "+cursor.Literal(span.From))
	}
	if to := span.To; !to.IsZero() {
		if cursor.Kind() == rows.Date {
			// Round up to a whole day, so that the day in which the range ends is included.
			to = to.Add(24*time.Hour - time.Second)
		}
		bounds = append(bounds, cursor.Name+" < "+cursor.Literal(to))
	}
	condition := strings.Join(bounds, " AND ")
	// A row with no cursor value is in no range of time. A cursor that the user
	// chose may stay empty for good, so such rows are read on every run.
	if condition != "" && cursor.Nillable && !span.SkipNulls && (span.From.IsZero() || r.Object.Settings.Cursor != "") {
		return "((" + condition + ") OR " + cursor.Name + " = null)"
	}
	return condition
}
