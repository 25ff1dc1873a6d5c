package meta

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

const taskDescribe = `{"name":"Task","label":"To-do","keyPrefix":"00T","fields":[
	{"name":"Id","label":"Activity ID","type":"id"},
	{"name":"WhoId","label":"Name ID","type":"reference","referenceTo":["Contact","Lead"],"relationshipName":"Who"},
	{"name":"Status","label":"Status","type":"picklist","inlineHelpText":"Where it stands","picklistValues":[
		{"value":"Matched","label":"In Sync","active":true},{"value":"Old","label":null,"active":false}]},
	{"name":"Age__c","label":"Age","type":"double","calculated":true,"calculatedFormula":"1 + 1"},
	{"name":"Spot__c","label":"Spot","type":"location"},
	{"name":"Spot__Latitude__s","label":"Spot (Latitude)","type":"double","compoundFieldName":"Spot__c"}]}`

func fieldsOf(t *testing.T, text string, cfg config.Source) []Field {
	t.Helper()
	var describe salesforce.Describe
	require.NoError(t, json.Unmarshal([]byte(text), &describe))
	object, err := schema.Build(&describe, &cfg, logs.Logger{})
	require.NoError(t, err)
	return Fields(&describe, object)
}

func TestFieldsCarryTheirParentsAndPicklists(t *testing.T) {
	fields := fieldsOf(t, taskDescribe, config.Source{})

	assert.Equal(t, Field{
		Name: "WhoId", Column: "whoid", Label: "Name ID", Type: "reference", Synced: true,
		References: []string{"Contact", "Lead"}, RelationshipName: "Who",
	}, fields[1])
	assert.Equal(t, []PicklistValue{{"Matched", "In Sync", true}, {"Old", "Old", false}}, fields[2].PicklistValues)
	assert.Equal(t, "Where it stands", fields[2].HelpText)
	assert.Equal(t, "1 + 1", fields[3].Formula)
}

func TestAFieldThatIsLeftOutHasAReasonAndNoColumn(t *testing.T) {
	excluding := func(field string) config.Source {
		return config.Source{Objects: map[string]config.Object{"task": {ExcludeFields: []string{field}}}}
	}
	for _, c := range []struct {
		cfg     config.Source
		reasons map[string]string
	}{
		{config.Source{}, nil},
		{excluding("STATUS"), map[string]string{"Status": "exclude_fields"}},
		{config.Source{SkipFormulaFields: true}, map[string]string{"Age__c": "skip_formula_fields"}},
		{config.Source{FlattenCompounds: true}, map[string]string{"Spot__c": "compound_fields"}},
		{excluding("Spot__Latitude__s"), map[string]string{"Spot__c": "parts", "Spot__Latitude__s": "exclude_fields"}},
	} {
		for _, field := range fieldsOf(t, taskDescribe, c.cfg) {
			reason, leftOut := c.reasons[field.Name]
			assert.Equal(t, !leftOut, field.Synced, field.Name)
			assert.Equal(t, leftOut, field.Column == "", field.Name)
			assert.Equal(t, leftOut, field.Reason != "", field.Name)
			assert.Contains(t, field.Reason, reason)
		}
	}
}

func TestAProtectedFieldSaysSoAndListsNoPicklistValues(t *testing.T) {
	var describe salesforce.Describe
	require.NoError(t, json.Unmarshal([]byte(taskDescribe), &describe))
	status := &describe.Fields[2]
	for want, protect := range map[string]func(*schema.Object){
		"":              func(object *schema.Object) { object.Mask(status, nil, true) },
		"a rule has it": func(object *schema.Object) { object.Withhold(status, "a rule has it") },
	} {
		object, err := schema.Build(&describe, &config.Source{}, logs.Logger{})
		require.NoError(t, err)
		protect(object)
		field := Fields(&describe, object)[2]
		assert.Equal(t, want, field.Reason)
		assert.Equal(t, want == "", field.Hashed)
		assert.Empty(t, field.PicklistValues)
	}
}
