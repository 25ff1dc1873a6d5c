// Package proof keeps formula columns fresh without reading them in full. It
// compiles each formula to SQL, checks that against Salesforce's own values, and
// then uses it only to learn which rows to ask for.
//
// Before a sync, the formulas that are proved are excused from the plan's read of
// whole columns (excuse.go). The plan reads a sample of them at each interval, and
// all their rows before each sweep. After the sync, for each object:
//
//  1. Its formulas are compiled against the stored columns (survey.go). One whose
//     SQL has changed starts its proof again.
//  2. Those of which an input has changed are compared with their stored values,
//     all in one pass (record.go decides, queries.go has the SQL).
//  3. The rows that differ are read again by Id, or the column is if most do (trial.go).
//  4. Where a fresh value still differs, the org is asked for the row's inputs.
//     The formula is a mismatch only if the file holds the same ones (settle.go).
//
// Last, one transaction saves the ledger, meta.formulas and the views (save.go).
//
// Invariants:
//
//   - Only the engine writes an object's table, so a stored value always comes from Salesforce.
//   - The ledger notes the revisions of the tables that a formula was level with, and
//     is saved after every read that the run owed. So a run that is killed at any
//     point leaves the same work for the next.
//   - A formula that was excused, and loses the grounds for that, has its column read in the same run.
//   - The ledger and the reasons hold no value of any row.
package proof
