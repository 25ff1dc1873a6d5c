package formula

import (
	"fmt"
	"strings"
)

// maxResultLength is where Salesforce cuts a text result.
const maxResultLength = 1300

// asDeclared checks a formula's value against the type that describe gives its field.
func asDeclared(v value, field Field) (value, *Unsupported) {
	declared := kindOf(field.Type)
	switch {
	case v.kind == nullKind:
		v = blank(declared).failingIf(v.failed)
	case v.kind == datetimeKind && declared == dateKind:
		v = gmtDate(v).failingIf(v.failed)
	case v.kind == dateKind && declared == datetimeKind:
		v = gmtMidnight(v).failingIf(v.failed)
	case v.kind != declared:
		return value{}, unsupported(CauseType, field.Name, "it gives %s, and the field's type is %s", v.kind, field.Type)
	}
	return checkboxOrSame(v), nil
}

// result gives the Value and the Matches of a Formula.
func result(v value, field Field) (shown, matches *Expr) {
	stored := column(nil, field.Column)
	switch v.kind {
	case numberKind:
		shown, matches = numberResult(v, field)
		return shown, fence(matches)
	case textKind:
		shown, matches = textResult(v, field)
		return shown, fence(matches)
	case booleanKind:
		v.sql = unlessFailed(v, "FALSE")
		shown = v.sql
	default:
		v.sql = unlessFailed(v, "NULL")
		shown = v.sql
	}
	switch v.kind {
	case datetimeKind:
		shown = sql("to_timestamp($1 / 1000)", v.sql)
	case timeKind:
		shown = sql("$1::TIME", timestamp(v))
	}
	return shown, fence(sql("($1 IS NOT DISTINCT FROM $2)", v.sql, read(stored, field).sql))
}

func unlessFailed(v value, instead string) *Expr {
	if v.failed == nil {
		return v.sql
	}
	return sql("CASE WHEN $1 THEN "+instead+" ELSE $2 END", v.failed, v.sql)
}

func textResult(v value, field Field) (shown, matches *Expr) {
	whole := unlessFailed(v, "''")
	cut := whole
	if field.Formula != "" {
		if v.hasBreak {
			whole = sql("replace($1, $2, '<br>')", whole, quoted(encodedBreak))
		}
		whole = trimmed(whole)
		cut = cutAt(whole, maxResultLength)
	}
	stored := read(column(nil, field.Column), field).sql
	return sql("CASE WHEN $1 <> '' THEN $1 END", cut), sql("($1 = $2 OR $1 = $3)", stored, cut, whole)
}

func numberResult(v value, field Field) (shown, matches *Expr) {
	if field.Type == "percent" {
		v = multiply(v, wholeLiteral(100)).failingIf(v.failed)
	}
	if !v.exact {
		v = v.failingIf(sql("(NOT isfinite($1))", v.sql))
	}
	v.sql = unlessFailed(v, "NULL")
	var rounded value
	if field.Formula == "" || field.Scale < 0 {
		rounded = settled(v)
	} else {
		rounded = roundTo(v, wholeLiteral(min(field.Scale, narrowDigits)))
	}
	stored := readNumber(column(nil, field.Column), field.StoredType)
	// CASE and not OR, so that only the rows that differ pay for the last test.
	matches = sql("CASE WHEN $1 IS NULL OR $2 IS NULL THEN $1 IS NULL AND $2 IS NULL WHEN $3 THEN TRUE ELSE $4 END",
		stored.sql, rounded.sql, compareNumbers("=", stored, rounded), hasMoreDigits(stored, v, field.Scale))
	return asStoredNumber(rounded, field), matches
}

// hasMoreDigits holds where stored has more decimals than the scale, and is the unrounded value to that many.
func hasMoreDigits(stored, unrounded value, scale int) *Expr {
	// The text is made here, and not shared with other expressions, since a shared one is computed for every row.
	const decimals = "length(rtrim(split_part(TRY_CAST($1::VARCHAR AS DECIMAL(38,18))::VARCHAR, '.', 2), '0'))"
	unrounded = asDouble(unrounded)
	return sql("coalesce("+decimals+" > $4 AND abs($1::DOUBLE - $2) <= 0.5e0 / pow(10, "+decimals+") + $3 + abs($2) * 1e-15, FALSE)",
		stored.sql, unrounded.sql, slack(unrounded), integer(scale))
}

// asStoredNumber makes a result a BIGINT or a DECIMAL if its column is one, and otherwise a DOUBLE.
func asStoredNumber(v value, field Field) *Expr {
	switch {
	case field.StoredType == storedInteger:
		return sql("TRY_CAST($1 AS BIGINT)", v.sql)
	case !strings.HasPrefix(field.StoredType, "DECIMAL"):
		// Adding zero turns a negative zero into the usual one.
		return sql("($1 + 0e0)", asDouble(v).sql)
	case v.exact || field.Formula == "" || field.Scale < 0:
		return v.sql
	}
	scale := min(field.Scale, narrowDigits)
	// A wide DECIMAL made straight from a DOUBLE shows its binary digits. One made from its text does not, but is slow.
	return sql(fmt.Sprintf("CASE WHEN abs($1) < 1e%d THEN TRY_CAST($1 AS DECIMAL(18,%d)) ELSE TRY_CAST($1::VARCHAR AS DECIMAL(38,%[2]d)) END", doubleDigits-scale, scale), v.sql)
}
