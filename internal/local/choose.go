package local

import (
	"errors"
	"slices"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// choice is the objects of one run.
type choice struct {
	names []string
	// patterns is what --objects gave.
	patterns []string
	// vanished holds those of names that the inventory has and the org no longer shows.
	vanished []string
	// byName holds those that are newly taken only because --objects names them.
	byName []string
	// forgotten holds the objects that leave the inventory: they have no table, and will get none.
	forgotten []string
}

// chooser picks a run's objects from the org's and the file's.
type chooser struct {
	config    *config.Source
	inventory *inventory
	patterns  []string
	// forFeatures names the objects that features need.
	forFeatures []string
	// inventoryOnly leaves out what the inventory lacks, unless a pattern names it.
	inventoryOnly bool
	log           logs.Logger
}

func (c *chooser) choose(objects []salesforce.Summary) (*choice, error) {
	for _, problem := range schema.Misspelt(objects, c.config) {
		c.log.Warnf("%s", problem)
	}
	chosen := &choice{patterns: c.patterns}
	var omissions schema.Omissions
	var problems []error
	for _, object := range objects {
		name := object.Name
		item := c.inventory.find(name)
		if !c.wants(name) || item != nil && !object.Queryable.On() {
			continue
		}
		reason := c.leftOut(object)
		named := schema.Named(c.patterns, name)
		switch {
		case reason == "":
			chosen.names = append(chosen.names, name)
		case named && object.Queryable.On() && schema.Barred(name, c.config) == "":
			chosen.names = append(chosen.names, name)
			chosen.byName = append(chosen.byName, name)
		case named:
			problems = append(problems, fault.Configf("--objects names %s, but %s", name, reason).Fix("Change the setting, or name another object."))
		case item != nil && item.hasTable:
			c.log.Warnf("%s is in the file, but is no longer kept up to date because %s", name, reason)
		default:
			omissions.Add(name, reason)
			chosen.forgotten = append(chosen.forgotten, name)
		}
	}
	omissions.Log(c.log)
	c.addVanished(chosen, objects)
	if len(problems) == 0 {
		problems = c.unmatched(chosen.names, len(objects))
	}
	return chosen, errors.Join(problems...)
}

// addVanished deals with the inventory's objects that the org no longer shows.
// Each fails the run until the user excludes it or drops its table.
func (c *chooser) addVanished(chosen *choice, objects []salesforce.Summary) {
	shown := map[string]bool{}
	for _, object := range objects {
		shown[strings.ToLower(object.Name)] = object.Queryable.On()
	}
	for _, item := range c.inventory.objects {
		barred := schema.Barred(item.name, c.config) != ""
		switch {
		case shown[strings.ToLower(item.name)] || !c.wants(item.name):
		case item.dropped() || item.leftOut || barred && !item.hasTable:
			chosen.forgotten = append(chosen.forgotten, item.name)
		case !barred:
			chosen.names = append(chosen.names, item.name)
			chosen.vanished = append(chosen.vanished, item.name)
		}
	}
}

// wants reports whether the run is meant to cover the object, filters aside.
func (c *chooser) wants(name string) bool {
	item := c.inventory.find(name)
	// An object that is left out has no table to compare, but a sync tries it again.
	known := item != nil && (!item.leftOut || !c.inventoryOnly)
	if len(c.patterns) > 0 {
		return schema.Named(c.patterns, name) || schema.Matches(c.patterns, name) && (known || !c.inventoryOnly)
	}
	return known || c.takesNewObjects() || !c.inventoryOnly && schema.Named(c.forFeatures, name)
}

func (c *chooser) takesNewObjects() bool {
	return !c.inventoryOnly && (c.inventory.madeFor != madeForNamed || len(c.config.IncludeObjects) > 0)
}

// leftOut says why the filters leave an object out, or returns "".
func (c *chooser) leftOut(object salesforce.Summary) string {
	takenByName := schema.Named(c.inventory.byName, object.Name) && c.inventory.find(object.Name) != nil
	if object.Queryable.On() && (takenByName || schema.Named(c.forFeatures, object.Name)) {
		return schema.Barred(object.Name, c.config)
	}
	return schema.LeftOut(object, c.config)
}

// unmatched returns a problem for each pattern that chose nothing, or for a run that has nothing to do.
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
	case !c.takesNewObjects():
		return []error{fault.Configf("the file holds no object that the filters allow").Fix("Run sync with --objects first.")}
	}
	return []error{schema.NothingOffered(objects)}
}
