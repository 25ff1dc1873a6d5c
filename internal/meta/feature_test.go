package meta

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/local"
	"source-salesforce/internal/local/localtest"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

const listChanges = "SELECT object, field, change FROM meta.changes ORDER BY seen_at, field"

func newWorld(t *testing.T) *localtest.World {
	w := localtest.New(t, func(*config.Source) local.Feature { return Feature() })
	w.Define(
		simorg.Object{Name: "Task", Label: "To-do", RecordTypes: []simorg.RecordType{{ID: "012000000000001AAA", Name: "Cold Call", DeveloperName: "Cold_Call"}}, Fields: []simorg.Field{
			{Name: "WhoId", Type: simorg.Reference, ReferenceTo: []string{"Contact", "Lead"}},
			{Name: "Status", Help: `It's "where"; it stands`, Type: simorg.Picklist, Picklist: []string{"Matched", "Old"},
				PicklistLabels: map[string]string{"Matched": "In Sync"}, InactiveValues: []string{"Old"}},
			{Name: "Age__c", Type: simorg.Double, Formula: "1 + 1"},
		}},
		simorg.Object{Name: "Site__c", NoKeyPrefix: true, Fields: []simorg.Field{{Name: "Name"}}},
	)
	w.Tick()
	return w
}

func TestASyncDescribesItsObjects(t *testing.T) {
	w := newWorld(t)
	w.Settings["skip_formula_fields"] = true
	w.Sync()

	w.Use(func(c *localtest.Client) {
		assert.Equal(t, []string{"Site__c site__c true true", "Task task false false"},
			c.Rows("SELECT object, table_name, custom, key_prefix IS NULL FROM meta.objects ORDER BY 1"))
		assert.Equal(t, []string{"Age__c <nil> double <nil> 1 + 1 false true", `Status status picklist It's "where"; it stands <nil> true <nil>`},
			c.Rows("SELECT field, column_name, type, help_text, formula, synced, reason LIKE '%skip_formula_fields%' FROM meta.fields WHERE field IN ('Age__c', 'Status') ORDER BY 1"))
		assert.Equal(t, []string{"Task Status Matched In Sync true 1", "Task Status Old Old false 2"}, c.Rows("FROM meta.picklist_values ORDER BY position"))
		assert.Equal(t, []string{"Task WhoId Contact Who", "Task WhoId Lead Who"}, c.Rows("FROM meta.relationships WHERE field = 'WhoId' ORDER BY parent"))
		assert.Equal(t, []string{"Task 012000000000001AAA Cold Call Cold_Call"}, c.Rows("FROM meta.record_types"))
		assert.Empty(t, c.Rows(listChanges))
	})
	w.Tick()
	w.RequireIdle()
}

func TestChangesAreRecordedOnceAndOtherObjectsKeepTheirRows(t *testing.T) {
	w := newWorld(t)
	w.Sync()
	const ofSite = "FROM meta.fields WHERE object = 'Site__c' ORDER BY ALL"
	site := w.Rows(ofSite)
	w.AddField("Task", simorg.Field{Name: "New__c"})
	w.RemoveField("Task", "WhoId")
	w.ChangeField("Task", "Age__c", func(f *simorg.Field) { f.Type = simorg.String })
	w.ChangeField("Task", "Status", func(f *simorg.Field) { f.Label = "State" })
	w.Sync("Task")
	w.Settings["objects"] = localtest.Settings{"Task": localtest.Settings{"exclude_fields": []string{"New__c"}}}
	w.Sync("Task")

	w.Use(func(c *localtest.Client) {
		assert.Equal(t, []string{"Task Age__c retyped", "Task New__c added", "Task WhoId removed"}, c.Rows(listChanges))
		assert.Equal(t, []string{"New__c false", "Status true"}, c.Rows("SELECT field, synced FROM meta.fields WHERE field IN ('New__c', 'WhoId') OR label = 'State' ORDER BY 1"))
		assert.Equal(t, site, c.Rows(ofSite))
	})
}

func TestRowsThatWereLostOrNeverWrittenComeBackAsNoChange(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	withMeta := w.Features
	w.Features = func(*config.Source) []local.Feature { return nil }
	w.Sync()
	w.Features = withMeta
	w.Sync()
	const contents = "FROM meta.fields UNION ALL BY NAME FROM meta.picklist_values ORDER BY ALL"
	whole := w.Rows(contents)
	require.NotEmpty(t, whole)

	for _, damage := range []string{"DELETE FROM meta.fields WHERE field = 'Status'", "DROP TABLE meta.picklist_values", "DROP SCHEMA meta CASCADE"} {
		w.Rows(damage)
		w.Sync()
		assert.Equal(t, whole, w.Rows(contents), damage)
		assert.Empty(t, w.Rows(listChanges), damage)
	}
}

func TestAnObjectLeavesWithItsTable(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.Sync()
	w.Rows("DROP TABLE task")
	w.Sync("Site__c")

	assert.Equal(t, []string{"Site__c"}, w.Rows("SELECT object FROM meta.objects UNION SELECT object FROM meta.fields UNION SELECT object FROM meta.picklist_values"))
}

func TestAUsersTableIsLeftAloneWithAWarning(t *testing.T) {
	w := newWorld(t)
	w.Rows("CREATE SCHEMA meta; CREATE TABLE meta.Fields AS SELECT 'Task' AS object")
	w.Sync()

	assert.Equal(t, []string{"Task 2"}, w.Rows("SELECT *, (SELECT count(*) FROM meta.objects) FROM meta.fields"))
	assert.Contains(t, w.Log(), "the table meta.fields was not made by this program")
	w.RequireIdle()
}
