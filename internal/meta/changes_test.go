package meta

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAFieldInAnotherLetterCaseIsTheSameField(t *testing.T) {
	before := []fieldRow{{Field: "Size__c", Type: "double"}, {Field: "Tier__c", Type: "string"}}
	after := []fieldRow{{Field: "SIZE__c", Type: "double"}, {Field: "TIER__c", Type: "picklist"}}

	assert.Equal(t, []changeRow{{Field: "TIER__c", Change: "retyped"}}, changesBetween(before, after, time.Time{}))
}
