package meta

import (
	"cmp"

	"source-salesforce/internal/config"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// Field is what a describe and the settings say of one field.
type Field struct {
	Name string `json:"field"`
	// Column is empty for a field that is left out.
	Column   string `json:"column_name,omitempty"`
	Label    string `json:"label"`
	Type     string `json:"type"`
	HelpText string `json:"help_text,omitempty"`
	Formula  string `json:"formula,omitempty"`
	// References lists the objects that the field may lead to.
	References       []string        `json:"references,omitempty"`
	RelationshipName string          `json:"relationship_name,omitempty"`
	PicklistValues   []PicklistValue `json:"picklist_values,omitempty"`
	// Hashed is set if a rule on personal data replaces every value by its hash.
	Hashed bool `json:"hashed,omitempty"`
	Synced bool `json:"synced"`
	// Reason says why a field is not synced.
	Reason string `json:"reason,omitempty"`
}

// PicklistValue is one entry of a picklist. Records hold its Value.
type PicklistValue struct {
	Value  string `json:"value"`
	Label  string `json:"label"`
	Active bool   `json:"active"`
}

// Fields lists every field of a describe, in its order. object is what
// schema.Build made of that describe under cfg.
func Fields(describe *salesforce.Describe, object *schema.Object, cfg *config.Source) []Field {
	columns := make(map[string]schema.Column, len(object.Columns))
	for _, column := range object.Columns {
		columns[column.Field.Name] = column
	}
	fields := make([]Field, len(describe.Fields))
	for i := range describe.Fields {
		described := &describe.Fields[i]
		field := Field{
			Name:             described.Name,
			Column:           columns[described.Name].Name,
			Hashed:           columns[described.Name].Hashed,
			Label:            described.Label,
			Type:             described.DescribedType(),
			HelpText:         described.HelpText,
			Formula:          described.Formula,
			References:       described.ReferenceTo,
			RelationshipName: described.RelationshipName,
			PicklistValues:   picklistValues(described),
		}
		field.Synced = field.Column != ""
		if !field.Synced {
			field.Reason = reason(described, object, cfg)
		}
		fields[i] = field
	}
	return fields
}

func picklistValues(field *salesforce.Field) []PicklistValue {
	var values []PicklistValue
	for _, entry := range field.PicklistValues {
		// Salesforce shows the value where an entry has no label.
		values = append(values, PicklistValue{Value: entry.Value, Label: cmp.Or(entry.Label, entry.Value), Active: entry.Active.On()})
	}
	return values
}

// reason says why a field has no column.
func reason(field *salesforce.Field, object *schema.Object, cfg *config.Source) string {
	switch {
	case object.WhyLeftOut(field.Name) != "":
		return object.WhyLeftOut(field.Name)
	case schema.Named(object.Settings.ExcludeFields, field.Name):
		return "exclude_fields names it"
	case cfg.SkipFormulaFields && field.Calculated:
		return "it is calculated, and skip_formula_fields is set"
	case cfg.FlattenCompounds:
		return "it is a compound, and compound_fields is flatten"
	}
	return "it is a compound whose parts are all left out"
}
