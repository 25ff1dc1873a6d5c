package destination

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/store"
)

// fixture is a config and its DuckDB file.
type fixture struct {
	t                 testing.TB
	dir, config, path string
}

// newFixture takes further members of the config.
func newFixture(t testing.TB, settings ...string) *fixture {
	s := &fixture{t: t, dir: t.TempDir()}
	s.path = filepath.Join(s.dir, "out.duckdb")
	s.config = s.file("config.json", "{"+strings.Join(append(settings, fmt.Sprintf(`"destination_path":%q`, s.path)), ",")+"}")
	return s
}

func (s *fixture) file(name, text string) string {
	path := filepath.Join(s.dir, name)
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// configured is a configured stream. more holds further members, each with a leading comma.
func configured(name, mode, properties, more string) string {
	return fmt.Sprintf(`{"stream":{"name":%q,"json_schema":{"type":"object","properties":{%s}}},"sync_mode":"incremental","destination_sync_mode":%q%s}`,
		name, properties, mode, more)
}

func inNamespace(namespace, stream string) string {
	return strings.Replace(stream, `{"stream":{`, fmt.Sprintf(`{"stream":{"namespace":%q,`, namespace), 1)
}

func record(stream, data string) string {
	return fmt.Sprintf(`{"type":"RECORD","record":{"stream":%q,"data":%s,"emitted_at":1714564800000}}`, stream, data)
}

func state(stream, value string) string {
	return fmt.Sprintf(`{"type":"STATE","state":{"type":"STREAM","stream":{"stream_descriptor":{"name":%q},"stream_state":%s}}}`, stream, value)
}

func status(stream, value string) string {
	return fmt.Sprintf(`{"type":"TRACE","trace":{"type":"STREAM_STATUS","emitted_at":1,"stream_status":{"stream_descriptor":{"name":%q},"status":%q}}}`, stream, value)
}

// printed is a command's output.
type printed struct {
	states []string
	logs   string
	trace  *airbyte.TraceError
	status *airbyte.ConnectionStatus
}

func parseOutput(t testing.TB, out []byte) (p printed) {
	for line := range bytes.Lines(out) {
		var m airbyte.Message
		require.NoError(t, json.Unmarshal(line, &m))
		switch m.Type {
		case "STATE":
			p.states = append(p.states, string(m.State))
		case "LOG":
			p.logs += m.Log.Message + "\n"
		case "TRACE":
			p.trace = m.Trace.Error
		case "CONNECTION_STATUS":
			p.status = m.ConnectionStatus
		}
	}
	return p
}

func (s *fixture) catalog(streams string) string {
	return s.file("catalog.json", `{"streams":[`+streams+`]}`)
}

func (s *fixture) try(streams string, lines ...string) (printed, error) {
	var out bytes.Buffer
	err := Write(s.t.Context(), strings.NewReader(strings.Join(lines, "\n")), &out, s.config, s.catalog(streams))
	p := parseOutput(s.t, out.Bytes())
	require.Equal(s.t, err != nil, p.trace != nil, "a failure, and nothing else, prints a trace")
	return p, err
}

func (s *fixture) write(streams string, lines ...string) printed {
	s.t.Helper()
	p, err := s.try(streams, lines...)
	require.NoError(s.t, err)
	return p
}

// ask returns a query's rows, with | between the values. Strings lose their quotes.
func (s *fixture) ask(sql string) []string {
	s.t.Helper()
	db, err := store.Open(s.t.Context(), s.path, store.Options{ReadOnly: true})
	require.NoError(s.t, err)
	defer func() { require.NoError(s.t, db.Close()) }()
	var lines []string
	require.NoError(s.t, db.Query(s.t.Context(), sql, func([]string) error { return nil }, func(values []json.RawMessage) error {
		texts := make([]string, len(values))
		for i, value := range values {
			texts[i] = string(value)
			_ = json.Unmarshal(value, &texts[i]) // only a string changes it
		}
		lines = append(lines, strings.Join(texts, "|"))
		return nil
	}))
	return lines
}
