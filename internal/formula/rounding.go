package formula

import (
	"fmt"
	"math"
)

// nudged moves a DOUBLE away from zero by its error bound, so
// that one that should be on an edge is over it. unit is the distance between
// edges, and the move stays well below that.
func nudged(v value, unit *Expr) *Expr {
	return sql("($1 + sign($1) * least($2, $3 / 10))", v.sql, slack(v), unit)
}

// toWhole rounds with a function of DuckDB's that works on both forms of a number, in a template of $1.
// inexact is the same for a DOUBLE that may be off by $2.
func toWhole(v value, sharp, inexact string) value {
	switch {
	case v.isWhole():
		return v
	case v.exact:
		return count(sql(sharp, cast(v.sql, exactType(v.whole+1, v.scale))), v.whole+1)
	case v.isSharp():
		return double(sql(sharp, v.sql), 0)
	}
	return double(sql(inexact, v.sql, sql("least($1, 0.1e0)", slack(v))), 0)
}

// roomy gives an exact number a digit to carry into, or makes it a DOUBLE if there is none.
func roomy(v value) value {
	if v.exact && v.scale > 0 && v.whole+v.scale >= wideDigits {
		return asDouble(v)
	}
	return v
}

func towardZero(v value) value {
	return toWhole(roomy(v), "trunc($1)", "trunc($1 + sign($1) * $2)")
}

func awayFromZero(v value) value {
	return toWhole(roomy(v), "CASE WHEN $1 < 0 THEN floor($1) ELSE ceil($1) END", "(sign($1) * ceil(abs($1) - $2))")
}

func downward(v value) value { return toWhole(roomy(v), "floor($1)", "floor($1 + $2)") }
func upward(v value) value   { return toWhole(roomy(v), "ceil($1)", "ceil($1 - $2)") }

// maxPlaces bounds the decimal places of ROUND and TRUNC. More change nothing in a number that a field holds.
const maxPlaces = 40

// roundTo rounds halves away from zero.
func roundTo(v, places value) value {
	v = roomy(v)
	n, fixed := places.smallLiteral(narrowDigits)
	switch {
	case fixed && n >= 0 && (v.isWhole() || v.exact && v.scale <= n):
		return v
	case fixed && n >= 0 && v.exact:
		return decimal(sql("round($1, $2)", cast(v.sql, exactType(v.whole+1, v.scale)), integer(n)), v.whole+1, n)
	}
	return atPlaces("round", v, places)
}

func truncateTo(v, places value) value {
	n, fixed := places.smallLiteral(narrowDigits)
	switch {
	case fixed && n == 0:
		return towardZero(v)
	case fixed && n > 0 && (v.isWhole() || v.exact && v.scale <= n):
		return v
	case fixed && n > 0 && v.exact && v.whole+v.scale <= wideDigits:
		unit := numeral(fmt.Sprintf("%.*f", n, math.Pow10(-n)))
		template := fmt.Sprintf("($1 - $1 %% $2::%s)::%s", exactType(v.whole, v.scale), exactType(v.whole, n))
		return decimal(sql(template, cast(v.sql, exactType(v.whole, v.scale)), unit), v.whole, n)
	}
	return atPlaces("trunc", v, places)
}

// atPlaces applies round or trunc to a number as a DOUBLE, at a decimal place.
func atPlaces(function string, v, places value) value {
	v = asDouble(v)
	n, fixed := places.smallLiteral(maxPlaces)
	if fixed {
		// Powers of ten are exact only above one, so those below are applied by dividing.
		template := function + "($1 * $2) / $2"
		roundings := 1
		if n <= 0 {
			template = function + "($1 / $2) * $2"
			roundings = 0
		}
		scaling := float(math.Pow10(max(n, -n)))
		return double(sql("("+template+")", nudged(v, float(math.Pow10(-n))), scaling), roundings)
	}
	at := clamped(places, -maxPlaces, maxPlaces)
	return double(sql("CASE WHEN $2 > 0 THEN "+function+"($1 * $3) / $3 ELSE "+function+"($1 / $3) * $3 END",
		nudged(v, sql("pow(10, -$1)", at)), at, sql("pow(10, abs($1))", at)), 1)
}

// settled drops the digits of a DOUBLE that its error leaves in doubt.
func settled(v value) value {
	if v.isSharp() {
		return v
	}
	places := sql(fmt.Sprintf("(%d - floor(log10(CASE WHEN $1 > 1e-200 AND $1 < 1e200 THEN $1 ELSE 1 END)))::INTEGER", doubleDigits-1), magnitudeOf(v))
	return nearest(sql("round($1, $2)", v.sql, places))
}

// clamped is a number's whole part as a BIGINT, brought to between low and high. A blank stays NULL.
func clamped(v value, low, high int) *Expr {
	if n, ok := v.smallLiteral(math.MaxInt32); ok {
		return cast(integer(min(max(n, low), high)), storedInteger)
	}
	return sql("(CASE WHEN $1 < $2 THEN $2 WHEN $1 > $3 THEN $3 ELSE $1 END)::BIGINT", plainWhole(v), integer(low), integer(high))
}

// within is a number's whole part as a BIGINT, or NULL if that is not between low and high.
func within(v value, low, high int) *Expr {
	return sql("(CASE WHEN $1 >= $2 AND $1 <= $3 THEN $1 END)::BIGINT", plainWhole(v), integer(low), integer(high))
}

// plainWhole is a number's whole part, in a type that any BIGINT can be compared with.
func plainWhole(v value) *Expr {
	v = towardZero(v)
	if v.exact && v.whole <= narrowDigits {
		return cast(v.sql, storedInteger)
	}
	return asDouble(v).sql
}
