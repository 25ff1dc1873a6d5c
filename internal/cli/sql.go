package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"source-salesforce/internal/sqlresult"
	"source-salesforce/internal/store"
	"source-salesforce/internal/terminal"
)

func (a *app) sql() *cobra.Command {
	var path string
	var input queryInput
	var asCSV bool
	command := a.command("sql --db FILE (QUERY | --file F | -) [--csv | --json]", "Run a read-only SQL query on a DuckDB file", func(ctx context.Context) error {
		if path == "" {
			return emptyDB()
		}
		query, err := input.read(ctx, a.in)
		if err != nil {
			return err
		}
		return a.runSQL(ctx, path, query, asCSV)
	})
	command.Long = `Run SQL on a DuckDB file, which stays as it is, and print the result of the last
statement. The query is an argument, a file, or with - standard input.

On a terminal the table is made to fit. In a pipe no value is ever cut.`
	command.Example = `  source-salesforce sql --db crm.duckdb "SELECT name, amount FROM live.opportunity LIMIT 5"
  source-salesforce sql --db crm.duckdb --file pipeline.sql --csv > pipeline.csv`
	command.Args = func(command *cobra.Command, args []string) error {
		if asCSV && a.json {
			return errors.New("give --csv or --json, not both")
		}
		return input.take(args, command.Flags().Changed("file"))
	}
	dbFlag(command, &path)
	command.Flags().StringVar(&input.file, "file", "", "read the query from this `file`")
	command.Flags().BoolVar(&asCSV, "csv", false, `print the result as CSV, in which null is nothing and empty text is ""`)
	a.jsonFlag(command)
	return command
}

// runSQL ends quietly on a closed pipe, as any filter does. It holds SIGPIPE
// off until the query has stopped and its temporary files are gone.
func (a *app) runSQL(ctx context.Context, path, query string, asCSV bool) error {
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	err := a.printQuery(ctx, path, query, asCSV)
	signal.Stop(brokenPipe)
	// The signal alone tells of a COPY to standard output, which DuckDB writes itself.
	if err != nil && (errors.Is(err, syscall.EPIPE) || len(brokenPipe) > 0) {
		_, _ = io.WriteString(a.out, "\n") // This time the signal ends the process.
	}
	return err
}

func (a *app) printQuery(ctx context.Context, path, query string, asCSV bool) error {
	var printer *sqlresult.Printer
	cut := false
	switch width := terminal.Width(a.out); {
	case a.json:
		printer = sqlresult.JSON(a.jsonOut())
	case asCSV:
		printer = sqlresult.CSV(a.out, width > 0)
	case width > 0:
		printer = sqlresult.FittedTable(a.out, width, func() { cut = true })
	default:
		printer = sqlresult.Table(a.out)
	}
	var columns []string
	header := func(names []string) error {
		columns = names
		return printer.Header(names)
	}
	err := a.reading(ctx, path, func(db *store.DB) error {
		return db.Query(ctx, query, header, printer.Row)
	})
	if err == nil {
		err = printer.Finish()
	}
	a.reported = printer.Printed
	if err == nil && cut {
		a.log().Infof("Cut to fit; --csv prints it all.")
	}
	if repeated := sqlresult.RepeatedNames(columns); err == nil && a.json && len(repeated) > 0 {
		a.log().Warnf("Several columns have the same name: %q. Most JSON readers keep only the last; rename the others with AS.", repeated)
	}
	return err
}
