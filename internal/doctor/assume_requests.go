package doctor

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"source-salesforce/internal/salesforce"
)

// testRestrictions tests what is believed of two awkward objects, in one call.
func testRestrictions(ctx context.Context, org *org, objects []*object) []Assumption {
	paths := []string{org.live("SELECT Id, DurableId FROM FieldDefinition WHERE EntityDefinition.QualifiedApiName = 'Account' LIMIT 5")}
	if feed := find(objects, "FeedItem"); feed != nil && feed.outcome == refused && feed.shape != nil {
		// The Id is well formed, and no record's.
		paths = append(paths,
			org.live("SELECT Id FROM FeedItem WHERE ParentId = '001000000000000AAA' LIMIT 1"),
			org.live("SELECT Id FROM FeedItem WHERE %s > %s LIMIT 1", stampField, org.Clock().Add(-day).UTC().Format(time.RFC3339)))
	}
	answers := org.getAll(ctx, paths)
	definitions, err := pageOf(answers[0])
	return []Assumption{judgePlaceholders(definitions.Records, err), judgeFeedFilters(answers[1:])}
}

func judgePlaceholders(definitions []row, err error) Assumption {
	claim := claim{"metadata_has_placeholder_ids", "A metadata view gives every row one placeholder Id, and tells them apart by DurableId."}
	if err != nil {
		return claim.untested("%s", refusedBecause("FieldDefinition", err))
	}
	distinct := func(field string) int {
		return len(slices.Compact(slices.Sorted(slices.Values(texts(definitions, field)))))
	}
	switch {
	case len(definitions) < 2:
		return claim.untested("FieldDefinition has too few rows for Account")
	case distinct("Id") > 1:
		return claim.fails("the rows of FieldDefinition have Ids of their own")
	case distinct("DurableId") < len(definitions):
		return claim.fails("rows of FieldDefinition share a DurableId")
	}
	return claim.holds("FieldDefinition does")
}

// judgeFeedFilters takes the answers to a filter by ParentId and to one by stamp, or none.
func judgeFeedFilters(answers []salesforce.Answer) Assumption {
	claim := claim{"feed_item_needs_id_filter", "Where FeedItem refuses a plain query, a filter by ParentId or by a stamp does not help."}
	if len(answers) == 0 {
		return claim.untested("FeedItem was not refused")
	}
	for i, field := range []string{"ParentId", stampField} {
		if answers[i].Err == nil {
			return claim.fails("it takes a filter by %s", field)
		}
	}
	if !salesforce.IsUnreadable(answers[0].Err) && !salesforce.IsUnreadable(answers[1].Err) {
		return claim.untested("%s", refusedBecause("FeedItem", answers[0].Err))
	}
	return claim.holds("it refuses those too")
}

// testSharedCursor reads the second page of a trial twice at once.
func testSharedCursor(ctx context.Context, org *org, objects []*object) Assumption {
	i := slices.IndexFunc(objects, func(o *object) bool { return o.nextPage != "" })
	if i < 0 {
		return sharedCursor.untested("none of the objects that were tried fills more than one page")
	}
	var first, second salesforce.Answer
	var reads sync.WaitGroup
	reads.Go(func() { first = org.get(ctx, objects[i].nextPage) })
	reads.Go(func() { second = org.get(ctx, objects[i].nextPage) })
	reads.Wait()
	return judgeSharedCursor(first, second)
}

var sharedCursor = claim{"cursor_takes_parallel_reads", "One query cursor can be read by two requests at once."}

func judgeSharedCursor(first, second salesforce.Answer) Assumption {
	err := cmp.Or(first.Err, second.Err)
	switch {
	case err == nil:
		return sharedCursor.holds("both got their page")
	case salesforce.IsRefusal(err) && (first.Err == nil || second.Err == nil):
		return sharedCursor.fails("one was refused (%s)", codeOf(err))
	}
	return sharedCursor.untested("%s", refusedBecause("the page", err))
}

var usagePart = regexp.MustCompile(`(^|[,; ])api-usage=\d+/\d+`)

func judgeUsageHeader(header http.Header) Assumption {
	claim := claim{"usage_header_has_api_usage", "The Sforce-Limit-Info header has the part api-usage, whatever else it holds."}
	value := header.Get("Sforce-Limit-Info")
	switch {
	case header == nil:
		return claim.untested("the request that would have shown it failed")
	case !usagePart.MatchString(value):
		return claim.fails("a reply came without it")
	case strings.Count(value, "=") > 1:
		return claim.holds("it has other parts too")
	}
	return claim.holds("it has no other part")
}

var limitsRefusal = claim{"limits_refusal_is_403", "A user who may not read the limits gets HTTP 403."}

func testLimitsRefusal(ctx context.Context, org *org) Assumption {
	if !org.Limits().Refused {
		return limitsRefusal.untested("they were not refused")
	}
	return judgeStatus(limitsRefusal, http.StatusForbidden, org.get(ctx, org.Root()+"/limits").Err)
}

// testFutureVersion has to come last, since an answer of 410 halts the client.
func testFutureVersion(ctx context.Context, org *org) Assumption {
	claim := claim{"future_version_is_404", "An API version that the org does not have yet gets HTTP 404."}
	return judgeStatus(claim, http.StatusNotFound, org.get(ctx, "/services/data/v99.0/limits").Err)
}

// judgeStatus holds a claim about a refusal's status to the error of its request.
func judgeStatus(claim claim, want int, err error) Assumption {
	answered, ok := errors.AsType[*salesforce.APIError](err)
	switch {
	case err == nil:
		return claim.fails("the request succeeded")
	case !ok || !salesforce.IsRefusal(err):
		return claim.untested("%s", refusedBecause("an answer", err))
	case answered.Status != want:
		return claim.fails("it got HTTP %d (%s)", answered.Status, codeOf(err))
	}
	return claim.holds("it got %s", codeOf(err))
}
