package schema

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
)

// Fields as a describe lists them.
const (
	idField       = `{"name":"Id","type":"id","length":18}`
	stampField    = `{"name":"SystemModstamp","type":"datetime"}`
	createdField  = `{"name":"CreatedDate","type":"datetime"}`
	deletedField  = `{"name":"IsDeleted","type":"boolean"}`
	formulaField  = `{"name":"Score__c","type":"double","calculated":true,"calculatedFormula":"1"}`
	addressFields = `{"name":"BillingAddress","type":"address"},
		{"name":"BillingCity","type":"string","compoundFieldName":"BillingAddress"},
		{"name":"BillingLatitude","type":"double","compoundFieldName":"BillingAddress"}`
)

func describeOf(t *testing.T, name string, fields ...string) *salesforce.Describe {
	t.Helper()
	var describe salesforce.Describe
	require.NoError(t, json.Unmarshal([]byte(`{"name":"`+name+`","fields":[`+strings.Join(fields, ",")+`]}`), &describe))
	return &describe
}

// buildAccount builds an Account that has an Id and the fields.
func buildAccount(t *testing.T, cfg config.Source, fields ...string) *Object {
	t.Helper()
	object, err := Build(describeOf(t, "Account", append(fields, idField)...), &cfg, logs.Logger{})
	require.NoError(t, err)
	return object
}

func forAccount(settings config.Object) config.Source {
	return config.Source{Objects: map[string]config.Object{"account": settings}}
}

func columnNames(o *Object) string {
	var names []string
	for _, column := range o.Columns {
		names = append(names, column.Name)
	}
	return strings.Join(names, ",")
}

func TestTheKeyAndTheCursorOfAnObject(t *testing.T) {
	for _, c := range []struct {
		object      string
		fields      []string
		key, cursor string
	}{
		{"Account", []string{idField, createdField, stampField}, "id", "systemmodstamp"},
		{"Account", []string{idField, createdField, `{"name":"SystemModstamp","type":"datetime","filterable":false}`}, "id", "createddate"},
		{"LoginHistory", []string{idField, `{"name":"LoginTime","type":"datetime"}`}, "id", "logintime"},
		{"Plain", []string{idField}, "id", ""},
		{"ApiEvent", []string{idField, createdField}, "id", ""},
		{"Big__b", []string{idField, createdField}, "", ""},
		{"External__x", []string{idField, createdField}, "", "createddate"},
		{"MetadataView", []string{idField, `{"name":"DurableId","type":"string"}`}, "", ""},
	} {
		object, err := Build(describeOf(t, c.object, c.fields...), &config.Source{}, logs.Logger{})
		require.NoError(t, err)
		assert.Equal(t, c.key, object.NameOf(object.ID), c.object)
		assert.Equal(t, c.cursor, object.NameOf(object.Cursor), c.object)
	}
	chosen := buildAccount(t, forAccount(config.Object{Cursor: "CREATEDDATE"}), stampField, createdField)
	assert.Equal(t, "CreatedDate", chosen.Cursor.Name)
}

func TestSettingsChooseTheColumns(t *testing.T) {
	excluding := func(fields ...string) config.Source { return forAccount(config.Object{ExcludeFields: fields}) }
	for _, c := range []struct {
		cfg  config.Source
		want string
	}{
		{config.Source{}, "billingaddress,billingcity,billinglatitude,id,score__c"},
		{config.Source{FieldNames: config.NamesAPI}, "BillingAddress,BillingCity,BillingLatitude,Id,Score__c"},
		{config.Source{FlattenCompounds: true}, "billingcity,billinglatitude,id,score__c"},
		{config.Source{SkipFormulaFields: true}, "billingaddress,billingcity,billinglatitude,id"},
		{excluding("BILLINGCITY", "Unknown"), "billingaddress,billinglatitude,id,score__c"},
		{excluding("BillingCity", "BillingLatitude"), "id,score__c"},
	} {
		assert.Equal(t, c.want, columnNames(buildAccount(t, c.cfg, formulaField, addressFields)))
	}
}

func TestSettingsThatWouldBreakTheCopyAreRefused(t *testing.T) {
	for want, settings := range map[string]config.Object{
		"exclude_fields names Id":             {ExcludeFields: []string{"id"}},
		"exclude_fields names SystemModstamp": {ExcludeFields: []string{"SystemModstamp"}},
		"exclude_fields names IsDeleted":      {ExcludeFields: []string{"IsDeleted"}},
		`cursor is "Missing"`:                 {Cursor: "Missing"},
		`cursor is "Score__c"`:                {Cursor: "Score__c"},
	} {
		cfg := forAccount(settings)
		_, err := Build(describeOf(t, "Account", idField, stampField, deletedField, formulaField), &cfg, logs.Logger{})
		require.ErrorContains(t, err, want)
		assert.Equal(t, fault.Config, fault.KindOf(err))
	}
}

func TestLabelsAreUniqueAndSurviveAnEdit(t *testing.T) {
	labelled := config.Source{FieldNames: config.NamesLabel}
	custom := `{"name":"A__c","label":"PHONE"}`
	object := buildAccount(t, labelled, custom, `{"name":"Phone","label":"Phone"}`, `{"name":"B__c","label":"_two\n words"}`)
	assert.Equal(t, "id,Phone,PHONE (A__c),two words", columnNames(object))

	edited := buildAccount(t, labelled, custom, `{"name":"Phone","label":"Telephone"}`, `{"name":"C__c","label":"two words"}`)
	edited.Rename(config.NamesLabel, object.Rename(config.NamesLabel, nil))
	assert.Equal(t, "id,Phone,PHONE (A__c),two words (C__c)", columnNames(edited))
}

func TestACatalogChoosesAndSpellsTheColumns(t *testing.T) {
	object := buildAccount(t, config.Source{}, stampField, createdField, formulaField)
	unknown := object.Select(map[string]string{"CreatedDate": "", "The Score": "Score__c", "gone__c": "", "_deleted_at": ""})
	assert.Equal(t, "CreatedDate,id,The Score", columnNames(object))
	assert.Equal(t, []string{"gone__c"}, unknown)
}

func TestADefinitionChangesWhenStoredValuesMay(t *testing.T) {
	definition := func(field string) string { return buildAccount(t, config.Source{}, field).Definitions()["Score__c"] }
	original := definition(formulaField)
	assert.Equal(t, original, definition(strings.Replace(formulaField, `"type"`, `"label":"New","type"`, 1)))
	assert.NotEqual(t, original, definition(strings.Replace(formulaField, `"1"`, `"2"`, 1)))
	assert.NotEqual(t, original, definition(strings.Replace(formulaField, "double", "currency", 1)))
}
