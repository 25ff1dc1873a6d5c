package pubsub

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/hamba/avro/v2"
)

// overflowID stands in for the records of a transaction that was too large.
const overflowID = "000000000000000AAA"

var (
	recordID = regexp.MustCompile(`^[0-9A-Za-z]{18}$`)
	// An event of 1 MB has room for about 55,000 Ids.
	headerCodec = avro.Config{MaxSliceAllocSize: 200_000}.Freeze()
)

// header is the part of ChangeEventHeader that a Notice needs.
type header struct {
	RecordIDs       []string `avro:"recordIds"`
	ChangeType      string   `avro:"changeType"`
	CommitTimestamp int64    `avro:"commitTimestamp"`
}

// parseHeaderSchema picks the header out of an event's schema. An Avro record
// is its fields end to end and the header comes first, so the rest of an event,
// however long or oddly typed, is never read.
func parseHeaderSchema(eventSchema string) (avro.Schema, error) {
	var event struct {
		Fields []struct {
			Name string          `json:"name"`
			Type json.RawMessage `json:"type"`
		} `json:"fields"`
	}
	if err := json.Unmarshal([]byte(eventSchema), &event); err != nil {
		return nil, err
	}
	if len(event.Fields) == 0 || event.Fields[0].Name != "ChangeEventHeader" {
		return nil, errors.New("it does not start with a ChangeEventHeader")
	}
	// The library's default cache is global and never shrinks.
	return avro.ParseBytesWithCache(event.Fields[0].Type, "com.sforce.eventbus", &avro.SchemaCache{})
}

// decode turns an event into a Notice. What it cannot vouch for is a CatchUp.
func decode(headerSchema avro.Schema, payload []byte) Notice {
	var h header
	// Unmarshal would take a payload that ends early for a whole one.
	reader := avro.NewReader(nil, 0, avro.WithReaderConfig(headerCodec)).Reset(payload)
	if reader.ReadVal(headerSchema, &h); reader.Error != nil {
		return Notice{Kind: CatchUp, Reason: "a change event could not be decoded"}
	}
	at := time.UnixMilli(h.CommitTimestamp).UTC()
	kind, reason := h.meaning()
	if kind == CatchUp {
		return Notice{Kind: CatchUp, At: at, Reason: reason}
	}
	return Notice{Kind: kind, At: at, IDs: h.RecordIDs}
}

func (h header) meaning() (kind Kind, reason string) {
	const overflow = "a transaction changed too much for Salesforce to list its records"
	switch h.ChangeType {
	case "CREATE", "UPDATE", "UNDELETE", "SNAPSHOT", "GAP_CREATE", "GAP_UPDATE", "GAP_DELETE", "GAP_UNDELETE":
		kind = Changed
	case "DELETE":
		kind = Deleted
	case "GAP_OVERFLOW":
		return CatchUp, overflow
	default:
		return CatchUp, fmt.Sprintf("a change event is of the unknown type %.40q", h.ChangeType)
	}
	if len(h.RecordIDs) == 0 {
		return CatchUp, "a change event names no records"
	}
	for _, id := range h.RecordIDs {
		switch {
		case id == overflowID:
			return CatchUp, overflow
		case strings.Contains(id, "*"):
			return CatchUp, "a change event names its records by a wildcard"
		case !recordID.MatchString(id):
			return CatchUp, "a change event names a malformed Id"
		}
	}
	return kind, ""
}
