package simorg

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDescribeListsPicklistsReferencesAndRecordTypes(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	call := MakeID("012", 1)
	c.Define(Object{
		Name: "Task", NoKeyPrefix: true, Omit: []string{createdBy, lastModifiedBy},
		RecordTypes: []RecordType{{ID: call, Name: "Sales Call", Unavailable: true}},
		Fields: []Field{
			{Name: "Status", Type: Picklist, Picklist: []string{"Matched", "Old"}, PicklistLabels: map[string]string{"Matched": "In Sync"}, InactiveValues: []string{"Old"}},
			{Name: "WhatId", Type: Reference, ReferenceTo: []string{"Account", "Opportunity"}},
			{Name: "ContactId", Type: Reference, ReferenceTo: []string{"Contact"}, NoRelationship: true},
		},
	})
	served := c.get(api + "/sobjects/Task/describe")
	for _, part := range []string{
		`"keyPrefix":null`,
		`[{"active":true,"defaultValue":false,"label":"In Sync","validFor":null,"value":"Matched"},{"active":false,`,
		`"relationshipName":"What"`,
		`"referenceTo":["Account","Opportunity"],"polymorphicForeignKey":true`,
		`{"active":true,"available":false,"developerName":"Sales_Call","master":false,"name":"Sales Call","recordTypeId":"` + call + `"}`,
		`"master":true,"name":"Master","recordTypeId":"012000000000000AAA"}]`,
	} {
		assert.Contains(t, served.body, part)
	}
	assert.NotContains(t, served.body, `"relationshipName":"Contact"`)
	assert.Contains(t, c.get(api+"/sobjects/Account/describe").body, `"recordTypeInfos":[]`)

	c.DefineRecorded([]byte(served.body))
	c.ChangeObject("Task", func(*Object) {})
	assert.JSONEq(t, served.body, c.get(api+"/sobjects/Task/describe").body, "a recorded object keeps it all through a change")
}

func TestStageHistoryFollowsItsOpportunity(t *testing.T) {
	t.Parallel()
	org := New(t)
	org.Define(Object{Name: opportunity, Fields: []Field{{Name: "Name"}, {Name: "StageName"}, {Name: "Amount", Type: Currency}}})
	org.KeepStageHistory()
	id := org.Insert(opportunity, Values{"StageName": "Prospecting", "Amount": 5, lastModifiedDate: "2024-05-01T12:00:00Z"})
	org.Update(opportunity, id, Values{"Name": "not tracked", "Amount": 5})
	org.Update(opportunity, id, Values{"Amount": nil, lastModifiedDate: "2024-06-01T12:00:00Z"})
	var written [][]string
	for _, row := range org.Live(opportunityHistory) {
		written = append(written, []string{row["OpportunityId"], row[createdDate], row["StageName"], row["Amount"], row["PrevAmount"]})
	}
	require.ElementsMatch(t, [][]string{
		{id, "2024-05-01T12:00:00.000Z", "Prospecting", "5", ""},
		{id, "2024-06-01T12:00:00.000Z", "Prospecting", "", "5"},
	}, written)

	org.Delete(opportunity, id)
	assert.Len(t, org.Binned(opportunityHistory), 2)
	org.Undelete(opportunity, id)
	assert.Len(t, org.Live(opportunityHistory), 2)
	org.Purge(opportunity, id)
	assert.Empty(t, append(org.Live(opportunityHistory), org.Binned(opportunityHistory)...))
}
