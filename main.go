// Command source-salesforce replicates a Salesforce org: as an Airbyte source,
// as an Airbyte destination for DuckDB, or straight into a DuckDB file.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"source-salesforce/internal/cli"
)

func main() {
	os.Exit(cli.Run(untilStopped(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// untilStopped returns a context that ends at the first Ctrl-C, SIGTERM or
// SIGHUP, so that the command saves its progress. A further Ctrl-C or SIGTERM
// kills the process.
func untilStopped() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// nohup starts us with SIGHUP ignored, and listening for it would undo that.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	signalled, stopListening := signal.NotifyContext(context.Background(), signals...)
	ctx, cancel := context.WithCancelCause(context.Background())
	context.AfterFunc(signalled, func() {
		// A closing terminal sends SIGHUP twice, once by the shell and once by the
		// kernel, and ends any program that our output is piped to. Neither may
		// cut the stop short, so both are ignored before the stop begins.
		signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE)
		stopListening()
		cancel(context.Cause(signalled))
	})
	return ctx
}
