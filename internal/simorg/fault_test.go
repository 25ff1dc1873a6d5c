package simorg

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFaultCatchesOnlyItsRequests(t *testing.T) {
	c := newClient(t)
	trap := c.Inject(Fault{Kind: KindQuery, Object: "account", Skip: 1, Times: 2, Status: 503})
	var statuses []int
	for range 4 {
		assert.Equal(t, 200, c.get(api+"/sobjects/Account/describe").status)
		statuses = append(statuses, c.get(queryPath("SELECT Id FROM Account")).status)
	}
	assert.Equal(t, []int{200, 503, 503, 200}, statuses)
	assert.Equal(t, 2, trap.Fired())
	assert.Equal(t, 8, c.APICalls())

	c.Inject(Fault{Before: func(Request) { c.ExpireTokens() }})
	c.refused(c.get(api+"/limits"), 401, "INVALID_SESSION_ID")
}

func TestBrokenReplies(t *testing.T) {
	c := newClient(t, func(s *Settings) { s.NoGzip = true })
	c.InsertMany("Account", 2, func(int) Values { return Values{"Name": "a\nb"} })
	results := c.jobPath("SELECT Name FROM Account") + "/results"
	const row, whole = "\"a\nb\"\n", "\"Name\"\n\"a\nb\"\n\"a\nb\"\n"
	broken := func(f Fault) (response, error) {
		trap := c.Inject(f)
		defer func() { assert.Equal(t, 1, trap.Fired()) }()
		return c.try("GET", results, nil)
	}
	r, err := broken(Fault{Break: Cut, At: 9})
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Equal(t, whole[:9], r.body)

	r = must(broken(Fault{Break: Short}))
	assert.Equal(t, whole, r.body+row)
	assert.Equal(t, "2", r.header.Get("Sforce-NumberOfRecords"))
	assert.Equal(t, whole, must(broken(Fault{Break: Dribble})).body)

	for kind, jobs := range map[Break]int{Reset: 1, Drop: 0} {
		c.ExpireJobs()
		c.Inject(Fault{Break: kind})
		_, err = c.try("POST", api+"/jobs/query", map[string]string{"operation": "query", "query": "SELECT Id FROM Account"})
		require.Error(t, err)
		assert.Len(t, c.Jobs(), jobs)
	}
}

func TestHeldRepliesWaitForReleaseOrClose(t *testing.T) {
	for _, f := range []Fault{{Hold: true}, {Break: Hang}, {Break: Stall}} {
		c := newClient(t)
		start := func() (*Trap, chan error) {
			trap, done := c.Inject(f), make(chan error, 1)
			go func() {
				_, err := c.try("GET", api+"/sobjects/Account/describe", nil)
				done <- err
			}()
			<-trap.Hit()
			return trap, done
		}
		trap, done := start()
		c.get(api + "/limits")
		assert.Empty(t, done)
		trap.Release()
		require.NoError(t, <-done)

		_, done = start()
		c.Close()
		require.Error(t, <-done)
	}
}

func TestGzipOnlyWhenAsked(t *testing.T) {
	c := newClient(t)
	assert.Equal(t, "gzip", c.get(api+"/limits", "Accept-Encoding", "gzip").header.Get("Content-Encoding"))
	assert.Contains(t, c.get(api+"/limits", "Accept-Encoding", "br").body, "DailyApiRequests")
}
