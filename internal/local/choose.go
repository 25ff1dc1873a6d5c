package local

import (
	"errors"
	"slices"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// choice is the objects of one run.
type choice struct {
	names []string
	// vanished holds those of names that the file has and the org no longer shows.
	vanished []string
	// byName holds those that are newly taken only because --objects names them.
	byName []string
}

// chooser picks a run's objects from the org's and the file's.
type chooser struct {
	config   *config.Source
	held     *holdings
	patterns []string
	// heldOnly leaves out what the file does not hold, unless a pattern names it.
	heldOnly bool
	log      logs.Logger
}

func (c *chooser) choose(objects []salesforce.Summary) (*choice, error) {
	for _, problem := range schema.Misspelt(objects, c.config) {
		c.log.Warnf("%s", problem)
	}
	chosen := &choice{}
	var omissions schema.Omissions
	var problems []error
	for _, object := range objects {
		name, reason := object.Name, c.leftOut(object)
		named := schema.Named(c.patterns, name)
		switch {
		case !c.wants(name):
		case c.held.find(name) != nil && !object.Queryable.On(): // it has vanished, as far as a read goes
		case named && reason != "" && object.Queryable.On() && schema.Barred(name, c.config) == "":
			chosen.names, chosen.byName = append(chosen.names, name), append(chosen.byName, name)
		case named && reason != "":
			problems = append(problems, fault.Configf("--objects names %s, but %s", name, reason).Fix("Change the setting, or name another object."))
		case reason != "" && c.held.find(name) != nil:
			c.log.Warnf("%s is in the file, but is no longer kept up to date because %s", name, reason)
		case reason != "":
			omissions.Add(name, reason)
		default:
			chosen.names = append(chosen.names, name)
		}
	}
	omissions.Log(c.log)
	for _, held := range c.held.objects {
		shown := slices.ContainsFunc(objects, func(o salesforce.Summary) bool { return o.Name == held.name && o.Queryable.On() })
		if !shown && c.wants(held.name) && schema.Barred(held.name, c.config) == "" {
			chosen.names, chosen.vanished = append(chosen.names, held.name), append(chosen.vanished, held.name)
		}
	}
	if len(problems) == 0 {
		problems = c.unmatched(chosen.names, len(objects))
	}
	return chosen, errors.Join(problems...)
}

// wants reports whether the run is meant to cover the object, filters aside.
func (c *chooser) wants(name string) bool {
	held := c.held.find(name) != nil
	if len(c.patterns) > 0 {
		return schema.Named(c.patterns, name) || schema.Matches(c.patterns, name) && (held || !c.heldOnly)
	}
	return held || !c.heldOnly && (c.held.madeFor != madeForNamed || len(c.config.IncludeObjects) > 0)
}

func (c *chooser) leftOut(object salesforce.Summary) string {
	if object.Queryable.On() && schema.Named(c.held.byName, object.Name) && c.held.find(object.Name) != nil {
		return schema.Barred(object.Name, c.config)
	}
	if reason := schema.LeftOut(object, c.config); reason != "" || schema.Named(c.config.IncludeObjects, object.Name) {
		return reason
	}
	// The default filter offers a few objects that would fail every run.
	return schema.Unreadable(object.Name)
}

func (c *chooser) unmatched(names []string, objects int) []error {
	var problems []error
	for _, pattern := range c.patterns {
		if !slices.ContainsFunc(names, func(name string) bool { return schema.Matches([]string{pattern}, name) }) {
			problems = append(problems, fault.Configf("--objects has %q, which fits no object that the user can see and the filters allow", pattern).
				Fix("Use API names or patterns, such as Account or *__c; plan lists them."))
		}
	}
	switch {
	case len(names) > 0 || len(problems) > 0:
		return problems
	case c.heldOnly || c.held.madeFor == madeForNamed && len(c.config.IncludeObjects) == 0:
		return []error{fault.Configf("the file holds no object that the filters allow").Fix("Run sync with --objects first.")}
	}
	return []error{schema.NothingOffered(objects)}
}
