package eventbus

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"time"

	"source-salesforce/internal/simorg"
)

// event is a change event before it has a place in a transaction.
type event struct {
	object, schemaID, changeType string
	ids                          []string
	at                           time.Time
	// body is the Avro of the fields after the header, and columns their number.
	body    []byte
	columns int
	// nulled and changed are bitmaps.
	nulled, changed []string
}

// asGap strips an event of its data.
func (e event) asGap(changeType string) event {
	// A zero picks the null branch of a union.
	e.changeType, e.body, e.nulled, e.changed = changeType, make([]byte, e.columns), nil, nil
	return e
}

// encodeBody writes the values of the fields that the event carries, and null
// for the rest. A field that is missing from values is null.
func encodeBody(columns []column, values simorg.Row, carries func(simorg.Field) bool) []byte {
	w := &avroWriter{}
	branch := func(present bool) bool {
		if present {
			w.long(1)
		} else {
			w.long(0)
		}
		return present
	}
	has := func(f simorg.Field) bool { return carries(f) && values[f.Name] != "" }
	for _, c := range columns {
		parts := c.parts
		if parts == nil {
			parts = []simorg.Field{c.Field}
		} else if !branch(slices.ContainsFunc(parts, has)) {
			continue
		}
		for _, f := range parts {
			if branch(has(f)) {
				writeValue(w, f, values[f.Name])
			}
		}
	}
	return w.bytes
}

// writeValue writes text of the org's own making. Should a test have stored
// something that does not parse, it goes out as zero.
func writeValue(w *avroWriter, f simorg.Field, text string) {
	switch f.Type {
	case simorg.Boolean:
		w.boolean(text == "true")
	case simorg.Int, simorg.Long:
		number, _ := strconv.ParseInt(text, 10, 64)
		w.long(number)
	case simorg.Double, simorg.Currency, simorg.Percent:
		number, _ := strconv.ParseFloat(text, 64)
		w.double(number)
	case simorg.Date:
		w.long(epochMillis(text + "T00:00:00Z"))
	case simorg.DateTime:
		w.long(epochMillis(text))
	case simorg.Time:
		w.long(epochMillis("1970-01-01T" + text))
	default:
		w.text(text)
	}
}

func epochMillis(text string) int64 {
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return 0
	}
	return at.UnixMilli()
}

// bitmaps marks fields as a header does: one hex number for the top level, in
// which the header is bit 0, then "n-0x.." for the parts of each compound n.
func bitmaps(columns []column, marked func(simorg.Field) bool) (maps []string) {
	var top big.Int
	for i, c := range columns {
		if c.parts == nil && marked(c.Field) {
			top.SetBit(&top, i+1, 1)
		}
		var nested big.Int
		for j, part := range c.parts {
			if marked(part) {
				nested.SetBit(&nested, j, 1)
			}
		}
		if nested.Sign() != 0 {
			maps = append(maps, fmt.Sprintf("%d-0x%X", i+1, nested.Bytes()))
		}
	}
	if top.Sign() != 0 {
		maps = slices.Insert(maps, 0, fmt.Sprintf("0x%X", top.Bytes()))
	}
	return maps
}

// payload writes the whole event, as the sequence-th of its commit.
func (e event) payload(commit int64, sequence int) []byte {
	w := &avroWriter{}
	w.text(e.object)
	w.list(e.ids)
	w.long(int64(slices.Index(changeTypes, e.changeType)))
	w.text("com/salesforce/api/rest/66.0")
	w.text(fmt.Sprintf("00000000-0000-0000-0000-%012x", commit))
	w.long(int64(sequence))
	w.long(e.at.UnixMilli())
	w.long(commit)
	w.text("005000000000001AAA")
	w.list(e.nulled)
	w.list(nil) // Long text goes whole, never as a diff.
	w.list(e.changed)
	return append(w.bytes, e.body...)
}
