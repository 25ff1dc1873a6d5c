package store

import (
	"bytes"
	"strconv"

	"source-salesforce/internal/rows"
)

// columnRequirements is what a column's type must be able to hold. It is collected
// while rows are spooled, so that the column can be widened before they are loaded.
type columnRequirements struct {
	// whole and scale are the most digits before and after the point.
	whole, scale int
	// pastBigint and pastDouble are set by a number that the type cannot hold exactly.
	pastBigint, pastDouble bool
	// text is set by a value that only VARCHAR can hold.
	text bool
}

func (n *columnRequirements) include(other columnRequirements) {
	n.whole = max(n.whole, other.whole)
	n.scale = max(n.scale, other.scale)
	n.pastBigint = n.pastBigint || other.pastBigint
	n.pastDouble = n.pastDouble || other.pastDouble
	n.text = n.text || other.text
}

// observe takes the canonical text of a value of the given kind.
func (n *columnRequirements) observe(kind rows.Kind, text []byte) {
	switch kind {
	case rows.Integer, rows.Double, rows.Decimal:
		n.observeNumber(text)
	case rows.Time: // DuckDB would round a time that is finer than a microsecond.
		n.text = n.text || len(text) > len("15:04:05.000000Z")
	case rows.Timestamp, rows.LocalTimestamp:
		n.text = n.text || len(text) > len("2006-01-02T15:04:05.000000Z")
	case rows.JSON:
		n.text = n.text || hasLoneSurrogate(text)
	}
}

func (n *columnRequirements) observeNumber(text []byte) {
	digits := text
	if len(digits) > 0 && digits[0] == '-' {
		digits = digits[1:]
	}
	whole := 0
	for whole < len(digits) && digits[whole] != '.' && digits[whole] != 'E' {
		whole++
	}
	exponent := bytes.IndexByte(digits[whole:], 'E') >= 0
	if exponent {
		whole = maxDigits + 1
	}
	n.whole = max(n.whole, whole)
	n.scale = max(n.scale, len(digits)-whole-1)
	if whole > usualDigits && !n.pastBigint {
		_, err := strconv.ParseInt(string(text), 10, 64)
		n.pastBigint = err != nil
	}
	if (len(digits) > doubleDigits || exponent) && !n.pastDouble {
		n.pastDouble = !survivesDouble(text, exponent)
	}
}

// survivesDouble reports whether the number reads back from a DOUBLE as it was written.
func survivesDouble(text []byte, exponent bool) bool {
	value, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return false
	}
	if exponent {
		return bytes.Equal(canonicalNumber(strconv.AppendFloat(nil, value, 'e', -1, 64)), text)
	}
	var room [64]byte
	return bytes.Equal(strconv.AppendFloat(room[:0], value, 'f', -1, 64), text)
}

// canonicalNumber returns nil for what is no number, such as NaN.
func canonicalNumber(text []byte) []byte {
	batch := rows.Batch{Buf: text}
	if cell := batch.Canonical(rows.Double, rows.Span(0, len(text))); !cell.Misfit() {
		return batch.Text(cell)
	}
	return nil
}

// hasLoneSurrogate finds an escape that JSON's grammar allows and DuckDB's JSON type does not.
func hasLoneSurrogate(text []byte) bool {
	// high is set after a high surrogate, which a low one must follow at once.
	for high := false; ; {
		at := bytes.IndexByte(text, '\\')
		if at < 0 || at+1 == len(text) || high && at > 0 {
			return high
		}
		text = text[at+1:]
		var code uint64
		size := 1
		if text[0] == 'u' && len(text) >= 5 {
			code, _ = strconv.ParseUint(string(text[1:5]), 16, 16)
			size = 5
		}
		if low := code&0xfc00 == 0xdc00; low != high {
			return true
		}
		high = code&0xfc00 == 0xd800
		text = text[size:]
	}
}

// fits reports whether a number type holds the values.
func (n *columnRequirements) fits(t sqlType) bool {
	switch t {
	case bigint:
		return n.scale == 0 && !n.pastBigint
	case double:
		return !n.pastDouble
	}
	whole, scale := t.digits()
	return n.whole <= whole && n.scale <= scale
}
