package airbyte

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
)

func inputFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func requireRefused(t *testing.T, err error, want string) {
	t.Helper()
	require.ErrorContains(t, err, want)
	require.ErrorContains(t, err, "input.json")
	require.Equal(t, fault.Config, fault.KindOf(err))
}

func TestStateIsReadInEveryKnownShape(t *testing.T) {
	const stream = `{"stream_descriptor":{"name":"Account"},"stream_state":{"n":1}}`
	const state = `{"type":"STREAM","stream":` + stream + `}`
	for name, text := range map[string]string{
		"the platform's list":  `[` + state + `]`,
		"one state":            state,
		"a whole message":      `[{"type":"STATE","state":` + state + `}]`,
		"the later of two":     `[{"stream":{"stream_descriptor":{"name":"ACCOUNT"},"stream_state":{"n":0}}},` + state + `]`,
		"global":               `[{"type":"GLOBAL","global":{"stream_states":[` + stream + `]}}]`,
		"legacy":               `[{"type":"LEGACY","data":{"Account":{"n":1}}}]`,
		"keyed by stream":      `{"Account":{"n":1}}`,
		"bookmarks":            `{"bookmarks":{"Account":{"n":1}}}`,
		"as Windows saves one": "\ufeff\r\n" + state + "\r\n",
	} {
		states, err := ReadState(inputFile(t, text))
		require.NoError(t, err, name)
		assert.Len(t, states, 1, name)
		assert.Equal(t, `{"n":1}`, string(states["account"]), name)
	}
	for _, text := range []string{`[]`, `{}`, `null`, `[{"type":"LEGACY"}]`} {
		states, err := ReadState(inputFile(t, text))
		require.NoError(t, err, text)
		assert.Empty(t, states, text)
	}
}

func TestABrokenStateIsNeverTakenForNoState(t *testing.T) {
	for text, want := range map[string]string{
		``:                                   "is empty",
		`{"Account":{}}` + "\n{}":            "a second starts at line 2",
		`{"Account":"2024-05-01"}`:           `"Account" is not the state of a stream`,
		`[{"type":"STREAM"}]`:                `entry 0 has no "stream"`,
		`[{},{"stream":{"stream_state":1}}]`: "entry 1 has no stream_descriptor.name",
		`[1]`:                                "Make it an object",
	} {
		_, err := ReadState(inputFile(t, text))
		requireRefused(t, err, want)
	}
}

func TestACatalogTakesModesInAnyCaseAndOneNameInTwoNamespaces(t *testing.T) {
	catalog, err := ReadCatalog(inputFile(t, `{"streams":[
		{"stream":{"name":"a"},"sync_mode":"INCREMENTAL","destination_sync_mode":"Append_Dedup"},
		{"stream":{"name":"a","namespace":"other"},"sync_mode":"full_refresh"}]}`))
	require.NoError(t, err)
	require.Len(t, catalog.Streams, 2)
	assert.Equal(t, Incremental, catalog.Streams[0].SyncMode)
	assert.Equal(t, AppendDedup, catalog.Streams[0].DestinationSyncMode)
}

func TestABrokenCatalogNamesThePlace(t *testing.T) {
	const stream = `{"stream":{"name":"a"},"sync_mode":"incremental"}`
	for text, want := range map[string]string{
		`{"type":"CATALOG"}`:                          `has no "streams" list`,
		`{"streams":[{"name":"a"}]}`:                  "streams[0].stream.name is missing",
		`{"streams":[{"stream":{"name":"a"}}]}`:       `streams[0].sync_mode of "a" is ""`,
		`{"streams":[` + stream + `,` + stream + `]}`: `streams[1] lists "a" a second time`,
		`{"streams":{}}`:                              "streams is a JSON object. Make it a list",
	} {
		_, err := ReadCatalog(inputFile(t, text))
		requireRefused(t, err, want)
	}
}
