package destination

import (
	"strings"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/rows"
)

// objectHints is what the Salesforce source says about a whole object. It stands in
// for the hints that the platform drops when it rebuilds a schema. Another source's
// stream has none, nor has a catalog that release 0.1.0 discovered.
type objectHints struct {
	comment    string
	byProperty map[string]airbyte.Hints
}

// findHints looks for the property that carries the object's hints.
func findHints(root property) (found objectHints) {
	members(root.Properties, func(_ string, schema []byte) {
		if found.byProperty != nil {
			return
		}
		object := parseProperty(schema).Object
		if object == nil {
			return
		}
		found = objectHints{comment: object.Description, byProperty: map[string]airbyte.Hints{}}
		for _, field := range object.Fields {
			found.byProperty[field.Property] = field.Hints
		}
	})
	return found
}

// restore gives a property the hints that it has lost. One whose type is no longer
// the field's, as after a mapper has hashed it, holds something else and gets none.
func (h objectHints) restore(key string, p property) property {
	hints := h.byProperty[key]
	kind := rows.KindOfSalesforce(hints.SalesforceType)
	if kind == rows.Decimal {
		kind = rows.Double // JSON Schema has one type for both.
	}
	if p.SalesforceType == "" && hints.SalesforceType != "" && p.kind() == kind {
		p.Hints = hints
	}
	return p
}

// lack reports that the object is known to have no such field, selected or not.
func (h objectHints) lack(key string) bool {
	for property := range h.byProperty {
		if strings.EqualFold(property, key) {
			return false
		}
	}
	return h.byProperty != nil
}
