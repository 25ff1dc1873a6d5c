// Package preflight tries a config against an org before any run depends on it.
// It reports every problem that it finds, not only the first, and reads no more
// than one row of any object.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/privacy"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// Problems tries the settings against the org, and returns everything that would fail or mislead a run.
func Problems(ctx context.Context, client *salesforce.Client, cfg *config.Source, log logs.Logger) error {
	client.Unguard()
	objects, err := client.Objects(ctx)
	if err != nil {
		return err
	}
	var problems []error
	for _, problem := range schema.Misspelt(objects, cfg) {
		problems = append(problems, fault.Configf("%s", problem).Fix("Mend the name, or give the user access to the object."))
	}
	if !slices.ContainsFunc(objects, func(o salesforce.Summary) bool { return schema.LeftOut(o, cfg) == "" }) {
		problems = append(problems, schema.NothingOffered(len(objects)))
	}
	var configured []string
	for _, object := range objects {
		if _, found := cfg.Objects[strings.ToLower(object.Name)]; found {
			configured = append(configured, object.Name)
		}
	}
	problems = append(problems, tryObjects(ctx, client, objects, configured, cfg, log)...)
	if usage := client.Limits().Calls; usage.Past(cfg.MaxAPIUsagePercent) {
		log.Warnf("%v daily API calls are used, which is past max_api_usage_percent: a read would stop at once", usage)
	}
	return errors.Join(problems...)
}

// tryObjects holds the rules on personal data to the org, and then each configured object to its settings.
func tryObjects(ctx context.Context, client *salesforce.Client, all []salesforce.Summary, configured []string, cfg *config.Source, log logs.Logger) []error {
	guard := privacy.NewGuard(cfg, client)
	if err := guard.CheckObjects(all); err != nil {
		return []error{err}
	}
	var problems []error
	var describes []*salesforce.Describe
	for i, described := range client.Describes(ctx, configured, nil) {
		if described.Err != nil {
			problems = append(problems, fmt.Errorf("%s: cannot describe it: %w", configured[i], described.Err))
		} else {
			describes = append(describes, described.Describe)
		}
	}
	outcomes, err := guard.Protect(ctx, describes)
	for i, outcome := range outcomes {
		if err := trySettings(ctx, client, outcome, log); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", describes[i].Name, err))
		}
	}
	return append(problems, err)
}

// trySettings shapes an object by its settings, and asks for one row under its filter.
func trySettings(ctx context.Context, client *salesforce.Client, outcome privacy.Outcome, log logs.Logger) error {
	object, err := outcome.Build(log)
	if err != nil || object.Settings.Where == "" {
		return err
	}
	q := salesforce.Query{
		Object: object.Name, Fields: object.Project(object.Columns[:1], "").Fields[:1],
		Scope: object.Scope, Where: []string{"(" + object.Settings.Where + ")"}, Limit: 1,
	}
	_, err = client.Query(ctx, q, nil, salesforce.Receiver{Rows: func(*rows.Batch) error { return nil }})
	if salesforce.IsTooLarge(err) {
		return nil // A run splits such a query.
	}
	return err
}
