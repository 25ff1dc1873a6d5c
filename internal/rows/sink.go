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
}

// Sink takes the rows of many streams, from a goroutine each.
type Sink interface {
	// Open starts a stream. Opening it again, after its fields changed or to
	// start a keyless table over, retires the earlier Writer.
	Open(ctx context.Context, table Table) (Writer, error)
}

// Writer takes one stream's changes, from one goroutine at a time. They take
// effect in call order. Calls may block while the sink catches up.
type Writer interface {
	// Upsert adds rows or replaces those with the same key. Stored columns
	// that the Table does not declare keep their values.
	Upsert(ctx context.Context, batch *Batch) error
	// Delete marks rows as deleted. Unknown and already deleted rows are left alone.
	Delete(ctx context.Context, gone []Tombstone) error
	// Checkpoint records state that covers everything written before it. The
	// state never becomes durable ahead of those rows.
	Checkpoint(ctx context.Context, state json.RawMessage) error
	// Complete is the Checkpoint that ends a successful read. Only now do the
	// rows of a keyless table replace the old ones.
	Complete(ctx context.Context, state json.RawMessage) error
}

// Copy is a Writer that holds a table with a one-column key, and so can answer
// questions about it. Answers take every earlier write into account.
type Copy interface {
	Writer
	// Patch sets the named columns, the key first, in the stored rows where
	// they differ. It adds no row and revives none. A backfill completes the
	// current version in the history; any other patch adds a version, and
	// leaves deleted rows alone.
	Patch(ctx context.Context, columns []string, batch *Batch, backfill bool) error
	// Live returns those of ids that are stored and not deleted.
	Live(ctx context.Context, ids []string) ([]string, error)
	// Compare starts a comparison on the named columns, the key first. For a
	// keyless table it compares whole rows, counting repeats.
	Compare(ctx context.Context, columns []string) (Comparison, error)
}

// Comparison gathers the org's rows, in bounded memory, and sets them against
// the stored ones. The Copy may be written to while it is open.
type Comparison interface {
	// Add takes rows of the org. Of two with one key, the later counts.
	Add(ctx context.Context, batch *Batch) error
	// Finish ends the adding and works out the differences as of now.
	Finish(ctx context.Context) (Tally, error)
	// Differences returns up to limit differences of one kind whose ID sorts
	// after the given one, in order. A keyless table has a Tally only.
	Differences(ctx context.Context, kind Mismatch, after string, limit int) ([]Difference, error)
	Close() error
}

// Mismatch is a way in which a stored row and the org can disagree.
type Mismatch string

const (
	// Missing rows are live in the org, and absent from the copy or deleted in it.
	Missing Mismatch = "missing"
	// Stale rows are live in the copy, and differ in a compared column from
	// the org's row, which may be in the recycle bin.
	Stale Mismatch = "stale"
	// Leftover rows are live in the copy, and were not among the org's rows.
	Leftover Mismatch = "leftover"
)

// Tally counts the outcome of a Comparison.
type Tally struct {
	// Live is the number of stored rows that are not deleted.
	Live                     int64
	Missing, Stale, Leftover int64
}

// Difference is one row on which the copy and the org disagree.
type Difference struct {
	ID string
	// OrgStamp and CopyStamp are the cursor's value on each side; zero where
	// the side lacks the row, or the cursor is not a compared time.
	OrgStamp, CopyStamp time.Time
	// Columns names those that differ in a Stale row.
	Columns []string
}
