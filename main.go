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
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal saves the progress; a second one kills.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
