// Package destination is the Airbyte destination that writes to a DuckDB file.
// Its commands print protocol messages and nothing else.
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
// last. A failed check is a result, and is not returned as an error.
func Check(ctx context.Context, out io.Writer, configPath string) error {
	output := airbyte.NewOutput(out)
	cfg, err := loadConfig(configPath, output.Log)
	if err == nil {
		err = cfg.vanishes()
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
	if err := cfg.vanishes(); err != nil {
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
	if err = r.open(ctx, cfg.Schema); err == nil {
		err = r.consume(ctx, in)
	}
	return cmp.Or(err, db.Close())
}
