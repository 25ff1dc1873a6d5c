package airbyte

import (
	"encoding/json"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/jsonfile"
)

// The sync modes of a source and of a destination.
const (
	FullRefresh = "full_refresh"
	Incremental = "incremental"

	Append      = "append"
	Overwrite   = "overwrite"
	AppendDedup = "append_dedup"
)

// Catalog is the result of discover.
type Catalog struct {
	Streams []Stream `json:"streams"`
}

// Stream describes what a source offers.
type Stream struct {
	Name                string          `json:"name"`
	Namespace           string          `json:"namespace,omitempty"`
	JSONSchema          json.RawMessage `json:"json_schema"`
	SupportedSyncModes  []string        `json:"supported_sync_modes"`
	SourceDefinedCursor bool            `json:"source_defined_cursor"`
	DefaultCursorField  []string        `json:"default_cursor_field,omitempty"`
	PrimaryKey          [][]string      `json:"source_defined_primary_key,omitempty"`
	IsResumable         bool            `json:"is_resumable"`
}

// Descriptor returns the stream's identity.
func (s *Stream) Descriptor() Descriptor { return Descriptor{Name: s.Name, Namespace: s.Namespace} }

// Deduplicated configures the stream as incremental, with one row for each key.
func (s *Stream) Deduplicated() ConfiguredStream {
	return ConfiguredStream{Stream: *s, SyncMode: Incremental, DestinationSyncMode: AppendDedup, CursorField: s.DefaultCursorField, PrimaryKey: s.PrimaryKey}
}

// Hints are the keys that this source adds to each property of a schema.
type Hints struct {
	// SalesforceType is the describe type; see rows.KindOfSalesforce.
	SalesforceType string `json:"salesforce_type,omitempty"`
	// SalesforceName is the field's API name, where the property is named by label.
	SalesforceName string `json:"salesforce_name,omitempty"`
	ColumnLength   int    `json:"column_length,omitempty"`
	// ColumnScale is a currency's declared count of fraction digits.
	ColumnScale int `json:"column_scale,omitempty"`
	// Description is the field's label and help text, for the column's comment.
	Description string `json:"description,omitempty"`
	Indexed     bool   `json:"indexed,omitempty"`
}

// ConfiguredCatalog is the streams that the user chose.
type ConfiguredCatalog struct {
	Streams []ConfiguredStream `json:"streams"`
}

// ConfiguredStream is a stream with the way in which it is to be synced.
type ConfiguredStream struct {
	Stream              Stream     `json:"stream"`
	SyncMode            string     `json:"sync_mode"`
	DestinationSyncMode string     `json:"destination_sync_mode"`
	CursorField         []string   `json:"cursor_field,omitempty"`
	PrimaryKey          [][]string `json:"primary_key,omitempty"`
	GenerationID        *int64     `json:"generation_id,omitempty"`
	MinimumGenerationID *int64     `json:"minimum_generation_id,omitempty"`
	SyncID              *int64     `json:"sync_id,omitempty"`
}

// ReadCatalog reads a configured catalog and checks what both connectors need
// of it. Modes come back in lower case.
func ReadCatalog(path string) (*ConfiguredCatalog, error) {
	var catalog ConfiguredCatalog
	if err := jsonfile.Read("catalog", path, &catalog); err != nil {
		return nil, err
	}
	const shape = `Pass a configured catalog: {"streams": [{"stream": {...}, "sync_mode": "incremental", "destination_sync_mode": "append_dedup"}]}, where each "stream" is one that discover printed.`
	if catalog.Streams == nil {
		return nil, fault.Configf(`catalog %s has no "streams" list`, path).Fix(shape)
	}
	seen := map[Descriptor]bool{}
	for i := range catalog.Streams {
		configured := &catalog.Streams[i]
		name := configured.Stream.Name
		if name == "" {
			return nil, fault.Configf("catalog %s: streams[%d].stream.name is missing", path, i).Fix(shape)
		}
		if seen[configured.Stream.Descriptor()] {
			return nil, fault.Configf("catalog %s: streams[%d] lists %q a second time", path, i, name).Fix("Remove one of them.")
		}
		seen[configured.Stream.Descriptor()] = true
		configured.SyncMode = strings.ToLower(configured.SyncMode)
		configured.DestinationSyncMode = strings.ToLower(configured.DestinationSyncMode)
		if configured.SyncMode != FullRefresh && configured.SyncMode != Incremental {
			return nil, fault.Configf("catalog %s: streams[%d].sync_mode of %q is %q", path, i, name, configured.SyncMode).
				Fix("Set it to %s or %s.", FullRefresh, Incremental)
		}
	}
	return &catalog, nil
}
