package meta

import (
	"cmp"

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
	Synced           bool            `json:"synced"`
	// Hashed is set when the column holds hashes in place of the values.
	Hashed bool `json:"hashed,omitempty"`
	// Reason says why a field is not synced.
	Reason string `json:"reason,omitempty"`
}

// PicklistValue is one entry of a picklist. Records hold its Value.
type PicklistValue struct {
	Value  string `json:"value"`
	Label  string `json:"label"`
	Active bool   `json:"active"`
}

// Fields lists every field of a describe, in its order. object is what the
// settings made of that describe.
func Fields(describe *salesforce.Describe, object *schema.Object) []Field {
	fields := make([]Field, len(describe.Fields))
	for i := range describe.Fields {
		described := &describe.Fields[i]
		field := Field{
			Name:             described.Name,
			Label:            described.Label,
			Type:             described.DescribedType(),
			HelpText:         described.HelpText,
			Formula:          described.Formula,
			References:       described.ReferenceTo,
			RelationshipName: described.RelationshipName,
			Reason:           object.WhyLeftOut(described.Name),
		}
		if column := object.Column(described); column != nil {
			field.Column = column.Name
			field.Synced = true
			field.Hashed = column.Hashed
		}
		// The entries of a picklist are the values of its rows.
		if !object.Protects(described) {
			field.PicklistValues = picklistValues(described)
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
