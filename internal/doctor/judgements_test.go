package doctor

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/salesforce"
)

func refusal(code string) error {
	return &salesforce.APIError{Status: http.StatusBadRequest, Code: code, Message: "private"}
}

func severities(findings []Finding) (all []Severity) {
	for _, finding := range findings {
		all = append(all, finding.Severity)
	}
	return all
}

func TestOnlyProblemsFailAndOnlyPassingOnesAreTransient(t *testing.T) {
	lasting := TopicObjects.finding(Problem, "refused")
	passing := TopicLimits.passing("spent")
	assert.NoError(t, verdict([]Finding{{Severity: OK}, {Severity: Unknown}, {Severity: Warning}}))
	assert.Equal(t, fault.Transient, fault.KindOf(verdict([]Finding{passing})))
	assert.Equal(t, fault.Config, fault.KindOf(verdict([]Finding{lasting, passing})))
	assert.ErrorContains(t, verdict([]Finding{passing, lasting}), "2 problems")
}

func TestATrialsErrorGivesAnOutcomeOrAnotherAttempt(t *testing.T) {
	malformed := refusal("MALFORMED_QUERY")
	both := fallbacks{limit: true, where: true}
	for name, c := range map[string]struct {
		tried attempt
		ways  fallbacks
		err   error
		want  outcome
		next  attempt
	}{
		"taken":                       {plain, both, nil, readable, noFurtherAttempt},
		"too slow, so split":          {plain, both, refusal("QUERY_TIMEOUT"), readable, noFurtherAttempt},
		"restricted":                  {plain, both, malformed, notTried, limited},
		"taken with a LIMIT":          {limited, both, nil, readableInPages, noFurtherAttempt},
		"restricted with a LIMIT too": {limited, both, malformed, notTried, unfiltered},
		"a mistake in the where":      {plain, both, refusal("INVALID_FIELD"), notTried, unfiltered},
		"taken without the where":     {unfiltered, both, nil, badFilter, noFurtherAttempt},
		"restricted in every form":    {unfiltered, both, malformed, refused, noFurtherAttempt},
		"restricted with no way out":  {plain, fallbacks{}, malformed, refused, noFurtherAttempt},
		"an unknown refusal":          {limited, fallbacks{limit: true}, refusal("TXN_SECURITY_METERING_ERROR"), failing, noFurtherAttempt},
		"an outage":                   {plain, both, fault.Transientf("down"), unavailable, noFurtherAttempt},
		"an unreadable answer":        {plain, both, errors.New("no JSON"), failing, noFurtherAttempt},
	} {
		got, next := judgeTrial(c.tried, c.ways, c.err)
		assert.Equal(t, c.want, got, name)
		assert.Equal(t, c.next, next, name)
	}
}

func named(names ...string) (objects []*object) {
	for _, name := range names {
		objects = append(objects, &object{Summary: salesforce.Summary{Name: name}})
	}
	return objects
}

func allBut(lacking salesforce.Permission) salesforce.Permissions {
	granted := salesforce.Permissions{}
	for _, need := range needs {
		granted[need.permission] = need.permission != lacking
	}
	return granted
}

func TestALackIsAProblemWhereItHidesRowsOfTheSync(t *testing.T) {
	for _, c := range []struct {
		lacking salesforce.Permission
		object  string
		want    Severity
	}{
		{salesforce.ViewAllData, "Account", Problem},
		{salesforce.ViewAllData, "User", Warning},
		{salesforce.QueryAllFiles, "ContentVersion", Problem},
		{salesforce.QueryAllFiles, "Account", Warning},
		{salesforce.ViewAllUsers, "User", Problem},
		{salesforce.ViewAllUsers, "Account", Warning},
		{salesforce.ViewSetup, "Account", Warning},
		{salesforce.CustomizeApplication, "OauthToken", Problem},
		{salesforce.CustomizeApplication, "Account", OK},
	} {
		findings := judgePermissions(permissionsOf(allBut(c.lacking), named(c.object)))
		assert.Equal(t, []Severity{c.want}, severities(findings), c)
	}
}

func TestRefusalsTellOnlyWhatTheOrgDidNot(t *testing.T) {
	objects := []*object{{Summary: salesforce.Summary{Name: "FeedItem"}, outcome: refused, cause: "MALFORMED_QUERY"}}
	assert.Equal(t, salesforce.Permissions{salesforce.ViewAllData: false, salesforce.ViewSetup: false}, withInferred(nil, objects, true))
	assert.Equal(t, allBut(""), withInferred(allBut(""), objects, true))
	assert.Empty(t, withInferred(nil, named("FeedItem"), false))
}

func TestAShortCountIsJudgedByThePermissions(t *testing.T) {
	for name, c := range map[string]struct {
		granted salesforce.Permissions
		visible int64
		want    Severity
	}{
		"a row short, and a lack":      {allBut(salesforce.ViewAllData), 99, Problem},
		"a row short, and no word":     {nil, 99, OK},
		"many short, and no word":      {nil, 50, Problem},
		"a row short, and no lack":     {allBut(""), 99, OK},
		"many short, and no lack":      {allBut(""), 50, Warning},
		"many short, and another lack": {allBut(salesforce.QueryAllFiles), 50, Warning},
	} {
		hidden := &HiddenRows{Compared: 1, Short: []RowCount{{Object: "Account", Visible: c.visible, InOrg: 100}}}
		assert.Equal(t, []Severity{c.want}, severities(judgeHiddenRows(hidden, c.granted)), name)
	}
}

func TestUsageIsJudgedByTheGuard(t *testing.T) {
	for _, c := range []struct {
		usage       salesforce.Usage
		guard       float64
		calls, bulk Severity
	}{
		{salesforce.Usage{}, 70, Unknown, Unknown},
		{salesforce.Usage{Used: 70, Max: 100}, 70, OK, OK},
		{salesforce.Usage{Used: 71, Max: 100}, 70, Problem, Warning},
		{salesforce.Usage{Used: 99, Max: 100}, 100, OK, OK},
		{salesforce.Usage{Used: 105, Max: 100}, 100, Problem, Warning},
	} {
		assert.Equal(t, c.calls, judgeCalls(c.usage, c.guard).Severity, c)
		assert.Equal(t, c.bulk, judgeBulk("Jobs", c.usage, c.guard).Severity, c)
	}
}

func TestDriftAllowsForTheHeadersWholeSeconds(t *testing.T) {
	header := time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	assert.Zero(t, driftOf(header.Add(1200*time.Millisecond), header))
	assert.Equal(t, -2*time.Minute, driftOf(header.Add(-2*time.Minute), header))
	assert.Equal(t, OK, judgeDrift(time.Minute).Severity)
	assert.Contains(t, messages([]Finding{judgeDrift(2 * time.Minute)}, Warning), "2m0s ahead of")
	assert.Contains(t, messages([]Finding{judgeDrift(-2 * time.Minute)}, Warning), "2m0s behind")
}

// sampleOf has one row, with these values of a text of length 3 and of a number below 100.
func sampleOf(text, number string) sample {
	return sample{
		object:  "Account",
		fields:  []*salesforce.Field{{Name: "Text", Type: "string", Length: 3}, {Name: "Number", Type: "double", Precision: 4, Scale: 2}},
		records: []row{{"Text": []byte(text), "Number": []byte(number), stampField: []byte(`"2026-03-01T12:00:00.000+0000"`)}},
	}
}

func TestEvidenceDecidesAnAssumption(t *testing.T) {
	ordinary := sampleOf(`"été"`, "99.5")
	stamp := ordinary.records[0].time(stampField)
	taken := salesforce.Answer{}
	restricted := salesforce.Answer{Err: refusal("MALFORMED_QUERY")}
	down := salesforce.Answer{Err: fault.Transientf("down")}
	definition := func(id, durable string) row { return row{"Id": []byte(id), "DurableId": []byte(durable)} }
	usage := func(value string) http.Header { return http.Header{"Sforce-Limit-Info": {value}} }
	for want, results := range map[Result][]Assumption{
		Holds: {
			judgeCase(ordinary),
			judgeEmptyText(sampleOf("null", "1")),
			judgeTinyNumbers(sampleOf("null", "-1.0E-4")),
			judgeSizes(sampleOf(`"four"`, "1")),
			judgeSizes(sampleOf("null", "1.0E2")),
			judgeFraction(true, nil),
			judgeNewField(ordinary, stamp.Add(time.Hour)),
			judgeDeleteStamps(deleteMovesStamp, []deletedRow{{stamp: stamp, deleted: stamp.Add(time.Second)}}),
			judgeLogStarts([]logStart{{"Account", 3 * day}}, nil),
			judgeOldStart(true, nil),
			judgeMirrors([]mirrorTally{{compared: 2, parentEditedLater: 1}}),
			judgePlaceholders([]row{definition(`"0"`, `"a"`), definition(`"0"`, `"b"`)}, nil),
			judgeFeedFilters([]salesforce.Answer{restricted, restricted}),
			judgeSharedCursor(taken, taken),
			judgeUsageHeader(usage("per-app-api-usage=1/2(appName=x), api-usage=3/4")),
			judgeStatus(limitsRefusal, http.StatusBadRequest, restricted.Err),
		},
		DoesNotHold: {
			judgeCase(sample{records: []row{{"systemmodstamp": nil}}}),
			judgeEmptyText(sampleOf(`""`, "1")),
			judgeTinyNumbers(sampleOf("null", "0.0001")),
			judgeFraction(false, restricted.Err),
			judgeDeleteStamps(deleteMovesStamp, []deletedRow{{stamp: stamp, deleted: stamp}, {stamp: stamp, deleted: stamp.Add(time.Minute)}}),
			judgeLogStarts([]logStart{{"Account", 3 * day}, {"Contact", time.Hour}}, nil),
			judgeOldStart(false, refusal("INVALID_REPLICATION_DATE")),
			judgeOldStart(false, nil),
			judgeMirrors([]mirrorTally{{compared: 2, parentEditedLater: 1}, {compared: 1, differing: 1}}),
			judgePlaceholders([]row{definition(`"1"`, `"a"`), definition(`"2"`, `"b"`)}, nil),
			judgePlaceholders([]row{definition(`"0"`, `"a"`), definition(`"0"`, `"a"`)}, nil),
			judgeFeedFilters([]salesforce.Answer{restricted, taken}),
			judgeSharedCursor(taken, restricted),
			judgeUsageHeader(usage("per-app-api-usage=1/2")),
			judgeStatus(limitsRefusal, http.StatusForbidden, restricted.Err),
		},
		NotTested: {
			judgeEmptyText(ordinary),
			judgeTinyNumbers(sampleOf("null", "0.0")),
			judgeSizes(ordinary),
			judgeFraction(false, down.Err),
			judgeNewField(ordinary, time.Time{}),
			judgeDeleteStamps(deleteMovesStamp, nil),
			judgeLogStarts(nil, down.Err),
			judgeOldStart(false, restricted.Err),
			judgeMirrors([]mirrorTally{{compared: 2}}),
			judgePlaceholders(nil, restricted.Err),
			judgeFeedFilters(nil),
			judgeFeedFilters([]salesforce.Answer{down, down}),
			judgeSharedCursor(restricted, restricted),
			judgeUsageHeader(nil),
			judgeStatus(limitsRefusal, http.StatusForbidden, down.Err),
		},
	} {
		for _, assumption := range results {
			assert.Equal(t, want, assumption.Result, assumption)
		}
	}
}

func TestAnErrorLosesSalesforcesWordsAndKeepsItsRemedy(t *testing.T) {
	for want, err := range map[string]error{
		"Salesforce answered NOT_FOUND (HTTP 400). Look again.":        fault.Configf("%w", refusal("NOT_FOUND")).Fix("Look again."),
		"list: Salesforce answered NOT_FOUND (HTTP 400). Look again.":  fmt.Errorf("list: %w", fault.Configf("%w", refusal("NOT_FOUND")).Fix("Look again.")),
		"Salesforce answered HTTP 502":                                 &salesforce.APIError{Status: 502, Message: "private"},
		"the login was refused: [username] is inactive. Reactivate it": fault.Configf("the login was refused: ann@example.com is inactive").Fix("Reactivate it"),
	} {
		private := privateError(err)
		assert.EqualError(t, private, want)
		assert.Equal(t, fault.KindOf(err), fault.KindOf(private))
	}
}
