package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"source-salesforce/internal/scan"
	"source-salesforce/internal/store"
)

// alignedBytes bounds the rows that are held back to align their columns.
const alignedBytes = 4 << 20

func (a *app) sql() *cobra.Command {
	var path, query string
	command := a.command("sql --db FILE QUERY", "Run a read-only SQL query on a DuckDB file", func(ctx context.Context) error {
		return a.runSQL(ctx, path, query)
	})
	command.Example = `  source-salesforce sql --db crm.duckdb "SELECT name, amount FROM live.opportunity LIMIT 5"`
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 || strings.TrimSpace(args[0]) == "" {
			return errors.New("give one query, in quotes")
		}
		query = args[0]
		return nil
	}
	dbFlag(command, &path)
	a.jsonFlag(command)
	return command
}

func (a *app) runSQL(ctx context.Context, path, query string) error {
	return a.reading(ctx, path, func(db *store.DB) error {
		if a.json {
			return a.queryAsJSON(ctx, db, query)
		}
		return a.queryAsTable(ctx, db, query)
	})
}

// runQuery catches SIGPIPE for as long as the query has temporary files, since
// COPY can write to a pipe too. Once the result is ready they are gone, and a
// closed pipe ends the process quietly, as it does any filter.
func runQuery(ctx context.Context, db *store.DB, query string, header func([]string), row func([]json.RawMessage) error) error {
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)
	return db.Query(ctx, query, func(names []string) error {
		signal.Stop(brokenPipe)
		header(names)
		return nil
	}, row)
}

func (a *app) queryAsTable(ctx context.Context, db *store.DB, query string) error {
	var t table
	held := 0
	err := runQuery(ctx, db, query, func(names []string) {
		t = a.table(names...)
	}, func(values []json.RawMessage) error {
		cells := make([]string, len(values))
		for i, value := range values {
			held += len(value) + 64 // a cell's bookkeeping outweighs a short value
			if string(value) == "null" {
				cells[i] = "NULL"
			} else if json.Unmarshal(value, &cells[i]) != nil {
				cells[i] = string(value)
			}
		}
		t.row(cells...)
		if held < alignedBytes {
			return nil
		}
		held = 0
		return t.Flush()
	})
	if err != nil || t.Writer == nil {
		return err
	}
	return t.Flush()
}

// queryAsJSON prints an array with an object for each row.
func (a *app) queryAsJSON(ctx context.Context, db *store.DB, query string) error {
	out := bufio.NewWriter(a.out)
	var keys []string
	var line []byte
	opener := "[\n"
	err := runQuery(ctx, db, query, func(names []string) {
		keys = names
	}, func(values []json.RawMessage) error {
		line = append(append(line[:0], opener...), '{')
		opener = ",\n"
		a.reported = true
		for i, value := range values {
			line = append(append(append(scan.AppendString(line, []byte(keys[i])), ':'), value...), ',')
		}
		line[len(line)-1] = '}'
		_, err := out.Write(line)
		return err
	})
	if err != nil {
		return err
	}
	closer := "\n]\n"
	if !a.reported {
		closer = "[]\n"
	}
	_, _ = out.WriteString(closer) // Flush reports it
	return out.Flush()
}
