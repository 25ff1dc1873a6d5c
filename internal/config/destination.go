package config

import (
	"encoding/json"
	"reflect"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/jsonfile"
	"source-salesforce/internal/logs"
)

// Destination is the DuckDB destination's config, with every default filled in.
type Destination struct {
	// Path is empty if the setting is missing.
	Path       string
	Schema     string
	HardDelete bool
}

// destinationSettings is the destination's config as it is written.
type destinationSettings struct {
	Path string `json:"destination_path" jsonschema:"title=DuckDB file,example=/local/salesforce.duckdb" jsonschema_description:"The file to write, created if it is missing. Under Airbyte it has to be on a mounted volume, and a relative path starts at /local."`

	Schema string `json:"schema" jsonschema:"title=Default schema,default=main,example=main,example=crm" jsonschema_description:"The schema for streams that have no namespace."`

	DeleteMode deleteMode `json:"delete_mode" jsonschema:"title=Deleted rows,enum=soft,enum=hard,default=soft" jsonschema_description:"soft keeps a deleted row's last values and marks it; hard removes the row."`
}

type deleteMode string

func (m *deleteMode) parse(text string) *fault.Error {
	*m = deleteMode(strings.ToLower(text))
	if *m != "soft" && *m != "hard" {
		return fault.Configf("is %.80q", *m).Fix("Set it to soft or hard.")
	}
	return nil
}

// LoadDestination reads the destination's config. Whether its path and schema
// can be written to is for the destination to check.
func LoadDestination(path string, log logs.Logger) (Destination, error) {
	text, err := readText(path)
	if err != nil {
		return Destination{}, err
	}
	// Unlike the source, the destination does not take a bare number for text.
	if err := jsonfile.Decode("config "+path, text, new(destinationSettings)); err != nil {
		return Destination{}, err
	}
	doc, _ := parseDocument(text) // After that check it can only fail for null, which sets nothing.
	d := newDecoder(path, log)
	var s destinationSettings
	d.decode("", doc.plainJSON(), &s)
	return Destination{Path: s.Path, Schema: s.Schema, HardDelete: s.DeleteMode == "hard"}, d.err()
}

// DestinationSpec returns the destination's Airbyte ConnectorSpecification.
func DestinationSpec(syncModes ...string) json.RawMessage {
	form := schemaOf(reflect.TypeFor[destinationSettings]())
	form.Required = []string{"destination_path"}
	return specification("DuckDB destination", form, syncModes)
}
