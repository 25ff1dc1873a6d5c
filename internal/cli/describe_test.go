package cli

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/describe"
	"source-salesforce/internal/local"
	"source-salesforce/internal/simorg"
)

func TestDescribeAgreesWithSyncOnWhichObjectsAreTaken(t *testing.T) {
	s := newSite(t)
	s.Define(simorg.Object{Name: "AccountShare"}, simorg.Object{Name: "Old__c"}, simorg.Object{Name: "Void", NotQueryable: true}, simorg.Object{Name: "CaseHistory"}, simorg.Object{Name: "UserRole", NotReplicateable: true})
	s.config = s.ConfigFile(t, map[string]any{"object_filter": "auto", "exclude_objects": []string{"old*"}, "include_objects": []string{"CaseHistory"}, "fivetran_views": true})
	assert.Equal(t, `OBJECT        LABEL         SYNCED  WHY NOT
Account       Account       yes
AccountShare  AccountShare  no      it is a share object (object_filter)
CaseHistory   CaseHistory   yes
Old__c        Old           no      it matches exclude_objects
UserRole      UserRole      yes
Void          Void          no      it is not queryable
`, invoke(t, "describe", "--config", s.config).exits(0).stdout)

	var listed struct{ Objects []describe.Object }
	require.NoError(t, json.Unmarshal([]byte(invoke(t, "describe", "--config", s.config, "--json").exits(0).stdout), &listed))
	var report local.Report
	require.NoError(t, json.Unmarshal([]byte(s.local("sync", "--json").exits(0).stdout), &report))
	var promised, synced []string
	for _, object := range listed.Objects {
		if object.Synced {
			promised = append(promised, object.Name)
		}
	}
	for _, object := range report.Objects {
		synced = append(synced, object.Object)
	}
	assert.ElementsMatch(t, synced, promised)
}

func TestDescribeListsAnObjectsFields(t *testing.T) {
	s := newSite(t)
	s.Define(simorg.Object{Name: "Task", Omit: []string{"IsDeleted", "CreatedDate", "CreatedById", "LastModifiedDate", "LastModifiedById", "SystemModstamp"}, Fields: []simorg.Field{
		{Name: "WhatId", Label: "Related\x1b[2J", Type: simorg.Reference, ReferenceTo: []string{"Account", "Case"}},
		{Name: "Status", Type: simorg.Picklist, Picklist: []string{"Matched", "Old"}, PicklistLabels: map[string]string{"Matched": "In Sync"}, InactiveValues: []string{"Old"}},
		{Name: "Secret__c", Formula: "1 +\r\n 2"},
	}})
	s.config = s.ConfigFile(t, map[string]any{"objects": map[string]any{"Task": map[string]any{"exclude_fields": []string{"secret__c"}}}})
	assert.Equal(t, `Task (Task), key prefix 00T: sync takes it.

FIELD      LABEL           TYPE       SYNCED  NOTES
Id         Record ID       id         yes
WhatId     Related\x1b[2J  reference  yes     refers to Account, Case
Status     Status          picklist   yes     values: Matched (In Sync), Old [inactive]
Secret__c  Secret          string     no      left out, because exclude_fields names it; formula: 1 + 2
`, invoke(t, "describe", "--config", s.config, " tASK").exits(0).stdout)

	var details describe.Details
	require.NoError(t, json.Unmarshal([]byte(invoke(t, "describe", "task", "--config", s.config, "--json").exits(0).stdout), &details))
	assert.Equal(t, "Task", details.Name)
	assert.Equal(t, "Related\x1b[2J", details.Fields[1].Label)

	assert.Contains(t, invoke(t, "describe", "--config", s.config, "Acount").exits(exitConfig).stderr, "Did you mean Account?")
	assert.NotContains(t, invoke(t, "describe", "--config", s.config, "Zebra").exits(exitConfig).stderr, "Did you mean")

	s.config = s.ConfigFile(t, map[string]any{"objects": map[string]any{"Task": map[string]any{"exclude_fields": []string{"Id"}}}})
	assert.Regexp(t, `(?s)left out, because it would fail: .*WhatId`, invoke(t, "describe", "--config", s.config, "Task").exits(0).stdout)
}

func TestDescribeTellsWhatTheRulesOnPersonalDataDo(t *testing.T) {
	s := newSite(t)
	s.Define(simorg.Object{Name: "Contact", Fields: []simorg.Field{
		{Name: "Email", Type: simorg.Email}, {Name: "SSN__c"}, {Name: "Last_Four__c", Formula: "RIGHT(SSN__c, 4)"},
	}})
	s.config = s.ConfigFile(t, map[string]any{"block_fields": []string{"*.ssn*"}, "hash_fields": []string{"type:email"}, "hash_key": "a key that is long enough for it"})
	printed := invoke(t, "describe", "--config", s.config, "Contact").exits(0).stdout
	assert.Regexp(t, `Email .* yes +hashed`, printed)
	assert.Regexp(t, `SSN__c .* no +left out, because .*block_fields`, printed)
	assert.Regexp(t, `Last_Four__c .* no +left out, because .*SSN__c`, printed)

	s.config = s.ConfigFile(t, map[string]any{"block_fields": []string{"Contakt.Email"}})
	assert.Regexp(t, `(?s)it would fail: .*Did you mean Contact.*SSN__c`, invoke(t, "describe", "--config", s.config, "Contact").exits(0).stdout)
	assert.Contains(t, invoke(t, "describe", "--config", s.config).exits(0).stderr, "A sync would fail")
}
