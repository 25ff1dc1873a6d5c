package destination

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/invopop/jsonschema"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/jsonfile"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/store"
)

type config struct {
	Path       string `json:"destination_path" jsonschema:"title=DuckDB file,example=/local/salesforce.duckdb" jsonschema_description:"The file to write, created if it is missing. Under Airbyte it has to be on a mounted volume, and a relative path starts at /local."`
	Schema     string `json:"schema,omitempty" jsonschema:"title=Default schema,default=main,example=main,example=crm" jsonschema_description:"The schema for streams that have no namespace."`
	DeleteMode string `json:"delete_mode,omitempty" jsonschema:"title=Deleted rows,enum=soft,enum=hard,default=soft" jsonschema_description:"soft keeps a deleted row's last values and marks it; hard removes the row."`
}

func form() *jsonschema.Schema {
	schema := (&jsonschema.Reflector{Anonymous: true, DoNotReference: true}).Reflect(config{})
	schema.Version, schema.Title = "http://json-schema.org/draft-07/schema#", "DuckDB destination"
	schema.AdditionalProperties = jsonschema.TrueSchema
	order := 0
	for property := range schema.Properties.ValuesFromOldest() {
		property.Extras = map[string]any{"order": order}
		order++
	}
	return schema
}

func spec() json.RawMessage {
	// A schema holds only plain values, so this cannot fail.
	text, _ := json.Marshal(struct {
		ProtocolVersion     string             `json:"protocol_version"`
		SupportsIncremental bool               `json:"supportsIncremental"`
		Modes               []string           `json:"supported_destination_sync_modes"`
		Form                *jsonschema.Schema `json:"connectionSpecification"`
	}{"0.2.0", true, []string{airbyte.Overwrite, airbyte.Append, airbyte.AppendDedup}, form()})
	return text
}

func loadConfig(path string, log logs.Logger) (*config, error) {
	text, err := jsonfile.Text("config", path)
	if err != nil {
		return nil, err
	}
	subject := "config " + path
	var cfg config
	var keys map[string]json.RawMessage
	if err := cmp.Or(jsonfile.Decode(subject, text, &keys), jsonfile.Decode(subject, text, &cfg)); err != nil {
		return nil, err
	}
	known := slices.Collect(form().Properties.KeysFromOldest())
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if short := strings.ToLower(fmt.Sprintf("%.80s", key)); !slices.Contains(known, short) && !strings.HasPrefix(key, "_") {
			nearest := slices.MinFunc(known, func(a, b string) int {
				return levenshtein.ComputeDistance(short, a) - levenshtein.ComputeDistance(short, b)
			})
			log.Warnf("%s: %.80q is not a setting and has no effect. Did you mean %q?", subject, key, nearest)
		}
	}
	cfg.Schema = cmp.Or(strings.TrimSpace(cfg.Schema), "main")
	cfg.DeleteMode = cmp.Or(strings.ToLower(strings.TrimSpace(cfg.DeleteMode)), "soft")
	if cfg.DeleteMode != "soft" && cfg.DeleteMode != "hard" {
		return nil, fault.Configf("%s: delete_mode is %.80q", subject, cfg.DeleteMode).Fix("Set it to soft or hard.")
	}
	if schemaName(cfg.Schema) != strings.ToLower(cfg.Schema) {
		return nil, fault.Configf("%s: schema %.80q is reserved or has a control character", subject, cfg.Schema).Fix("Choose another name, such as main.")
	}
	if problem := cfg.locate(); problem != nil {
		problem.Cause = fmt.Errorf("%s: %w", subject, problem.Cause)
		return nil, problem
	}
	return &cfg, nil
}

func (c *config) storeOptions(log logs.Logger) store.Options {
	return store.Options{Schema: c.Schema, HardDelete: c.DeleteMode == "hard", Log: log}
}
