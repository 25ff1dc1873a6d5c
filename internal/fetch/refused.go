package fetch

import (
	"context"
	"errors"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// Some objects refuse an order by Id, or a filter on their cursor, that their
// describe allows. Package schema lists those that are known. For the others the
// clause is dropped, which gives every row of the range, and perhaps more.

// byRESTAnyWay reads a range by REST, with plainer queries if Salesforce refuses
// the usual one. If it refuses those too, the first refusal is returned.
func (r *reading) byRESTAnyWay(ctx context.Context, span *plan.Range, count int64) error {
	before := r.delivered
	refusal := r.byRESTOrLimits(ctx, span, count)
	if salesforce.IsUnreadable(refusal) && schema.NeedsViewAllData(r.Object.Name) && r.Selection.Where == "" {
		// Only an English message tells the client which permission is lacking.
		return fault.Configf("%w", salesforce.Reason(refusal)).Fix("Give the user %s, or leave the object out.", salesforce.ViewAllData)
	}
	if r.delivered > before || !mayRefuseAClause(refusal) || r.client.Halted() != nil {
		return refusal
	}
	described := r.Object
	for _, plainer := range r.plainerQueries(*span) {
		r.Object = &plainer.object
		err := r.byRESTChecked(ctx, span, count)
		if r.delivered == before && mayRefuseAClause(err) {
			continue
		}
		if !r.Short && (err == nil || errors.Is(err, errManyRows)) {
			r.log.Infof("%s: %s", r.Object.Name, plainer.note)
		}
		return err
	}
	r.Object = described
	return refusal
}

// mayRefuseAClause goes by the code alone. INVALID_FIELD also stands for a field that cannot be filtered or sorted.
func mayRefuseAClause(err error) bool {
	return salesforce.IsUnknownField(err) || salesforce.MayNeedLimit(err) && !salesforce.IsUnpageable(err)
}

// plainerQuery is the object less what it may have refused, and what to log if that helps.
type plainerQuery struct {
	object schema.Object
	note   string
}

// plainerQueries lists the ways to ask for a range with fewer clauses, the cheapest first.
func (r *reading) plainerQueries(span plan.Range) []plainerQuery {
	// A range that was cut or resumed shows that the clauses work, and another range would repeat its rows.
	if len(r.Read.Ranges) > 1 || span.AfterID != "" || span.ToID != "" || r.isSlice || r.parts > 1 || r.limit > 0 {
		return nil
	}
	var queries []plainerQuery
	object := *r.Object
	if object.ByID {
		object.ByID = false
		queries = append(queries, plainerQuery{object, "reading it in no order, as Salesforce refuses to sort it by Id"})
	}
	// Without the filter, rows outside start_date and end_date would come too.
	if r.cursorCondition(span) != "" && r.Selection.Start.IsZero() && r.Selection.End.IsZero() {
		note := "reading every row, as Salesforce refuses a filter on " + object.Cursor.Name
		object.Cursor = nil
		queries = append(queries, plainerQuery{object, note})
	}
	return queries
}
