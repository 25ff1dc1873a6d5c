// Package rows is the seam between reading and writing: tables, batches of
// cells held as text in one buffer, and the sinks that take them.
package rows

// Kind is what a column's cells hold, and so their canonical text.
type Kind uint8

const (
	// Text is any valid UTF-8.
	Text Kind = iota
	// Boolean is true or false.
	Boolean
	// Integer is a Number that is expected, but not certain, to be whole.
	Integer
	// Double is a Number.
	Double
	// Decimal is a Number that must be kept exactly.
	Decimal
	// Date is 2024-05-01.
	Date
	// Time is 13:45:00.000Z.
	Time
	// Timestamp is 2024-05-01T12:00:00.000Z.
	Timestamp
	// JSON is one compact JSON value.
	JSON
	// LocalTimestamp is a date and time in no zone, which Salesforce does not have
	// but other Airbyte sources do. Its cells are made canonical as a Timestamp.
	LocalTimestamp
)

// KindOfSalesforce maps a describe type to a Kind. Unknown types are Text.
func KindOfSalesforce(fieldType string) Kind {
	switch fieldType {
	case "boolean":
		return Boolean
	case "int", "long":
		return Integer
	case "double", "percent":
		return Double
	case "currency":
		return Decimal
	case "date":
		return Date
	case "time":
		return Time
	case "datetime":
		return Timestamp
	case "address", "location", "junctionidlist":
		return JSON
	}
	return Text
}

// Column is one column of a Table.
type Column struct {
	Name string
	Kind Kind
	// Scale is a Decimal's declared count of fraction digits. Values may have more.
	Scale   int
	Comment string
}

// Table declares the shape of the batches that follow.
type Table struct {
	// Stream names the source of the rows, and is the key of their state.
	Stream string
	// Name is the table's name in a database.
	Name    string
	Comment string
	Columns []Column
	// Key names the columns that identify a row. Without any, each complete
	// read replaces the table.
	Key []string
	// Cursor names the column that moves when a row changes, if there is one.
	Cursor string
	// Deleted names the Boolean column that is true for rows in the recycle bin.
	Deleted string
	// History asks for every version of a row to be kept.
	History bool
}

// Index returns the position of the named column, or -1.
func (t *Table) Index(name string) int {
	for i := range t.Columns {
		if t.Columns[i].Name == name {
			return i
		}
	}
	return -1
}
