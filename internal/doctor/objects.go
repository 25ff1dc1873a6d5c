package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/local"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/privacy"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// object is one that a sync would take, with what has been learnt of it.
type object struct {
	salesforce.Summary
	// asked is set when --objects or the settings name the object itself.
	asked bool
	// describe and shape are nil unless the object was described, and its settings fit.
	describe   *salesforce.Describe
	shape      *schema.Object
	protection *privacy.Protection

	outcome outcome
	// cause is an error code, or what is wrong with the settings.
	cause string
	// hasRows is set when the trial returned a row.
	hasRows bool
	// nextPage links to the second page of the trial, if it had one.
	nextPage string
	// visible is the number of live rows that the user sees, once that is known.
	visible *int64
}

// field finds a field of a described object in any letter case, or returns nil.
func (o *object) field(name string) *salesforce.Field {
	for i := range o.describe.Fields {
		if strings.EqualFold(o.describe.Fields[i].Name, name) {
			return &o.describe.Fields[i]
		}
	}
	return nil
}

// mayRead reports that the object has the field, and that no rule on personal data protects it.
func (o *object) mayRead(name string) bool {
	return o.field(name) != nil && !o.protection.Field(name).Protected()
}

func find(objects []*object, name string) *object {
	for _, object := range objects {
		if object.Name == name {
			return object
		}
	}
	return nil
}

func namesOf(objects []*object) []string {
	names := []string{}
	for _, object := range objects {
		names = append(names, object.Name)
	}
	return names
}

func having(objects []*object, test func(*object) bool) []*object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *object) bool { return !test(o) })
}

// choose returns the objects of a first sync, the most important first, and what is wrong with the choice.
func choose(all []salesforce.Summary, cfg *config.Source, patterns []string) ([]*object, []Finding) {
	var findings []Finding
	names, err := local.FirstSyncObjects(all, cfg, patterns)
	if err != nil {
		findings = problemsOf(err)
	}
	for _, misspelt := range schema.Misspelt(all, cfg) {
		// A pattern may be meant for objects to come, and --objects sets the settings' names aside.
		severity := Problem
		if strings.ContainsAny(misspelt, "*?[") || len(patterns) > 0 {
			severity = Warning
		}
		findings = append(findings, TopicObjects.finding(severity, "%s. Mend the name, or give the user access to the object.", misspelt))
	}
	var objects []*object
	for _, summary := range all {
		if slices.Contains(names, summary.Name) {
			asked := schema.Named(patterns, summary.Name) || schema.AskedFor(summary.Name, cfg)
			objects = append(objects, &object{Summary: summary, asked: asked})
		}
	}
	slices.SortStableFunc(objects, func(a, b *object) int { return cmp.Compare(rank(a), rank(b)) })
	return objects, findings
}

var (
	// awkwardObjects restrict queries, beyond those that package schema lists.
	awkwardObjects = []string{"ContentHubItem", "ThirdPartyAccountLink", "TopicAssignment", "TwoFactorMethodsInfo"}
	coreObjects    = []string{
		"Account", "Asset", "Campaign", "CampaignMember", "Case", "Contact", "Event", "Lead",
		"Opportunity", "OpportunityLineItem", "PricebookEntry", "Product2", "Task", "User",
	}
)

// rank orders the objects for a budget that may not reach them all.
func rank(o *object) int {
	name := o.Name
	companion := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	switch {
	case o.asked:
		return 0
	case slices.Contains(awkwardObjects, name) || schema.NeedsViewAllData(name) || schema.CompleteWith(name) != "":
		return 1
	case slices.Contains(coreObjects, name):
		return 2
	case !o.Retrieveable.On() || companion("__x") || companion("__b"):
		return 3
	case slices.ContainsFunc([]string{"Feed", "History", "Share", "Tag"}, companion):
		// These come by the dozen, and all of a kind behave alike.
		return 6
	case o.Custom:
		return 4
	}
	return 5
}

// describe describes as many of the objects as its share of the calls allows, and holds each to its settings.
// It returns what is wrong with the rules on personal data as a whole, and then leaves every object unshaped.
func describe(ctx context.Context, org *org, all []salesforce.Summary, objects []*object, cfg *config.Source) []Finding {
	guard := privacy.NewGuard(cfg, org)
	if err := guard.CheckObjects(all); err != nil {
		return problemsOf(err)
	}
	var found []*object
	var describes []*salesforce.Describe
	limit := org.Calls() + describeCalls
	for batch := range slices.Chunk(objects, salesforce.MaxSubrequests) {
		if org.Calls() >= limit {
			break
		}
		for i, described := range org.Describes(ctx, namesOf(batch), nil) {
			if described.Err != nil {
				batch[i].takeFailedDescribe(described)
				continue
			}
			found = append(found, batch[i])
			describes = append(describes, described.Describe)
		}
	}
	outcomes, err := guard.Protect(ctx, describes)
	if err != nil {
		return problemsOf(privateError(err))
	}
	for i, outcome := range outcomes {
		found[i].takeShape(outcome)
	}
	return nil
}

func problemsOf(err error) (findings []Finding) {
	for problem := range strings.SplitSeq(err.Error(), "\n") {
		findings = append(findings, TopicObjects.finding(Problem, "%s", problem))
	}
	return findings
}

func (o *object) takeFailedDescribe(described salesforce.Described) {
	o.outcome = failureOf(described.Err)
	o.cause = codeOf(described.Err)
	if described.Refused && salesforce.IsUndescribable(described.Err) {
		o.outcome = refused
	}
}

func (o *object) takeShape(protected privacy.Outcome) {
	shape, err := protected.Build(logs.Logger{})
	switch {
	case errors.Is(err, schema.ErrNoFields):
		o.outcome = refused
		o.cause = "no readable field"
	case err != nil:
		o.outcome = badSettings
		o.cause = err.Error()
	default:
		o.describe = protected.Protection.Describe
		o.protection = protected.Protection
		o.shape = shape
	}
}
