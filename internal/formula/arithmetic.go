package formula

import (
	"fmt"
	"math/big"
)

func add(a, b value) value      { return sum(a, "+", b) }
func subtract(a, b value) value { return sum(a, "-", b) }

func sum(a value, operator string, b value) value {
	pair, traits := alike([]value{a, b}, 1)
	a, b = pair[0], pair[1]
	v := value{kind: numberKind, sql: sql("($1 "+operator+" $2)", a.sql, b.sql), numberTraits: traits}
	if !v.exact && !v.isWhole() {
		v.roundings = min(v.roundings+1, maxRoundings)
		v.magnitude = sql("($1 + $2)", magnitudeOf(a), magnitudeOf(b))
	}
	return v
}

func negate(v value) value {
	if v.literal != nil {
		return literal(new(big.Rat).Neg(v.literal))
	}
	return signed("(-$1)", v)
}

func absolute(v value) value { return signed("abs($1)", v) }

// signed changes only a number's sign. The cast is for the least BIGINT, which has no opposite.
func signed(template string, v value) value {
	if v.exact {
		v.sql = cast(v.sql, exactType(v.whole, v.scale))
	}
	v.sql = sql(template, v.sql)
	v.literal = nil
	return v
}

func multiply(a, b value) value {
	whole := a.whole + b.whole
	scale := a.scale + b.scale
	if a.exact && b.exact && whole+scale <= wideDigits && scale < wideDigits {
		// DuckDB keeps a product as narrow as its factors, so they get the room that it needs.
		width := wideDigits
		if whole+scale < narrowDigits {
			width = narrowDigits
		}
		template := fmt.Sprintf("($1::DECIMAL(%d,%d) * $2::DECIMAL(%[1]d,%[3]d))", width, a.scale, b.scale)
		if scale == 0 && whole <= narrowDigits {
			template = "($1::BIGINT * $2::BIGINT)"
		}
		return decimal(sql(template, a.sql, b.sql), whole, scale)
	}
	a, b = asDouble(a), asDouble(b)
	v := double(sql("($1 * $2)", a.sql, b.sql), a.roundings+b.roundings+1)
	switch {
	case a.isWhole() && b.isWhole():
		v.roundings = 0
	case a.magnitude != nil && b.magnitude != nil:
		v.magnitude = sql("($1 * abs($2) + abs($3) * $4)", a.magnitude, b.sql, a.sql, b.magnitude)
	case a.magnitude != nil:
		v.magnitude = sql("($1 * abs($2))", a.magnitude, b.sql)
	case b.magnitude != nil:
		v.magnitude = sql("(abs($1) * $2)", a.sql, b.magnitude)
	}
	return v
}

func divide(a, b value) value {
	byConstant := b.literal != nil && b.literal.Sign() != 0
	if byConstant && a.exact {
		// Dividing by 2, 100 and the like is multiplying by a short decimal, and stays exact.
		if inverse := literal(new(big.Rat).Inv(b.literal)); inverse.exact && a.whole+a.scale+inverse.whole+inverse.scale <= wideDigits {
			return multiply(a, inverse)
		}
	}
	a, b = asDouble(a), asDouble(b)
	divisor := b.sql
	var byZero *Expr
	if !byConstant {
		zeroed := zeroIfCancelled(b)
		divisor = sql("CASE WHEN $1 <> 0 THEN $1 END", zeroed)
		byZero = sql("($1 = 0 AND $2 IS NOT NULL)", zeroed, a.sql)
	}
	v := double(sql("($1 / $2)", a.sql, divisor), max(a.roundings+b.roundings+1, 2))
	switch {
	case b.magnitude != nil:
		v.magnitude = sql("(($1 + abs($2) * $3) / abs($4))", magnitudeOf(a), v.sql, b.magnitude, divisor)
	case a.magnitude != nil:
		v.magnitude = sql("($1 / abs($2))", a.magnitude, divisor)
	}
	return v.failingIf(byZero)
}

// zeroIfCancelled gives a number as a DOUBLE, which is zero if only the error of its terms is left.
func zeroIfCancelled(v value) *Expr {
	v = asDouble(v)
	if v.magnitude == nil {
		return v.sql
	}
	return sql("CASE WHEN abs($1) <= least($2, 0.004e0) THEN 0 ELSE $1 END", v.sql, slack(v))
}

// remainder has the sign of a, and is a if b is zero.
func remainder(a, b value) value {
	pair, traits := alike([]value{a, b}, 0)
	var v value
	if traits.exact || traits.roundings == 0 {
		v = value{kind: numberKind, numberTraits: traits}
		v.sql = sql("($1 % CASE WHEN $2 <> 0 THEN $2 END)", pair[0].sql, pair[1].sql)
	} else {
		v = subtract(a, multiply(b, towardZero(divide(a, b))))
	}
	if b.literal != nil && b.literal.Sign() != 0 {
		return v
	}
	a.failed = nil
	return choose([]value{boolean(sql("($1 = 0)", zeroIfCancelled(b)))}, []value{a, v})
}

// power fails for an exponent with a fraction, and for a result that Salesforce cannot hold.
func power(base, exponent value) value {
	if n, ok := exponent.smallLiteral(4); ok && n >= 1 && exponent.literal.IsInt() {
		v := base
		for range n - 1 {
			v = multiply(v, base)
		}
		return v
	}
	whole := towardZero(exponent)
	times := sql("CASE WHEN $1 THEN $2 END", compareNumbers("=", exponent, whole), asDouble(whole).sql)
	raised := sql("pow($1, CASE WHEN $1 <> 0 OR $2 >= 0 THEN $2 END)", zeroIfCancelled(base), times)
	return double(sql("CASE WHEN abs($1) < 1e64 THEN $1 END", raised), 16).failingIfLost(base, exponent)
}

// extreme is MAX or MIN. Unlike DuckDB's functions, they are blank if any argument is.
func extreme(function string) func([]value) value {
	return func(args []value) value {
		return oneOf(args, func(numbers []*Expr) *Expr {
			var blanks []*Expr
			for _, number := range numbers {
				blanks = append(blanks, sql("$1 IS NULL", number))
			}
			return sql("CASE WHEN $1 THEN NULL ELSE $2 END", either(blanks...), list(function+"(", ", ", ")", numbers))
		}, func(magnitudes []*Expr) *Expr {
			return list("greatest(", ", ", ")", magnitudes)
		})
	}
}

// transcendental is a function of one DOUBLE, $1, that fails outside its domain.
func transcendental(function, domain string) func([]value) value {
	return func(args []value) value {
		x := zeroIfCancelled(args[0])
		v := double(sql(function+"(CASE WHEN "+domain+" THEN $1 END)", x), asDouble(args[0]).roundings+3)
		return v.failingIfLost(args[0])
	}
}

func arcTangent2(args []value) value {
	y, x := zeroIfCancelled(args[0]), zeroIfCancelled(args[1])
	return double(sql("atan2($1, $2)", y, x), 4).failingIf(sql("($1 = 0 AND $2 = 0)", y, x))
}

func geolocation(args []value) value {
	latitude := sql("CASE WHEN abs($1) <= 90 THEN $1 END", asDouble(args[0]).sql)
	longitude := sql("CASE WHEN abs($1) <= 180 THEN $1 END", asDouble(args[1]).sql)
	v := value{kind: locationKind, sql: latitude, longitude: longitude}
	return v.failingIf(sql("(($1 IS NULL OR $2 IS NULL) AND ($3 IS NOT NULL OR $4 IS NOT NULL))", latitude, longitude, args[0].sql, args[1].sql))
}

// distance is the haversine formula, on the sphere that Salesforce takes the Earth for.
func distance(args []value) value {
	from, to := args[0], args[1]
	haversine := sql("(pow(sin(radians($3 - $1) / 2), 2) + cos(radians($1)) * cos(radians($3)) * pow(sin(radians($4 - $2) / 2), 2))",
		from.sql, from.longitude, to.sql, to.longitude)
	radius := sql("CASE WHEN lower($1) = 'km' THEN 6371.009e0 WHEN lower($1) = 'mi' THEN 3958.761e0 END", args[2].sql)
	return double(sql("(2 * $2 * asin(sqrt(CASE WHEN $1 > 1 THEN 1 ELSE $1 END)))", haversine, radius), 16)
}
