package pubsub

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/hamba/avro/v2"
)

// header is the part of ChangeEventHeader that a Notice needs.
type header struct {
	recordIDs       []string
	changeType      string
	commitTimestamp int64
}

// headerLayout is the fields of an event's header, up to the last one needed.
// An Avro record is its fields end to end and the header comes first, so the
// rest of an event, however long or oddly typed, is never read.
type headerLayout []*avro.Field

// parseLayout picks the header out of an event's schema.
func parseLayout(eventSchema string) (headerLayout, error) {
	var event struct {
		Fields []struct {
			Type json.RawMessage `json:"type"`
		} `json:"fields"`
	}
	if err := json.Unmarshal([]byte(eventSchema), &event); err != nil {
		return nil, err
	}
	if len(event.Fields) == 0 {
		return nil, errors.New("it has no fields")
	}
	// The library's default cache is global and never shrinks.
	schema, err := avro.ParseBytesWithCache(event.Fields[0].Type, "com.sforce.eventbus", &avro.SchemaCache{})
	if err != nil {
		return nil, err
	}
	record, ok := schema.(*avro.RecordSchema)
	if !ok {
		return nil, errors.New("it does not start with a header")
	}
	last := 0
	for _, name := range []string{"recordIds", "changeType", "commitTimestamp"} {
		i := slices.IndexFunc(record.Fields(), func(f *avro.Field) bool { return f.Name() == name })
		if i < 0 {
			return nil, errors.New("its header lacks " + name)
		}
		last = max(last, i)
	}
	return record.Fields()[:last+1], nil
}

// read decodes the start of a payload. It drives the library's reader itself:
// Unmarshal accepts a payload that ends early, and trusts the stated length of
// a list, so that a corrupt one can make it spin for ever.
func (l headerLayout) read(payload []byte) (h header, ok bool) {
	r := avro.NewReader(nil, 0).Reset(payload)
	for _, field := range l {
		var (
			text   string
			number int64
			list   []string
		)
		switch schema := field.Type().(type) {
		case *avro.EnumSchema:
			text, ok = schema.Symbol(int(r.ReadInt()))
		case *avro.ArraySchema:
			list, ok = readStrings(r), schema.Items().Type() == avro.String
		default:
			if ok = schema.Type() == avro.String; ok {
				text = r.ReadString()
			} else {
				number, ok = r.ReadLong(), schema.Type() == avro.Int || schema.Type() == avro.Long
			}
		}
		if !ok || r.Error != nil {
			return header{}, false
		}
		switch field.Name() {
		case "recordIds":
			h.recordIDs = list
		case "changeType":
			h.changeType = text
		case "commitTimestamp":
			h.commitTimestamp = number
		}
	}
	return h, true
}

func readStrings(r *avro.Reader) (list []string) {
	// An event of 1 MB has room for about 55,000 Ids.
	const maxItems = 200_000
	for r.Error == nil {
		count, _ := r.ReadBlockHeader()
		if count == 0 {
			break
		}
		if count < 0 || count > int64(maxItems-len(list)) {
			r.ReportError("read list", "too long")
		}
		for ; count > 0 && r.Error == nil; count-- {
			list = append(list, r.ReadString())
		}
	}
	return list
}
