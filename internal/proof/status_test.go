package proof

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/local/localtest"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

func TestAWrongTranslationIsAMismatchUntilItsDefinitionChanges(t *testing.T) {
	w := newWorld(t, 300, employer, simorg.Field{Name: "Odd__c", Formula: "LastName", ComputedAs: "Account.Name"})
	w.load()
	assert.Contains(t, w.listing("Odd__c"), "mismatch: Salesforce gave another value for "+w.contacts[0][:3])
	assert.Equal(t, []string{"id", "employer__c"}, w.viewColumns())

	w.rename(0, "Renamed")
	w.syncAfter(day)
	assert.Zero(t, w.stale("Odd__c"))

	w.ChangeField("Contact", "Odd__c", func(f *simorg.Field) { f.Formula = "Account.Name & ''" })
	w.syncAfter(time.Hour)
	assert.Equal(t, "proved", w.listing("Odd__c"))
	assert.Equal(t, []string{"id", "employer__c", "odd__c"}, w.viewColumns())
}

func TestAParentThatIsEditedDuringTheSyncIsNoMismatch(t *testing.T) {
	w := newWorld(t, 5, employer)
	w.Sync("Account")
	w.rename(0, "Renamed")
	w.Sync("Contact")
	assert.Equal(t, []string{"proved 3"}, w.Rows("SELECT status, rows_checked FROM meta.formulas"))
	w.syncAfter(time.Hour)
	assert.Equal(t, []string{"proved 5"}, w.Rows("SELECT status, rows_checked FROM meta.formulas"))
}

func TestARowThatArrivesLaterCanRefuteAProof(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 5, simorg.Field{Name: "Odd__c", Formula: "LastName", ComputedAs: "LEFT(LastName, 10)"})
	w.load()
	assert.Equal(t, "proved", w.listing("Odd__c"))
	id := w.Insert("Contact", simorg.Values{"LastName": "Featherstonehaugh"})
	w.syncAfter(time.Hour)
	assert.Contains(t, w.listing("Odd__c"), "mismatch: Salesforce gave another value for "+id)
}

func TestASampleThatRefutesAProofHasTheColumnReadEvenAfterAFailure(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 500, employer)
	w.load()
	w.ChangeField("Contact", "Employer__c", func(f *simorg.Field) { f.ComputedAs = "UPPER(Account.Name)" })
	w.Advance(day)
	readsAllRows := func(r simorg.Request) bool {
		return strings.HasPrefix(r.SOQL, "SELECT Id,Employer__c FROM") && !strings.Contains(r.SOQL, "Id IN")
	}
	trap := w.Inject(simorg.Fault{Object: "Contact", Match: readsAllRows, Code: "INVALID_OPERATION", Times: simorg.Always})
	require.Error(t, w.TrySync())
	trap.Remove()
	assert.Equal(t, 500-sampleRows, w.stale("Employer__c"))
	w.syncAfter(time.Minute)
	assert.Zero(t, w.stale("Employer__c"))
	assert.Contains(t, w.listing("Employer__c"), "mismatch")
}

func TestAFormulaWithNoRowIsNotProved(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 0, employer)
	w.load()
	assert.Equal(t, "unproved: no row has been compared yet", w.listing("Employer__c"))
	w.Insert("Contact", simorg.Values{"AccountId": w.accounts[0]})
	w.syncAfter(time.Hour)
	assert.Equal(t, "proved", w.listing("Employer__c"))
}

func TestAnInputThatTheFileLacksIsNamedWithItsRemedy(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for reason, settings := range map[string]localtest.Settings{
		"add Account to --objects or include_objects": {"exclude_objects": []string{"Account"}},
		"block_fields":                  {"block_fields": []string{"Account.Name"}},
		"hash_fields":                   {"hash_fields": []string{"Account.Name"}, "hash_key": "a key that is long enough for a test"},
		"exclude_fields":                {"objects": localtest.Settings{"Account": localtest.Settings{"exclude_fields": []string{"Name"}}}},
		"rows of Account that the file": {"objects": localtest.Settings{"Account": localtest.Settings{"where": "Name = 'Firm 0'"}}},
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t, 5, employer)
			w.Settings = settings
			w.Settings["include_objects"] = []string{"Account", "Contact"}
			w.Settings["only_included"] = true
			w.Sync()
			assert.Regexp(t, "^unsupported: .*"+reason, w.listing("Employer__c"))
			assert.Equal(t, []string{"id"}, w.viewColumns())
		})
	}
}

func TestAParentThatAFilterKeepsOutKeepsTheColumnRead(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 300, simorg.Field{Name: "Area__c", Formula: "Account.Region__c", Computed: true})
	w.Settings["objects"] = localtest.Settings{"Account": localtest.Settings{"where": "Name = 'Firm 1'"}}
	w.load()
	assert.Equal(t, "proved", w.listing("Area__c"), "it is blank with and without the parent")
	w.Update("Account", w.accounts[0], simorg.Values{"Region__c": "North"})
	assert.GreaterOrEqual(t, w.syncAfter(day), 300)
	assert.Zero(t, w.stale("Area__c"))
}

func TestAStandardFieldThatMirrorsAParentsIsAFormula(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 2, simorg.Field{Name: "Email", Type: simorg.Email})
	w.Define(simorg.Object{Name: "Case", Fields: []simorg.Field{
		{Name: "ContactId", Type: simorg.Reference, ReferenceTo: []string{"Contact"}},
		{Name: "ContactEmail", Type: simorg.Email, ComputedAs: "Contact.Email"},
	}})
	w.Insert("Case", simorg.Values{"ContactId": w.contacts[0]})
	w.Settings["field_names"] = "label"
	w.Tick()
	w.Sync("Case", "Contact")
	w.Update("Contact", w.contacts[0], simorg.Values{"Email": "new@example.com"})
	w.syncAfter(time.Hour)
	assert.Equal(t, "proved", w.listing("ContactEmail"))
	assert.Equal(t, []string{"new@example.com"}, w.Rows(`SELECT COLUMNS('(?i)email') FROM live."case"`))
}

func TestWhatTheUserDropsOrTakesIsMendedOrSpared(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 3, employer)
	w.load()
	w.Rows("DROP TABLE meta.formulas; DROP VIEW formulas.contact; CREATE TABLE formulas.contact AS SELECT 1 AS mine")
	w.syncAfter(time.Hour)
	assert.Equal(t, "proved", w.listing("Employer__c"))
	assert.Equal(t, []string{"mine"}, w.viewColumns())

	w.Rows("DROP TABLE formulas.contact")
	w.syncAfter(time.Hour)
	w.Rows("DROP TABLE contact")
	w.syncAfter(time.Hour, "Account")
	assert.Empty(t, w.listing("Employer__c"))
	assert.Empty(t, w.Rows("FROM duckdb_views() WHERE schema_name = 'formulas'"))
}

func TestAFormulaIsProvedOnceTheUserMaySeeItsParents(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 5, employer)
	w.Hide("Account", w.accounts[0])
	w.load()
	assert.Contains(t, w.listing("Employer__c"), "unsupported: it needs rows of Account")
	w.Show("Account", w.accounts[0])
	w.syncAfter(7 * day)
	assert.Equal(t, "proved", w.listing("Employer__c"))
}

func TestANewRuleTakesAwayTheViewOfAnObjectOutsideTheRun(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, 5, employer)
	w.load()
	w.Settings["block_fields"] = []string{"Contact.Employer__c"}
	w.syncAfter(time.Hour, "Account")
	assert.Empty(t, w.Rows("SELECT view_name FROM duckdb_views() WHERE schema_name = 'formulas'"))
}
