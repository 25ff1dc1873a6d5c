package pubsub

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// overflowID stands in for the records of a transaction that was too large.
const overflowID = "000000000000000AAA"

var recordID = regexp.MustCompile(`^[0-9A-Za-z]{18}$`)

// decode turns an event into a Notice. An event that does not plainly name its
// records becomes a CatchUp.
func decode(layout *headerLayout, payload []byte) Notice {
	h, err := layout.read(payload)
	if err != nil {
		return Notice{Kind: CatchUp, Reason: "a change event could not be decoded"}
	}
	at := time.UnixMilli(h.CommitTimestamp).UTC()
	kind, reason := h.classify()
	if kind == CatchUp {
		return Notice{Kind: CatchUp, At: at, Reason: reason}
	}
	return Notice{Kind: kind, At: at, IDs: h.RecordIDs}
}

func (h header) classify() (kind Kind, reason string) {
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
