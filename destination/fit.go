package destination

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"source-salesforce/internal/rows"
)

// microsecondDigits is how many digits of a second DuckDB keeps.
const microsecondDigits = 6

// change is a value that was not stored as it came, in the words of the protocol.
type change struct{ field, name, reason string }

// blank matches what sources send for no value: nothing, the word null, and MySQL's zero date.
var blank = regexp.MustCompile(`^\s*(?i:null|0000-00-00([T ]00:00:00(\.0+)?Z?)?)?\s*$`)

func hasClock(kind rows.Kind) bool {
	return kind == rows.Time || kind == rows.Timestamp || kind == rows.LocalTimestamp
}

// fit keeps a value that has a plain reading from turning the column of field i
// into text: a blank becomes null, and a time is cut to microseconds.
//
// Keys stay exact, or two rows could become one. So do the values of the
// Salesforce source, as they do in sync.
func (s *stream) fit(i int, cell rows.Cell, line []byte) rows.Cell {
	const staysText = "%s: a value of %q is not of its declared type, so its column holds text"
	f := &s.fields[i]
	misfit := cell.Misfit()
	if !misfit && (cell.IsNull() || !finerThanMicroseconds(textOf(line, s.values[i]))) {
		return cell
	}
	name := strings.Join(f.path, ".")
	switch {
	case s.fromSalesforce, slices.Contains(s.key, i), misfit && !blank.Match(s.batch.Text(cell)):
		s.warnOnce(name, staysText)
		return cell
	case misfit:
		s.warnOnce(name, "%s: a blank value of %q is stored as null; _airbyte_meta marks each such row")
		s.changes = append(s.changes, change{name, "NULLED", "DESTINATION_TYPECAST_ERROR"})
		return rows.Null
	}
	s.warnOnce(name, "%s: a value of %q is cut to microseconds; _airbyte_meta marks each such row")
	s.changes = append(s.changes, change{name, "TRUNCATED", "DESTINATION_FIELD_SIZE_LIMITATION"})
	return cutToMicroseconds(&s.batch, cell, f.Kind)
}

// finerThanMicroseconds reports whether a time has a digit other than 0 after the sixth of its fraction.
func finerThanMicroseconds(text []byte) bool {
	point := bytes.IndexAny(text, ".,")
	if point < 0 {
		return false
	}
	for i, c := range text[point+1:] {
		if c < '0' || c > '9' {
			break
		}
		if i >= microsecondDigits && c != '0' {
			return true
		}
	}
	return false
}

// cutToMicroseconds takes a canonical time, which has a fraction and ends in Z.
func cutToMicroseconds(batch *rows.Batch, cell rows.Cell, kind rows.Kind) rows.Cell {
	text := batch.Text(cell)
	end := min(bytes.IndexByte(text, '.')+1+microsecondDigits, len(text)-len("Z"))
	if kind == rows.LocalTimestamp {
		kind = rows.Timestamp
	}
	return batch.Canonical(kind, batch.Store(text[:end]))
}
