// Package destination is the Airbyte destination that writes to a DuckDB file.
// Its commands print protocol messages and nothing else.
//
// A write goes like this:
//
//  1. Each stream of the catalog becomes a table. Its JSON Schema gives the
//     columns' types (stream.go, property.go), and the file remembers the names
//     that were chosen (names.go).
//  2. The input is read one line at a time (lines.go, message.go). A record becomes
//     a row in its stream's batch (record.go, cell.go), and a full batch goes to
//     the store, which merges and commits in the background.
//  3. A state sends the batches that it covers to the store, and is printed back,
//     or echoed, once they are committed (state.go).
//  4. An overwrite collects its rows in another table. At the end of the input that
//     table replaces the old one, if the stream was read to its end (overwrite.go).
//  5. Empty input from the platform may be a Clear (clear.go). Telling that takes
//     what the file remembers of earlier writes (saved.go), as does a new key (rekey.go).
//
// These always hold:
//
//   - A state is echoed only when the records before it will survive a crash, since
//     the source does not send them again.
//   - A line that cannot be taken fails the run by its number. No later state is
//     echoed, and no overwrite is swapped in.
//   - A value is never dropped for having the wrong type. Its column widens instead.
//     Only a blank is nulled and only a time is cut, each with a note (fit.go).
//   - Lines, batches and waiting states are bounded in bytes, so memory does not
//     grow with the input.
package destination

import (
	"cmp"
	"context"
	"io"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/store"
)

// Spec prints the connector's specification.
func Spec(out io.Writer) error {
	return airbyte.NewOutput(out).Send(airbyte.Message{Type: "SPEC", Spec: spec()})
}

// Check prints whether the config names a file that can be written and will
// last. A failed check is a result, and is not returned as an error. A file that
// another process holds gives no result but a transient error, so that the
// platform tries again.
func Check(ctx context.Context, out io.Writer, configPath string) error {
	output := airbyte.NewOutput(out)
	cfg, err := loadConfig(configPath, output.Log)
	if err == nil {
		err = cfg.checkDurable()
	}
	if err == nil {
		err = store.Probe(ctx, cfg.Path, cfg.storeOptions(output.Log))
	}
	return output.Checked(err)
}

// Write stores the records of in, and echoes each state once the records before
// it are committed. A failure is printed as a trace, and returned.
func Write(ctx context.Context, in io.Reader, out io.Writer, configPath, catalogPath string) error {
	output := airbyte.NewOutput(out)
	err := write(ctx, in, output, configPath, catalogPath)
	if err != nil {
		output.Fail(nil, err)
		return err
	}
	return output.Err()
}

func write(ctx context.Context, in io.Reader, output *airbyte.Output, configPath, catalogPath string) error {
	cfg, err := loadConfig(configPath, output.Log)
	if err != nil {
		return err
	}
	if err := cfg.checkDurable(); err != nil {
		output.Log.Warnf("%v", err)
	}
	streams, err := readStreams(catalogPath)
	if err != nil {
		return err
	}
	db, err := store.Open(ctx, cfg.Path, cfg.storeOptions(output.Log))
	if err != nil {
		return err
	}
	r := newRun(db, output, streams)
	err = r.open(ctx, cfg.Schema)
	if err == nil {
		err = r.consume(ctx, in)
	}
	return cmp.Or(err, db.Close())
}
