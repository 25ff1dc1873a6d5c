// Package store keeps tables and their state in a DuckDB file.
//
// # Writing
//
// A Writer encodes rows as CSV, appends them to a file in the spool folder beside
// the database, and returns. One goroutine, the loader, takes all that is
// pending in the queue and commits it in two transactions. The first creates and
// alters tables. The second has DuckDB parse the spooled rows, merges them by
// key, and saves the states that cover them. If that fails, the loader halves
// the batch until it has found the table at fault, and fails that stream alone.
//
// A table without a key is replaced whole: its new rows gather in a table of
// their own, which takes the place of the old one when the read is complete.
//
// # Invariants
//
//   - A state commits with its rows or after them. Once a write of a stream has
//     failed, nothing later of that stream is stored until it is opened afresh.
//   - Only what the program made is altered, filled or dropped (ownership.go). A
//     stream that needs the name of something else is refused.
//   - The registry (registry.go) describes each table as it was last written, and
//     commits with it. A table is compared with its entry before it is written, so
//     what others have changed is noted, and stays noted until Acknowledge.
//   - A table that is made again does not inherit the state of the one that was dropped.
//   - No value is rounded or nulled. A column only ever widens (types.go).
//   - When a read with history on is complete, the history's current versions
//     that are not deleted are exactly the table's live rows (history.go).
//
// # Sharing the file
//
// DuckDB lets one process write a file, or many read it. A lock file keeps a
// second writer out for a whole run, so that a follower (Options.Share) can let
// go of DuckDB's own lock whenever it is idle.
//
//   - A reader never stops a writer, which goes on in a copy (takeover.go, workcopy.go).
//   - A follower takes the write lock only for work that changes a table
//     (access.go, rehearsal.go), and keeps the rest beside the file (idle.go).
//   - If the file has changed when a writer takes it again, all that was cached
//     about it is read anew. If its states have, nothing is written until the
//     caller has read those again too (revision.go).
//   - Whether any table has changed can be told without attaching the file (edition.go).
package store
