package destination

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"source-salesforce/internal/scan"
)

// maxMembers bounds the keys of a record's data and the stream states of a global
// state. Each takes many times more memory than its few bytes of the line.
const maxMembers = 100_000

var (
	errTooManyKeys   = &limitError{fmt.Sprintf("its record has more than %d keys", maxMembers)}
	errTooManyStates = &limitError{fmt.Sprintf("its state has more than %d stream states", maxMembers)}
)

// message is one line, taken apart. It points into the line, and is reused for the next.
type message struct {
	line []byte
	kind []byte
	// state and trace are those payloads, as JSON.
	state, trace []byte

	// The rest is a record's.
	stream, namespace []byte
	hasData           bool
	data              []member
	emittedAt, meta   []byte
}

// member is a key of a record's data, and where its value is.
type member struct {
	key   []byte
	value scan.Value
}

// parse checks the whole line. The keys may come in any order.
func (m *message) parse(line []byte) error {
	*m = message{line: line, data: m.data[:0]}
	j := &scan.JSON{Buf: line}
	if j.Peek() != '{' {
		return errors.New("it is not a JSON object")
	}
	j.Pos++
	for first := true; j.More('}', first); first = false {
		switch key := j.Key(); {
		case string(key) == "record" && j.Peek() == '{':
			m.parseRecord(j)
		case string(key) == "type":
			m.kind = textOf(line, j.Value())
		case string(key) == "state":
			m.state = rawOf(line, j.Value())
		case string(key) == "trace":
			m.trace = rawOf(line, j.Value())
		default:
			j.Value()
		}
	}
	switch {
	case j.Err != nil:
		return j.Err
	case j.Pos < len(line):
		return errors.New("more text follows the message")
	case !utf8.Valid(line):
		return errors.New("it is not valid UTF-8")
	case len(m.kind) == 0:
		return errors.New(`it has no "type"`)
	}
	return nil
}

func (m *message) parseRecord(j *scan.JSON) {
	j.Pos++
	for first := true; j.More('}', first); first = false {
		switch key := j.Key(); {
		case string(key) == "data" && j.Peek() == '{':
			j.Pos++
			m.hasData = true
			m.data = m.data[:0]
			for first := true; j.More('}', first); first = false {
				if len(m.data) == maxMembers {
					j.Err = errTooManyKeys
					return
				}
				m.data = append(m.data, member{j.Key(), j.Value()})
			}
		case string(key) == "stream":
			m.stream = textOf(m.line, j.Value())
		case string(key) == "namespace":
			m.namespace = textOf(m.line, j.Value())
		case string(key) == "emitted_at":
			m.emittedAt = rawOf(m.line, j.Value())
		case string(key) == "meta":
			m.meta = rawOf(m.line, j.Value())
		default:
			j.Value()
		}
	}
}

// textOf returns a string's text, and nil for any other value.
func textOf(line []byte, v scan.Value) []byte {
	switch {
	case v.Type != scan.String:
		return nil
	case v.Escaped:
		return scan.Unescape(nil, line[v.Start:v.End])
	}
	return line[v.Start:v.End]
}

// rawOf returns a value as JSON.
func rawOf(line []byte, v scan.Value) []byte {
	if v.Type == scan.String {
		return line[v.Start-1 : v.End+1]
	}
	return line[v.Start:v.End]
}

// valueAt returns the value that the path leads to within v, or a null.
func valueAt(line []byte, v scan.Value, path []string) scan.Value {
	for _, step := range path {
		if v.Type != scan.Nested || line[v.Start] != '{' {
			return scan.Value{}
		}
		j := scan.JSON{Buf: line, Pos: v.Start + 1}
		v = scan.Value{}
		for first := true; j.More('}', first); first = false {
			if key, value := j.Key(), j.Value(); string(key) == step {
				v = value
			}
		}
	}
	return v
}
