package rows

import (
	"context"
	"encoding/json"
	"time"
)

// DeletedBy says what found that a row is gone.
type DeletedBy string

// The values of the _deleted_by column.
const (
	ByRecycleBin  DeletedBy = "recycle_bin"
	ByDeleteLog   DeletedBy = "delete_log"
	BySweep       DeletedBy = "sweep"
	ByFilter      DeletedBy = "filter"
	ByChangeEvent DeletedBy = "change_event"
)

// Tombstone marks a row as deleted, and carries none of its values.
type Tombstone struct {
	ID string
	At time.Time
	By DeletedBy
	// Remove takes the row out of the table instead of marking it.
	Remove bool
}

// Sink is a destination that takes rows and can tell nothing about those it
// was given before. It takes many streams, from a goroutine each.
type Sink interface {
	// Open starts a stream. Opening it again, after its fields changed or to
	// start a keyless table over, retires the earlier Writer.
	Open(ctx context.Context, table Table) (Writer, error)
}

// Writer takes one stream's changes, from one goroutine at a time. They take
// effect in call order. Calls may block while the sink catches up.
//
// A call that returns nil has only been accepted. Wait says whether it was
// stored. Once something could not be stored, nothing written after it is, so
// a state never gets ahead of its rows. Other streams are not affected.
type Writer interface {
	// Upsert adds rows or replaces those with the same key. Stored columns
	// that the Table does not declare keep their values.
	Upsert(ctx context.Context, batch *Batch) error
	// Delete marks or removes rows. Unknown and already deleted rows are left alone.
	Delete(ctx context.Context, gone []Tombstone) error
	// Checkpoint records state that covers everything written before it. The
	// state never becomes durable ahead of those rows.
	Checkpoint(ctx context.Context, state json.RawMessage) error
	// Complete is the Checkpoint that ends a successful read. Only now do the
	// rows of a keyless table replace the old ones.
	Complete(ctx context.Context, state json.RawMessage) error
	// Wait returns once everything written so far is durable, or with the reason
	// why it is not. It does not hurry the sink, which may commit many streams
	// together. After Wait has returned a failure, opening the stream again
	// starts afresh from its last durable state.
	Wait(ctx context.Context) error
}
