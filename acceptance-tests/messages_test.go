package acceptance

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/shareddata"
)

type message struct {
	airbyte.Message
	Record *struct {
		Stream    string
		Data      record
		EmittedAt int64 `json:"emitted_at"`
	}
}

// record keeps each value as it was spelled.
type record map[string]json.RawMessage

// text gives a value as the org's canonical text.
func (r record) text(key string) string {
	var text string
	if json.Unmarshal(r[key], &text) != nil {
		return string(r[key])
	}
	return text
}

// transcript is what a protocol command printed.
type transcript struct {
	*process
	messages []message
}

var protocol struct {
	sync.Once
	schema *jsonschema.Schema
}

// protocolSchema is nil where the shared data is absent, which TestTheProtocolSchemaRefusesABadLine reports.
func protocolSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	protocol.Do(func() {
		text, err := os.ReadFile(shareddata.Find("airbyte/protocol/airbyte_protocol.yaml"))
		if err != nil {
			return
		}
		var document any
		require.NoError(t, yaml.Unmarshal(text, &document))
		protocol.schema = compileSchema(t, document, "#/definitions/AirbyteMessage")
	})
	return protocol.schema
}

func compileSchema(t *testing.T, document any, fragment string) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	compiler.AssertFormat()
	require.NoError(t, compiler.AddResource("urn:schema", document))
	schema, err := compiler.Compile("urn:schema" + fragment)
	require.NoError(t, err)
	return schema
}

func untyped(t *testing.T, text string) any {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	require.NoError(t, err, text)
	return value
}

// transcribe requires the exit code, and that every line is a valid protocol message.
func (p *process) transcribe(code int) *transcript {
	p.t.Helper()
	p.exits(code)
	require.Empty(p.t, p.stderr.String())
	script, schema := &transcript{process: p}, protocolSchema(p.t)
	for line := range strings.Lines(p.stdout.String()) {
		if schema != nil {
			require.NoError(p.t, schema.Validate(untyped(p.t, line)), line)
		}
		script.messages = append(script.messages, decode[message](p.t, line))
	}
	return script
}

func (s *transcript) only(kind string) message {
	s.t.Helper()
	found := slices.DeleteFunc(slices.Clone(s.messages), func(m message) bool { return m.Type != kind })
	require.Len(s.t, found, 1, s.tail())
	return found[0]
}

func (s *transcript) records(stream string) (records []record) {
	for _, m := range s.messages {
		if m.Record != nil && m.Record.Stream == stream {
			records = append(records, m.Record.Data)
		}
	}
	return records
}

// ids is sorted, and keeps repeats.
func (s *transcript) ids(stream string) []string {
	var ids []string
	for _, r := range s.records(stream) {
		ids = append(ids, r.text("id")+r.text("Id"))
	}
	slices.Sort(ids)
	return ids
}

func (s *transcript) failures() (failures []*airbyte.TraceError) {
	for _, m := range s.messages {
		if m.Trace != nil && m.Trace.Error != nil {
			failures = append(failures, m.Trace.Error)
		}
	}
	return failures
}

func (s *transcript) statuses(stream string) (statuses []string) {
	for _, m := range s.messages {
		if m.Trace != nil && m.Trace.StreamStatus != nil && m.Trace.StreamStatus.Descriptor.Name == stream {
			statuses = append(statuses, m.Trace.StreamStatus.Status)
		}
	}
	return statuses
}

// states is the last state of each stream, as the platform would keep it.
type states map[string]json.RawMessage

func (kept states) take(t *testing.T, messages []message) states {
	t.Helper()
	for _, m := range messages {
		if m.State != nil {
			kept[decode[airbyte.State](t, string(m.State)).Stream.Descriptor.Name] = m.State
		}
	}
	return kept
}

func (s *transcript) states() states { return states{}.take(s.t, s.messages) }

func (w *world) discover() []airbyte.Stream {
	w.t.Helper()
	return w.run("discover", "--config", w.config).transcribe(0).only("CATALOG").Catalog.Streams
}

// configure writes the catalog of the named objects, or of all. Streams that cannot be incremental are overwritten.
func (w *world) configure(mode string, objects ...string) {
	w.t.Helper()
	var catalog airbyte.ConfiguredCatalog
	for _, stream := range w.discover() {
		configured := airbyte.ConfiguredStream{Stream: stream, SyncMode: airbyte.FullRefresh, DestinationSyncMode: airbyte.Overwrite}
		if mode == airbyte.Incremental && stream.SourceDefinedCursor {
			configured = stream.Deduplicated()
		}
		if len(objects) == 0 || slices.Contains(objects, stream.Name) {
			catalog.Streams = append(catalog.Streams, configured)
		}
	}
	w.jsonFile("catalog.json", catalog)
	w.ResetLog()
}

func (w *world) prepareRead(from states) *process {
	w.t.Helper()
	args := []string{"read", "--config", w.config, "--catalog", "catalog.json"}
	if len(from) > 0 {
		args = append(args, "--state", w.jsonFile("state.json", slices.Collect(maps.Values(from))))
	}
	return prepare(w.t, w.dir, args...)
}

func (w *world) read(from states, code int) *transcript {
	w.t.Helper()
	return w.prepareRead(from).start().transcribe(code)
}

// readAll discovers, and reads everything once.
func (w *world) readAll() *transcript {
	w.t.Helper()
	w.configure(airbyte.Incremental)
	return w.read(nil, 0)
}

func (w *world) prepareWrite() *process {
	w.t.Helper()
	return prepare(w.t, w.dir, "destination", "write", "--catalog", "catalog.json", "--config", w.jsonFile("destination.json", settings{"destination_path": w.db}))
}

// write loads a read's output into the file.
func (w *world) write(read *transcript) *transcript {
	w.t.Helper()
	return w.prepareWrite().reading(strings.NewReader(read.stdout.String())).start().transcribe(0)
}

// requireRead requires each live row of the object once, with every value.
func (w *world) requireRead(read *transcript, object string) {
	w.t.Helper()
	require.Equal(w.t, w.LiveIDs(object), read.ids(object))
	for _, r := range read.records(object) {
		row, _ := w.Row(object, r.text("id"))
		for field, value := range row {
			require.Contains(w.t, r, strings.ToLower(field))
			require.Equal(w.t, value, r.text(strings.ToLower(field)), field)
		}
	}
}
