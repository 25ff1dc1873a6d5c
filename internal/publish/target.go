// Package publish keeps copies of a DuckDB file's tables in other places, called targets.
//
// Each table has a version, which moves with its rows and columns. A target
// keeps a Record of the version that it holds, beside the rows. A publish lists
// those records, and writes the tables whose version differs. For a target that
// takes patches it works out the keys that differ, from the stamps that it saved
// for that version or else from the target's own.
//
// Invariants:
//
//   - What a target holds is learnt from the target. Nothing beside the file is
//     needed to be right, so either side may be emptied or restored.
//   - A table that the program did not make is never written, and no table is dropped.
//   - A reader of a target sees each table whole, as of one publish.
//   - The failure of one table or target stops no other.
//   - Nothing here calls Salesforce or writes the DuckDB file.
//
// Each kind of target has a package below this one, is listed in package
// targets, and passes the suite of package publishtest.
package publish

import (
	"context"
	"errors"
	"fmt"
	"time"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/store"
)

// What a target sees of the file.
type (
	// Table is one table, with its columns as the target's Encoding leaves them.
	Table = store.ExportTable
	// Column is one column of a Table.
	Column = store.ExportColumn
	// Rows is some rows of a Table, which it writes as CSV or Parquet.
	Rows = store.ExportRows
	// Delta is the keys that changed or left.
	Delta = store.Delta
	// KeyRange is a range of keys.
	KeyRange = store.KeyRange
	// Readback takes a target's rows for comparison.
	Readback = store.Readback
	// Encoding says how values are changed for a target that cannot hold them.
	Encoding = store.Encoding
	// ParquetOptions shape a Parquet file.
	ParquetOptions = store.ParquetOptions
)

// Address is a target as the user named it. Parsing one does no I/O.
type Address interface {
	// String is the name under which the target is logged and stored. It has no
	// credentials, and is the same for every spelling of one target.
	String() string
	// Open connects, within a bounded time. Where the target has a lock, Open
	// waits for it, so that publishers take turns.
	Open(ctx context.Context, session Session) (Target, error)
}

// Session is what one publish gives its targets.
type Session struct {
	// ReadOnly is set for a check: nothing in the target may be made or changed.
	ReadOnly bool
	// File is the DuckDB file. Its ScratchPath names working files, which are removed even after a kill.
	File *store.Export
	Log  logs.Logger
}

// Target is an open target. List is called once, and first. Write and Read
// are then called for up to Traits.Parallel tables at a time.
type Target interface {
	Traits() Traits
	// List reports what the target holds under each table's name, in the same
	// order. It changes nothing, and has to be quick for hundreds of tables.
	List(ctx context.Context, tables []*Table) ([]Held, error)
	// Write makes one table equal to the file's, and stores change.Record with it,
	// in one step: a reader, a failure or a kill sees all of that or none.
	Write(ctx context.Context, change *Change) error
	// Read adds every row of into.Table to into, with those columns only, which
	// may be fewer than the target has. If one is missing or has another type, it
	// returns the error of Differs.
	Read(ctx context.Context, into *Readback) error
	Close() error
}

// Committer is a Target with work to do once all tables are written, also after
// an interrupt. If Commit fails, they count as failed.
type Committer interface {
	Commit(ctx context.Context) error
}

// Traits say how a target wants to be fed.
type Traits struct {
	Encoding Encoding
	// Patches is set by a target that can apply a Delta.
	Patches bool
	// Parallel is how many tables may be worked on at a time. Zero means one.
	Parallel int
}

// Held is what a target has under one table's name. The zero value is nothing.
type Held struct {
	// Refusal says why the table may not be written, such as the error of NotOurs.
	// The other fields mean nothing if it is set.
	Refusal error
	// Exists is set for a table that this program made.
	Exists bool
	// Record is the one that was stored with the table, or zero if that is lost.
	Record Record
	// Disturbed is set when a quick look shows that Record no longer describes the
	// table: somebody has emptied, replaced or altered it.
	Disturbed bool
}

// Record says which version of a table a target holds. Targets store it as JSON.
type Record struct {
	// Org is the Id of the org that the rows came from.
	Org     string    `json:"org_id,omitempty"`
	Version string    `json:"version"`
	Shape   string    `json:"shape"`
	Rows    int64     `json:"rows"`
	At      time.Time `json:"published_at"`
	// Purge is the table's last purge whose old bytes have left the target.
	Purge string `json:"purge,omitempty"`
}

// Change is what Write has to do to one table.
type Change struct {
	Table *Table
	// Held is what List found. A target without a lock fails the Write if it holds something else by now.
	Held Held
	// Delta is nil when the table is to be made, or replaced whole: columns, key
	// and rows. Otherwise columns and key are as last written, and the rows of
	// Delta's keys are to be deleted before Rows are added. Either way the comments may be new.
	Delta *Delta
	// Rows is the rows to add: All, or those of Delta.
	Rows Rows
	// All is every row of the table, for a target that rewrites ranges of keys.
	All    Rows
	Record Record
	// Purge asks that no byte of the table's earlier rows stay in the target. Delta is
	// then nil. Record.Purge is stored only once they are gone, or bound to go.
	Purge bool
}

var errNotOurs = errors.New("was not made by this program")

// NotOurs is the Refusal for a name that something else has. kind is a word like table, view or file.
func NotOurs(kind, name string) error {
	return fault.Configf("the %s %s %w and is left as it is", kind, name, errNotOurs).
		Fix("Rename or remove the %s, publish somewhere else, or leave the object out with --objects.", kind)
}

// Differs is the error of a Read that found the table's columns changed. The
// text completes "the table differs:", as in "it lacks the column name".
func Differs(format string, args ...any) error {
	return &store.ShapeError{Reason: fmt.Sprintf(format, args...)}
}
