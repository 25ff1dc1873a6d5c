package formula

// Schema tells the compiler what the org describes and what the file holds.
// Field and relationship names arrive as a formula spells them, in any letter
// case. An error makes the formula Unsupported, and its text becomes part of
// the reason, so it should say what to change: "it is blocked by block_fields".
type Schema interface {
	// Table refuses an object that is not synced.
	Table(object string) (Table, error)
	// Field refuses a field that the object lacks, or whose values the file does
	// not hold in the clear. A field that has a Formula or Mirrors is computed
	// and not read, so it needs a column only to be compiled itself.
	Field(object, name string) (Field, error)
	// Relationship finds a reference field by its relationshipName, such as Account or Parent__r.
	Relationship(object, name string) (Relationship, error)
}

// Table is where the rows of an object are.
type Table struct {
	// SQL is a quoted name, or a subquery in parentheses. It is used as it is,
	// so it should leave out deleted rows if a deleted parent is to read as blank.
	SQL string
	// Key is the name of the Id column.
	Key string
}

// Unrounded is the Scale of a number whose result is not rounded.
const Unrounded = -1

// Field is a field's describe, and its column.
type Field struct {
	// Name is the API name, in Salesforce's letter case.
	Name string
	// Type is the describe type, such as "currency".
	Type string
	// Scale is the count of decimals that a formula's result is rounded to.
	Scale int
	// Formula is calculatedFormula. It is empty for a roll-up, which is read like any other input.
	Formula string
	// BlanksAsZero is formulaTreatNullNumberAsZero.
	BlanksAsZero bool
	// Mirrors makes the field a formula that copies, unchanged, the field of the first of these parents that the row names.
	Mirrors []Mirror

	// Column is the column's name, without quotes.
	Column string
	// StoredType is the column's type as DuckDB's catalog spells it, such as DECIMAL(38,4). It may be wider than Type asks for.
	StoredType string
}

func (f Field) isComputed() bool { return f.Formula != "" || len(f.Mirrors) > 0 }

// Mirror is the parent's field that a standard field shows.
type Mirror struct {
	// Reference is the child's field that holds the parent's Id.
	Reference string
	Object    string
	Field     string
}

// Relationship leads from a row to its parent.
type Relationship struct {
	// Field is the API name of the field that holds the parent's Id.
	Field string
	// Parents is referenceTo. A polymorphic field has several.
	Parents []string
}
