// Package describe says what an org holds, and what a sync would make of it
// under today's settings. It reads describes, and no row.
//
// Settings that do not fit the org never hide its objects or fields, since those
// are what the user needs to mend the settings.
package describe

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/meta"
	"source-salesforce/internal/privacy"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// Object is one object of the org.
type Object struct {
	Name      string `json:"object"`
	Label     string `json:"label"`
	Custom    bool   `json:"custom"`
	KeyPrefix string `json:"key_prefix,omitempty"`
	// Synced says whether the first sync of a file takes the object when it is given no --objects.
	Synced bool `json:"synced"`
	// Reason says why it does not.
	Reason string `json:"reason,omitempty"`
}

// Details is an object with its fields. A field's Synced says what happens once the object is synced.
type Details struct {
	Object
	Fields []meta.Field `json:"fields"`
}

// Org is an org under a config's settings.
type Org struct {
	Client *salesforce.Client
	Config *config.Source
	// ForFeatures names the objects that a sync takes whatever object_filter says.
	ForFeatures []string
	Log         logs.Logger
}

// Objects lists the objects that the user can see, by name.
func (o Org) Objects(ctx context.Context) ([]Object, error) {
	summaries, err := o.Client.Objects(ctx)
	if err != nil {
		return nil, err
	}
	for _, problem := range schema.Misspelt(summaries, o.Config) {
		o.Log.Warnf("%s", problem)
	}
	if err := privacy.NewGuard(o.Config, o.Client).CheckObjects(summaries); err != nil {
		o.Log.Warnf("A sync would fail: %v", err)
	}
	return o.judge(summaries), nil
}

func (o Org) judge(summaries []salesforce.Summary) []Object {
	objects := make([]Object, len(summaries))
	for i, summary := range summaries {
		reason := schema.LeftOut(summary, o.Config)
		if summary.Queryable.On() && schema.Named(o.ForFeatures, summary.Name) {
			reason = schema.Barred(summary.Name, o.Config)
		}
		objects[i] = Object{
			Name: summary.Name, Label: summary.Label, Custom: summary.Custom, KeyPrefix: summary.KeyPrefix,
			Synced: reason == "", Reason: reason,
		}
	}
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return objects
}

// Details describes the object of that name, in any letter case.
func (o Org) Details(ctx context.Context, name string) (*Details, error) {
	summaries, err := o.Client.Objects(ctx)
	if err != nil {
		return nil, err
	}
	object, err := find(o.judge(summaries), name)
	if err != nil {
		return nil, err
	}
	described := o.Client.Describes(ctx, []string{object.Name}, nil)[0]
	if described.Err != nil {
		return nil, fmt.Errorf("cannot describe %s: %w", object.Name, described.Err)
	}
	shaped, err := o.shape(ctx, summaries, described.Describe)
	switch {
	case err == nil:
		return &Details{Object: object, Fields: meta.Fields(described.Describe, shaped)}, nil
	case fault.KindOf(err) == fault.Config && o.Client.Halted() == nil:
		return o.failing(object, described.Describe, err), nil
	}
	return nil, err
}

// shape gives the object the columns that a sync would, under the rules on personal data too.
func (o Org) shape(ctx context.Context, summaries []salesforce.Summary, described *salesforce.Describe) (*schema.Object, error) {
	guard := privacy.NewGuard(o.Config, o.Client)
	if err := guard.CheckObjects(summaries); err != nil {
		return nil, err
	}
	outcomes, err := guard.Protect(ctx, []*salesforce.Describe{described})
	if err != nil {
		return nil, err
	}
	return outcomes[0].Build(o.Log)
}

// failing describes an object that the settings do not fit.
func (o Org) failing(object Object, described *salesforce.Describe, failure error) *Details {
	object.Synced = false
	object.Reason = "it would fail: " + strings.ReplaceAll(failure.Error(), "\n", " ")
	fields := meta.Fields(described, &schema.Object{})
	for i := range fields {
		fields[i].Reason = "its object would fail"
	}
	return &Details{Object: object, Fields: fields}
}
