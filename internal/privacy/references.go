package privacy

import (
	"slices"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/formula"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

// addReferences adds the fields that a formula of the object reads.
func (t *tracer) addReferences(found *sources, o *object, text string) {
	references, err := formula.References(text)
	if err != nil {
		found.doubt("has a formula that cannot be read")
	}
	for _, reference := range references {
		var resolved bool
		if reference.Global {
			resolved = t.addGlobal(found, reference.Path)
		} else {
			resolved = t.addPath(found, o, reference.Path)
		}
		if !resolved {
			found.doubt("reads " + reference.String() + ", which cannot be resolved and so may be protected")
		}
	}
}

// addPath adds the field at the end of a path, and each lookup on the way. It
// reports whether they are all that the path can show.
func (t *tracer) addPath(found *sources, o *object, path []formula.Step) bool {
	step := path[0]
	lookup := lookupOf(o, step.Name)
	if len(path) == 1 {
		if o.field(step.Name) == nil && lookup != nil {
			step.Name = lookup.Name
		}
		found.add("reads", o.name, step.Name)
		// A custom field that is hidden from the user may be a formula itself.
		return o.field(step.Name) != nil || !isCustom(step.Name) && !o.rules.goByType(config.BlockFields, config.HashFields)
	}
	if lookup == nil {
		return false
	}
	found.add("reads", o.name, lookup.Name)
	parents := t.parentsOf(lookup, step.Type, path[1].Name)
	resolved := len(parents) > 0
	for _, parent := range parents {
		resolved = t.addPath(found, parent, path[1:]) && resolved
	}
	return resolved
}

// lookupOf returns the field behind a relationship's name, or nil.
func lookupOf(o *object, relationship string) *salesforce.Field {
	if o.describe == nil {
		return nil
	}
	if i := slices.IndexFunc(o.describe.Fields, func(f salesforce.Field) bool { return strings.EqualFold(f.RelationshipName, relationship) }); i >= 0 {
		return &o.describe.Fields[i]
	}
	if stem, custom := cutSuffixFold(relationship, "r"); custom && isCustom(relationship) {
		return o.field(stem + "c")
	}
	return o.field(relationship + "Id")
}

// parentsOf returns the objects that a lookup may lead to. Of several, it
// leaves out those that are known to lack the next name, if another has it.
func (t *tracer) parentsOf(lookup *salesforce.Field, narrowedTo, next string) []*object {
	names := lookup.ReferenceTo
	if strings.EqualFold(narrowedTo, "Queue") {
		names = []string{"Group"}
	} else if narrowedTo != "" {
		names = []string{narrowedTo}
	}
	var all, fitting []*object
	hasIt := false
	for _, name := range names {
		parent := t.object(name)
		all = append(all, parent)
		has := parent.field(next) != nil || lookupOf(parent, next) != nil
		hasIt = hasIt || has
		if has || parent.describe == nil {
			fitting = append(fitting, parent)
		}
	}
	if hasIt {
		return fitting
	}
	return all
}

// addGlobal is addPath for the globals that stand for a row, such as $User. Others, such as $Label, hold no field.
func (t *tracer) addGlobal(found *sources, path []formula.Step) bool {
	name := strings.TrimPrefix(path[0].Name, "$")
	switch {
	case len(path) > 2 && containsFold([]string{"Setup", "CustomMetadata"}, name):
		// Few users can describe these, and they have no lookups to people's records.
		found.add("reads", path[1].Name, path[len(path)-1].Name)
	case len(path) > 1 && containsFold([]string{"User", "UserRole", "Profile", "Organization", "RecordType"}, name):
		return t.addPath(found, t.object(name), path[1:])
	}
	return true
}

// standardDetails is the standard objects that a roll-up can summarise.
var standardDetails = []string{"Opportunity", "OpportunityLineItem", "CampaignMember", "OrderItem", "QuoteLineItem"}

// addSummarised adds what a calculated field without a formula may show. A
// describe does not say what a roll-up summarises, so every number or date of
// its object's details counts. Any other such field is a formula whose text is withheld.
func (t *tracer) addSummarised(found *sources, o *object, field *salesforce.Field) {
	if family(field) == rows.Text {
		found.doubt("is calculated in a way that its describe does not show")
		return
	}
	for _, detail := range t.detailsOf(o) {
		for i := range detail.describe.Fields {
			if source := &detail.describe.Fields[i]; family(source) == family(field) {
				found.add("may be a roll-up of", detail.name, source.Name)
			}
		}
	}
}

// family is Double for any number, Date for any date, and Text for the rest.
func family(field *salesforce.Field) rows.Kind {
	switch field.Kind() {
	case rows.Integer, rows.Double, rows.Decimal:
		return rows.Double
	case rows.Date, rows.Timestamp:
		return rows.Date
	}
	return rows.Text
}

// detailsOf returns the described objects whose rows may be summarised on the master's.
func (t *tracer) detailsOf(master *object) []*object {
	var names []string
	for _, child := range master.describe.Children {
		if child.CascadeDelete {
			names = append(names, child.Object)
		}
	}
	// Where the describe lists no children, the rules still name some candidates.
	for _, rule := range t.policy.rules {
		if rule.NamesObject() && len(master.describe.Children) == 0 {
			names = append(names, rule.Object)
		}
	}
	var details []*object
	for _, name := range names {
		if !hasSuffixFold(name, "__c") && !containsFold(standardDetails, name) {
			continue
		}
		detail := t.object(name)
		if detail.describe != nil && slices.ContainsFunc(detail.describe.Fields, func(f salesforce.Field) bool { return containsFold(f.ReferenceTo, master.name) }) {
			details = append(details, detail)
		}
	}
	return details
}
