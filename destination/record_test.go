package destination

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/rows"
)

// FuzzRecord checks the decoder against encoding/json.
func FuzzRecord(f *testing.F) {
	for _, data := range []string{
		`{"s":"a\n\u00e9\ud83d","n":1.5e3,"j":{"k": [1, "x"]},"t":"2024-05-01 12:00:00+02","b":"True"}`,
		`{"S":"x","s":null,"other":{},"_ab_cdc_deleted_at":"2024-05-01T12:00:00Z","n":"NaN"}`,
		`{"s":"k","isdeleted":true,"_deleted_by":"sweep","_deleted_at":7}`, `{"s":`, `[]`,
	} {
		f.Add([]byte(record("t", data)))
	}
	var catalog airbyte.ConfiguredStream
	require.NoError(f, json.Unmarshal([]byte(configured("t", "append_dedup", `"s":{"type":"string"},"j":{},"n":{"type":"number"},"b":{"type":"boolean"},
		"t":{"type":"string","format":"date-time"},"d":{"type":"string","format":"date"},"_ab_cdc_deleted_at":{"type":"string"}`, `,"primary_key":[["s"],["j","k"]]`)), &catalog))
	s, problem := newStream(catalog)
	require.Nil(f, problem)
	new(savedStream).nameFields(s, logs.Logger{})
	s.load = s.table("main", "t")

	f.Fuzz(func(t *testing.T, line []byte) {
		line = bytes.TrimSpace(line)
		var m message
		if m.parse(line) != nil {
			return
		}
		require.True(t, json.Valid(line))
		if s.decoder = newDecoder(s, logs.Logger{}); s.decode(&m) != nil {
			require.Empty(t, s.batch.Cells)
			return
		}
		require.Len(t, s.batch.Cells, len(s.load.Columns))
		for i, cell := range s.batch.Cells {
			text := s.batch.Text(cell)
			require.True(t, utf8.Valid(text))
			require.False(t, cell.Plain() && bytes.ContainsAny(text, "\"\n\r"))
			require.True(t, s.load.Columns[i].Kind != rows.JSON || cell.IsNull() || json.Valid(text))
		}
		var envelope, payload, data map[string]json.RawMessage
		var want string
		if json.Unmarshal(line, &envelope) == nil && json.Unmarshal(envelope["record"], &payload) == nil &&
			json.Unmarshal(payload["data"], &data) == nil && json.Unmarshal(data["s"], &want) == nil {
			require.Equal(t, want, string(s.batch.Text(s.batch.Cells[0])))
		}
	})
}
