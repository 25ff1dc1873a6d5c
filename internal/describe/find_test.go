package describe

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestANameIsSuggestedOnlyWhenItIsNear(t *testing.T) {
	t.Parallel()
	objects := []Object{
		{Name: "Account", Label: "Account"}, {Name: "Case", Label: "Case"}, {Name: "Contact", Label: "Contact"},
		{Name: "ContactFeed", Label: "Contract"}, {Name: "Contract", Label: "Contract"}, {Name: "Opportunity", Label: "Opportunity"},
		{Name: "OpportunityLineItem", Label: "Opportunity Product"}, {Name: "SBQQ__Quote_Line__c", Label: "Line"}, {Name: "Foo__c"},
	}
	for typed, want := range map[string]string{
		"Acount": "Account", "accuont": "Account", "Account.Name": "Account", "Opportunities": "Opportunity", "Contracts": "Contract",
		"opportunity product": "OpportunityLineItem", "opportunity_line_item": "OpportunityLineItem",
		"QuoteLine": "SBQQ__Quote_Line__c", "Quote_Lien__c": "SBQQ__Quote_Line__c", "foo": "Foo__c",
		"Task": "", "Bar__c": "", "Zebra": "", "x": "", "__": "", "": "", "Invoice": "", strings.Repeat("a", 1<<20): "",
	} {
		assert.Equal(t, want, nearest(objects, typed), "%.40s", typed)
	}
}
