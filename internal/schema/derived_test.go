package schema

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
)

func TestDerivedFieldsAreThoseThatMoveNoCursor(t *testing.T) {
	const viewed = `{"name":"LastViewedDate","type":"datetime"}`
	for name, c := range map[string]struct {
		object      string
		fields      []string
		named       []string
		want        string
		unrefreshed bool
	}{
		"a formula":                      {object: "Account", fields: []string{formulaField, `{"name":"Status"}`}, want: "Score__c"},
		"a parent's value":               {object: "Case", fields: []string{`{"name":"ContactEmail"}`, `{"name":"Subject"}`}, want: "ContactEmail"},
		"the date":                       {object: "Entitlement", fields: []string{`{"name":"Status"}`}, want: "Status"},
		"a view date alone":              {object: "Account", fields: []string{viewed}, unrefreshed: true},
		"a view date beside a formula":   {object: "Account", fields: []string{viewed, formulaField}, want: "LastViewedDate Score__c"},
		"a view date that is named":      {object: "Account", fields: []string{viewed}, named: []string{"lastvieweddate"}, want: "LastViewedDate"},
		"a named address has its parts":  {object: "Account", fields: []string{addressFields}, named: []string{"BillingAddress"}, want: "BillingAddress BillingCity BillingLatitude"},
		"a named part has its address":   {object: "Account", fields: []string{addressFields}, named: []string{"BillingCity"}, want: "BillingAddress BillingCity"},
		"what tracks a row is not named": {object: "Account", fields: []string{deletedField}, named: []string{"Id", "IsDeleted", "SystemModstamp"}},
	} {
		cfg := config.Source{Objects: map[string]config.Object{strings.ToLower(c.object): {DerivedFields: c.named}}}
		object, err := Build(describeOf(t, c.object, append(c.fields, idField, stampField)...), &cfg, logs.Logger{})
		require.NoError(t, err, name)
		assert.Equal(t, c.want, strings.Join(object.Derived(), " "), name)
		assert.Equal(t, c.unrefreshed, object.HasUnrefreshedViewDates(), name)
	}
}

func TestAMisspeltDerivedFieldIsReported(t *testing.T) {
	var lines []string
	cfg := forAccount(config.Object{DerivedFields: []string{"Scor__c", "score__c"}})
	_, err := Build(describeOf(t, "Account", idField, formulaField), &cfg, logs.To(func(_ slog.Level, line string) { lines = append(lines, line) }))
	require.NoError(t, err)
	require.Len(t, lines, 1)
	assert.Contains(t, lines[0], `derived_fields names "Scor__c"`)
}

func TestAMembersFieldMirrorsItsContactOrItsLead(t *testing.T) {
	assert.Contains(t, DerivedFields("CampaignMember"), DerivedField{
		Name:    "City",
		Mirrors: []ParentField{{"ContactId", "Contact", "MailingCity"}, {"LeadId", "Lead", "City"}},
	})
}
