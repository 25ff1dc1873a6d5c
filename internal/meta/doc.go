// Package meta keeps the schema meta, which describes the file's objects and
// fields for analysts.
//
// After each sync it turns the describes of the run's objects into rows, and
// compares a digest of each object's rows with the one that the file has noted.
// Only the objects that differ are rewritten, in one transaction with their
// entries in meta.changes and the new digests.
//
// Invariants:
//
//   - It makes no API call, and writes nothing when nothing has changed.
//   - An object has rows for as long as it has a table, whichever objects a run covers.
//   - A change is recorded only against rows that are known to be as they were
//     written, so an object that is seen for the first time adds none.
package meta
