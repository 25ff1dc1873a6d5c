package simorg

import (
	"cmp"
	"encoding/json"
	"slices"
)

// DefineRecorded adds an object from a describe reply, and returns its name. The
// reply is served byte for byte until the object's schema is changed.
func (o *Org) DefineRecorded(describe []byte) string {
	var d objectDescription
	if err := json.Unmarshal(describe, &d); err != nil || d.Name == "" {
		misuse("not an object's describe: %v", err)
	}
	object := d.object()
	for _, scope := range d.SupportedScopes {
		object.Scopes = append(object.Scopes, scope.Name)
	}
	for _, info := range d.RecordTypeInfos {
		if info.Master {
			object.OnlyMaster = true
		} else {
			object.RecordTypes = append(object.RecordTypes, info.recordType())
		}
	}
	for _, f := range d.Fields {
		object.Fields = append(object.Fields, f.field())
	}
	defer o.lock()()
	o.define(object, object.Fields).describe = slices.Clone(describe)
	return d.Name
}

// SetGlobalDescribe serves a global describe byte for byte. Each object that it
// lists and the org lacks is defined, with the system fields and no rows.
func (o *Org) SetGlobalDescribe(describe []byte) {
	var global globalDescription
	if err := json.Unmarshal(describe, &global); err != nil {
		misuse("not a global describe: %v", err)
	}
	defer o.lock()()
	for _, summary := range global.Objects {
		if o.visibleTable(summary.Name) == nil {
			o.define(summary.object(), systemFields)
		}
	}
	o.rawGlobal = slices.Clone(describe)
}

func (s objectSummary) object() Object {
	return Object{
		Name: s.Name, Label: s.Label, KeyPrefix: orEmpty(s.KeyPrefix), NoKeyPrefix: s.KeyPrefix == nil,
		NotQueryable: !s.Queryable, NotReplicateable: !s.Replicateable, NotRetrieveable: !s.Retrieveable,
	}
}

func (d fieldDescription) field() Field {
	f := Field{
		Name: d.Name, Type: d.Type, Label: d.Label, Help: orEmpty(d.InlineHelpText),
		Length: d.Length, Precision: cmp.Or(d.Precision, d.Digits), Scale: d.Scale,
		Formula: orEmpty(d.CalculatedFormula), RollUp: d.Calculated && d.CalculatedFormula == nil, BlankAsZero: d.BlankAsZero,
		ReferenceTo: d.ReferenceTo, Relationship: orEmpty(d.RelationshipName), NoRelationship: d.RelationshipName == nil,
		Compound: orEmpty(d.CompoundFieldName), PicklistLabels: map[string]string{},
		NotFilterable: !d.Filterable, NotSortable: !d.Sortable, Required: !d.Nillable,
	}
	if d.SOAPType == JunctionIDList.traits().soapType {
		f.Type = JunctionIDList
	}
	for _, entry := range d.PicklistValues {
		f.Picklist = append(f.Picklist, entry.Value)
		f.PicklistLabels[entry.Value] = entry.Label
		if !entry.Active {
			f.InactiveValues = append(f.InactiveValues, entry.Value)
		}
	}
	return f
}

func orEmpty(text *string) string { return *cmp.Or(text, new(string)) }
