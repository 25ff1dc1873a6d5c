package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// Problems tries the settings against the org, and returns everything that would fail or mislead a run.
func (e *Engine) Problems(ctx context.Context) error {
	e.Client.Unguard()
	objects, err := e.Client.Objects(ctx)
	if err != nil {
		return err
	}
	var problems []error
	for _, problem := range schema.Misspelt(objects, e.config) {
		problems = append(problems, fault.Configf("%s", problem).Fix("Mend the name, or give the user access to the object."))
	}
	if !slices.ContainsFunc(objects, func(o salesforce.Summary) bool { return schema.LeftOut(o, e.config) == "" }) {
		problems = append(problems, schema.NothingOffered(len(objects)))
	}
	var streams []*Stream
	for _, object := range objects {
		if _, configured := e.config.Objects[strings.ToLower(object.Name)]; configured {
			streams = append(streams, &Stream{Name: object.Name, State: &plan.State{}, Shape: func(*schema.Object) rows.Table { return rows.Table{} }})
		}
	}
	e.Describe(ctx, streams, nil)
	for _, stream := range streams {
		if stream.Err == nil {
			stream.Err = e.tryFilter(ctx, stream.object)
		}
		if stream.Err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", stream.Name, stream.Err))
		}
	}
	if usage := e.Client.Limits().Calls; usage.Past(e.config.MaxAPIUsagePercent) {
		e.log.Warnf("%v daily API calls are used, which is past max_api_usage_percent: a read would stop at once", usage)
	}
	return errors.Join(problems...)
}

func (e *Engine) tryFilter(ctx context.Context, object *schema.Object) error {
	if object.Settings.Where == "" {
		return nil
	}
	q := salesforce.Query{
		Object: object.Name, Fields: object.Project(object.Columns[:1], "").Fields[:1],
		Scope: object.Scope, Where: []string{"(" + object.Settings.Where + ")"}, Limit: 1,
	}
	_, err := e.Client.Query(ctx, q, nil, salesforce.Receiver{Rows: func(*rows.Batch) error { return nil }})
	if salesforce.IsTooLarge(err) {
		return nil // a run splits such a query
	}
	return err
}
