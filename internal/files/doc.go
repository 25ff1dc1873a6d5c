// Package files keeps the contents of base64 fields in a folder, beside the rows.
//
// The tables say which files there should be, and the ledger, _sync.files, which
// there are. So there is no queue to lose: what is due is a join of the two
// (records.go). Once the rows are stored, a pass (pass.go) does this:
//
//  1. It takes what a killed run had put in place into the ledger (journal.go).
//  2. It removes the files whose records are gone or have no content (prune.go).
//  3. It downloads what is due, several at a time, checks each file and renames
//     it into place (download.go). Earlier failures come last.
//
// A sync waits for its pass. A follower runs it in the background (follow.go).
//
// Invariants:
//
//   - A file has its name only once it is whole, checked and on the disk.
//   - A path is ours if the ledger or the journal has it. The journal gets it
//     before the rename, and the ledger loses it after the removal. Nothing else
//     is replaced or removed. A file that has our name and exactly the org's bytes
//     is taken over.
//   - A path is made of API names, an Id and a plain extension, and is opened
//     through an os.Root.
//   - One goroutine writes the ledger and the journal, and renames files.
//   - No more than a page of the ledger is in memory, and no file's content.
package files
