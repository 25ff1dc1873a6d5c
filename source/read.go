package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/preflight"
	"source-salesforce/internal/salesforce"
)

// Read prints the records, states and statuses of a configured catalog's
// streams. statePath may be empty. It fails if any stream does.
func Read(ctx context.Context, out io.Writer, configPath, catalogPath, statePath string) error {
	return traced(out, func(output *airbyte.Output) error {
		cfg, err := config.Load(configPath, config.ForAirbyte, output.Log)
		if err != nil {
			return err
		}
		catalog, err := airbyte.ReadCatalog(catalogPath)
		if err != nil {
			return err
		}
		var states map[string]json.RawMessage
		if statePath != "" {
			if states, err = airbyte.ReadState(statePath); err != nil {
				return err
			}
		}
		reader := &reader{output: output, log: output.Log, config: cfg, streams: map[string]*stream{}}
		for i := range catalog.Streams {
			if err := reader.add(&catalog.Streams[i], states, catalogPath, statePath); err != nil {
				return err
			}
		}
		return reader.read(ctx)
	})
}

func (r *reader) read(ctx context.Context) error {
	r.client = salesforce.New(r.config, auth.ForAirbyte(r.config, r.output.ReplaceConfig, r.log), r.log)
	defer r.client.Close()
	org, err := engine.Connect(ctx, r.client, r.config, r.log)
	if err != nil {
		return err
	}
	r.engine = engine.New(org, r.config, r.log)
	if err := r.bindOrg(ctx); err != nil {
		return err
	}
	if err := errors.Join(r.markUnfinished(ctx), r.repeatDelivered(ctx)); err != nil {
		return err
	}
	if r.describes == nil {
		r.engine.Describe(ctx, r.objects, nil)
	} else if err := r.readDescribes(ctx); err != nil {
		return err
	}
	r.reportRules()
	preflight.WarnOfHiddenRows(ctx, r.client, slices.Sorted(maps.Keys(r.streams)), r.log)
	halt := r.engine.Send(ctx, r, r.objects, engine.Options{Watch: r.watch})
	r.log.Infof("The read made %d API calls", r.client.Calls())
	if err := engine.Outcome(r.objects, halt); err != nil {
		return err
	}
	// A status that could not be printed shows only here.
	if err := r.output.Err(); err != nil {
		return fmt.Errorf("the read is incomplete: %w", err)
	}
	return nil
}
