package past

import (
	"fmt"
	"strings"
	"time"

	"source-salesforce/internal/store"
)

// The argument of every macro, as a time. Text without an offset, and a date, are in the reader's zone.
const (
	parameter = "t"
	argument  = parameter + "::TIMESTAMPTZ"
)

// askedTime is the argument, within a query that has joined what guarded returns.
const askedTime = "_asked._at"

// guarded returns a relation of one row that holds the argument. It raises the
// refusal, instead, unless the condition holds.
//
// DuckDB optimises error() away in a filter or a select list when no row can
// match, but always evaluates the argument of a table function. The argument is
// read here alone, where no column of our tables can pass for one of the caller's.
func guarded(macro, condition, refusal string) string {
	raise := func(text string) string { return "error(" + store.Literal("history."+macro+": "+text) + ")" }
	return fmt.Sprintf("(SELECT %s AS _at FROM range(CASE WHEN %[1]s IS NULL THEN %s WHEN %s THEN 1::BIGINT ELSE %s END) AS _guard(_row)) AS _asked",
		argument, raise("the time is null"), condition, raise(refusal))
}

// condition holds for an argument within the periods.
func (c coverage) condition() string {
	tests := []string{"false"}
	for _, p := range c {
		if p.To.IsZero() {
			tests = append(tests, argument+" >= "+store.TimeLiteral(p.From))
		} else {
			tests = append(tests, argument+" BETWEEN "+store.TimeLiteral(p.From)+" AND "+store.TimeLiteral(p.To))
		}
	}
	return strings.Join(tests, " OR ")
}

// refusal explains which times are covered.
func (c coverage) refusal() string {
	switch {
	case len(c) == 0:
		return "the history has not begun. It begins once a sync with history on has finished the object"
	case len(c) == 1 && c.isOpen():
		return "that time is before the history begins, at " + timeText(c[0].From)
	}
	var spans []string
	for _, p := range c {
		if p.To.IsZero() {
			spans = append(spans, "since "+timeText(p.From))
		} else {
			spans = append(spans, "from "+timeText(p.From)+" to "+timeText(p.To))
		}
	}
	return "that time is before the history begins, or in a time when it was turned off. It is complete " + strings.Join(spans, ", and ")
}

// timeText can be given to a macro as it is.
func timeText(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05.999999") + "+00" }
