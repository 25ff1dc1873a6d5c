package acceptance

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/shareddata"
	"source-salesforce/internal/simorg"
)

func streamNames(streams []airbyte.Stream) (names []string) {
	for _, stream := range streams {
		names = append(names, stream.Name)
	}
	return names
}

func properties(t *testing.T, stream airbyte.Stream) map[string]airbyte.Hints {
	t.Helper()
	return decode[struct{ Properties map[string]airbyte.Hints }](t, string(stream.JSONSchema)).Properties
}

func (w *world) tables() []string {
	return w.values(`SELECT table_name FROM information_schema.tables WHERE table_schema = 'main' ORDER BY 1`)
}

func TestFiltersAndPatterns(t *testing.T) {
	w := newWorld(t)
	w.Define(simorg.Object{Name: "Account"}, simorg.Object{Name: "ApexClass"}, simorg.Object{Name: "Thing__c"}, simorg.Object{Name: "Vote"},
		simorg.Object{Name: "Name", NotQueryable: true}, simorg.HistoryObject("Account"), simorg.ShareObject("Account"), simorg.FeedObject("Account"))
	for want, given := range map[string]settings{
		"Account AccountFeed AccountHistory ApexClass Thing__c":              {},
		"Account ApexClass Thing__c":                                         {"object_filter": "auto"},
		"Account Thing__c":                                                   {"object_filter": "comprehensive"},
		"Account AccountFeed AccountHistory AccountShare ApexClass Thing__c": {"object_filter": "minimal"},
		"Account AccountShare":                                               {"include_objects": []string{"ACC*"}, "exclude_objects": []string{"*feed", "*History"}, "only_included": true},
		"ApexClass Thing__c":                                                 {"streams_criteria": []settings{{"criteria": "ends with", "value": "__C"}, {"criteria": "exacts", "value": "apexclass"}}},
	} {
		w.set(given)
		require.ElementsMatch(t, strings.Fields(want), streamNames(w.discover()))
	}
}

func TestTheRecordedGlobalDescribeIsAccountedFor(t *testing.T) {
	w := newWorld(t)
	global, err := os.ReadFile(shareddata.Path(t, "recordings/describe/global.json"))
	require.NoError(t, err)
	w.SetGlobalDescribe(global)
	w.set(settings{"object_filter": "minimal"})
	discover := w.run("discover", "--config", w.config).transcribe(0)
	offered := streamNames(discover.only("CATALOG").Catalog.Streams)
	accounted := slices.Clone(offered)
	for _, m := range discover.messages {
		if m.Log != nil && strings.HasPrefix(m.Log.Message, "Left out because ") {
			accounted = append(accounted, strings.Split(m.Log.Message[strings.LastIndex(m.Log.Message, ": ")+2:], ", ")...)
		}
	}
	require.Len(t, accounted, 787)
	require.Subset(t, offered, []string{"Account", "ContentDocumentLink", "LoginHistory", "AccountShare"})
	for _, unreadable := range []string{"Vote", "IdeaComment", "FieldDefinition", "EntityDefinition", "UserRecordAccess", "ContentFolderItem", "AccountChangeEvent", "OpenActivity"} {
		require.NotContains(t, offered, unreadable)
	}
}

func TestEveryRecordedDescribeGivesASchemaAndATable(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	paths, err := filepath.Glob(shareddata.Path(t, "recordings/describe/*.json"))
	require.NoError(t, err)
	require.Greater(t, len(paths), 10)
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "global.json") }) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			w := newWorld(t)
			describe, err := os.ReadFile(path)
			require.NoError(t, err)
			envelope := decode[struct {
				CompositeResponse []struct{ Body json.RawMessage }
			}](t, string(describe))
			if len(envelope.CompositeResponse) > 0 {
				describe = envelope.CompositeResponse[0].Body
			}
			name := w.DefineRecorded(describe)
			w.Insert(name, nil)
			w.set(settings{"object_filter": "minimal"})
			stream := w.discover()[0]
			schema := compileSchema(t, untyped(t, string(stream.JSONSchema)), "")
			data, err := json.Marshal(w.readAll().records(name)[0])
			require.NoError(t, err)
			require.NoError(t, schema.Validate(untyped(t, string(data))))
			w.sync()
			require.Len(t, properties(t, stream), len(decode[struct{ Fields []json.RawMessage }](t, string(describe)).Fields))
			require.Subset(t, slices.Collect(maps.Keys(w.query(`FROM "%s"`, name)[0])), slices.Collect(maps.Keys(properties(t, stream))))
		})
	}
}

func TestDiscoveryOfThreeThousandObjectsIsBatched(t *testing.T) {
	w := newWorld(t)
	for i := range 3000 {
		w.Define(simorg.Object{Name: fmt.Sprintf("Thing%d__c", i), Omit: simorg.Stamps()[1:]})
	}
	w.run("discover", "--config", w.config).exits(0).says("Discovered 3000 objects")
	require.LessOrEqual(t, w.APICalls(), 3*45)
}

func TestSchemasCarryTheirHints(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 0, simorg.Field{Name: "Key__c", Length: 20, Indexed: true}, simorg.Field{Name: "Flag__c", Type: simorg.Boolean}, score,
		simorg.Field{Name: "BillingAddress", Type: simorg.Address}, simorg.Field{Name: "Noise__c"})
	hints := properties(t, w.discover()[0])
	require.Equal(t, airbyte.Hints{SalesforceType: "string", ColumnLength: 20, Indexed: true, Description: hints["key__c"].Description}, hints["key__c"])
	require.Equal(t, 256, hints["flag__c"].ColumnLength)
	require.Subset(t, slices.Collect(maps.Keys(hints)), []string{"billingaddress", "billingcity", "score__c", "noise__c"})

	w.Configure(func(s *simorg.Settings) { s.RefuseFieldDefinition = true })
	w.set(settings{"compound_fields": "flatten", "skip_formula_fields": true, "objects": settings{"account": settings{"exclude_fields": []string{"noise__C"}}}})
	fewer := properties(t, w.discover()[0])
	require.False(t, fewer["key__c"].Indexed)
	require.Contains(t, fewer, "billingcity")
	require.Len(t, fewer, len(hints)-3)
}

func TestLabelsAreUniqueAndOutliveAnEdit(t *testing.T) {
	w := newWorld(t)
	w.set(settings{"field_names": "label"})
	w.Define(simorg.Object{Name: "Deal__c", Label: `Big "Deal"`, Fields: []simorg.Field{{Name: "A__c", Label: "Size; DROP"}, {Name: "B__c", Label: "size; drop"}}})
	id := w.Insert("Deal__c", simorg.Values{"A__c": "a", "B__c": "b"})
	w.configure(airbyte.Incremental)
	w.sync()
	w.ChangeField("Deal__c", "A__c", func(f *simorg.Field) { f.Label = "Other" })
	w.ChangeObject("Deal__c", func(o *simorg.Object) { o.Label = "Other" })
	w.Update("Deal__c", id, simorg.Values{"A__c": "edited"})
	w.sync()
	require.Equal(t, "edited b", w.value(`SELECT "Size; DROP" || ' ' || "size; drop (B__c)" FROM live."Big ""Deal"""`))
	require.Len(t, w.tables(), 1)
	require.Equal(t, "edited", w.read(nil, 0).records("Deal__c")[0].text("Size; DROP"))
}

func TestRowsFollowTheirFilter(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	where := func(condition string) { w.set(settings{"objects": settings{"Account": settings{"where": condition}}}) }
	live := func() []string { return w.values(`SELECT name FROM live.account ORDER BY 1`) }
	ids := w.fill("Account", 10)
	where("Name = 'row 0' OR Name = 'row 1'")
	w.sync()
	require.Equal(t, []string{"row 0", "row 1"}, live())
	w.Update("Account", ids[0], simorg.Values{"Name": "other"})
	require.EqualValues(t, 1, w.verify(0)[0].Pending)
	w.sync()
	require.Equal(t, "filter", w.deletedBy("account", ids[0]))
	where("Name != null")
	w.sync()
	w.requireMirrored("Account")
	where("Name = 'row 5'")
	w.sync()
	require.Equal(t, []string{"row 5"}, live())
	where("Name = 'x') OR (Name != null")
	w.local("sync").exits(exitConfig).says("where")
}

func TestAnEarlierStartDateReadsTheGap(t *testing.T) {
	w := newWorld(t)
	old := w.fill("Account", 2)
	w.Advance(10 * day)
	w.set(settings{"start_date": w.Now().Add(-2 * day).Format(time.DateOnly)})
	w.add("Account", 3)
	first := w.readAll()
	w.sync()
	require.Len(t, first.ids("Account"), 3)
	w.set(nil)
	require.ElementsMatch(t, old, w.read(first.states(), 0).ids("Account"))
	w.sync()
	w.requireMirrored("Account")
}

func TestScopeAppliesWhereItIsSupported(t *testing.T) {
	w := newWorld(t)
	w.set(settings{"scope": "mine"})
	w.Define(simorg.Object{Name: "Lead", Scopes: []string{"mine"}, Fields: []simorg.Field{{Name: "OwnerId", Type: simorg.Reference}}})
	mine := w.Insert("Lead", simorg.Values{"OwnerId": simorg.UserID})
	w.Insert("Lead", simorg.Values{"OwnerId": simorg.MakeID("005", 2)})
	w.fill("Account", 2)
	read := w.readAll()
	require.Equal(t, []string{mine}, read.ids("Lead"))
	w.requireRead(read, "Account")
}

func TestAChosenCursorMissesNoEmptyValue(t *testing.T) {
	w := newWorld(t)
	w.set(settings{"objects": settings{"Account": settings{"cursor": "Changed__c"}}})
	w.fill("Account", 2, simorg.Field{Name: "Changed__c", Type: simorg.Date})
	w.sync()
	w.Insert("Account", simorg.Values{"Changed__c": w.Now().Format(time.DateOnly)})
	w.Insert("Account", nil)
	w.sync()
	w.requireMirrored("Account")
}

func TestAwkwardObjectsAllSync(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.set(settings{"object_filter": "minimal"})
	name := []simorg.Field{{Name: "Name"}}
	w.Define(simorg.HistoryObject("Account"), simorg.ShareObject("Account"), simorg.EventStoreObject("ApiEvent"), simorg.ContentDocumentLink(),
		simorg.Object{Name: "NoCursor__c", Fields: name, Omit: simorg.Stamps()}, simorg.Object{Name: "NoID__c", Fields: name, Omit: []string{"Id"}},
		simorg.Object{Name: "Placeholder", Fields: name, PlaceholderID: true})
	documents := w.fill("ContentDocument", 450)
	links := w.InsertMany("ContentDocumentLink", 450, func(i int) simorg.Values { return simorg.Values{"ContentDocumentId": documents[i]} })
	keyless := []string{"ApiEvent", "NoID__c", "Placeholder"}
	for round := range 2 {
		for _, object := range append(keyless, "AccountHistory", "AccountShare", "NoCursor__c") {
			w.InsertMany(object, 3, nil)
		}
		w.Vanish("ContentDocumentLink", links[round])
		w.Vanish("NoCursor__c", w.LiveIDs("NoCursor__c")[0])
		w.sync()
		w.requireMirrored("AccountHistory", "AccountShare", "NoCursor__c", "ContentDocumentLink")
		for _, object := range keyless {
			require.Equal(t, fmt.Sprint(3*round+3), w.value(`SELECT count(*) FROM %s`, object))
		}
	}
	w.verify(0)
	w.configure(airbyte.FullRefresh)
	read := w.read(nil, 0)
	w.requireRead(read, "ContentDocumentLink")
	require.Len(t, read.records("Placeholder"), 6)
}

func TestBlobsCostACallARowOnlyWhenAskedFor(t *testing.T) {
	w := newWorld(t)
	w.fill("Attachment", 0, simorg.Field{Name: "Body", Type: simorg.Base64})
	w.InsertMany("Attachment", 5, func(int) simorg.Values { return simorg.Values{"Body": []byte("x")} })
	built := w.readAll().records("Attachment")
	require.Zero(t, w.Count(simorg.KindQueryMore))
	w.set(settings{"objects": settings{"Attachment": settings{"query_blobs": true}}})
	require.Equal(t, built, w.readAll().records("Attachment"))
	require.Equal(t, 4, w.Count(simorg.KindQueryMore))
}

func TestWhichObjectsASyncTakes(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.Define(simorg.ShareObject("Account"))
	for _, object := range []string{"Account", "Asset", "Contact"} {
		w.fill(object, 1)
	}
	w.local("sync", "--objects", "Acount").exits(exitConfig).says(`"Acount"`)
	require.NoFileExists(t, w.db)
	w.sync("--objects", "a*, accountshare")
	w.InsertMany("AccountShare", 1, nil)
	w.sync()
	require.Equal(t, []string{"account", "accountshare", "asset"}, w.tables())
	w.requireMirrored("AccountShare")
	w.set(settings{"include_objects": []string{"Account"}})
	w.sync()
	require.Contains(t, w.tables(), "contact")

	w.set(nil)
	w.db += "2"
	w.sync()
	w.fill("Lead", 1)
	w.sync("--objects", "Account")
	require.NotContains(t, w.tables(), "lead")
	w.tamper(`DROP VIEW live.asset; DROP TABLE asset`)
	w.sync()
	w.requireMirrored("Lead", "Asset")
}
