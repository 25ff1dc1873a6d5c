package airbyte

// CarrierFormat is the format of the one string property of a stream that holds
// its ObjectHints. The platform rebuilds a destination's schemas from their types
// alone, but passes on whole a string whose format it does not know.
const CarrierFormat = "salesforce-text"

// ObjectHints repeats what a destination needs of a stream's schema to make its table.
type ObjectHints struct {
	// Description is the object's label, for the table's comment.
	Description string `json:"description,omitempty"`
	// Fields is a list, because a map's keys could be taken for schema keywords.
	Fields []FieldHints `json:"fields"`
}

// FieldHints are the Hints of one property.
type FieldHints struct {
	Property string `json:"property"`
	Hints
}
