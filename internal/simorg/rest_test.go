package simorg

import (
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/shareddata"
)

func TestTheFixedIDsAreValid(t *testing.T) {
	for _, id := range []string{DefaultOrgID, OtherOrgID, UserID, placeholderID, "001B000001LntWlIAJ", "7508Z00000lTqQCQA0"} {
		full, _ := fullID(id[:15])
		assert.Equal(t, full, id)
	}
}

func TestValuesOnBothWires(t *testing.T) {
	c := newClient(t)
	c.Freeze()
	c.SetClock(time.Date(2024, 5, 1, 12, 0, 0, 5e8, time.UTC))
	id := c.Insert("Account", Values{"Name": "a \"b\"\r\n\x00é", "Amount": 1e7, "Staff": Raw("47.0"), "BillingCity": "Oslo", "Any": true})
	r := c.get(queryPath("select name, Amount, Staff, Due, Any, SystemModstamp, BillingAddress from account"))
	assert.Equal(t, `{"totalSize":1,"done":true,"records":[{"attributes":{"type":"Account","url":"`+api+`/sobjects/Account/`+id+`"},`+
		`"Name":"a \"b\"\r\n\u0000é","Amount":1.0E7,"Staff":47.0,"Due":null,"Any":true,"SystemModstamp":"2024-05-01T12:00:00.000+0000",`+
		`"BillingAddress":{"city":"Oslo","country":null,"geocodeAccuracy":null,"latitude":null,"longitude":null,"postalCode":null,"state":null,"street":null}}]}`, r.body)
	assert.Equal(t, "Wed, 01 May 2024 12:00:00 GMT", r.header.Get("Date"))

	csv := c.get(c.jobPath("SELECT Name, Amount, Due, Any, SystemModstamp FROM Account") + "/results")
	assert.Equal(t, `"Name","Amount","Due","Any","SystemModstamp"`+"\n\"a \"\"b\"\"\r\n\x00é\","+`"1.0E7","","true","2024-05-01T12:00:00.000Z"`+"\n", csv.body)

	row := c.Live("Account")[0]
	assert.Equal(t, []string{"10000000", "47", "false"}, []string{row["Amount"], row["Staff"], row["IsDeleted"]})
}

func TestNumbersAreSpelledAsInJava(t *testing.T) {
	for plain, java := range map[string]string{
		"0": "0.0", "1": "1.0", "9999999": "9999999.0", "10000000": "1.0E7", "-99999999": "-9.9999999E7",
		"0.001": "0.001", "0.00012": "1.2E-4", "1234567890123456.78": "1.23456789012345678E15",
	} {
		there, _ := parseDecimal(plain)
		back, _ := parseDecimal(java)
		assert.Equal(t, java, there.java())
		assert.Equal(t, plain, back.plain())
	}
}

func TestACursorIsUnorderedAndNoSnapshot(t *testing.T) {
	c := newClient(t, func(s *Settings) { s.PageSizes = []int{3, 1, 2} })
	ids := c.InsertMany("Account", 20, nil)
	assert.False(t, slices.IsSorted(ids))
	got := c.values("SELECT Id FROM Account", "Id")
	assert.ElementsMatch(t, ids, got)
	assert.NotEqual(t, got, c.values("SELECT Id FROM Account", "Id"))
	pages := c.Requests()
	assert.Equal(t, []int{3, 1, 2, 3}, []int{pages[0].Rows, pages[1].Rows, pages[2].Rows, pages[3].Rows})
	assert.Equal(t, "Account", pages[1].Object)

	slices.Sort(ids)
	first := decoded[queryPage](t, c.get(api+"/query?q=SELECT+Name+FROM+Account+ORDER+BY+Id"))
	c.Update("Account", ids[3], Values{"Name": "newer"})
	assert.Contains(t, c.get(first.NextRecordsURL).body, "newer")
	c.Delete("Account", ids[3])
	assert.Empty(t, decoded[queryPage](t, c.get(first.NextRecordsURL)).Records)
	c.Advance(3 * day)
	c.refused(c.get(first.NextRecordsURL), 400, "INVALID_QUERY_LOCATOR")
}

func TestPageSizesAndBlobs(t *testing.T) {
	c := newClient(t)
	c.InsertMany("Account", 300, func(int) Values { return Values{"Logo": []byte("png")} })
	assert.Len(t, decoded[queryPage](t, c.get(queryPath("SELECT Id FROM Account"), "Sforce-Query-Options", "batchSize=5")).Records, 200)
	page := decoded[queryPage](t, c.get(queryPath("SELECT Logo FROM Account")))
	require.Len(t, page.Records, 1)
	path, _ := page.Records[0]["Logo"].(string)
	assert.Equal(t, "png", c.get(path).body)
}

func TestLimitsOfARequest(t *testing.T) {
	c := newClient(t, func(s *Settings) { s.MaxFields, s.TimeoutRows = 2, 2 })
	c.InsertMany("Account", 3, nil)
	c.refused(c.get(queryPath(strings.Repeat("x", 17_000))), 414, "<h1>Bad Message 414</h1>")
	c.refused(c.get(queryPath(strings.Repeat("x", 16_300))), 431, "<h1>")
	c.refused(c.get(queryPath("SELECT Id, Name, Due FROM Account")), 400, "QUERY_TOO_COMPLICATED")
	c.refused(c.get(queryPath("SELECT Id FROM Account")), 400, "QUERY_TIMEOUT")
	assert.Equal(t, 3, decoded[queryPage](t, c.get(queryPath("SELECT COUNT() FROM Account"))).TotalSize)
	c.refused(c.get("/services/data/v30.0/limits"), 410, "")
	c.refused(c.get("/services/data/v99.0/limits"), 404, "NOT_FOUND")
	assert.Contains(t, c.get("/services/data/").body, `{"label":"Winter '27","url":"/services/data/v68.0"`)
}

func TestTheQuotaRollsOver(t *testing.T) {
	c := newClient(t, func(s *Settings) { s.DailyAPIRequests = 10 })
	c.SetUsage(Usage{APIRequests: 9})
	assert.Equal(t, "api-usage=10/10", c.get(api+"/limits").header.Get("Sforce-Limit-Info"))
	c.refused(c.get(api+"/limits"), 403, "TotalRequests Limit exceeded.")
	c.Advance(25 * time.Hour)
	assert.Contains(t, c.get(api+"/limits").body, `"DailyApiRequests":{"Max":10,"Remaining":9`)
}

func TestSchemaChanges(t *testing.T) {
	c := newClient(t)
	c.Freeze()
	c.Insert("Account", Values{"Staff": 7, "Name": "kept"})
	const describe = api + "/sobjects/Account/describe"
	modified := c.get(describe).header.Get("Last-Modified")
	assert.Equal(t, http.StatusNotModified, c.get(describe, "If-Modified-Since", modified).status)

	c.HideField("Account", "Name", true)
	changed := c.get(describe, "If-Modified-Since", modified)
	assert.Contains(t, changed.body, `"name":"Staff"`)
	assert.NotContains(t, changed.body, `"name":"Name"`)
	c.refused(c.get(queryPath("SELECT Name FROM Account")), 400, "No such column 'Name'")
	c.HideField("Account", "Name", false)
	assert.Equal(t, []string{"kept"}, c.values("SELECT Name FROM Account", "Name"))

	c.ChangeField("Account", "Staff", func(f *Field) { f.Type = Double })
	c.RemoveField("Account", "Name")
	c.AddField("Account", Field{Name: "Name"})
	assert.Contains(t, c.get(queryPath("SELECT Staff, Name FROM Account")).body, `"Staff":7.0,"Name":null`)
	c.HideObject("Account", true)
	c.refused(c.get(describe), 404, "NOT_FOUND")
}

func TestRecordedDescribesAreServedAndQueryable(t *testing.T) {
	c := newClient(t)
	for _, file := range []string{"Account", "Task", "Attachment", "Whizbang_many_types"} {
		raw := must(os.ReadFile(shareddata.Path(t, "recordings/describe/"+file+".json")))
		name := c.DefineRecorded(raw)
		assert.Equal(t, string(raw), c.get(api+"/sobjects/"+name+"/describe").body)
		var names []string
		for _, f := range c.Fields(name) {
			names = append(names, f.Name)
		}
		id := c.Insert(name, nil)
		assert.Equal(t, []string{id}, c.values("SELECT "+strings.Join(names, ",")+" FROM "+name, "Id"))
	}
	c.SetGlobalDescribe(must(os.ReadFile(shareddata.Path(t, "recordings/describe/global.json"))))
	assert.Len(t, decoded[globalDescription](t, c.get(api+"/sobjects")).Objects, 787)
}

func TestFieldDefinitionAndOrganization(t *testing.T) {
	c := newClient(t)
	const soql = "SELECT QualifiedApiName, EntityDefinition.QualifiedApiName FROM FieldDefinition"
	const indexed = soql + " WHERE EntityDefinition.QualifiedApiName IN ('Account', 'Nothing') AND IsIndexed = true"
	c.refused(c.get(queryPath(soql)), 400, "MALFORMED_QUERY")
	names := c.values(indexed, "QualifiedApiName")
	assert.Contains(t, names, "SystemModstamp")
	assert.NotContains(t, names, "LastModifiedDate")
	c.Configure(func(s *Settings) { s.RefuseFieldDefinition = true })
	c.refused(c.get(queryPath(indexed)), 400, "INVALID_TYPE")
	assert.Equal(t, []string{c.ID()}, c.values("SELECT Id FROM Organization", "Id"))
}

func TestTheLifeOfADeletedRow(t *testing.T) {
	c := newClient(t)
	start := time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	c.Freeze()
	c.SetClock(start.Add(30 * time.Second))
	var kinds []ChangeKind
	ids := c.InsertMany("Account", 5, nil)
	defer c.Watch(func(change Change) { c.Row(change.Object, change.ID); kinds = append(kinds, change.Kind) })()
	c.Delete("Account", ids[0], ids[1])
	c.Undelete("Account", ids[1])
	c.Purge("Account", ids[2])
	c.Vanish("Account", ids[3])
	commit := c.DeleteLate("Account", ids[4])
	c.Advance(5 * time.Minute)
	deleted := func(end time.Time) response {
		return c.get(api + "/sobjects/Account/deleted/?" + url.Values{"start": {start.Format(time.RFC3339)}, "end": {end.Format(time.RFC3339)}}.Encode())
	}
	type log struct {
		DeletedRecords    []deletedRecord
		LatestDateCovered string
	}
	c.refused(deleted(start.Add(59*time.Second)), 400, "INVALID_REPLICATION_DATE")
	got := decoded[log](t, deleted(c.Now()))
	assert.Len(t, got.DeletedRecords, 2)
	assert.Equal(t, "2026-03-01T10:00:00.000+0000", got.LatestDateCovered)
	commit()
	got = decoded[log](t, deleted(c.Now()))
	assert.Len(t, got.DeletedRecords, 3)
	assert.Equal(t, "2026-03-01T10:05:00.000+0000", got.LatestDateCovered)
	assert.ElementsMatch(t, []string{ids[0], ids[4]}, c.BinnedIDs("Account"))
	assert.Equal(t, []ChangeKind{Deleted, Deleted, Undeleted, Deleted, Deleted, Deleted}, kinds)
	c.Configure(func(s *Settings) { s.DeletedIDLimit = 2 })
	c.refused(deleted(c.Now()), 400, "EXCEEDED_ID_LIMIT")

	c.Advance(16 * day)
	assert.Empty(t, decoded[log](t, deleted(c.Now())).DeletedRecords)
	assert.Equal(t, []string{ids[1]}, c.values("SELECT Id FROM Account", "Id"))
	c.Advance(16 * day)
	c.refused(deleted(c.Now()), 400, "more than 30 days ago")
}

func TestALateInsertKeepsItsStamp(t *testing.T) {
	c := newClient(t)
	c.Freeze()
	stamp := dateTimeCell(c.Now())
	id, commit := c.InsertLate("Account", nil)
	c.Advance(time.Hour)
	assert.Empty(t, c.values("SELECT Id FROM Account", "Id"))
	commit()
	assert.Equal(t, []string{id}, c.values("SELECT Id FROM Account WHERE SystemModstamp = "+stamp, "Id"))
}
