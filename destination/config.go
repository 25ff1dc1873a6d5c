package destination

import (
	"encoding/json"
	"fmt"
	"strings"

	"source-salesforce/internal/airbyte"
	settings "source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/store"
)

// config is the destination's settings, with a schema and a path that can be used.
type config settings.Destination

func spec() json.RawMessage {
	return settings.DestinationSpec(airbyte.Overwrite, airbyte.Append, airbyte.AppendDedup)
}

func loadConfig(path string, log logs.Logger) (*config, error) {
	loaded, err := settings.LoadDestination(path, log)
	if err != nil {
		return nil, err
	}
	cfg := config(loaded)
	if schemaName(cfg.Schema) != strings.ToLower(cfg.Schema) {
		return nil, fault.Configf("config %s: schema %.80q is reserved or has a control character", path, cfg.Schema).
			Fix("Choose another name, such as main.")
	}
	if problem := cfg.locate(); problem != nil {
		problem.Cause = fmt.Errorf("config %s: %w", path, problem.Cause)
		return nil, problem
	}
	return &cfg, nil
}

func (c *config) storeOptions(log logs.Logger) store.Options {
	return store.Options{Schema: c.Schema, HardDelete: c.HardDelete, Log: log}
}
