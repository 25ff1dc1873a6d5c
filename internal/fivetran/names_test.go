package fivetran

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNamesAreThoseOfFivetransPackage(t *testing.T) {
	for apiName, want := range map[string]string{
		"Product2":                          "product_2",
		"UserRole":                          "user_role",
		"OpportunityLineItem":               "opportunity_line_item",
		"Pricebook2Id":                      "pricebook_2_id",
		"IsRecurrence2":                     "is_recurrence_2",
		"Recurrence2PatternText":            "recurrence_2_pattern_text",
		"LastCURequestDate":                 "last_curequest_date",
		"SystemModstamp":                    "system_modstamp",
		"TimeZoneSidKey":                    "time_zone_sid_key",
		"Birthdate":                         "birthdate",
		"SBQQ__QuoteLine__c":                "sbqq_quote_line_c",
		"MC4SF__MC_Subscriber__c":           "mc_4_sf_mc_subscriber_c",
		"mkto71_Lead_Score__c":              "mkto_71_lead_score_c",
		"rh2__Currency_Test__c":             "rh_2_currency_test_c",
		"DOZISF__ZoomInfo_Id__c":            "dozisf_zoom_info_id_c",
		"bizible2__Landing_Page_FT__c":      "bizible_2_landing_page_ft_c",
		"DNBoptimizer__DnBCompanyRecord__c": "dnboptimizer_dn_bcompany_record_c",
	} {
		assert.Equal(t, want, snakeCase(apiName))
	}
}

func TestANameThatWasContestedNeverChangesHands(t *testing.T) {
	remembered := given{}
	assign := func(apiNames ...string) []string {
		names := remembered.assign(apiNames, "is_deleted")
		remembered.rememberCollisions(apiNames, names)
		return names
	}
	assert.Equal(t, []string{"foo_bar_c", "name"}, assign("Foo_Bar__c", "Name"))
	assert.Empty(t, remembered)
	assert.Equal(t, []string{"foo_bar_c", "foo_bar_c__2"}, assign("Foo_Bar__c", "FooBar__c"))
	assert.Equal(t, []string{"foo_bar_c__3", "foo_bar_c__2"}, assign("Foo__Bar__c", "FOOBAR__c"))
	assert.Equal(t, []string{"foo_bar_c__2", "foo_bar_c"}, assign("FooBar__c", "Foo_Bar__c"))
	assert.Equal(t, []string{"is_deleted__2"}, assign("Is_Deleted"))
}
