package store

// Comparing cursors decides which of two rows with one key is the newer.
//
// A cursor that is declared as text or as a union says nothing of its order. Such
// cursors compare as numbers if all that are compared are numbers, as moments if all
// are timestamps, and otherwise as text, which is right for hexadecimal ones too.
// A blank one counts as none, or it would turn its key's numbers into text.

import (
	"fmt"

	"source-salesforce/internal/rows"
)

const (
	// A bare JSON number may have an exponent. In a string, 12e4 is more likely hexadecimal.
	numberText = `-?\d+(\.\d+)?`
	numberJSON = `"` + numberText + `"|` + numberText + `([eE][+-]?\d+)?`
	momentText = `\d{4}-\d\d-\d\d[T ]\d\d:.*`
)

// comparesCursors reports whether a row with a lower cursor yields to the stored one.
func (l *load) comparesCursors() bool { return l.table.NewestWins && l.cursor >= 0 }

// arrivingCursor is the cursor of the staged row s, or null if cursors are not compared.
func (l *load) arrivingCursor() string {
	if !l.comparesCursors() {
		return "NULL::INTEGER"
	}
	return l.asDeclared("s." + cell(l.cursor))
}

// storedCursor is arrivingCursor for the stored row o.
func (l *load) storedCursor() string {
	if !l.comparesCursors() {
		return "NULL::INTEGER"
	}
	return l.asDeclared("o." + ident(l.table.Cursor))
}

// arrivingTime is the cursor of the staged row s as a time, or null if it is none.
func (l *load) arrivingTime() string {
	if !l.comparesCursors() || l.layout.columns[l.cursor].Kind != rows.Timestamp {
		return "NULL::TIMESTAMPTZ"
	}
	return fmt.Sprintf("TRY_CAST(%s AS TIMESTAMPTZ)", l.arrivingCursor())
}

// untypedCursor reports that cursors are compared, and that only their values say how.
func (l *load) untypedCursor() bool {
	return l.comparesCursors() && (l.layout.columns[l.cursor].Kind == rows.Text || l.layout.columns[l.cursor].Kind == rows.JSON)
}

// asDeclared returns a cursor in its declared type, even after its column has been
// widened to text. An untyped one becomes a struct of the ways to read it.
func (l *load) asDeclared(value string) string {
	declared := l.layout.columns[l.cursor]
	switch {
	case l.untypedCursor():
		return readings(value, declared.Kind)
	case l.target.column(declared.Name).sqlType != varchar:
		return value
	case declaredType(declared).isNumber():
		return fmt.Sprintf("TRY_CAST(%s AS DOUBLE)", value)
	}
	return fmt.Sprintf("TRY_CAST(%s AS %s)", value, declaredType(declared))
}

// readings returns a struct of an untyped cursor's class, its order within that
// class, and its order as text. The digits settle numbers that are one DOUBLE.
func readings(value string, kind rows.Kind) string {
	value += "::VARCHAR"
	text, number := value, numberText
	if kind == rows.JSON {
		text, number = fmt.Sprintf(`trim(%s, '"')`, value), numberJSON
	}
	asText := fmt.Sprintf("{size: 0::DOUBLE, text: %s}", text)
	digits := fmt.Sprintf(`lpad(length(ltrim(split_part(%s, '.', 1), '0'))::VARCHAR, 8, '0') || ltrim(%[1]s, '0')`, text)
	moment := fmt.Sprintf("epoch_us(TRY_CAST(%s AS TIMESTAMPTZ))", text)
	return fmt.Sprintf(`CASE WHEN regexp_full_match(%[1]s, '%[4]s') THEN {class: 'number', in_class: {size: TRY_CAST(%[2]s AS DOUBLE), text: %[5]s}, as_text: %[3]s}
		WHEN regexp_full_match(%[2]s, '%[6]s') AND %[7]s IS NOT NULL THEN {class: 'moment', in_class: {size: %[7]s::DOUBLE, text: ''}, as_text: %[3]s}
		WHEN trim(%[2]s) <> '' THEN {class: 'text', in_class: %[3]s, as_text: %[3]s} END`,
		value, text, asText, number, digits, momentText, moment)
}

// cursorOrder returns what to sort a cursor by, among the rows of its partition.
// It may hold a window function, and so cannot stand within another.
func (l *load) cursorOrder(cursor, partition string) string {
	if !l.untypedCursor() {
		return cursor
	}
	return fmt.Sprintf(`CASE WHEN min((%[1]s).class) OVER (PARTITION BY %[2]s) = max((%[1]s).class) OVER (PARTITION BY %[2]s)
		THEN (%[1]s).in_class ELSE (%[1]s).as_text END`, cursor, partition)
}

// isLower compares two cursors.
func (l *load) isLower(a, b string) string {
	if !l.untypedCursor() {
		return a + " < " + b
	}
	return fmt.Sprintf("CASE WHEN (%[1]s).class = (%[2]s).class THEN (%[1]s).in_class < (%[2]s).in_class ELSE (%[1]s).as_text < (%[2]s).as_text END", a, b)
}

// notOlder is false where the staged row s must yield to the stored row o. A
// tombstone leaves the cursor as it was, so for a purged row, which cannot come
// back, the time of the delete counts too.
func (l *load) notOlder() string {
	if !l.comparesCursors() {
		return "true"
	}
	return fmt.Sprintf("(%s OR o._deleted_by = '%s' AND %s < o._deleted_at) IS NOT TRUE",
		l.isLower(l.arrivingCursor(), l.storedCursor()), rows.ByDeleteLog, l.arrivingTime())
}
