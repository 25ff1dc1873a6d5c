package calc

import (
	"math/big"
	"slices"
	"strings"
	"time"
)

// Value is a string, a bool, a *big.Rat, a [Date], a time.Time or [Failure].
// Blank text is "", and any other blank is nil.
type Value any

// Date counts days from 1970-01-01.
type Date int64

// Failure is what a division by zero gives, and so does all that depends on it.
type Failure struct{}

const secondsPerDay = 86_400

// DateOf is the day that a time's own zone has at that time.
func DateOf(t time.Time) Date {
	return Date(time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
}

// Time is the start of the day in GMT.
func (d Date) Time() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

// Row is what a formula reads.
type Row interface {
	// Field follows a path of lower-case names.
	Field(path []string) Value
	// Now is the time in the user's zone.
	Now() time.Time
	// FullID gives the 18-character form of an Id.
	FullID(id string) string
}

// branching lists the functions that evaluate only some of their arguments.
var branching = []string{"IF", "CASE", "AND", "OR", "BLANKVALUE", "NULLVALUE"}

func known(name string) bool {
	return slices.Contains(branching, name) || tolerant[name] != nil || strict[name] != nil
}

// Evaluate computes the formula for one row. Salesforce would not have saved a
// formula whose types do not fit, and here it panics.
func (f *Formula) Evaluate(row Row) Value {
	switch {
	case f.path != nil:
		return row.Field(f.path)
	case f.function == "":
		return f.constant
	case slices.Contains(branching, f.function):
		return f.branch(row)
	}
	args := make(arguments, len(f.args))
	for i, arg := range f.args {
		if args[i] = arg.Evaluate(row); failed(args[i]) {
			return Failure{}
		}
	}
	if function := tolerant[f.function]; function != nil {
		return function(row, args)
	}
	if slices.Contains(args, nil) {
		return nil
	}
	return strict[f.function](args)
}

func (f *Formula) branch(row Row) Value {
	first := f.args[0].Evaluate(row)
	switch {
	case failed(first):
		return first
	case f.function == "AND" || f.function == "OR":
		return connect(row, f.function == "OR", first, f.args[1:])
	case f.function == "CASE":
		return choose(row, first, f.args[1:])
	case f.function == "IF" && first != true:
		return f.args[2].Evaluate(row)
	case f.function == "IF", first == nil, f.function == "BLANKVALUE" && blank(first):
		return f.args[1].Evaluate(row)
	}
	return first
}

// connect is AND or OR in three-valued logic. It stops at the decisive value.
func connect(row Row, decisive bool, result Value, rest []*Formula) Value {
	for _, operand := range rest {
		if result == decisive || failed(result) {
			break
		}
		if next := operand.Evaluate(row); next != !decisive {
			result = next
		}
	}
	return result
}

func choose(row Row, subject Value, rest []*Formula) Value {
	for ; len(rest) > 1; rest = rest[2:] {
		candidate := rest[0].Evaluate(row)
		if failed(candidate) {
			return candidate
		}
		if subject != nil && candidate != nil && order(subject, candidate) == 0 {
			return rest[1].Evaluate(row)
		}
	}
	return rest[0].Evaluate(row)
}

func failed(v Value) bool { return v == Failure{} }

func blank(v Value) bool { return v == nil || v == "" }

// order compares two values of one type, neither of them nil.
func order(a, b Value) int {
	switch a := a.(type) {
	case *big.Rat:
		return a.Cmp(as[*big.Rat](b))
	case Date:
		return int(a - as[Date](b))
	case time.Time:
		return a.Compare(as[time.Time](b))
	}
	return strings.Compare(Text(a), Text(b))
}

func as[T any](v Value) T {
	typed, ok := v.(T)
	if !ok {
		panic("calc: a formula's types do not fit")
	}
	return typed
}
