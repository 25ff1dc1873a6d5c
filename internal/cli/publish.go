package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"source-salesforce/internal/erase"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/targets"
	"source-salesforce/internal/store"
)

type publishFlags struct {
	replicaFlags
	to    []string
	check bool
}

func (a *app) publish() *cobra.Command {
	var flags publishFlags
	command := a.command("publish --db FILE --to TARGET [--objects A,B*] [--check]", "Copy a DuckDB file's tables to files, PostgreSQL or Iceberg", func(ctx context.Context) error {
		return a.runPublish(ctx, &flags)
	})
	command.Long = `Bring a target level with a DuckDB file. Only tables that have changed are
written, a reader sees each table whole, and no Salesforce call is made.

Targets:
  duckdb:PATH                  a snapshot for notebooks and BI tools
  parquet:DIR                  a Parquet file for each table
  parquet:s3://BUCKET/PREFIX   the same in S3
  csv:DIR                      the live rows, for spreadsheets
  postgres://USER@HOST/DB?schema=salesforce
  iceberg:CATALOG_URL?warehouse=W&namespace=salesforce

Credentials come from PGPASSWORD or ~/.pgpass, the AWS_ variables, and
ICEBERG_TOKEN. Quote a target that has ? or & in it.`
	// The usual message quotes the argument, which here may hold a password.
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return errors.New("unexpected argument: each target needs its own --to")
		}
		return nil
	}
	dbFlag(command, &flags.db)
	objectsFlag(command, &flags.replicaFlags)
	a.jsonFlag(command)
	command.Flags().StringArrayVar(&flags.to, "to", nil, "a `target`; repeat the flag for more")
	command.Flags().BoolVar(&flags.check, "check", false, "change nothing in the target, compare every value, and exit 3 on a difference")
	return command
}

func (a *app) runPublish(ctx context.Context, flags *publishFlags) error {
	patterns, err := flags.patterns()
	if err != nil {
		return err
	}
	if flags.db == "" {
		return emptyDB()
	}
	if len(flags.to) == 0 {
		return fault.Configf("no target is given").Fix("Name one with --to, as in --to parquet:out.")
	}
	addresses, err := targets.ParseAll(flags.to)
	if err != nil {
		return err
	}
	// A missing file is one mistake, and not one for each target.
	if _, err := store.ExistingPath(flags.db); err != nil {
		return err
	}
	report, err := a.publishWithProgress(ctx, flags.db, addresses, publish.Options{Objects: patterns, Check: flags.check, Finisher: erase.Finisher{Log: a.log()}})
	return cmp.Or(err, a.printPublished(report, flags.check, err))
}

func (a *app) publishWithProgress(ctx context.Context, path string, addresses []publish.Address, options publish.Options) (*publish.Report, error) {
	progress := a.showPublishProgress()
	defer progress.close()
	options.Watch = func(step publish.Progress) {
		a.monitoring.watchPublish(step)
		progress.watch(step)
	}
	options.Log = a.log()
	return publish.Run(ctx, path, addresses, options)
}
