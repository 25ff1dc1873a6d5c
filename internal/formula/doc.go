// Package formula compiles Salesforce's formula fields to DuckDB SQL. It does no I/O.
//
// A Compiler parses a field's text, looks up each name in a Schema, checks the
// types and builds a graph of SQL expressions. Render writes the graphs of one
// table's formulas as a query. The SQL keeps four invariants:
//
//   - No expression can raise an error. DuckDB 1.2 cannot catch one, so each
//     argument is brought into its function's domain first. What Salesforce
//     calls an error travels beside the value as a condition (value.failed).
//   - What is used twice is written once. Render gives it a column of an inner
//     query, so the text grows with the formulas and not with their expansion.
//   - Nothing depends on the reader's time zone. A datetime is a count of
//     milliseconds until the result is written.
//   - A number is a DECIMAL while its digits are sure to fit one, and otherwise
//     a DOUBLE with a bound on its error. See number.go.
package formula
