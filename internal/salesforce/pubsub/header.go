package pubsub

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/avro"
	"github.com/twmb/avro/atype"
)

// maxHeaderBytes is Salesforce's limit for a whole event. The library checks
// every stated length against the bytes that it is given, so this also bounds
// the memory that a corrupt event can claim.
const maxHeaderBytes = 1 << 20

// header is the part of ChangeEventHeader that a Notice needs.
type header struct {
	RecordIDs       []string `avro:"recordIds"`
	ChangeType      string   `avro:"changeType"`
	CommitTimestamp int64    `avro:"commitTimestamp"`
}

// headerLayout is the schema of an event's header, cut off after the last
// field that is needed. An Avro record is its fields end to end and the header
// comes first, so the rest of an event, however long or oddly typed, is never read.
type headerLayout struct{ schema *avro.Schema }

// parseLayout picks the header out of an event's schema.
func parseLayout(eventSchema string) (*headerLayout, error) {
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
	whole, err := avro.Parse(string(event.Fields[0].Type))
	if err != nil {
		return nil, err
	}
	record := whole.Root()
	if record.Type != atype.Record {
		return nil, errors.New("it does not start with a header")
	}
	last := 0
	for _, name := range []string{"recordIds", "changeType", "commitTimestamp"} {
		i := slices.IndexFunc(record.Fields, func(f avro.SchemaField) bool { return f.Name == name })
		if i < 0 {
			return nil, errors.New("its header lacks " + name)
		}
		last = max(last, i)
	}
	record.Fields = record.Fields[:last+1]
	for _, field := range record.Fields {
		if !isFlat(field.Type) {
			return nil, fmt.Errorf("its header's %.80s has an unexpected type", field.Name)
		}
	}
	schema, err := record.Schema()
	if err != nil {
		return nil, err
	}
	return &headerLayout{schema}, nil
}

// isFlat reports whether a type is one of those that headers use. None of them
// nests, so the time to decode a header is in proportion to its length.
func isFlat(node avro.SchemaNode) bool {
	if node.Type == atype.Array {
		return node.Items.Type == atype.String
	}
	return slices.Contains([]string{atype.String, atype.Int, atype.Long, atype.Enum}, node.Type)
}

// read decodes the header at the start of a payload.
func (l *headerLayout) read(payload []byte) (header, error) {
	var h header
	_, err := l.schema.Decode(payload[:min(len(payload), maxHeaderBytes)], &h, avro.SkipUnknown())
	return h, err
}
