package schema

import (
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
)

func TestWhatTheFiltersOffer(t *testing.T) {
	var org []salesforce.Summary
	require.NoError(t, json.Unmarshal([]byte(`[
		{"name":"Account","replicateable":true}, {"name":"AccountFeed","replicateable":true},
		{"name":"AccountHistory","replicateable":true}, {"name":"Event","replicateable":true},
		{"name":"PriceTag__c","replicateable":true}, {"name":"Vote","replicateable":true},
		{"name":"AccountShare"}, {"name":"AccountChangeEvent"}, {"name":"Closed","replicateable":true,"queryable":false}]`), &org))
	only := func(patterns ...string) config.Source {
		return config.Source{IncludeObjects: patterns, OnlyIncluded: true}
	}
	for name, c := range map[string]struct {
		cfg  config.Source
		want string
	}{
		"replicateable": {config.Source{ObjectFilter: config.FilterReplicateable}, "Account AccountFeed AccountHistory Event PriceTag__c"},
		"auto":          {config.Source{ObjectFilter: config.FilterAuto}, "Account Event PriceTag__c"},
		"comprehensive": {config.Source{ObjectFilter: config.FilterComprehensive}, "Account Event PriceTag__c"},
		"minimal":       {config.Source{ObjectFilter: config.FilterMinimal}, "Account AccountFeed AccountHistory Event PriceTag__c AccountShare"},
		"include adds": {
			config.Source{ObjectFilter: config.FilterAuto, IncludeObjects: []string{"*SHARE"}}, "Account Event PriceTag__c AccountShare",
		},
		"exclude wins": {
			config.Source{IncludeObjects: []string{"Account"}, ExcludeObjects: []string{"acc*"}}, "Event PriceTag__c",
		},
		"a pattern skips what is known to fail": {only("V*", "*Event"), "Event"},
		"an exact name is tried all the same":   {only("vote"), "Vote"},
		"nothing offers what is not queryable":  {only("Closed"), ""},
	} {
		var offered []string
		for _, object := range org {
			if LeftOut(object, &c.cfg) == "" {
				offered = append(offered, object.Name)
			}
		}
		assert.Equal(t, c.want, strings.Join(offered, " "), name)
	}
}

func TestNoFilterOffersWhatIsKnownToBeUnreadable(t *testing.T) {
	for _, filter := range []string{config.FilterReplicateable, config.FilterAuto, config.FilterComprehensive, config.FilterMinimal} {
		for _, name := range []string{"Announcement", "CollaborationGroupRecord", "NetworkUserHistoryRecent"} {
			object := salesforce.Summary{Name: name, Replicateable: true}
			assert.NotEmpty(t, LeftOut(object, &config.Source{ObjectFilter: filter}), "%s under %s", name, filter)
		}
	}
}

func TestEveryFilterOffersTheStagesAndStatusesThatReportsJoinTo(t *testing.T) {
	for _, filter := range []string{config.FilterReplicateable, config.FilterAuto, config.FilterComprehensive, config.FilterMinimal} {
		for _, name := range []string{"OpportunityStage", "LeadStatus", "CaseStatus"} {
			assert.Empty(t, LeftOut(salesforce.Summary{Name: name}, &config.Source{ObjectFilter: filter}), "%s under %s", name, filter)
		}
	}
}

func TestOnlyAnObjectsOwnNameAsksForIt(t *testing.T) {
	for name, c := range map[string]struct {
		cfg  config.Source
		want bool
	}{
		"a filter":            {config.Source{ObjectFilter: config.FilterMinimal}, false},
		"a pattern":           {config.Source{IncludeObjects: []string{"Feed*"}}, false},
		"its name":            {config.Source{IncludeObjects: []string{"feeditem"}}, true},
		"settings of its own": {config.Source{Objects: map[string]config.Object{"feeditem": {Where: "x"}}}, true},
		"an exact criterion":  {config.Source{StreamsCriteria: []config.Criterion{{Criteria: "exacts", Value: "FeedItem"}}}, true},
		"another criterion":   {config.Source{StreamsCriteria: []config.Criterion{{Criteria: "not exacts", Value: "Lead"}}}, false},
	} {
		assert.Equal(t, c.want, AskedFor("FeedItem", &c.cfg), name)
	}
}

func TestStreamsCriteria(t *testing.T) {
	for test, want := range map[string]string{
		"starts with": "Case CaseComment", "starts not with": "UseCase Lead",
		"ends with": "Case UseCase", "ends not with": "CaseComment Lead",
		"contains": "Case CaseComment UseCase", "not contains": "Lead",
		"exacts": "Case", "not exacts": "CaseComment UseCase Lead",
	} {
		cfg := &config.Source{StreamsCriteria: []config.Criterion{{Criteria: "exacts", Value: "none"}, {Criteria: test, Value: "CASE"}}}
		var offered []string
		for _, name := range []string{"Case", "CaseComment", "UseCase", "Lead"} {
			if Barred(name, cfg) == "" {
				offered = append(offered, name)
			}
		}
		assert.Equal(t, want, strings.Join(offered, " "), test)
	}
}

func TestOmissionsTakeOneLineForEachReason(t *testing.T) {
	var omissions Omissions
	omissions.Add("A", "one")
	omissions.Add("B", "two")
	omissions.Add("C", "one")
	var lines []string
	omissions.Log(logs.To(func(_ slog.Level, line string) { lines = append(lines, line) }))
	assert.Equal(t, []string{"Left out because one: A, C", "Left out because two: B"}, lines)
}

func TestNamesThatFitNoObjectAreReported(t *testing.T) {
	cfg := &config.Source{IncludeObjects: []string{"acc*", "Acount"}, Objects: map[string]config.Object{"account": {}, "led": {}}}
	assert.Equal(t, []string{
		`include_objects names "Acount", which fits no object that the user can see`,
		`objects names "led", which fits no object that the user can see`,
	}, Misspelt([]salesforce.Summary{{Name: "Account"}}, cfg))
}
