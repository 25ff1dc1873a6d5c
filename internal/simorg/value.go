package simorg

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Values are field values to write. A value is nil or "" for null, a string in
// the field's canonical form (see [Row]), a bool, an integer, a float64, a
// time.Time, []byte, []string for a junctionidlist, or [Raw]. An anyType field
// keeps the Go value's kind. Decimal strings keep every digit, and declared sizes
// are not enforced. Set a compound through its components. System fields, Id
// too, may be given, which is how to back-date a row.
type Values map[string]any

// Raw is sent as it stands, such as Raw("47.0") in an int field, or a datetime
// with milliseconds. In an anyType field it is a number.
type Raw string

// Row is a row's true contents as canonical text, by API field name. Null is "".
// Numbers are plain decimals with no exponent or spare zeros ("10000000", "1.5"),
// booleans "true" or "false", dates 2024-05-01, datetimes
// 2024-05-01T12:00:00.000Z, times 13:45:00.000Z, and a junctionidlist is JSON. A
// base64 field gives its content. Compounds appear only as their components.
type Row map[string]string

const (
	dateTimeLayout = "2006-01-02T15:04:05.000Z"
	timeLayout     = "15:04:05.000Z"
	wireLayout     = "2006-01-02T15:04:05.000-0700"
)

// A cell of an anyType field starts with its kind.
const (
	anyText = "s"
	anyBare = "b"
)

func dateTimeCell(t time.Time) string { return t.UTC().Truncate(time.Second).Format(dateTimeLayout) }

// encode turns a Go value into a cell. A cell is the wire text, less the zone of a datetime.
func (c *column) encode(value any) (string, error) {
	switch v := value.(type) {
	case nil:
		return "", nil
	case Raw:
		if c.class == classAny {
			return anyBare + string(v), nil
		}
		return string(v), nil
	case string:
		return c.parse(v)
	case []byte:
		return c.parse(string(v))
	case []string:
		return c.parse(string(must(json.Marshal(v))))
	case time.Time:
		return c.parse(c.formatTime(v))
	case bool:
		if c.class == classAny {
			return anyBare + strconv.FormatBool(v), nil
		}
		return c.parse(strconv.FormatBool(v))
	case int, int32, int64, uint, uint32, uint64, float64:
		number, ok := parseDecimal(fmt.Sprint(v))
		if !ok {
			return "", errors.New("not a finite number")
		}
		if c.class == classAny {
			return anyBare + number.java(), nil
		}
		return c.parse(number.plain())
	}
	return "", fmt.Errorf("unsupported Go type %T", value)
}

func (c *column) formatTime(t time.Time) string {
	if c.class == classDate {
		return t.Format(time.DateOnly)
	}
	if c.class == classTime {
		return t.Format(timeLayout)
	}
	return dateTimeCell(t)
}

func (c *column) parse(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	cell, ok := text, true
	switch c.class {
	case classText, classBlob:
	case classID:
		cell, ok = fullID(text)
	case classBool:
		ok = text == "true" || text == "false"
	case classInt, classDecimal:
		var number decimal
		number, ok = parseDecimal(text)
		if cell = number.java(); c.class == classInt {
			cell = number.plain()
			ok = ok && !strings.Contains(cell, ".")
		}
	case classDate:
		_, ok = parseTime(text, time.DateOnly)
	case classDateTime:
		var t time.Time
		t, ok = parseTime(text, time.RFC3339, wireLayout, time.DateOnly)
		cell = dateTimeCell(t)
	case classTime:
		var t time.Time
		t, ok = parseTime(text, "15:04:05Z", time.TimeOnly)
		cell = t.Format(timeLayout)
	case classAny:
		cell = anyText + text
	case classJSON:
		ok = json.Valid([]byte(text))
	case classCompound:
		return "", errors.New("set a compound through its components")
	}
	if !ok {
		return "", fmt.Errorf("%q is no %s", text, c.Type)
	}
	return cell, nil
}

func parseTime(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}

func (c *column) canonical(cell string) string {
	numeric := c.class == classInt || c.class == classDecimal
	if c.class == classAny && cell != "" {
		numeric, cell = cell[:1] == anyBare, cell[1:]
	}
	if numeric {
		if number, ok := parseDecimal(cell); ok {
			return number.plain()
		}
	}
	return cell
}

// decimal is 0.digits times ten to the power of point. Zero has no digits.
type decimal struct {
	sign, digits string
	point        int
}

var decimalPattern = regexp.MustCompile(`^(?:(-)|\+)?(\d+)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3}))?$`)

func parseDecimal(text string) (decimal, bool) {
	m := decimalPattern.FindStringSubmatch(text)
	if m == nil {
		return decimal{}, false
	}
	exponent, _ := strconv.Atoi(m[4])
	digits := strings.TrimLeft(m[2]+m[3], "0")
	if digits == "" {
		return decimal{}, true
	}
	return decimal{m[1], strings.TrimRight(digits, "0"), len(digits) - len(m[3]) + exponent}, true
}

func (d decimal) plain() string {
	switch {
	case d.digits == "":
		return "0"
	case d.point <= 0:
		return d.sign + "0." + strings.Repeat("0", -d.point) + d.digits
	case d.point >= len(d.digits):
		return d.sign + d.digits + strings.Repeat("0", d.point-len(d.digits))
	}
	return d.sign + d.digits[:d.point] + "." + d.digits[d.point:]
}

// java spells a number as Java spells a double: 1.0, 1.0E7, 1.0E-4.
func (d decimal) java() string {
	exponent := ""
	if d.point > 7 || d.point < -2 {
		exponent, d.point = "E"+strconv.Itoa(d.point-1), 1
	}
	text := d.plain()
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text + exponent
}
