// Command source-salesforce replicates a Salesforce org: as an Airbyte source,
// as an Airbyte destination for DuckDB, or straight into a DuckDB file.
package main

import (
	"context"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"source-salesforce/internal/cli"
	"source-salesforce/internal/outputwatch"
)

// patienceWithReader is how long a command that was told to stop may wait for
// its output to be read. PyAirbyte stops reading first, and kills 10 s later.
const patienceWithReader = 3 * time.Second

func main() {
	// Only libraries use this logger, and net/http quotes to it the bytes that
	// follow a reply, which may be a token or a protected value.
	log.SetOutput(io.Discard)
	ctx := untilStopped()
	var watch outputwatch.Watch
	context.AfterFunc(ctx, func() {
		if watch.Blocked(context.WithoutCancel(ctx), patienceWithReader) {
			os.Exit(cli.ExitStopped)
		}
	})
	os.Exit(cli.Run(ctx, cli.Arguments(os.Args), os.Stdin, watched(&watch, os.Stdout), watched(&watch, os.Stderr)))
}

// watched leaves a terminal as it is, because progress bars need the file itself.
func watched(watch *outputwatch.Watch, output *os.File) io.Writer {
	if info, err := output.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
		return output
	}
	return watch.Wrap(output)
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
		// cut the stop short, so both go to a channel that nobody reads. With
		// signal.Ignore, one that arrives during the switch would still kill.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
		stopListening()
		cancel(context.Cause(signalled))
	})
	return ctx
}
