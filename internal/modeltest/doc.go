// Package modeltest holds the model test of the whole loop, and no product code.
//
// A history is a seeded series of changes in an org, acts of a user, and runs of
// sync and verify through packages local, engine, plan and reconcile, in
// process and with no HTTP. Runs are hit by crashes, failed calls, failed
// commits and a wrong clock. After each run, oracle_test.go checks the file
// against the org's own contents. It shares no code with the product.
//
// Most histories use a file that is held in memory, which makes thousands
// affordable. Some use DuckDB, which shows that the two behave alike.
//
//	go test ./internal/modeltest -histories 10000 -seed 1
//	go test ./internal/modeltest -run PutIn -mutants -v
package modeltest
