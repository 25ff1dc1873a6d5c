package acceptance

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

// valueCases lists, for each field, what the org holds and the JSON that must come out.
var valueCases = []struct {
	field simorg.Field
	held  []any
	json  []string
}{
	{
		simorg.Field{Name: "V1__c"},
		[]any{"00742", "912345678901234567", "NA", "None", "null", "#N/A"},
		[]string{`"00742"`, `"912345678901234567"`, `"NA"`, `"None"`, `"null"`, `"#N/A"`},
	},
	{simorg.Field{Name: "V2__c"}, []any{"€", "Åre"}, []string{`"€"`, `"Åre"`}},
	{
		simorg.Field{Name: "V3__c", Type: simorg.TextArea, Length: 131072},
		[]any{"a\x00b", "a\r\nb", "a\rb", `a"b\`, "a\u2028b", strings.Repeat("é", 131072)},
		[]string{`"a\u0000b"`, `"a\r\nb"`, `"a\rb"`, `"a\"b\\"`, "\"a\u2028b\"", `"` + strings.Repeat("é", 131072) + `"`},
	},
	{simorg.Field{Name: "V4Int__c", Type: simorg.Int}, []any{simorg.Raw("12.0")}, []string{"12"}},
	{
		simorg.Field{Name: "V4Money__c", Type: simorg.Currency, Precision: 18, Scale: 2},
		[]any{"12.345", simorg.Raw("1.0E7"), "1234567890123456.78"}, []string{"12.345", "10000000", "1234567890123456.78"},
	},
	{simorg.Field{Name: "V5__c", Type: simorg.AnyType}, []any{"Won", 4.5, true, nil}, []string{`"Won"`, `"4.5"`, `"true"`, "null"}},
	{simorg.Field{Name: "V6Date__c", Type: simorg.Date}, []any{"1700-01-01", "4000-12-31"}, []string{`"1700-01-01"`, `"4000-12-31"`}},
	{
		simorg.Field{Name: "V6Time__c", Type: simorg.DateTime},
		[]any{"1700-01-01T00:00:00.000Z", "4000-12-31T00:00:00.000Z"}, []string{`"1700-01-01T00:00:00.000Z"`, `"4000-12-31T00:00:00.000Z"`},
	},
	{simorg.Field{Name: "Clock__c", Type: simorg.Time}, []any{"13:45:00.120Z"}, []string{`"13:45:00.120Z"`}},
	{simorg.Field{Name: "Ratio__c", Type: simorg.Double}, []any{0.00001, -2.5}, []string{"0.00001", "-2.5"}},
}

func (w *world) fillValues() (ids []string) {
	fields := []simorg.Field{{Name: "BillingAddress", Type: simorg.Address}, {Name: "Spot__c", Type: simorg.Location}}
	for _, c := range valueCases {
		fields = append(fields, c.field)
	}
	w.fill("Account", 0, fields...)
	return w.InsertMany("Account", 6, func(i int) simorg.Values {
		values := simorg.Values{}
		if i == 0 {
			values = simorg.Values{"BillingCity": `Åre "N"`, "Spot__Latitude__s": 1.5, "Spot__Longitude__s": 2}
		}
		for _, c := range valueCases {
			if i < len(c.held) {
				values[c.field.Name] = c.held[i]
			}
		}
		return values
	})
}

func TestValuesSurviveBothAPIsAndBothOutputs(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		w := newWorld(t, func(s *simorg.Settings) { s.NoGzip, s.BulkOffsetZone = true, true })
		w.set(settings{"api": api})
		ids := w.fillValues()
		w.configure(airbyte.Incremental)
		// An odd size splits the characters of two and three bytes across reads.
		dribble := w.Inject(simorg.Fault{
			Match: func(r simorg.Request) bool { return r.Kind == simorg.KindQuery || r.Kind == simorg.KindJobResults },
			Break: simorg.Dribble, At: 1001, Times: simorg.Always,
		})
		read := w.read(nil, 0)
		require.Positive(t, dribble.Fired())
		require.Equal(t, api == "bulk", w.Count(simorg.KindJobResults) > 0)
		byID := map[string]record{}
		for _, r := range read.records("Account") {
			byID[r.text("id")] = r
			require.NotContains(t, r, "attributes")
		}
		for _, c := range valueCases {
			for i, want := range c.json {
				require.Equal(t, want, string(byID[ids[i]][strings.ToLower(c.field.Name)]), c.field.Name)
			}
		}
		require.JSONEq(t, `{"latitude":1.5,"longitude":2}`, string(byID[ids[0]]["spot__c"]))
		require.JSONEq(t, `{"city":"Åre \"N\"","country":null,"geocodeAccuracy":null,"latitude":null,"longitude":null,"postalCode":null,"state":null,"street":null}`,
			string(byID[ids[0]]["billingaddress"]))
		require.Equal(t, "null", string(byID[ids[1]]["billingaddress"]))

		w.sync()
		w.requireMirrored("Account")
		require.Equal(t, `Åre "N"`, w.value(`SELECT billingaddress->>'city' FROM account WHERE id = '%s'`, ids[0]))
	})
}

func TestReadPipedToWriteGivesTheTablesOfSync(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.set(settings{"emit_purged": true})
	ids := w.fillValues()
	w.Define(simorg.Object{Name: "CampaignMember", Fields: []simorg.Field{{Name: "Name"}}, Omit: []string{"IsDeleted"}})
	members := w.add("CampaignMember", 3)
	synced, written := w.db, w.db+".written"
	both := func(from states) states {
		w.db = written
		echoed := w.write(w.read(from, 0)).states()
		w.db = synced
		w.sync()
		return echoed
	}
	w.configure(airbyte.Incremental)
	echoed := both(nil)
	w.Update("Account", ids[1], simorg.Values{"V1__c": nil, "Name": "edited"})
	w.Delete("Account", ids[2])
	w.Purge("Account", ids[3])
	w.Delete("CampaignMember", members[0])
	both(echoed)

	for _, query := range []string{
		`SELECT table_schema, table_name, column_name, data_type FROM information_schema.columns WHERE table_schema IN ('main', 'live') ORDER BY ALL`,
		// A tombstone carries the time of the delete as its cursor.
		`SELECT * EXCLUDE (_synced_at, _deleted_at, systemmodstamp), _deleted_at IS NULL FROM account ORDER BY id`,
		`SELECT * EXCLUDE (_synced_at, systemmodstamp) FROM campaignmember ORDER BY id`,
	} {
		w.db = synced
		want := w.query("%s", query)
		w.db = written
		require.Equal(t, want, w.query("%s", query))
	}
	w.requireMirrored("Account", "CampaignMember")
	require.Equal(t, []string{"delete_log", "recycle_bin"}, w.values(`SELECT _deleted_by FROM account WHERE isdeleted AND v1__c IS NOT NULL ORDER BY 1`))
}
