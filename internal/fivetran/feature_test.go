package fivetran

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/local/localtest"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

const listViews = "SELECT schema_name || '.' || view_name FROM duckdb_views() WHERE schema_name LIKE 'salesforce%' ORDER BY 1"

func newWorld(t *testing.T) *localtest.World {
	w := localtest.New(t, Feature)
	w.SetClock(time.Date(2021, time.March, 1, 9, 0, 0, 0, time.UTC))
	w.Settings["fivetran_views"] = true
	w.Define(
		simorg.Object{Name: "Order", Fields: []simorg.Field{{Name: "Name"}, {Name: "Pricebook2Id", Label: "Price Book"}, {Name: "Foo_Bar__c"}}},
		simorg.Object{Name: "User", Omit: []string{"IsDeleted"}},
	)
	return w
}

func addOrder(w *localtest.World, name string) string {
	return w.Insert("Order", simorg.Values{"Name": name, "Foo_Bar__c": "first"})
}

func TestViewsHaveFivetransNamesAndFollowTheFields(t *testing.T) {
	w := newWorld(t)
	w.Settings["field_names"] = "label"
	kept, purged := addOrder(w, "kept"), addOrder(w, "purged")
	user := w.Insert("User", nil)
	w.Tick()
	w.Sync()
	w.Tick()
	w.Purge("Order", purged)
	w.Delete("User", user)
	w.AddField("Order", simorg.Field{Name: "FooBar__c"})
	w.Update("Order", kept, simorg.Values{"FooBar__c": "second"})
	w.Tick()
	w.Sync()

	w.Use(func(c *localtest.Client) {
		assert.ElementsMatch(t, []string{
			"id", "name", "pricebook_2_id", "foo_bar_c", "foo_bar_c__2", "is_deleted", "_fivetran_deleted", "_fivetran_synced",
			"created_by_id", "created_date", "last_modified_by_id", "last_modified_date", "system_modstamp",
		}, c.Rows(`SELECT column_name FROM (DESCRIBE salesforce."order")`))
		assert.Equal(t, []string{"kept first second"}, c.Rows(`SELECT name, foo_bar_c, foo_bar_c__2 FROM salesforce."order" WHERE NOT coalesce(is_deleted, false)`))
		assert.Equal(t, []string{"true true"}, c.Rows(`SELECT _fivetran_deleted, _fivetran_synced IS NOT NULL FROM salesforce."user"`))
		assert.Equal(t, []string{"Price Book"}, c.Rows("SELECT comment FROM duckdb_columns() WHERE column_name = 'pricebook_2_id'"))
	})
	w.Tick()
	w.RequireIdle()
}

func TestVersionsNeverOverlapAndADeleteEndsOne(t *testing.T) {
	w := newWorld(t)
	w.Settings["objects"] = localtest.Settings{"order": localtest.Settings{"history": true}}
	id := addOrder(w, "first")
	for _, change := range []func(){
		func() {},
		func() { w.Update("Order", id, simorg.Values{"Name": "second"}) },
		func() { w.Delete("Order", id) },
		func() { w.Undelete("Order", id) },
	} {
		change()
		w.Sync("Order")
		w.Tick()
	}

	w.Use(func(c *localtest.Client) {
		c.Rows("SET TimeZone = 'UTC'")
		assert.Equal(t, []string{
			"first 2021-03-01 09:00:00+00 2021-03-01 09:59:59.999+00 false",
			"second 2021-03-01 10:00:00+00 2021-03-01 11:00:00+00 false",
			"second 2021-03-01 12:00:00+00 9999-12-31 23:59:59+00 true",
		}, c.Rows(`SELECT name, _fivetran_start::VARCHAR, _fivetran_end::VARCHAR, _fivetran_active FROM salesforce_history."order" ORDER BY 2`))
	})
}

func TestThePackagesObjectsAreTakenWhereTheUserMayReadThem(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.Path = filepath.Join(t.TempDir(), "salesforce.duckdb")
	w.Define(simorg.Object{Name: "UserRole", NotReplicateable: true}, simorg.Object{Name: "Product2"}, simorg.Object{Name: "Lead"}, simorg.Object{Name: "Case"})
	w.Settings["exclude_objects"] = []string{"User"}
	refusal := w.Inject(simorg.Fault{Object: "Lead", Times: simorg.Always, Code: "INVALID_TYPE"})
	w.Sync("Order")
	assert.Equal(t, []string{"salesforce.order"}, w.Rows(listViews))
	w.Sync()

	require.Positive(t, refusal.Fired())
	assert.Equal(t, []string{"salesforce.order", "salesforce.product_2", "salesforce.user_role"}, w.Rows(listViews))
	assert.Equal(t, []string{"0"}, w.Rows("SELECT count(*) FROM salesforce.salesforce.product_2"))
}

func TestOnlyOurViewsAreMadeAndDropped(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.Rows(`CREATE SCHEMA salesforce; CREATE VIEW salesforce."user" AS SELECT 'mine'`)
	err := w.TrySync()
	require.ErrorContains(t, err, "the view salesforce.user was not made by this program")
	assert.Equal(t, fault.Config, fault.KindOf(err))
	assert.Equal(t, []string{"salesforce.order", "salesforce.user"}, w.Rows(listViews))

	w.Settings["fivetran_views"] = false
	w.Sync()
	assert.Equal(t, []string{"salesforce.user"}, w.Rows(listViews))
	assert.Equal(t, []string{"mine"}, w.Rows(`FROM salesforce."user"`))
}
