// Package scrub makes the rules on personal data hold for what a DuckDB file has
// stored already. Package privacy holds them for the rows that arrive.
//
// Ahead of a run's rows, it pairs each stored object with what the rules do to it
// (subjects.go), looks for the columns and values that break them (survey.go),
// and mends those in one transaction (apply.go). Package purge then rewrites the file.
//
// Invariants:
//
//   - That transaction also withdraws the state's claim on each changed field, so
//     the field is read again whatever the rules are by then.
//   - The ledger names the key of a column's hashes before the first one is
//     stored. So no value is hashed twice, and no column mixes two keys.
//   - A value is hashed where it lies, so that deleted rows and earlier versions,
//     which the org cannot send again, still join.
//   - A file that has never had a rule costs one look at a setting.
package scrub
