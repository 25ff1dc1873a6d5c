package doctor

import (
	"context"
	"fmt"
	"net/http"
	"slices"
)

// Result says whether an assumption is true of the org.
type Result string

// The results.
const (
	Holds       Result = "holds"
	DoesNotHold Result = "does not hold"
	NotTested   Result = "could not be tested"
)

// Assumption is something that the program believes of Salesforce, and that no
// documentation or recording confirms. A sync is built to survive either answer,
// so no result is a problem; one that does not hold is worth a bug report.
type Assumption struct {
	ID        string `json:"id"`
	Statement string `json:"statement"`
	Result    Result `json:"result"`
	// Detail is the evidence, or why there is none.
	Detail string `json:"detail"`
}

// claim is an assumption before its test.
type claim struct{ id, statement string }

func (c claim) holds(format string, args ...any) Assumption {
	return Assumption{c.id, c.statement, Holds, fmt.Sprintf(format, args...)}
}

func (c claim) fails(format string, args ...any) Assumption {
	return Assumption{c.id, c.statement, DoesNotHold, fmt.Sprintf(format, args...)}
}

func (c claim) untested(format string, args ...any) Assumption {
	return Assumption{c.id, c.statement, NotTested, fmt.Sprintf(format, args...)}
}

// testAssumptions tests those that need requests of their own, at most 11 calls
// in all. header is that of an earlier reply.
func testAssumptions(ctx context.Context, org *org, objects []*object, header http.Header) []Assumption {
	// These objects take any query that the tests make, and have rows to show.
	subjects := having(objects, func(o *object) bool {
		return o.outcome == readable && o.hasRows && o.shape.ByID && o.mayRead(stampField) && o.shape.Settings.Where == ""
	})
	slices.SortStableFunc(subjects, func(a, b *object) int { return coreFirst(a) - coreFirst(b) })
	return slices.Concat(
		testDeletes(ctx, org, subjects),
		[]Assumption{testDerivedFields(ctx, org, subjects)},
		testValues(ctx, org, subjects),
		testRestrictions(ctx, org, objects),
		[]Assumption{testSharedCursor(ctx, org, objects), judgeUsageHeader(header), testLimitsRefusal(ctx, org)},
	)
}

// stampField is the cursor that the assumptions are about.
const stampField = "SystemModstamp"

// noSubject is why a test that needs rows has none.
const noSubject = "none of the objects that were tried has rows, a " + stampField + " and no where"

func coreFirst(o *object) int {
	if slices.Contains(coreObjects, o.Name) {
		return 0
	}
	return 1
}

// untestable lists the assumptions that no read can test, so that a report shows what it leaves open.
func untestable() []Assumption {
	return []Assumption{
		claim{"undelete_and_merge_move_stamp", "An undelete moves the row's SystemModstamp, and a merge that of each child."}.
			untested("it takes a change to the org"),
		claim{"bulk_replies", "Bulk's datetimes, lists of result pages and error codes have one of the known forms, and a download counts as a long request."}.
			untested("it takes a Bulk job"),
		claim{"login_refusals", "A refused login has one of the known wordings, and a JWT may expire three minutes ahead."}.
			untested("it takes failed logins, which can lock the user out"),
		claim{"change_event_replays", "A replayed change event counts against the daily deliveries again, and an expired token ends a subscription as UNAUTHENTICATED."}.
			untested("it takes a subscription"),
	}
}
