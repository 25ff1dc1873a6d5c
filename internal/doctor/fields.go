package doctor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// A field that field-level security hides is simply missing from a describe.
// Two other lists can show it: FieldDefinition, which may or may not have hidden
// fields, and FieldPermissions, which has those that somebody may see.

const (
	// fieldsPerQuery keeps the definitions of one query's objects near one page.
	fieldsPerQuery = 1500
	// objectsPerQuery keeps a query's list of names well within a URL.
	objectsPerQuery = 100
	// permissionCalls is the part of fieldCalls that is kept for FieldPermissions.
	permissionCalls = 2
)

// fieldList is the fields that one source names, by object.
type fieldList struct {
	fields map[string][]string
	// complete holds the objects whose fields were all read.
	complete map[string]bool
	// unknown says why the source failed.
	unknown string
}

func newFieldList() fieldList {
	return fieldList{fields: map[string][]string{}, complete: map[string]bool{}}
}

// add takes only what looks like an API name, since it may be printed.
func (l fieldList) add(object, field string) {
	if apiName.MatchString(field) && !slices.Contains(l.fields[object], field) {
		l.fields[object] = append(l.fields[object], field)
	}
}

func (l fieldList) finish(objects []*object) {
	for _, object := range objects {
		l.complete[object.Name] = true
	}
}

// fieldLists is what the org says of fields outside its describes.
type fieldLists struct {
	defined, permitted, rollUps fieldList
}

func readFields(ctx context.Context, org *org, objects []*object) fieldLists {
	described := having(objects, func(o *object) bool { return o.shape != nil })
	limit := org.Calls() + fieldCalls
	lists := fieldLists{defined: newFieldList(), permitted: newFieldList(), rollUps: newFieldList()}
	lists.readDefinitions(ctx, org, described, limit-permissionCalls)
	lists.readPermissions(ctx, org, described, limit)
	return lists
}

// definitionQueries are tried in turn until the org takes one.
var definitionQueries = []struct{ resource, moreFields string }{
	{salesforce.QueryTooling, ", DataType"},
	{salesforce.QueryTooling, ""},
	{salesforce.QueryLive, ""},
}

func (l *fieldLists) readDefinitions(ctx context.Context, org *org, objects []*object, limit int64) {
	queries := definitionQueries
	for len(objects) > 0 && org.Calls() < limit {
		batch := firstQueryOf(objects)
		soql := "SELECT EntityDefinition.QualifiedApiName, QualifiedApiName" + queries[0].moreFields +
			" FROM FieldDefinition WHERE EntityDefinition.QualifiedApiName IN " + quotedNames(batch)
		records, complete, err := org.readPages(ctx, org.SOQLPath(queries[0].resource, soql), limit)
		if salesforce.IsRefusal(err) && len(queries) > 1 {
			queries = queries[1:]
			continue
		}
		if err != nil {
			l.defined.unknown = refusedBecause("FieldDefinition", err)
			return
		}
		for _, record := range records {
			object := record.parent("EntityDefinition").text("QualifiedApiName")
			l.defined.add(object, record.text("QualifiedApiName"))
			if strings.HasPrefix(record.text("DataType"), "Roll-Up Summary") {
				l.rollUps.add(object, record.text("QualifiedApiName"))
			}
		}
		if complete {
			l.defined.finish(batch)
		}
		objects = objects[len(batch):]
	}
}

// firstQueryOf returns the objects that one query asks about.
func firstQueryOf(objects []*object) []*object {
	fields := 0
	for i, object := range objects {
		fields += len(object.describe.Fields)
		if i == objectsPerQuery || i > 0 && fields > fieldsPerQuery {
			return objects[:i]
		}
	}
	return objects
}

func (l *fieldLists) readPermissions(ctx context.Context, org *org, objects []*object, limit int64) {
	for batch := range slices.Chunk(objects, objectsPerQuery) {
		path := org.live("SELECT SobjectType, Field FROM FieldPermissions WHERE SobjectType IN %s", quotedNames(batch))
		records, complete, err := org.readPages(ctx, path, limit)
		for _, record := range records {
			_, field, _ := strings.Cut(record.text("Field"), ".")
			l.permitted.add(record.text("SobjectType"), field)
		}
		if err != nil {
			l.permitted.unknown = refusedBecause("FieldPermissions", err)
			return
		}
		if complete {
			l.permitted.finish(batch)
		}
	}
}

func quotedNames(objects []*object) string {
	return "('" + strings.Join(namesOf(objects), "','") + "')"
}

// neverDescribed are defined on objects whose describes lack them for everybody.
var neverDescribed = []string{"RecordTypeId", "RecordVisibilityId", "UserRecordAccessId"}

// missingFrom returns the object's fields in the list that its describe lacks.
func (l fieldList) missingFrom(o *object) []string {
	return slices.DeleteFunc(slices.Clone(l.fields[o.Name]), func(name string) bool {
		// A permission may name a lookup without the Id that ends its field's name.
		return o.field(name) != nil || o.field(name+"Id") != nil || slices.Contains(neverDescribed, name)
	})
}

// HiddenFields is the fields that the org defines, and leaves out of this user's describes.
type HiddenFields struct {
	// ByObject leaves out the fields that exclude_fields names.
	ByObject   map[string][]string `json:"fields"`
	Checked    int                 `json:"objects_checked"`
	NotChecked []string            `json:"not_checked"`
	// Unknown says which list the org refused.
	Unknown string `json:"unknown,omitempty"`
}

func hiddenFieldsOf(objects []*object, lists fieldLists) *HiddenFields {
	result := &HiddenFields{ByObject: map[string][]string{}, NotChecked: []string{}, Unknown: cmp.Or(lists.defined.unknown, lists.permitted.unknown)}
	for _, object := range objects {
		if lists.defined.complete[object.Name] || lists.permitted.complete[object.Name] {
			result.Checked++
		} else {
			result.NotChecked = append(result.NotChecked, object.Name)
		}
		if object.shape == nil {
			continue
		}
		hidden := slices.Concat(lists.defined.missingFrom(object), lists.permitted.missingFrom(object))
		hidden = slices.DeleteFunc(hidden, func(name string) bool { return schema.Named(object.shape.Settings.ExcludeFields, name) })
		if len(hidden) > 0 {
			result.ByObject[object.Name] = slices.Compact(slices.Sorted(slices.Values(hidden)))
		}
	}
	return result
}

func judgeHiddenFields(hidden *HiddenFields) []Finding {
	var findings []Finding
	for _, object := range slices.Sorted(maps.Keys(hidden.ByObject)) {
		findings = append(findings, TopicHiddenFields.finding(Warning,
			"%s: field-level security, or a feature that is off, hides %s. A sync has no column for a field until the user may read it.",
			object, strings.Join(hidden.ByObject[object], ", ")))
	}
	if len(findings) == 0 && hidden.Checked > 0 {
		findings = append(findings, TopicHiddenFields.finding(OK, "No hidden field was found in %s.", counted(hidden.Checked, "object")))
	}
	if hidden.Unknown != "" {
		findings = append(findings, TopicHiddenFields.finding(Unknown, "Hidden fields may have gone unnoticed, because %s.", hidden.Unknown))
	}
	if len(hidden.NotChecked) > 0 && (hidden.Checked > 0 || hidden.Unknown == "") {
		findings = append(findings, TopicHiddenFields.finding(Unknown, "Not checked for hidden fields: %s.", listed(hidden.NotChecked)))
	}
	return findings
}

func definitionsListHiddenFields(objects []*object, lists fieldLists) Assumption {
	claim := claim{"field_definition_lists_hidden_fields", "FieldDefinition lists the fields that are hidden from the user."}
	checked := having(objects, func(o *object) bool { return lists.defined.complete[o.Name] })
	if len(checked) == 0 {
		return claim.untested("%s", cmp.Or(lists.defined.unknown, "no object's definitions were read"))
	}
	result := claim.untested("no field is known to be hidden from this user")
	for _, object := range checked {
		defined := lists.defined.missingFrom(object)
		for _, field := range lists.permitted.missingFrom(object) {
			// Permissions outlive a standard field whose feature is off, so only a custom field tells.
			if !slices.Contains(defined, field) && strings.HasSuffix(field, "__c") {
				return claim.fails("it lacks %s.%s, which FieldPermissions names", object.Name, field)
			}
		}
		if len(defined) > 0 {
			result = claim.holds("it lists %s.%s, which the describe lacks", object.Name, defined[0])
		}
	}
	return result
}

func rollUpsHaveNoFormula(objects []*object, lists fieldLists) Assumption {
	claim := claim{"roll_ups_are_calculated", "A roll-up summary is described as calculated, with no formula."}
	result := claim.untested("none of the objects that were described has one")
	for _, object := range having(objects, func(o *object) bool { return o.shape != nil }) {
		for _, field := range object.describe.Fields {
			looksLikeOne := field.Calculated && field.Formula == ""
			isOne := slices.Contains(lists.rollUps.fields[object.Name], field.Name)
			if isOne && !looksLikeOne {
				return claim.fails("%s.%s is described otherwise", object.Name, field.Name)
			}
			if looksLikeOne && (isOne || strings.HasSuffix(field.Name, "__c")) {
				result = claim.holds("%s.%s is", object.Name, field.Name)
			}
		}
	}
	return result
}
