package schema

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/config"
)

func streamOf(t *testing.T, cfg config.Source, fields ...string) (airbyte.Stream, map[string]property) {
	t.Helper()
	stream, err := buildAccount(t, cfg, fields...).Stream(&cfg, map[string]bool{"Account.Id": true})
	require.NoError(t, err)
	var schema struct{ Properties map[string]property }
	require.NoError(t, json.Unmarshal(stream.JSONSchema, &schema))
	return stream, schema.Properties
}

func TestEachSalesforceTypeHasANullableJSONType(t *testing.T) {
	for fieldType, want := range map[string]struct{ jsonType, format string }{
		"boolean": {"boolean", ""}, "int": {"integer", ""}, "long": {"integer", ""},
		"double": {"number", ""}, "currency": {"number", ""}, "percent": {"number", ""},
		"date": {"string", "date"}, "time": {"string", "time"}, "datetime": {"string", "date-time"},
		"location": {"object", ""}, "junctionidlist": {"array", ""}, "anyType": {"string", ""}, "unheardOf": {"string", ""},
	} {
		_, properties := streamOf(t, config.Source{}, `{"name":"F","type":"`+fieldType+`"}`)
		assert.Equal(t, [2]string{want.jsonType, "null"}, properties["f"].Type, fieldType)
		assert.Equal(t, want.format, properties["f"].Format, fieldType)
		assert.Equal(t, fieldType, properties["f"].SalesforceType)
	}
}

func TestHintsGiveSizesCommentsAndIndexes(t *testing.T) {
	_, properties := streamOf(t, config.Source{FieldNames: config.NamesLabel}, `{"name":"Note","type":"string"}`,
		`{"name":"Amount","label":"Sum","inlineHelpText":"Net","type":"currency","precision":16,"scale":2}`)
	assert.Equal(t, airbyte.Hints{
		SalesforceType: "currency", SalesforceName: "Amount", ColumnLength: 16, ColumnScale: 2, Description: "Sum: Net",
	}, properties["Sum"].Hints)
	assert.Equal(t, 256, properties["Note"].ColumnLength)
	assert.True(t, properties["id"].Indexed)
}

func TestOnlyAStreamWithACursorIsIncremental(t *testing.T) {
	stream, _ := streamOf(t, config.Source{})
	assert.Equal(t, []string{airbyte.FullRefresh}, stream.SupportedSyncModes)
	assert.Equal(t, [][]string{{"id"}}, stream.PrimaryKey)

	stream, _ = streamOf(t, config.Source{}, stampField)
	assert.Contains(t, stream.SupportedSyncModes, airbyte.Incremental)
	assert.Equal(t, []string{"systemmodstamp"}, stream.DefaultCursorField)
}

func TestTombstoneKeysAreListedOnlyWithEmitPurged(t *testing.T) {
	_, properties := streamOf(t, config.Source{})
	assert.Equal(t, []string{"id"}, slices.Sorted(maps.Keys(properties)))
	_, properties = streamOf(t, config.Source{EmitPurged: true})
	assert.Equal(t, []string{"_deleted_at", "_deleted_by", "id", "isdeleted"}, slices.Sorted(maps.Keys(properties)))
}

func TestTheIDCarriesTheHintsOfAllFields(t *testing.T) {
	_, properties := streamOf(t, config.Source{}, `{"name":"About","type":"string"}`, `{"name":"Amount","label":"Sum","type":"currency","precision":16,"scale":2}`)
	assert.Equal(t, airbyte.CarrierFormat, properties["id"].Format)
	require.NotNil(t, properties["id"].Object)
	assert.Contains(t, properties["id"].Object.Fields,
		airbyte.FieldHints{Property: "amount", Hints: airbyte.Hints{SalesforceType: "currency", ColumnScale: 2, Description: "Sum"}})
	assert.Empty(t, properties["about"].Format)
	assert.Nil(t, properties["about"].Object)
}
