package config

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/logs"
)

func TestDestinationSettingsAsPeopleTypeThem(t *testing.T) {
	defaults := Destination{Schema: "main"}
	for _, c := range []struct {
		text    string
		want    Destination
		warning string
	}{
		{`{}`, defaults, ""},
		{`{"schema":" ","delete_mode":null,"_note":1}`, defaults, ""},
		{"\ufeff{\r\n\"Destination_Path\": \" a.duckdb \",\r\n\"DELETE_MODE\": \"Hard\"\r\n}\r\n", Destination{"a.duckdb", "main", true}, ""},
		{`{"schema":"first","SCHEMA":"last","schema":null}`, Destination{Schema: "last"}, ""},
		{`{"delete_mode":"hard","delete_mode":""}`, defaults, ""},
		{`{"shema":"crm"}`, defaults, `"shema" is not a setting and has no effect. Did you mean "schema"?`},
		{`{"delete_mode ":"hard"}`, defaults, `"delete_mode " is not a setting and has no effect. Did you mean "delete_mode"?`},
		{`{"num_workers":4}`, defaults, `"num_workers" is not a setting`},
	} {
		var logged string
		got, err := LoadDestination(writeConfig(t, c.text), logs.To(func(_ slog.Level, message string) { logged += message }))
		require.NoError(t, err, c.text)
		assert.Equal(t, c.want, got, c.text)
		assert.Contains(t, logged, c.warning)
		assert.Equal(t, c.warning == "", logged == "", logged)
	}
}

func TestBothConnectorsWordABrokenFileAlike(t *testing.T) {
	for _, text := range []string{"", `{"a":1,}`, "{} {}", "{“a”:1}"} {
		path := writeConfig(t, text)
		_, sourceErr := Load(path, ForAirbyte, logs.Logger{})
		require.Error(t, sourceErr)
		_, err := LoadDestination(path, logs.Logger{})
		assert.EqualError(t, err, sourceErr.Error())
	}
}
