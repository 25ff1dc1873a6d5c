// Package past keeps the macros that show the file as of an earlier time:
// history.<table>_at(t), and history.pipeline_at(t).
//
// A history's rows do not say for which times they are complete. So the file has
// a ledger of the periods that each history covers, and a macro raises an error
// for any other time. The pipeline's macro does so whenever the stage history is
// not all there. Each macro is a function of the ledger, the states and the tables'
// columns, and is made again when one of those changes it.
//
// Invariants:
//
//   - A period is closed before the first row is written without its history, and
//     opened only after a read has finished. A killed run thus claims too little.
//   - The ledger's times are the server's, as are those of the versions.
//   - Nothing is written while no history is turned on or off.
package past
