package doctor

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/simorg"
)

// settings is keys to lay over a config, spelled as users spell them.
type settings = map[string]any

func newOrg(t *testing.T, changes ...func(*simorg.Settings)) *simorg.Org {
	t.Helper()
	t.Parallel()
	org := simorg.New(t, changes...)
	org.Define(simorg.Object{Name: "Account", Fields: []simorg.Field{{Name: "Name"}, {Name: "Fax"}, {Name: "Secret__c"}}})
	org.InsertMany("Account", 20, func(int) simorg.Values { return simorg.Values{"Name": "Acme"} })
	return org
}

func define(org *simorg.Org, names ...string) {
	for _, name := range names {
		org.Define(simorg.Object{Name: name})
		org.InsertMany(name, 3, nil)
	}
}

// examined is all that an examination gives.
type examined struct {
	*Report
	err    error
	logged string
}

func run(t *testing.T, org *simorg.Org, extra settings, patterns ...string) examined {
	t.Helper()
	var mu sync.Mutex
	var logged strings.Builder
	log := logs.To(func(_ slog.Level, message string) {
		mu.Lock()
		defer mu.Unlock()
		logged.WriteString(message + "\n")
	})
	// A session alone needs no login, and so touches no stored token.
	session := settings{"access_token": org.NewAccessToken(), "instance_url": org.URL(), "retry_delay": "1ms", "client_id": nil, "client_secret": nil, "refresh_token": nil}
	cfg, err := config.Load(org.ConfigFile(t, session, extra), config.ForAirbyte, log)
	require.NoError(t, err)
	org.ResetLog()
	report, err := Examine(t.Context(), cfg, patterns, log)
	return examined{report, err, logged.String()}
}

// said joins the findings of one severity.
func (e examined) said(severity Severity) string { return messages(e.Findings, severity) }

func messages(findings []Finding, severity Severity) string {
	var lines []string
	for _, finding := range findings {
		if finding.Severity == severity {
			lines = append(lines, finding.Message)
		}
	}
	return strings.Join(lines, "\n")
}

func (e examined) result(id string) Result {
	return e.Assumptions[slices.IndexFunc(e.Assumptions, func(a Assumption) bool { return a.ID == id })].Result
}

func where(object, condition string) settings {
	return settings{"objects": settings{object: settings{"where": condition}}}
}

func TestAHealthyOrgHasNothingToMend(t *testing.T) {
	org := newOrg(t)
	define(org, "FeedItem", "TopicAssignment", "ContentDocument", "User")
	e := run(t, org, nil)
	require.NoError(t, e.err)
	for _, finding := range e.Findings {
		assert.Equal(t, OK, finding.Severity, finding.Message)
	}
	assert.Equal(t, &Objects{Chosen: 5, Readable: 5, Awkward: []AwkwardObject{}, NotTried: []string{}}, e.Objects)
	assert.Equal(t, 5, e.HiddenRows.Compared)
	assert.Equal(t, 25, *e.Limits.Concurrency)
	for _, assumption := range e.Assumptions {
		assert.NotEqual(t, DoesNotHold, assumption.Result, assumption)
		assert.NotEmpty(t, assumption.Detail, assumption.ID)
	}
}

func TestALargeOrgCostsTheBudgetAndOnlyReads(t *testing.T) {
	for _, size := range []int{400, 1000} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			org := newOrg(t, simorg.OrdinaryUser)
			fields := make([]simorg.Field, 30)
			for i := range fields {
				fields[i].Name = fmt.Sprintf("Field%d__c", i)
			}
			for i := range size {
				org.Define(simorg.Object{Name: fmt.Sprintf("Custom%04d__c", i), Fields: fields})
			}
			define(org, "FeedItem", "TopicAssignment", "User", "Zeta__c")
			org.InsertMany("Account", 2500, nil)
			org.HideField("Account", "Secret__c", true)
			org.HideField("Zeta__c", "CreatedById", true)

			e := run(t, org, settings{"include_objects": []string{"Zeta__c"}})
			t.Logf("%d calls; %d objects tried, %d checked for hidden fields", e.APICalls, e.Objects.Chosen-len(e.Objects.NotTried), e.HiddenFields.Checked)
			assert.LessOrEqual(t, org.APICalls(), Budget)
			assert.LessOrEqual(t, e.APICalls, int64(Budget))
			for _, request := range org.Requests() {
				assert.True(t, request.Method == http.MethodGet || request.Kind == simorg.KindComposite, request.Path)
				assert.NotContains(t, request.Path, "jobs")
			}
			assert.Equal(t, map[string][]string{"Account": {"Secret__c"}, "Zeta__c": {"CreatedById"}}, e.HiddenFields.ByObject)
			assert.Len(t, e.Objects.Awkward, 2)
			assert.Contains(t, e.said(Unknown), "Not tried")
			for _, name := range org.Objects() {
				tried := slices.ContainsFunc(org.Queries(name), func(soql string) bool { return strings.HasSuffix(soql, "LIMIT 2001") })
				assert.Equal(t, !tried, slices.Contains(e.Objects.NotTried, name), name)
			}
			assert.NotSubset(t, e.Objects.NotTried, []string{"Zeta__c"})
			assert.NotSubset(t, e.Objects.NotTried, []string{"User"})
		})
	}
}

func TestAnOrdinaryUserLearnsWhatIsHidden(t *testing.T) {
	org := newOrg(t, simorg.OrdinaryUser)
	define(org, "FeedItem", "EntitySubscription", "TopicAssignment", "ContentDocument")
	org.Hide("Account", org.LiveIDs("Account")[:8]...)
	org.Delete("Account", org.LiveIDs("Account")[0])
	org.HideField("Account", "Secret__c", true)

	e := run(t, org, nil)
	assert.Equal(t, fault.Config, fault.KindOf(e.err))
	assert.Contains(t, e.said(Problem), "lacks View All Data")
	assert.Contains(t, e.said(Problem), "lacks Query All Files")
	assert.Equal(t, []RowCount{{Object: "Account", Visible: 11, InOrg: 19}}, e.HiddenRows.Short)
	assert.Contains(t, e.said(Warning), "hides Secret__c")
	assert.ElementsMatch(t, []AwkwardObject{
		{Object: "FeedItem", Outcome: refused, Cause: "MALFORMED_QUERY"},
		{Object: "EntitySubscription", Outcome: refused, Cause: "MALFORMED_QUERY"},
		{Object: "TopicAssignment", Outcome: readableInPages, Cause: "MALFORMED_QUERY"},
	}, e.Objects.Awkward)
	for _, id := range []string{"record_count_ignores_sharing", "field_definition_lists_hidden_fields", "feed_item_needs_id_filter"} {
		assert.Equal(t, Holds, e.result(id), id)
	}
}

func TestTheVerdictFollowsWhatASyncWouldMeet(t *testing.T) {
	t.Parallel()
	always := func(f simorg.Fault) func(*simorg.Org) {
		f.Times = simorg.Always
		return func(org *simorg.Org) { org.Inject(f) }
	}
	configured := func(change func(*simorg.Settings)) func(*simorg.Org) {
		return func(org *simorg.Org) { org.Configure(change) }
	}
	noFiles := configured(func(s *simorg.Settings) { s.NoQueryAllFiles = true })
	refusing := always(simorg.Fault{Kind: simorg.KindQuery, Object: "Lead", Code: "INSUFFICIENT_ACCESS"})
	for name, c := range map[string]struct {
		prepare  func(*simorg.Org)
		settings settings
		patterns []string
		// kind is empty for a report with a warning and no problem.
		kind fault.Kind
		says string
	}{
		"a refused object that nobody asked for": {prepare: refusing, says: "Lead is refused (INSUFFICIENT_ACCESS)"},
		"one that a pattern fits":                {prepare: refusing, patterns: []string{"*"}, says: "leave it out"},
		"one that --objects names":               {prepare: refusing, patterns: []string{"lead"}, kind: fault.Config, says: "asked for by name"},
		"one that include_objects names":         {prepare: refusing, settings: settings{"include_objects": "Lead"}, kind: fault.Config, says: "asked for by name"},
		"nothing but refused objects":            {prepare: refusing, patterns: []string{"L*"}, kind: fault.Config, says: "can read none"},
		"an object without a describe":           {prepare: always(simorg.Fault{Kind: simorg.KindDescribe, Object: "Lead", Status: 404}), says: "Lead is refused (NOT_FOUND)"},
		"an object that is down":                 {prepare: always(simorg.Fault{Kind: simorg.KindQuery, Object: "Lead", Status: 500}), kind: fault.Transient, says: "Lead fails at present"},
		"an unknown object":                      {patterns: []string{"Led"}, kind: fault.Config, says: `"Led"`},
		"a misspelt setting":                     {settings: settings{"include_objects": "Led"}, kind: fault.Config, says: `"Led"`},
		"a pattern that fits nothing yet":        {settings: settings{"include_objects": "*__x"}, says: `"*__x"`},
		"a bad where":                            {settings: where("Account", "Nmae = 'x'"), kind: fault.Config, says: "objects.Account.where"},
		"a bad cursor":                           {settings: settings{"objects": settings{"Account": settings{"cursor": "Name"}}}, kind: fault.Config, says: "objects.Account.cursor"},
		"files without their permission":         {prepare: noFiles, kind: fault.Config, says: "Query All Files"},
		"no files without it":                    {prepare: noFiles, patterns: []string{"Account"}, says: "Query All Files"},
		"no View Setup":                          {prepare: configured(func(s *simorg.Settings) { s.RefuseLimits = true }), says: "View Setup and Configuration"},
		"a quota past the guard":                 {prepare: func(org *simorg.Org) { org.SetUsage(simorg.Usage{APIRequests: 4_000_000}) }, kind: fault.Transient, says: "max_api_usage_percent"},
		"Bulk jobs past the guard":               {prepare: func(org *simorg.Org) { org.SetUsage(simorg.Usage{BulkJobs: 9000}) }, says: "read by REST"},
		"a clock that is behind":                 {prepare: func(org *simorg.Org) { org.Advance(time.Hour) }, says: "behind the org"},
		"a hidden field":                         {prepare: func(org *simorg.Org) { org.HideField("Account", "Fax", true) }, says: "hides Fax"},
	} {
		t.Run(name, func(t *testing.T) {
			org := newOrg(t)
			define(org, "Lead", "ContentDocument")
			if c.prepare != nil {
				c.prepare(org)
			}
			e := run(t, org, c.settings, c.patterns...)
			if c.kind == "" {
				require.NoError(t, e.err, e.said(Problem))
				assert.Contains(t, e.said(Warning), c.says)
				return
			}
			require.Error(t, e.err)
			assert.Equal(t, c.kind, fault.KindOf(e.err))
			assert.Contains(t, e.said(Problem), c.says)
		})
	}
}

func TestRowsBeyondATrialAreCounted(t *testing.T) {
	org := newOrg(t, simorg.OrdinaryUser)
	org.Hide("Account", org.InsertMany("Account", 3000, nil)[:500]...)
	e := run(t, org, nil)
	assert.Equal(t, []RowCount{{Object: "Account", Visible: 2520, InOrg: 3020}}, e.HiddenRows.Short)
	assert.Equal(t, Holds, e.result("cursor_takes_parallel_reads"))

	filtered := run(t, org, where("Account", "Name = 'Acme'"))
	assert.Equal(t, e.HiddenRows, filtered.HiddenRows, "a where hides nothing from the user")
}

func TestEitherListOfFieldsShowsAHiddenOne(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*simorg.Settings)
		want   Result
	}{
		"no FieldDefinition":       {func(s *simorg.Settings) { s.RefuseFieldDefinition = true }, NotTested},
		"one that omits the field": {func(s *simorg.Settings) { s.DefinitionsOmitHidden = true }, DoesNotHold},
		"no FieldPermissions":      {func(s *simorg.Settings) { s.RefuseLimits = true }, Holds},
	} {
		t.Run(name, func(t *testing.T) {
			org := newOrg(t, c.change)
			org.HideField("Account", "Secret__c", true)
			org.HideField("Account", "Fax", true)
			e := run(t, org, settings{"objects": settings{"Account": settings{"exclude_fields": "fax"}}})
			assert.Equal(t, map[string][]string{"Account": {"Secret__c"}}, e.HiddenFields.ByObject)
			assert.Equal(t, c.want, e.result("field_definition_lists_hidden_fields"))
		})
	}
}

// addEvidence gives the org the rows that the tests of assumptions look for.
func addEvidence(org *simorg.Org) {
	account := simorg.Field{Name: "AccountId", Type: simorg.Reference, ReferenceTo: []string{"Account"}}
	org.AddField("Account", simorg.Field{Name: "Deals__c", Type: simorg.Double, RollUp: true})
	org.Define(
		simorg.Object{Name: "Contact", Fields: []simorg.Field{account, {Name: "Email", Type: simorg.Email}}},
		simorg.Object{Name: "Case", Fields: []simorg.Field{{Name: "ContactId", Type: simorg.Reference, ReferenceTo: []string{"Contact"}}, {Name: "ContactEmail", Type: simorg.Email}}},
	)
	parent := org.Insert("Account", nil)
	child := org.Insert("Contact", simorg.Values{"AccountId": parent})
	contact := org.Insert("Contact", simorg.Values{"Email": "old@example.com"})
	ticket := org.Insert("Case", simorg.Values{"ContactId": contact, "ContactEmail": "old@example.com"})
	org.Advance(time.Hour)
	org.Update("Contact", contact, simorg.Values{"Email": "new@example.com"})
	org.UpdateSilently("Case", ticket, simorg.Values{"ContactEmail": "new@example.com"})
	org.Delete("Account", parent)
	org.Delete("Contact", child)
	org.Advance(time.Hour)
}

func TestAssumptionsAreTestedAgainstTheOrg(t *testing.T) {
	org := newOrg(t)
	addEvidence(org)
	org.Inject(simorg.Fault{Object: "CustomField", Status: 200, Body: `{"records":[{"CreatedDate":"2999-01-01T00:00:00.000+0000"}]}`})
	e := run(t, org, nil)
	for id := range strings.FieldsSeq(`delete_moves_stamp cascade_moves_stamp delete_log_reaches_days delete_log_takes_old_start
		derived_fields_move_no_stamp reply_has_defined_case empty_text_is_null literal_takes_fraction new_field_keeps_stamps
		metadata_has_placeholder_ids usage_header_has_api_usage future_version_is_404 roll_ups_are_calculated`) {
		assert.Equal(t, Holds, e.result(id), id)
	}
	assert.Equal(t, NotTested, e.result("bulk_replies"))
}

func TestAnAssumptionThatFailsIsNoProblem(t *testing.T) {
	org := newOrg(t, func(s *simorg.Settings) {
		s.DeleteKeepsStamp = true
		s.RefuseTrimmedLog = true
	})
	addEvidence(org)
	org.UpdateSilently("Case", org.LiveIDs("Case")[0], simorg.Values{"ContactEmail": "other@example.com"})
	org.Inject(simorg.Fault{Status: 410, Match: func(r simorg.Request) bool { return strings.Contains(r.Path, "v99.0") }})
	e := run(t, org, nil)
	require.NoError(t, e.err)
	for id := range strings.FieldsSeq("delete_moves_stamp cascade_moves_stamp delete_log_takes_old_start derived_fields_move_no_stamp future_version_is_404") {
		assert.Equal(t, DoesNotHold, e.result(id), id)
	}

	org.TrimDeleteLog()
	org.Advance(10 * time.Minute)
	assert.Equal(t, DoesNotHold, run(t, org, nil).result("delete_log_reaches_days"))
}

func TestNoSingleFailureEndsTheExaminationOrIsQuoted(t *testing.T) {
	org := newOrg(t, simorg.OrdinaryUser)
	addEvidence(org)
	define(org, "FeedItem")
	run(t, org, nil)
	requests := len(org.Requests())
	const private = "Zebedee"
	for name, broken := range map[string]simorg.Fault{
		"a refusal":      {Code: "INSUFFICIENT_ACCESS", Message: private},
		"an odd code":    {Code: private, Message: private},
		"an outage":      {Status: 500, Message: private},
		"an empty reply": {Rewrite: func([]byte) []byte { return []byte(`{}`) }},
		"odd records":    {Rewrite: func([]byte) []byte { return []byte(`{"records":[null,{"Id":7,"SystemModstamp":"` + private + `"}]}`) }},
	} {
		// The first two requests are the limits and the list of objects, which every command needs.
		for broken.Skip = 2; broken.Skip < requests; broken.Skip++ {
			trap := org.Inject(broken)
			e := run(t, org, nil)
			require.Equal(t, 1, trap.Fired(), "%s at request %d", name, broken.Skip)
			require.NotNil(t, e.Limits, "%s at request %d: %v", name, broken.Skip, e.err)
			report, err := json.Marshal(e.Report)
			require.NoError(t, err)
			require.NotContains(t, fmt.Sprint(string(report), e.err, e.logged), private, "%s at request %d", name, broken.Skip)
		}
	}
}

func TestWhatTheOrgDoesNotTellIsUnknown(t *testing.T) {
	org := newOrg(t, func(s *simorg.Settings) {
		s.RefusePermissions = true
		s.RefuseFieldDefinition = true
		s.RefuseLimits = true
	})
	edition := org.Inject(simorg.Fault{Object: "Organization", Code: "INVALID_TYPE"})
	e := run(t, org, nil)
	require.NoError(t, e.err)
	assert.Equal(t, 1, edition.Fired())
	assert.Equal(t, []salesforce.Permission{salesforce.ViewAllData, salesforce.QueryAllFiles, salesforce.ViewAllUsers}, e.Permissions.Unknown)
	assert.Nil(t, e.Limits.Concurrency)
	assert.NotEmpty(t, e.HiddenFields.Unknown)
	assert.NotEmpty(t, e.HiddenRows.Unknown)
	assert.Equal(t, Holds, e.result("limits_refusal_is_403"))
}

func TestARestrictedObjectShowsTheLackOfViewAllDataWhereTheOrgDoesNotTell(t *testing.T) {
	t.Parallel()
	for _, object := range []string{"EntitySubscription", "TopicAssignment"} {
		t.Run(object, func(t *testing.T) {
			org := newOrg(t, simorg.OrdinaryUser, func(s *simorg.Settings) { s.RefusePermissions = true })
			define(org, object)
			e := run(t, org, nil)
			require.Error(t, e.err)
			assert.Contains(t, e.said(Problem), "The user lacks View All Data")
		})
	}
}

func TestAnOrgWithoutCompositeCallsIsAskedOneThingAtATime(t *testing.T) {
	org := newOrg(t)
	trap := org.Inject(simorg.Fault{Kind: simorg.KindComposite, Status: 500, Times: simorg.Always})
	e := run(t, org, nil)
	require.NoError(t, e.err, e.said(Problem))
	assert.Positive(t, trap.Fired())
	assert.Equal(t, 1, e.Objects.Readable)
}

func TestAFailureOfTheWholeOrgGivesNoFindings(t *testing.T) {
	org := newOrg(t, func(s *simorg.Settings) { s.DailyAPIRequests = 6 })
	e := run(t, org, nil)
	require.ErrorIs(t, e.err, salesforce.ErrQuota)
	assert.Equal(t, fault.Transient, fault.KindOf(e.err))
	assert.Empty(t, e.Findings)
}
