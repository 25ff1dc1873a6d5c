package calc

import (
	"fmt"
	"html"
	"math/big"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

type arguments []Value

func (a arguments) text(i int) string     { return Text(a[i]) }
func (a arguments) number(i int) *big.Rat { return as[*big.Rat](a[i]) }
func (a arguments) whole(i int) int       { return int(truncate(a.number(i)).Num().Int64()) }
func (a arguments) day() time.Time        { return as[Date](a[0]).Time() }

// tolerant functions say for themselves what a blank gives.
var tolerant = map[string]func(Row, arguments) Value{
	"&":          func(_ Row, a arguments) Value { return a.text(0) + a.text(1) },
	"=":          comparison(false, true, false),
	"<>":         comparison(true, false, true),
	"<":          comparison(true, false, false),
	"<=":         comparison(true, true, false),
	">":          comparison(false, false, true),
	">=":         comparison(false, true, true),
	"ISBLANK":    func(_ Row, a arguments) Value { return blank(a[0]) },
	"ISNULL":     func(_ Row, a arguments) Value { return a[0] == nil },
	"ISPICKVAL":  func(_ Row, a arguments) Value { return a.text(0) == a.text(1) },
	"TEXT":       func(_ Row, a arguments) Value { return a.text(0) },
	"LEN":        func(_ Row, a arguments) Value { return integer(utf8.RuneCountInString(a.text(0))) },
	"CASESAFEID": func(row Row, a arguments) Value { return row.FullID(a.text(0)) },
	"NOW":        func(row Row, _ arguments) Value { return row.Now() },
	"TODAY":      func(row Row, _ arguments) Value { return DateOf(row.Now()) },
	"DATEVALUE": func(row Row, a arguments) Value {
		if a[0] == nil {
			return nil
		}
		return DateOf(as[time.Time](a[0]).In(row.Now().Location()))
	},
}

// strict functions give nil when an argument is nil.
var strict = map[string]func(arguments) Value{
	"+":        func(a arguments) Value { return add(a[0], a[1]) },
	"-":        func(a arguments) Value { return subtract(a[0], a[1]) },
	"*":        func(a arguments) Value { return new(big.Rat).Mul(a.number(0), a.number(1)) },
	"/":        divide,
	"NOT":      func(a arguments) Value { return !as[bool](a[0]) },
	"ABS":      func(a arguments) Value { return new(big.Rat).Abs(a.number(0)) },
	"FLOOR":    func(a arguments) Value { return truncate(a.number(0)) },
	"ROUND":    func(a arguments) Value { return round(a.number(0), a.whole(1)) },
	"MAX":      func(a arguments) Value { return slices.MaxFunc(a, order) },
	"MIN":      func(a arguments) Value { return slices.MinFunc(a, order) },
	"YEAR":     func(a arguments) Value { return integer(a.day().Year()) },
	"MONTH":    func(a arguments) Value { return integer(int(a.day().Month())) },
	"DAY":      func(a arguments) Value { return integer(a.day().Day()) },
	"UPPER":    func(a arguments) Value { return strings.ToUpper(a.text(0)) },
	"LOWER":    func(a arguments) Value { return strings.ToLower(a.text(0)) },
	"TRIM":     func(a arguments) Value { return strings.Trim(a.text(0), " ") },
	"BEGINS":   func(a arguments) Value { return strings.HasPrefix(a.text(0), a.text(1)) },
	"CONTAINS": func(a arguments) Value { return strings.Contains(a.text(0), a.text(1)) },
	"INCLUDES": func(a arguments) Value { return slices.Contains(strings.Split(a.text(0), ";"), a.text(1)) },
	"LEFT": func(a arguments) Value {
		letters := []rune(a.text(0))
		return string(letters[:min(max(a.whole(1), 0), len(letters))])
	},
	"RIGHT": func(a arguments) Value {
		letters := []rune(a.text(0))
		return string(letters[len(letters)-min(max(a.whole(1), 0), len(letters)):])
	},
	"HYPERLINK": func(a arguments) Value {
		return fmt.Sprintf(`<a href="%s" target="_blank">%s</a>`, a.text(0), html.EscapeString(a.text(1)))
	},
}

// comparison takes the results for less, equal and greater.
func comparison(less, equal, greater bool) func(Row, arguments) Value {
	return func(_ Row, a arguments) Value {
		_, isText := a[0].(string)
		ranks := less != greater
		if (ranks || !isText) && (blank(a[0]) || blank(a[1])) {
			return nil
		}
		result := order(a[0], a[1])
		return (result < 0 && less) || (result == 0 && equal) || (result > 0 && greater)
	}
}

func add(a, b Value) Value {
	switch a := a.(type) {
	case string:
		return a + Text(b)
	case Date:
		return a + Date(truncate(as[*big.Rat](b)).Num().Int64())
	case time.Time:
		seconds := round(new(big.Rat).Mul(as[*big.Rat](b), integer(secondsPerDay)), 0)
		return a.Add(time.Duration(seconds.Num().Int64()) * time.Second)
	}
	return new(big.Rat).Add(as[*big.Rat](a), as[*big.Rat](b))
}

func subtract(a, b Value) Value {
	switch b := b.(type) {
	case Date:
		return integer(int(as[Date](a) - b))
	case time.Time:
		return big.NewRat(as[time.Time](a).Unix()-b.Unix(), secondsPerDay)
	}
	return add(a, new(big.Rat).Neg(as[*big.Rat](b)))
}

func divide(a arguments) Value {
	if a.number(1).Sign() == 0 {
		return Failure{}
	}
	return new(big.Rat).Quo(a.number(0), a.number(1))
}

func integer(n int) *big.Rat { return new(big.Rat).SetInt64(int64(n)) }

func truncate(n *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(n.Num(), n.Denom())) }

// round takes halves away from zero, as FloatString does. Places is not negative.
func round(n *big.Rat, places int) *big.Rat {
	rounded, _ := new(big.Rat).SetString(n.FloatString(places))
	return rounded
}

// Text spells a value as the function TEXT does.
func Text(v Value) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case Date:
		return v.Time().Format(time.DateOnly)
	case time.Time:
		return v.UTC().Format(time.DateTime + "Z")
	case *big.Rat:
		if v.IsInt() {
			return v.RatString()
		}
		digits, negative := strings.CutPrefix(v.FloatString(38), "-")
		if negative {
			return "-" + strings.Trim(digits, "0")
		}
		return strings.Trim(digits, "0")
	}
	return fmt.Sprint(v)
}
