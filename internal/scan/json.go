package scan

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxDepth is the deepest nesting of JSON that is accepted.
const MaxDepth = 1000

// ErrTooDeep is returned for JSON nested beyond MaxDepth.
var ErrTooDeep = fmt.Errorf("JSON is nested more than %d levels deep", MaxDepth)

// Type is the type of a JSON value.
type Type uint8

// The types of JSON values. Nested stands for objects and arrays.
const (
	Null Type = iota
	Bool
	Number
	String
	Nested
)

// Value locates a JSON value in the buffer. A String's span leaves out its quotes.
type Value struct {
	Start, End int
	Type       Type
	// Escaped is set for a String that has to go through Unescape.
	Escaped bool
}

// JSON walks a buffer of JSON, checking its syntax but not its UTF-8. The first
// failure sticks in Err; io.ErrUnexpectedEOF means that the buffer ended early.
type JSON struct {
	Buf []byte
	Pos int
	Err error
}

// Peek skips white space and returns the next byte, or 0 after a failure.
func (j *JSON) Peek() byte {
	for ; j.Err == nil && j.Pos < len(j.Buf); j.Pos++ {
		if c := j.Buf[j.Pos]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	j.fail()
	return 0
}

// Expect takes the punctuation c.
func (j *JSON) Expect(c byte) {
	if j.Peek() == c {
		j.Pos++
	} else {
		j.fail()
	}
}

// Literal takes text if exactly that comes next. It is the fast way past a key
// whose spelling and place can be guessed.
func (j *JSON) Literal(text string) bool {
	end := j.Pos + len(text)
	if end > len(j.Buf) || string(j.Buf[j.Pos:end]) != text {
		return false
	}
	j.Pos = end
	return true
}

// More reports whether the object or array that ends with closer has another
// member, and takes the comma before it or the closer.
func (j *JSON) More(closer byte, first bool) bool {
	if !first && j.Err == nil && j.at(',') {
		j.Pos++
		return true
	}
	if j.Peek() == closer {
		j.Pos++
		return false
	}
	if !first {
		j.Expect(',')
	}
	return j.Err == nil
}

// Key takes a member's name and colon. The name is valid while Buf is.
func (j *JSON) Key() []byte {
	// Nearly every name has no escape, and no white space around it.
	if start := j.Pos + 1; j.Err == nil && j.at('"') {
		if end := nextSpecial(j.Buf, start); end+1 < len(j.Buf) && string(j.Buf[end:end+2]) == `":` {
			j.Pos = end + 2
			return j.Buf[start:end]
		}
	}
	if j.Peek() != '"' {
		j.fail()
		return nil
	}
	key := j.text()
	j.Expect(':')
	if j.Err != nil {
		return nil
	}
	if key.Escaped {
		return Unescape(nil, j.Buf[key.Start:key.End])
	}
	return j.Buf[key.Start:key.End]
}

// Value takes the next value, whatever its type.
func (j *JSON) Value() Value { return j.value(0) }

func (j *JSON) value(depth int) Value {
	start := j.Pos
	// Most values of a record are null or text, and follow their colon at once.
	if rest := j.Buf[start:]; len(rest) >= len("null") && j.Err == nil {
		if rest[0] == '"' {
			return j.text()
		}
		if string(rest[:len("null")]) == "null" {
			j.Pos += len("null")
			return Value{Start: start, End: j.Pos, Type: Null}
		}
	}
	c := j.Peek()
	start = j.Pos
	kind := Bool
	switch c {
	case '"':
		return j.text()
	case '{', '[':
		kind = Nested
		j.nested(c, depth)
	case 'n':
		kind = Null
		j.word("null")
	case 't':
		j.word("true")
	case 'f':
		j.word("false")
	default:
		kind = Number
		j.number()
	}
	return Value{Start: start, End: j.Pos, Type: kind}
}

func (j *JSON) nested(opener byte, depth int) {
	if depth >= MaxDepth {
		j.Err = ErrTooDeep
		return
	}
	j.Pos++
	closer := opener + 2
	for first := true; j.More(closer, first); first = false {
		if opener == '{' {
			j.Key()
		}
		j.value(depth + 1)
	}
}

func (j *JSON) word(word string) {
	if j.Literal(word) {
		return
	}
	for i := 0; j.at(word[i]); i++ {
		j.Pos++
	}
	j.fail()
}

func (j *JSON) number() {
	if j.at('-') {
		j.Pos++
	}
	if j.at('0') {
		j.Pos++
	} else {
		j.digits()
	}
	if j.at('.') {
		j.Pos++
		j.digits()
	}
	if j.at('e') || j.at('E') {
		j.Pos++
		if j.at('+') || j.at('-') {
			j.Pos++
		}
		j.digits()
	}
}

func (j *JSON) digits() {
	i := j.Pos
	for i < len(j.Buf) && j.Buf[i]-'0' <= 9 {
		i++
	}
	if i == j.Pos {
		j.fail()
	}
	j.Pos = i
}

func (j *JSON) text() Value {
	v := Value{Start: j.Pos + 1, Type: String}
	for i := v.Start; ; {
		j.Pos = nextSpecial(j.Buf, i)
		if j.at('"') {
			v.End = j.Pos
			j.Pos++
			return v
		}
		if !j.at('\\') || !j.escape() {
			j.fail()
			return Value{}
		}
		v.Escaped, i = true, j.Pos
	}
}

// escape takes a backslash and what belongs to it.
func (j *JSON) escape() bool {
	j.Pos++
	if j.at('u') {
		for range 4 {
			j.Pos++
			if j.Pos == len(j.Buf) || j.Buf[j.Pos]-'0' > 9 && j.Buf[j.Pos]|0x20-'a' > 5 {
				return false
			}
		}
	} else if j.Pos == len(j.Buf) || unescaped[j.Buf[j.Pos]] == 0 {
		return false
	}
	j.Pos++
	return true
}

func (j *JSON) at(c byte) bool { return j.Pos < len(j.Buf) && j.Buf[j.Pos] == c }

func (j *JSON) fail() {
	switch {
	case j.Err != nil:
	case j.Pos >= len(j.Buf):
		j.Err = io.ErrUnexpectedEOF
	default:
		j.Err = errors.New("invalid JSON: unexpected " + strconv.QuoteToASCII(string(j.Buf[j.Pos:j.Pos+1])))
	}
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// Unescape appends the text of a String that JSON has checked. Half of a
// surrogate pair becomes U+FFFD, as UTF-8 cannot hold it.
func Unescape(dst, raw []byte) []byte {
	for start := 0; ; {
		i := nextSpecial(raw, start)
		dst = append(dst, raw[start:i]...)
		if i == len(raw) {
			return dst
		}
		if raw[i+1] != 'u' {
			dst, start = append(dst, unescaped[raw[i+1]]), i+2
			continue
		}
		r := hexRune(raw[i+2:])
		start = i + 6
		if utf16.IsSurrogate(r) && start+6 <= len(raw) && raw[start] == '\\' && raw[start+1] == 'u' {
			if pair := utf16.DecodeRune(r, hexRune(raw[start+2:])); pair != utf8.RuneError {
				r, start = pair, start+6
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}

// AppendCompact appends a value that JSON has checked, without its white space.
func AppendCompact(dst, value []byte) []byte {
	start := 0
	for i := 0; i < len(value); i++ {
		if value[i] == '"' {
			// A backslash is the only other special byte that checked text can have.
			for i = nextSpecial(value, i+1); value[i] != '"'; {
				i = nextSpecial(value, i+2)
			}
		} else if value[i] <= ' ' {
			dst = append(dst, value[start:i]...)
			start = i + 1
		}
	}
	return append(dst, value[start:]...)
}

func hexRune(digits []byte) rune {
	r, _ := strconv.ParseUint(string(digits[:4]), 16, 16)
	return rune(r)
}
