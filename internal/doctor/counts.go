package doctor

import (
	"cmp"
	"context"
	"slices"

	"source-salesforce/internal/salesforce"
)

// totals is the org's own counts of live rows. They are cached, and so approximate.
type totals struct {
	byObject map[string]int64
	// unknown says why there are none.
	unknown string
}

func readTotals(ctx context.Context, org *org) totals {
	var reply struct {
		Objects []struct {
			Name  string `json:"name"`
			Count int64  `json:"count"`
		} `json:"sObjects"`
	}
	if err := org.get(ctx, org.Root()+"/limits/recordCount").Decode(&reply); err != nil {
		return totals{unknown: refusedBecause("its own counts", err)}
	}
	result := totals{byObject: map[string]int64{}}
	for _, object := range reply.Objects {
		result.byObject[object.Name] = object.Count
	}
	return result
}

// countRows counts the objects that have a total, and whose trial did not show all their rows.
func countRows(ctx context.Context, org *org, objects []*object, totals totals) {
	uncounted := having(objects, func(o *object) bool {
		return o.outcome == readable && o.visible == nil && totals.byObject[o.Name] > 0
	})
	limit := org.Calls() + countCalls
	for batch := range slices.Chunk(uncounted, salesforce.MaxQueriesInOneCall) {
		if org.Calls() >= limit {
			return
		}
		var paths []string
		for _, object := range batch {
			paths = append(paths, org.live("SELECT COUNT() FROM %s", object.Name))
		}
		for i, answer := range org.getAll(ctx, paths) {
			if count, err := pageOf(answer); err == nil {
				batch[i].visible = &count.Total
			}
		}
	}
}

// HiddenRows compares the rows that the user sees with the org's own counts.
type HiddenRows struct {
	Compared int        `json:"objects_compared"`
	Short    []RowCount `json:"objects"`
	// Unknown says why no object was compared.
	Unknown string `json:"unknown,omitempty"`
}

// RowCount is an object of which the user sees fewer rows than the org counts.
type RowCount struct {
	Object  string `json:"object"`
	Visible int64  `json:"visible"`
	InOrg   int64  `json:"in_org"`
}

func hiddenRowsOf(objects []*object, totals totals) *HiddenRows {
	result := &HiddenRows{Short: []RowCount{}}
	for _, object := range objects {
		total, told := totals.byObject[object.Name]
		if !told || object.visible == nil {
			continue
		}
		result.Compared++
		if *object.visible < total {
			result.Short = append(result.Short, RowCount{Object: object.Name, Visible: *object.visible, InOrg: total})
		}
	}
	if result.Compared == 0 {
		result.Unknown = cmp.Or(totals.unknown, "the org keeps a count of none of the objects that were tried")
	}
	return result
}

// stalePercent is how far a cached count may be above the truth and mean nothing.
const stalePercent = 5

func (c RowCount) beyondStaleness() bool { return (c.InOrg-c.Visible)*100 > c.InOrg*stalePercent }

func judgeHiddenRows(hidden *HiddenRows, granted salesforce.Permissions) []Finding {
	if hidden.Unknown != "" {
		return []Finding{TopicHiddenRows.finding(Unknown, "No count tells whether rows are hidden, because %s.", hidden.Unknown)}
	}
	var findings []Finding
	for _, count := range hidden.Short {
		lacks, unsure := dependsOn(count.Object, granted)
		finding := TopicHiddenRows.finding(Problem, "%s: the user sees %d rows, and the org counts about %d, so %d seem hidden.",
			count.Object, count.Visible, count.InOrg, count.InOrg-count.Visible)
		switch {
		case lacks || unsure && count.beyondStaleness():
		case count.beyondStaleness():
			finding.Severity = Warning
			finding.Message += " The user has the permissions to see them all, so the org's cached count may be old; if it stays so, look for a restriction rule."
		default:
			continue
		}
		findings = append(findings, finding)
	}
	if len(findings) == 0 {
		findings = append(findings, TopicHiddenRows.finding(OK, "The user sees as many rows as the org counts, in %s.", counted(hidden.Compared, "object")))
	}
	return findings
}

// dependsOn reports whether an object's rows depend on a permission that the
// user lacks, and whether they do on one that is unknown.
func dependsOn(object string, granted salesforce.Permissions) (lacking, unknown bool) {
	for _, need := range needs {
		if need.affects(object) && !granted.Has(need.permission) {
			lacking = lacking || granted.Lacks(need.permission)
			unknown = unknown || !granted.Lacks(need.permission)
		}
	}
	return lacking, unknown
}

func totalsIgnoreSharing(hidden *HiddenRows, granted salesforce.Permissions) Assumption {
	claim := claim{"record_count_ignores_sharing", "The org's own counts include the rows that the user cannot see."}
	if hidden.Unknown != "" {
		return claim.untested("%s", hidden.Unknown)
	}
	for _, count := range hidden.Short {
		if lacks, _ := dependsOn(count.Object, granted); lacks && count.beyondStaleness() {
			return claim.holds("it counts more rows of %s than the user sees", count.Object)
		}
	}
	return claim.untested("no row is known to be hidden from this user")
}
