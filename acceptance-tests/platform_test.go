package acceptance

// This file stands in for the Airbyte platform. It follows our reading of the
// platform's source code, and has never been compared with a running one.

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
)

// maxAttempts is how often in a row the platform tries a job.
const maxAttempts = 5

// connection joins a source to the destination, and runs their jobs.
type connection struct {
	*world
	streams []airbyte.ConfiguredStream
	// script, if it is set, takes the place of the Salesforce source.
	script *sourceOutput
	// supportsRefreshes is true of a destination from the registry, and never of a custom one.
	supportsRefreshes bool
	// beforeAttempt lets a test change the world between the attempts of a job.
	beforeAttempt func(attempt int)

	kept             states
	jobs, generation int64
	stateIDs         int
}

// sourceOutput is what a source printed, and why it failed if it did.
type sourceOutput struct {
	lines   []string
	failure fault.Kind
}

// job is the outcome of a sync, a refresh or a Clear.
type job struct {
	// failures has the class of each attempt that failed.
	failures  []fault.Kind
	succeeded bool
	// write is the destination's last run.
	write *transcript
}

// connect makes a connection from the org. A stream that lacks what the mode needs is overwritten.
func (w *world) connect(mode string) *connection {
	w.t.Helper()
	c := &connection{world: w, kept: states{}}
	for _, stream := range w.discover() {
		c.streams = append(c.streams, airbyte.ConfiguredStream{Stream: stream, CursorField: stream.DefaultCursorField, PrimaryKey: stream.PrimaryKey})
	}
	c.setMode(mode)
	return c
}

// connectScript makes a connection from another source, whose stream "things" has the key id and the cursor version.
func (w *world) connectScript(mode, properties string) *connection {
	c := &connection{world: w, kept: states{}, script: &sourceOutput{}}
	c.streams = []airbyte.ConfiguredStream{{
		Stream:      airbyte.Stream{Name: "things", JSONSchema: json.RawMessage(`{"type":"object","properties":{` + properties + `}}`)},
		CursorField: []string{"version"}, PrimaryKey: [][]string{{"id"}},
	}}
	c.setMode(mode)
	return c
}

// setMode changes the named streams, or all. The user declines the Clear that is offered, unless the test runs it.
func (c *connection) setMode(mode string, names ...string) {
	for i := range c.streams {
		s := &c.streams[i]
		if len(names) > 0 && !slices.Contains(names, s.Stream.Name) {
			continue
		}
		s.SyncMode, s.DestinationSyncMode = airbyte.Incremental, mode
		if mode == airbyte.Overwrite || len(s.CursorField) == 0 || mode == airbyte.AppendDedup && len(s.PrimaryKey) == 0 {
			s.SyncMode, s.DestinationSyncMode = airbyte.FullRefresh, airbyte.Overwrite
		}
	}
}

// runSync runs a sync, and then lets the lookback pass.
func (c *connection) runSync() job {
	c.t.Helper()
	return c.runJob(c.streams, false, c.readSource)
}

// mustSync requires a sync to succeed at its first attempt.
func (c *connection) mustSync() *transcript {
	c.t.Helper()
	result := c.runSync()
	require.Empty(c.t, result.failures, result.write.tail())
	return result.write
}

// send syncs these records of the scripted source, and a state after them.
func (c *connection) send(records ...string) *transcript {
	c.t.Helper()
	c.script = &sourceOutput{}
	for _, data := range records {
		c.script.lines = append(c.script.lines, recordLine("things", 1, data))
	}
	c.script.lines = append(c.script.lines, streamStateLine("things", `,"stream_state":{"at":1}`))
	return c.mustSync()
}

// runRefresh reads every stream from the start, into a generation that replaces the others.
func (c *connection) runRefresh() job {
	c.t.Helper()
	require.True(c.t, c.supportsRefreshes, "a custom destination is offered no refresh")
	clear(c.kept)
	return c.runJob(c.streams, true, c.readSource)
}

// clear clears the named streams, or all. Its stand-in source has something to send only while another stream has state.
func (c *connection) clear(names ...string) {
	c.t.Helper()
	var cleared []airbyte.ConfiguredStream
	var output sourceOutput
	for _, s := range c.streams {
		if len(names) == 0 || slices.Contains(names, s.Stream.Name) {
			delete(c.kept, s.Stream.Name)
			s.SyncMode, s.DestinationSyncMode = airbyte.FullRefresh, airbyte.Overwrite
			cleared = append(cleared, s)
			output.lines = append(output.lines, streamStateLine(s.Stream.Name, ""))
		}
	}
	c.forgetFullRefreshStates()
	if len(c.kept) == 0 {
		output.lines = nil
	}
	result := c.runJob(cleared, true, func([]airbyte.ConfiguredStream, int) sourceOutput { return output })
	require.Empty(c.t, result.failures, result.write.tail())
	for _, s := range cleared {
		delete(c.kept, s.Stream.Name)
	}
}

func streamStateLine(stream, more string) string {
	return fmt.Sprintf(`{"type":"STATE","state":{"type":"STREAM","stream":{"stream_descriptor":{"name":%q}%s}}}`, stream, more)
}

func (c *connection) forgetFullRefreshStates() {
	for _, s := range c.streams {
		if s.SyncMode == airbyte.FullRefresh {
			delete(c.kept, s.Stream.Name)
		}
	}
}

// runJob makes attempts until one succeeds or fails for its settings. Both connectors are checked before each retry.
func (c *connection) runJob(streams []airbyte.ConfiguredStream, truncates bool, read func([]airbyte.ConfiguredStream, int) sourceOutput) (result job) {
	c.t.Helper()
	defer c.Advance(time.Hour)
	c.jobs++
	for attempt := range maxAttempts {
		if c.beforeAttempt != nil {
			c.beforeAttempt(attempt)
		}
		var failure fault.Kind
		if attempt > 0 {
			failure = c.checkBoth()
		}
		if failure == "" {
			c.forgetFullRefreshStates()
			catalog := c.withGenerations(streams, truncates, attempt)
			output := read(catalog, attempt)
			result.write, failure = c.replicate(catalog, output, attempt)
		}
		if failure == "" {
			result.succeeded = true
			break
		}
		if result.failures = append(result.failures, failure); failure == fault.Config {
			break
		}
	}
	return result
}

// withGenerations gives a job's catalog its generations, which only a destination that supports refreshes gets.
func (c *connection) withGenerations(streams []airbyte.ConfiguredStream, truncates bool, attempt int) []airbyte.ConfiguredStream {
	if !c.supportsRefreshes {
		return streams
	}
	overwrites := func(s airbyte.ConfiguredStream) bool { return s.DestinationSyncMode == airbyte.Overwrite }
	if truncates && attempt == 0 || slices.ContainsFunc(streams, overwrites) {
		c.generation++
	}
	streams = slices.Clone(streams)
	for i := range streams {
		s := &streams[i]
		s.SyncID, s.GenerationID, s.MinimumGenerationID = new(c.jobs), new(c.generation), new(int64(0))
		if truncates || overwrites(*s) {
			s.MinimumGenerationID = s.GenerationID
		}
		if overwrites(*s) {
			s.DestinationSyncMode = airbyte.Append
		}
	}
	return streams
}

func (c *connection) checkBoth() fault.Kind {
	c.t.Helper()
	var source fault.Kind
	if c.script == nil {
		source = checkResult(c.run("source", "check", "--config", c.config))
	}
	return cmp.Or(source, checkResult(c.run("destination", "check", "--config", "destination.json")))
}

// checkResult returns "" for a check that succeeded. A status counts whatever the exit code and the traces say.
func checkResult(p *process) fault.Kind {
	p.t.Helper()
	check := p.transcribe(p.wait())
	for _, m := range check.messages {
		if status := m.ConnectionStatus; status != nil && status.Status == "SUCCEEDED" {
			return ""
		} else if status != nil {
			return fault.Config
		}
	}
	require.NotZero(p.t, p.wait(), "a check with no status has to fail")
	return check.failureKind()
}

// failureKind is the class of a run's first error trace, or "" if it exited 0.
func (s *transcript) failureKind() fault.Kind {
	if s.wait() == 0 {
		return ""
	}
	if failures := s.failures(); len(failures) > 0 {
		return failures[0].FailureType
	}
	return fault.System
}

// inSync runs a connector to its end, in the environment of a sync.
func (c *connection) inSync(p *process, attempt int) *transcript {
	c.t.Helper()
	p.cmd.Env = append(p.cmd.Env, "DEPLOYMENT_MODE=OSS", "LOG_LEVEL=INFO", "WORKER_CONNECTOR_IMAGE=connector:dev",
		fmt.Sprint("WORKER_JOB_ID=", c.jobs), fmt.Sprint("WORKER_JOB_ATTEMPT=", attempt))
	return p.transcribe(p.start().wait())
}

// readSource gives the source its schemas as they were discovered.
func (c *connection) readSource(catalog []airbyte.ConfiguredStream, attempt int) sourceOutput {
	c.t.Helper()
	if c.script != nil {
		return *c.script
	}
	c.jsonFile("catalog.json", airbyte.ConfiguredCatalog{Streams: catalog})
	read := c.inSync(c.prepareRead(c.kept), attempt)
	return sourceOutput{lines: slices.Collect(strings.Lines(read.stdout.String())), failure: read.failureKind()}
}

// replicate gives the destination the source's records and states, and keeps the states that it echoes.
func (c *connection) replicate(catalog []airbyte.ConfiguredStream, output sourceOutput, attempt int) (*transcript, fault.Kind) {
	c.t.Helper()
	rebuilt := slices.Clone(catalog)
	listed := map[string]record{}
	for i := range rebuilt {
		stream := &rebuilt[i].Stream
		listed[stream.Name] = c.rebuildProperties(stream.JSONSchema)
		stream.JSONSchema = c.encode(settings{"properties": listed[stream.Name]})
	}
	var input bytes.Buffer
	for _, line := range output.lines {
		input.Write(c.forward(line, listed))
	}
	for _, s := range catalog {
		if c.supportsRefreshes && output.failure == "" {
			fmt.Fprintln(&input, completeLine(s.Stream.Name))
		}
	}
	c.jsonFile("catalog.json", airbyte.ConfiguredCatalog{Streams: rebuilt})
	write := c.inSync(c.prepareWrite().reading(&input), attempt)
	for _, m := range write.messages {
		if m.State != nil {
			require.Contains(c.t, decode[record](c.t, string(m.State)), "id", "an echo without its id fails the sync")
		}
	}
	c.kept.take(c.t, write.messages)
	return write, cmp.Or(output.failure, write.failureKind())
}

// forward returns the line that the destination gets for one of the source's, if any.
// A record loses the keys that its schema does not list, and a state gains an id.
func (c *connection) forward(line string, listed map[string]record) []byte {
	c.t.Helper()
	m := decode[record](c.t, line)
	switch m.text("type") {
	case "RECORD":
		payload := decode[record](c.t, string(m["record"]))
		data := decode[record](c.t, string(payload["data"]))
		maps.DeleteFunc(data, func(key string, _ json.RawMessage) bool { return listed[payload.text("stream")][key] == nil })
		payload["data"] = c.encode(data)
		m["record"] = c.encode(payload)
	case "STATE":
		state := decode[record](c.t, string(m["state"]))
		c.stateIDs++
		state["id"] = c.encode(c.stateIDs)
		m["state"] = c.encode(state)
	default:
		return nil
	}
	return append(c.encode(m), '\n')
}

func (c *connection) encode(value any) json.RawMessage {
	c.t.Helper()
	text, err := json.Marshal(value)
	require.NoError(c.t, err)
	return text
}

// rebuiltTypes maps a type, a format and an airbyte_type to the schema that the platform makes of them.
var rebuiltTypes = map[[3]string]string{
	{"boolean"}:               `{"type":"boolean"}`,
	{"integer"}:               `{"type":"number","airbyte_type":"integer"}`,
	{"number", "", "integer"}: `{"type":"number","airbyte_type":"integer"}`,
	{"number"}:                `{"type":"number"}`,
	{"string"}:                `{"type":"string"}`,
	{"string", "date"}:        `{"type":"string","format":"date"}`,
	{"string", "date-time"}:   `{"type":"string","format":"date-time","airbyte_type":"timestamp_with_timezone"}`,

	{"string", "date-time", "timestamp_with_timezone"}:    `{"type":"string","format":"date-time","airbyte_type":"timestamp_with_timezone"}`,
	{"string", "date-time", "timestamp_without_timezone"}: `{"type":"string","format":"date-time","airbyte_type":"timestamp_without_timezone"}`,
	{"string", "time", "time_with_timezone"}:              `{"type":"string","format":"time","airbyte_type":"time_with_timezone"}`,
	{"string", "time", "time_without_timezone"}:           `{"type":"string","format":"time","airbyte_type":"time_without_timezone"}`,
}

// rebuildProperties returns a schema's properties as a destination gets them. Those
// of a plain type keep nothing but that type, and all others pass untouched.
func (c *connection) rebuildProperties(schema json.RawMessage) record {
	c.t.Helper()
	properties := decode[struct{ Properties record }](c.t, string(schema)).Properties
	for name, text := range properties {
		p := decode[record](c.t, string(text))
		types := []string{p.text("type")}
		if bytes.HasPrefix(p["type"], []byte("[")) {
			types = slices.DeleteFunc(decode[[]string](c.t, string(p["type"])), func(name string) bool { return name == "null" })
		}
		if len(types) != 1 || p["oneOf"] != nil || p["anyOf"] != nil {
			continue
		}
		plain := [3]string{types[0], p.text("format"), p.text("airbyte_type")}
		if plain[0] != "string" && plain != [3]string{"number", "", "integer"} {
			plain = [3]string{types[0]}
		}
		if rebuilt, isPlain := rebuiltTypes[plain]; isPlain {
			properties[name] = json.RawMessage(rebuilt)
		}
	}
	return properties
}

// deselect takes fields out of a stream's schema.
func (c *connection) deselect(stream string, fields ...string) {
	c.t.Helper()
	i := slices.IndexFunc(c.streams, func(s airbyte.ConfiguredStream) bool { return s.Stream.Name == stream })
	schema := decode[record](c.t, string(c.streams[i].Stream.JSONSchema))
	properties := decode[record](c.t, string(schema["properties"]))
	for _, field := range fields {
		require.Contains(c.t, properties, field)
		delete(properties, field)
	}
	schema["properties"] = c.encode(properties)
	c.streams[i].Stream.JSONSchema = c.encode(schema)
}
