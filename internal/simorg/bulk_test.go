package simorg

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBulkRefusals(t *testing.T) {
	c := sampleOrg(t)
	for soql, want := range map[string]string{
		"SELECT BillingAddress FROM Account": "compound data",
		"SELECT Logo FROM Account":           "Blob field",
		"SELECT COUNT() FROM Account":        "API_ERROR",
		"SELECT Id FROM Account OFFSET 1":    "API_ERROR",
		"SELECT Id FROM ApiEvent":            "INVALIDENTITY",
		"SELECT Nothing FROM Account":        "INVALID_FIELD",
		"SELECT Id FROM ContentDocumentLink": "Implementation restriction",
	} {
		c.refused(c.createJob(soql), 400, want)
	}
	c.SetUsage(Usage{BulkJobs: 10_000})
	c.refused(c.createJob("SELECT Id FROM Account"), 400, "Max bulk v2 query jobs (10000)")
	c.SetUsage(Usage{BulkMB: 976_562})
	c.refused(c.createJob("SELECT Id FROM Account"), 400, "result size stored")
}

func TestTheLifeOfAJob(t *testing.T) {
	c := newClient(t, func(s *Settings) { s.JobPolls = 1 })
	ids := c.InsertMany("Account", 5, nil)
	job := c.jobPath("SELECT Id, Name FROM Account")
	c.Update("Account", ids[0], Values{"Name": "too late"})
	c.refused(c.get(job+"/results"), 400, "InProgress")
	c.refused(c.do("DELETE", job, nil), 400, "not terminated")
	assert.Equal(t, jobRunning, decoded[jobInfo](t, c.get(job)).State)
	assert.Equal(t, 5, *decoded[jobInfo](t, c.get(job)).Processed)

	first := c.get(job + "/results?maxRecords=3")
	assert.Equal(t, first.body, c.get(job+"/results?maxRecords=3").body)
	last := c.get(job + "/results?maxRecords=3&locator=" + first.header.Get("Sforce-Locator"))
	assert.Equal(t, []string{"null", "2"}, []string{last.header.Get("Sforce-Locator"), last.header.Get("Sforce-NumberOfRecords")})
	for _, id := range ids {
		assert.Contains(t, first.body+last.body, `"`+id+`",""`+"\n")
	}
	c.refused(c.get(job+"/results?locator=MQ"), 400, "INVALID_QUERY_LOCATOR")
	c.refused(c.get(strings.Replace(job, "v66", "v65", 1)+"/results"), 409, "version")
	abort := map[string]string{"state": "Aborted"}
	c.refused(c.do("PATCH", job, abort), 400, "INVALIDJOBSTATE")
	assert.Equal(t, 204, c.do("DELETE", job, nil).status)
	c.refused(c.get(job), 404, "NOT_FOUND")

	assert.Equal(t, jobAborted, decoded[jobInfo](t, c.do("PATCH", c.jobPath("SELECT Id FROM Account"), abort)).State)
	c.Inject(Fault{Kind: KindJobCreate, FailJob: "it broke"})
	job = c.jobPath("SELECT Id FROM Account")
	c.FinishJobs()
	assert.Equal(t, "it broke", decoded[jobInfo](t, c.get(job)).ErrorMessage)
	assert.Equal(t, 2, strings.Count(c.get(api+"/jobs/query").body, "V2Query"))
	c.Advance(8 * day)
	assert.Empty(t, c.Jobs())
}

func TestResultPagesInEachShape(t *testing.T) {
	c := newClient(t, func(s *Settings) { s.BulkChunkRows = 2 })
	c.InsertMany("Account", 11, nil)
	job := c.jobPath("SELECT Id FROM Account")
	type links struct {
		ResultChunks   []struct{ ResultLink string }
		NextRecordsURL string
		Done           bool
	}
	first := decoded[links](t, c.get(job+"/resultPages"))
	require.Len(t, first.ResultChunks, 5)
	assert.Equal(t, "2", c.get(api+first.ResultChunks[1].ResultLink).header.Get("Sforce-NumberOfRecords"))
	assert.Equal(t, "5", c.get(api+first.ResultChunks[1].ResultLink+"&maxRecords=5").header.Get("Sforce-NumberOfRecords"))
	last := decoded[links](t, c.get(api+first.NextRecordsURL))
	assert.True(t, last.Done)
	assert.Len(t, last.ResultChunks, 1)

	c.Configure(func(s *Settings) { s.ResultPages = PagesDocumented })
	assert.Contains(t, c.get(job+"/resultPages").body, `{"resultPages":[{"resultUrl":"`+job+"/results?locator=")
	c.Configure(func(s *Settings) { s.ResultPages = PagesAbsent })
	c.refused(c.get(job+"/resultPages"), 404, "NOT_FOUND")
}
