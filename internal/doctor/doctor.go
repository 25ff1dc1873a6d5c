// Package doctor tells what a sync would meet in an org, before one is run.
//
// An examination gathers evidence by reads, and pure functions then judge it.
// Each topic has a file with both halves:
//
//  1. The limits and the clock (limits.go), and the user's permissions (permissions.go).
//  2. The objects that a first sync would take, in order of their importance (objects.go).
//  3. Their fields that the user cannot see (fields.go).
//  4. A trial query of each, for as long as the calls last (trials.go).
//  5. Their rows that the user cannot see (counts.go).
//  6. What the program assumes of Salesforce without proof (assumptions.go).
//
// Invariants:
//
//   - Nothing is created or changed in the org, and no Bulk job is made.
//   - It makes at most Budget calls, unless requests have to be sent again.
//   - What the org refuses or lacks is unknown. Only a failure of the whole
//     org, such as a revoked login, ends the examination.
//   - A report, a log line or an error holds API names, counts and error codes,
//     and never a record's data or a message of Salesforce's, which may quote
//     it (private.go).
package doctor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
)

// Budget is the most API calls of an examination.
const Budget = 50

// The shares of the budget. Trials get whatever the others leave.
const (
	describeCalls   = 8
	fieldCalls      = 7
	firstTrialCalls = 12
	countCalls      = 2
	versionCalls    = 1
)

// Examine looks at the org as a sync into a new file would. patterns is that
// sync's --objects. It returns a report even when it fails, and it fails when
// the report has a problem.
func Examine(ctx context.Context, cfg *config.Source, patterns []string, log logs.Logger) (*Report, error) {
	log = privateLog(log)
	client := salesforce.New(cfg, auth.ForLocal(cfg, log), log)
	defer client.Close()
	// People need the report most when the quota is tight.
	client.Unguard()
	client.WaitBriefly()

	report := &Report{APIVersion: cfg.APIVersion, Findings: []Finding{}}
	err := privateError(examine(ctx, &org{Client: client}, cfg, patterns, report))
	report.APICalls = client.Calls()
	if err == nil {
		err = verdict(report.Findings)
	}
	return report, err
}

func examine(ctx context.Context, org *org, cfg *config.Source, patterns []string, report *Report) error {
	serverTime, err := org.Begin(ctx)
	if err != nil {
		return err
	}
	drift := driftOf(time.Now(), serverTime)
	all, err := org.Objects(ctx)
	if err != nil {
		return err
	}
	objects, choiceFindings := choose(all, cfg, patterns)
	// Like every step below, this one can fail only with the whole org, which is checked once at the end.
	granted, _ := org.Permissions(ctx)
	edition, header := org.Edition(ctx)
	totals := readTotals(ctx, org)
	ruleFindings := describe(ctx, org, all, objects, cfg)
	fields := readFields(ctx, org, objects)

	trials := newTrials(objects)
	trials.run(ctx, org, org.Calls()+firstTrialCalls)
	assumptions := testAssumptions(ctx, org, objects, header)
	trials.run(ctx, org, Budget-countCalls-versionCalls)
	countRows(ctx, org, objects, totals)
	if err := cmp.Or(context.Cause(ctx), org.Halted()); err != nil {
		return err
	}
	assumptions = append(assumptions, testFutureVersion(ctx, org))

	limits := org.Limits()
	granted = withInferred(granted, objects, limits.Refused)
	report.Permissions = permissionsOf(granted, objects)
	report.Objects = objectsOf(objects)
	report.HiddenFields = hiddenFieldsOf(objects, fields)
	report.HiddenRows = hiddenRowsOf(objects, totals)
	report.Limits = limitsOf(limits, edition, drift, cfg)
	report.Assumptions = slices.Concat(assumptions, []Assumption{
		rollUpsHaveNoFormula(objects, fields),
		definitionsListHiddenFields(objects, fields),
		totalsIgnoreSharing(report.HiddenRows, granted),
	}, untestable())
	report.Findings = slices.Concat(
		judgePermissions(report.Permissions),
		choiceFindings,
		ruleFindings,
		judgeObjects(report.Objects),
		judgeHiddenFields(report.HiddenFields),
		judgeHiddenRows(report.HiddenRows, granted),
		judgeLimits(report.Limits),
	)
	return nil
}
