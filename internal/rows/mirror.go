package rows

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// ErrChangedElsewhere is in the failure of a write that was planned on a table or
// a state which somebody else has changed since.
var ErrChangedElsewhere = errors.New("its table was changed by something other than a sync")

// Mirror is a destination that holds one table for each stream and can answer
// questions about them, so that they can be kept equal to the org.
type Mirror interface {
	// Inspect reports what is stored for each table, in the same order. It
	// changes nothing.
	Inspect(ctx context.Context, tables []Table) ([]Stored, error)
	// Acknowledge durably saves a state that takes what Inspect saw into
	// account. Until then Inspect keeps reporting a lost column or altered
	// rows, even after later writes have added the column again.
	Acknowledge(ctx context.Context, table Table, state json.RawMessage) error
	// OpenCopy starts a stream, as Sink.Open does. Its table is made by the
	// first write. A table without a key is replaced whole at Complete.
	OpenCopy(ctx context.Context, table Table) (Copy, error)
	// Reader answers questions about a table without changing the destination.
	// It works on a destination that is open for reading only.
	Reader(table Table) (Reader, error)
	// Path is the file that holds the tables, beside which working files go. It is empty if there is none.
	Path() string
	// Flush commits everything written so far at once. It returns only failures
	// of the destination as a whole, such as a full disk. The failure of one
	// table is returned by that stream's Wait and by its later writes.
	Flush(ctx context.Context) error
}

// Stored is what a Mirror holds for one stream.
type Stored struct {
	// Refusal says why the table may not be written, such as a table of the
	// user's that has its name. The other fields mean nothing if it is set.
	Refusal error
	// Exists is false if the table was never made, or has been dropped.
	Exists bool
	// Columns names the declared columns that the table holds as the program
	// last wrote them. One that somebody else has dropped, or has dropped and
	// added again, is not among them.
	Columns []string
	// Undeclared names the other columns that the program made for fields.
	Undeclared []string
	// RowsAltered is set when somebody else has added, removed or put back
	// rows since the program last wrote the table.
	RowsAltered bool
}

// Copy writes one table of a Mirror. Its answers take every earlier write into account.
type Copy interface {
	Writer
	Reader
	// Patch sets the named columns, the key first, in the stored rows where
	// they differ. It adds no row and revives none. A patch adds a version to
	// the history and leaves deleted rows alone. But where a backfill only fills
	// nulls, it completes the current version, and that of a deleted row too.
	Patch(ctx context.Context, columns []string, batch *Batch, backfill bool) error
}

// Reader answers questions about one table of a Mirror. A table that does not
// exist has no rows, and a column that it lacks is null in every row.
type Reader interface {
	// Live returns those of ids that are stored and not deleted, each once and
	// in the order of ids. timeColumn, unless it is empty, gives their Time.
	Live(ctx context.Context, ids []string, timeColumn string) ([]LiveRow, error)
	// Count returns the numbers of stored rows that are live and that are marked as deleted.
	Count(ctx context.Context) (live, deleted int64, err error)
	// Compare starts a comparison on the named columns, the key first. For a
	// keyless table it compares whole rows, counting repeats.
	Compare(ctx context.Context, columns []string) (Comparison, error)
}

// LiveRow is a stored row that is not deleted.
type LiveRow struct {
	ID string
	// Time is zero where the column is null or holds no date or time.
	Time time.Time
}

// Comparison gathers the org's rows, in bounded memory, and sets them against
// the stored ones. The table may be written to while it is open.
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
