package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/simorg"
	"source-salesforce/internal/simorg/eventbus"
	"source-salesforce/source"
)

// serveDemo leaves the org running until ctx ends.
func (a *app) serveDemo(ctx context.Context, org *simorg.Org, dir string) error {
	org.DefineCRM(demoSeed)
	bus, err := eventbus.Start(org, org.Objects()...)
	if err != nil {
		return err
	}
	defer bus.Close()
	config := filepath.Join(dir, "demo-config.json")
	catalog := filepath.Join(dir, "demo-catalog.json")
	settings := org.Config(demoSettings(), map[string]any{"pubsub_endpoint": bus.Addr()})
	if err := errors.Join(os.MkdirAll(dir, 0o750), os.WriteFile(config, settings, 0o600)); err != nil {
		return fault.Configf("cannot write the demo's config: %w", err).Fix("Give --dir a folder that you may write to.")
	}
	if err := writeCatalog(ctx, config, catalog); err != nil {
		return err
	}
	a.printf(`Serving a simulated org at %[4]s until Ctrl-C. In another terminal, try:

  %[1]s doctor   --config %[2]s
  %[1]s describe --config %[2]s Opportunity
  %[1]s plan     --config %[2]s
  %[1]s sync     --config %[2]s --db try.duckdb
  %[1]s verify   --config %[2]s --db try.duckdb --deep
  %[1]s status   --db try.duckdb
  %[1]s sql      --db try.duckdb "SELECT name, industry FROM live.account LIMIT 5"
  %[1]s check    --config %[2]s
  %[1]s discover --config %[2]s
  %[1]s read     --config %[2]s --catalog %[3]s`, program(), config, catalog, org.URL())
	<-ctx.Done()
	return nil
}

// writeCatalog configures every stream that discover offers as incremental.
func writeCatalog(ctx context.Context, config, path string) error {
	var printed bytes.Buffer
	if err := source.Discover(ctx, &printed, config); err != nil {
		return err
	}
	var catalog airbyte.ConfiguredCatalog
	for line := range bytes.Lines(printed.Bytes()) {
		message := airbyte.Message{Catalog: &airbyte.Catalog{}}
		if err := json.Unmarshal(line, &message); err != nil {
			return err
		}
		for _, stream := range message.Catalog.Streams {
			catalog.Streams = append(catalog.Streams, stream.Deduplicated())
		}
	}
	text, err := json.MarshalIndent(catalog, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o600)
}
