package store

import (
	"fmt"
	"strings"

	"source-salesforce/internal/rows"
)

// sqlType is a column's type, as DuckDB's catalog spells it.
type sqlType string

const (
	varchar     sqlType = "VARCHAR"
	boolean     sqlType = "BOOLEAN"
	bigint      sqlType = "BIGINT"
	double      sqlType = "DOUBLE"
	date        sqlType = "DATE"
	clock       sqlType = "TIME"
	timestamp   sqlType = "TIMESTAMP"
	timestampTZ sqlType = "TIMESTAMP WITH TIME ZONE"
	jsonType    sqlType = "JSON"

	// usualDigits is the most that a 64-bit DECIMAL holds, and maxDigits the most that any does.
	usualDigits = 18
	maxDigits   = 38
	// doubleDigits is how many digits always survive in a DOUBLE.
	doubleDigits = 15
)

var kindTypes = map[rows.Kind]sqlType{
	rows.Text: varchar, rows.Boolean: boolean, rows.Integer: bigint, rows.Double: double, rows.Date: date,
	rows.Time: clock, rows.Timestamp: timestampTZ, rows.LocalTimestamp: timestamp, rows.JSON: jsonType,
}

func declaredType(column rows.Column) sqlType {
	if column.Kind == rows.Decimal {
		return decimal(usualDigits, min(max(column.Scale, 0), usualDigits))
	}
	return kindTypes[column.Kind]
}

func decimal(digits, scale int) sqlType { return sqlType(fmt.Sprintf("DECIMAL(%d,%d)", digits, scale)) }

// digits returns a DECIMAL's room before and after the point.
func (t sqlType) digits() (whole, scale int) {
	_, _ = fmt.Sscanf(string(t), "DECIMAL(%d,%d)", &whole, &scale) // any other type has none
	return whole - scale, scale
}

func (t sqlType) isDecimal() bool { return strings.HasPrefix(string(t), "DECIMAL") }
func (t sqlType) isNumber() bool  { return t == bigint || t == double || t.isDecimal() }
func (t sqlType) isMoment() bool  { return t == date || t == timestamp || t == timestampTZ }

// widen returns the type for a column that has the stored type, is now
// declared as another, and is to take values with the requirements n. A type only
// ever moves toward VARCHAR. measure gives the requirements of the stored values.
func widen(stored, declared sqlType, n columnRequirements, measure func() columnRequirements) sqlType {
	switch {
	case n.text:
		return varchar
	case stored.isNumber() && declared.isNumber():
		return widenNumber(stored, declared, n, measure)
	case stored == date && declared.isMoment():
		return declared
	case stored == declared, stored.isMoment() && declared.isMoment():
		return stored
	}
	return varchar
}

func widenNumber(stored, declared sqlType, n columnRequirements, measure func() columnRequirements) sqlType {
	_, storedScale := stored.digits()
	_, declaredScale := declared.digits()
	outgrown := stored == bigint && declared != bigint || stored.isDecimal() && declaredScale > storedScale
	if !outgrown && n.fits(stored) {
		return stored
	}
	n.include(measure())
	scale := max(n.scale, storedScale, declaredScale)
	switch {
	case n.text:
		return varchar
	case stored == bigint && n.fits(declared):
		return declared
	case n.whole+scale <= maxDigits:
		return decimal(maxDigits, scale)
	case n.fits(double):
		return double
	}
	return varchar
}

// convert returns the expression for a value of one type as a wider one. Text
// gets the canonical form, so that it equals the same value arriving as text.
func convert(value string, from, to sqlType) string {
	text := value + "::VARCHAR"
	switch {
	case from == to:
		return value
	case from.isNumber() && to.isNumber():
		return text + "::" + string(to) // a direct cast from or to DOUBLE can change the last digits
	case to != varchar:
		return value + "::" + string(to)
	case from == double:
		return fmt.Sprintf(`coalesce(CASE WHEN %[1]s = 0 OR abs(%[1]s) BETWEEN 1e-4 AND 1e15 THEN regexp_replace(%[2]s, '\.0$', '')
			WHEN abs(%[1]s) >= 1 THEN regexp_replace(TRY_CAST(%[2]s AS DECIMAL(38,1))::VARCHAR, '\.0$', '')
			WHEN abs(%[1]s) >= 1e-20 THEN rtrim(TRY_CAST(%[2]s AS DECIMAL(38,37))::VARCHAR, '0') END, %[2]s)`, value, text)
	case from.isDecimal():
		return fmt.Sprintf(`regexp_replace(regexp_replace(%s, '(\.\d*[1-9])0+$|\.0+$', '\1'), '^(-?)\.', '\10.')`, text)
	case from == clock:
		return isoText("(DATE '2000-01-01' + "+value+")", "%H:%M:%S")
	case from == timestamp, from == timestampTZ:
		return isoText(value+"::TIMESTAMP", "%Y-%m-%dT%H:%M:%S")
	}
	return text
}

// isoText writes milliseconds, and finer digits where there are any.
func isoText(moment, layout string) string {
	return fmt.Sprintf(`regexp_replace(strftime(%s, '%s.%%fZ'), '0{1,3}Z$', 'Z')`, moment, layout)
}

// measure returns the requirements of the numbers that a column holds.
func (s *session) measure(p qualifiedName, column string) (n columnRequirements) {
	var text []byte
	s.each(fmt.Sprintf("SELECT DISTINCT %s::VARCHAR FROM %s WHERE %[1]s IS NOT NULL", ident(column), p), []any{&text}, func() {
		if number := canonicalNumber(text); number != nil {
			n.observeNumber(number)
		} else {
			n.text = true
		}
	})
	return n
}
