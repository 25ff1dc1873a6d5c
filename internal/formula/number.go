package formula

import (
	"fmt"
	"math"
	"math/big"
	"strings"
)

// Salesforce computes with 39 decimal digits. DuckDB's DECIMAL has 38 with a
// fixed point, fails the query when one overflows, and cannot divide. So a
// number takes one of two forms:
//
//   - Exact: an integer or a DECIMAL, while the count of digits that it can
//     reach is known to fit. Currency and integer columns and literals start so.
//   - A DOUBLE, with a bound on how far it can be from the decimal that it
//     stands for. Other columns start so, since they are stored as DOUBLE.
//
// The bound matters only where a tiny error changes the answer: in rounding,
// comparing and writing as text. There a DOUBLE that is within its bound of the
// edge counts as being on it, so 2.01 * 0.5 rounds to 1.01 and 0.1 + 0.2 = 0.3.
type numberTraits struct {
	exact bool
	// whole and scale bound the digits of an exact number before and after its point.
	whole, scale int
	// literal is the value, if the formula spells it out.
	literal *big.Rat

	// roundings bounds a DOUBLE's error, in units of unitError times its
	// magnitude. It is 0 for a whole number, and 1 for the DOUBLE nearest to a decimal.
	roundings int
	// magnitude is set where terms may have cancelled, so that the error follows
	// their size and not the result's. Otherwise it is the absolute value.
	magnitude *Expr
}

const (
	// narrowDigits is the most that a 64-bit DECIMAL holds, and wideDigits the most that any does.
	narrowDigits = 18
	wideDigits   = 38
	// doubleDigits is how many digits always survive in a DOUBLE.
	doubleDigits = 15
	// maxInputDigits bounds a column's digits before the point. Salesforce allows 18.
	maxInputDigits = 20
	// unitError is the relative error of one operation on DOUBLEs.
	unitError = 1.0 / (1 << 53)
	// maxRoundings keeps the bound, which is a worst case, from hiding real differences in a long formula.
	maxRoundings = 64
)

func decimal(e *Expr, whole, scale int) value {
	return value{kind: numberKind, sql: e, numberTraits: numberTraits{exact: true, whole: whole, scale: scale}}
}

// count is an integer of at most the given digits.
func count(e *Expr, digits int) value { return decimal(e, digits, 0) }

func double(e *Expr, roundings int) value {
	return value{kind: numberKind, sql: e, numberTraits: numberTraits{roundings: min(roundings, maxRoundings)}}
}

// nearest is the DOUBLE nearest to a decimal.
func nearest(e *Expr) value { return double(e, 1) }

func numberLiteral(digits string) (value, *Unsupported) {
	// The lexer lets only digits and one point through.
	n, _ := new(big.Rat).SetString(digits)
	if x, _ := n.Float64(); math.IsInf(x, 0) {
		return value{}, unsupported(CauseLimit, "", "it has a number of %d digits", len(digits))
	}
	return literal(n), nil
}

func wholeLiteral(n int) value { return literal(big.NewRat(int64(n), 1)) }

func literal(n *big.Rat) value {
	scale, terminates := n.FloatPrec()
	digits := n.FloatString(scale)
	whole, _, _ := strings.Cut(strings.TrimPrefix(digits, "-"), ".")
	v := decimal(numeral(digits), len(whole), scale)
	if !terminates || v.whole+v.scale >= wideDigits {
		x, _ := n.Float64()
		v = nearest(float(x))
	}
	v.literal = n
	return v
}

// smallLiteral gives the whole part of a number that the formula spells out, if that is within limit of zero.
func (v value) smallLiteral(limit int) (int, bool) {
	if v.literal == nil {
		return 0, false
	}
	x, _ := v.literal.Float64()
	return int(x), math.Abs(x) <= float64(limit)
}

func (v value) isWhole() bool { return v.exact && v.scale == 0 || !v.exact && v.roundings == 0 }

// isSharp reports whether v can be compared and cut off with no regard to its error.
func (v value) isSharp() bool { return v.exact || v.roundings <= 1 && v.magnitude == nil }

// exactType is the cheapest type with room for the digits.
func exactType(whole, scale int) string {
	switch {
	case whole+scale > narrowDigits:
		return fmt.Sprintf("DECIMAL(%d,%d)", wideDigits, scale)
	case scale > 0:
		return fmt.Sprintf("DECIMAL(%d,%d)", narrowDigits, scale)
	}
	return storedInteger
}

func cast(e *Expr, sqlType string) *Expr { return sql("$1::"+sqlType, e) }

func asDouble(v value) value {
	if !v.exact {
		return v
	}
	d := nearest(cast(v.sql, storedDouble))
	switch {
	case v.scale == 0:
		d.roundings = 0
	case v.scale > doubleDigits:
		// DuckDB converts so many decimals in several steps.
		d.roundings = 3
	}
	if v.literal != nil {
		x, _ := v.literal.Float64()
		d.sql = float(x)
		d.literal = v.literal
	}
	d.failed = v.failed
	return d
}

// magnitudeOf takes a DOUBLE.
func magnitudeOf(v value) *Expr {
	if v.magnitude != nil {
		return v.magnitude
	}
	return sql("abs($1)", v.sql)
}

// slack bounds the error of a DOUBLE, and of one more operation on it.
func slack(v value) *Expr {
	return sql("($1 * $2)", magnitudeOf(v), numeral(fmt.Sprintf("%.1e", float64(v.roundings+1)*unitError*1.05)))
}

// alike gives numbers one SQL type, with spare more digits before the point.
// The traits are those of a number that may be any of them, less the magnitude.
func alike(numbers []value, spare int) ([]value, numberTraits) {
	traits := numberTraits{exact: true}
	for _, v := range numbers {
		traits.exact = traits.exact && v.exact
		traits.whole = max(traits.whole, v.whole+spare)
		traits.scale = max(traits.scale, v.scale)
	}
	if !traits.exact || traits.whole+traits.scale > wideDigits {
		traits = numberTraits{}
	}
	converted := make([]value, len(numbers))
	for i, v := range numbers {
		if traits.exact {
			v.sql = cast(v.sql, exactType(traits.whole, traits.scale))
		} else {
			v = asDouble(v)
			traits.roundings = max(traits.roundings, v.roundings)
		}
		converted[i] = v
	}
	return converted, traits
}

// oneOf is a number that pick takes from among several.
func oneOf(numbers []value, pick, pickMagnitude func([]*Expr) *Expr) value {
	numbers, traits := alike(numbers, 0)
	v := value{kind: numberKind, sql: pick(sqlOf(numbers)), numberTraits: traits}
	var magnitudes []*Expr
	cancels := false
	for _, n := range numbers {
		magnitudes = append(magnitudes, magnitudeOf(n))
		cancels = cancels || n.magnitude != nil
	}
	if cancels {
		v.magnitude = pickMagnitude(magnitudes)
	}
	return v
}

func zeroIfBlank(v value) value {
	v.sql = sql("coalesce($1, 0::UTINYINT)", v.sql)
	if v.magnitude != nil {
		v.magnitude = sql("coalesce($1, 0)", v.magnitude)
	}
	return v
}

func compareNumbers(operator string, a, b value) *Expr {
	pair, _ := alike([]value{a, b}, 0)
	a, b = pair[0], pair[1]
	if a.isSharp() && b.isSharp() {
		return sql("($1 "+operator+" $2)", a.sql, b.sql)
	}
	// The cap keeps apart whole numbers, and cents, that are too large for the bound to tell apart.
	margin := sql("least($1 + $2, 0.004e0)", slack(a), slack(b))
	return sql(map[string]string{
		"=":  "(abs($1 - $2) <= $3)",
		"<>": "(abs($1 - $2) > $3)",
		"<":  "($2 - $1 > $3)",
		"<=": "($1 - $2 <= $3)",
		">":  "($1 - $2 > $3)",
		">=": "($2 - $1 <= $3)",
	}[operator], a.sql, b.sql, margin)
}
