package pubsub

import "time"

// Kind is what a Notice asks of its reader.
type Kind int

const (
	// Changed names records to read again: created, updated, undeleted, or
	// named by a gap event. One may turn out to be deleted.
	Changed Kind = iota
	// Deleted names records that were deleted.
	Deleted
	// CatchUp says that changes may have gone unreported, so the object needs
	// a poll. The subscription is established by then, and covers what follows.
	CatchUp
	// Position only moves the replay id.
	Position
	// Subscribed says that the subscription is established, at first and after
	// each reconnection. Salesforce sends no acknowledgement, so it means that
	// the stream has answered, or has stood unrefused for a second.
	Subscribed
)

// Notice reports an event of an object, or of its subscription. The handler may keep its slices.
type Notice struct {
	Kind Kind
	// IDs are 18-character record Ids, for Changed and Deleted.
	IDs []string
	// At is the commit time, or zero where no event told it.
	At time.Time
	// ReplayID resumes after this notice, so store it only once the notice has
	// been acted on. It is nil for Subscribed and for a CatchUp after one.
	ReplayID []byte
	// SchemaID changes when the object's fields do. It is empty where no event or topic told it.
	SchemaID string
	// Reason says why a CatchUp is needed.
	Reason string
}
