package simorg

import (
	"bytes"
	"encoding/csv"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func selectPage(page []byte) string {
	header, _, _ := bytes.Cut(page, []byte("\n"))
	return "SELECT " + strings.ReplaceAll(string(header), `"`, "") + " FROM Account"
}

func TestTheWorkloadLooksLikeRealData(t *testing.T) {
	c := newClient(t)
	c.DefineWorkload(Workload{Rows: 2000})
	assert.Len(t, c.Fields("Account"), 50)
	page := must(os.ReadFile(must(c.WriteBulkPages(t.TempDir(), "Account", 2000))[0]))
	assert.InDelta(t, workloadRowBytes, len(page)/2000, 15)
	assert.InDelta(t, 4, float64(len(page))/float64(len(compress(page))), 1)
	assert.Equal(t, string(page), c.get(c.jobPath(selectPage(page))+"/results").body)
	assert.Len(t, decoded[queryPage](t, c.get(queryPath(selectPage(page)+" LIMIT 300"))).Records, 300)

	c.DefineWorkload(Workload{Name: "Wide__c", Rows: 1, TextBytes: 2 << 20})
	assert.InEpsilon(t, 2<<20, len(slices.Collect(c.BulkPages("Wide__c", 1))[0]), 0.02)
}

func TestWorkloadPagesAreRenderedOnceAndFollowEdits(t *testing.T) {
	c := newClient(t, func(s *Settings) { s.PageSizes = []int{40} })
	c.DefineWorkload(Workload{Rows: 100})
	read := func() string {
		soql := "SELECT Id, Site FROM Account WHERE SystemModstamp <= " + dateTimeCell(c.Now())
		return strings.Join(c.values(soql+" ORDER BY Id", "Site"), ",") + c.get(c.jobPath(soql)+"/results").body
	}
	first, cached := read(), c.CachedBytes()
	require.Positive(t, cached)
	c.Advance(time.Minute)
	assert.Equal(t, first, read())
	assert.Equal(t, cached, c.CachedBytes())
	for range 2 {
		row, _ := c.Row("Account", c.TouchWorkload("Account", 3)[0])
		assert.Equal(t, 6, strings.Count(read(), row["Site"]))
	}
}

func TestRangesOfABigWorkload(t *testing.T) {
	c := newClient(t)
	c.DefineWorkload(Workload{Rows: 5_000_000})
	touched := c.TouchWorkload("Account", 1000)
	assert.Equal(t, touched, c.values("SELECT Id FROM Account WHERE SystemModstamp >= "+dateTimeCell(c.Now().Add(-time.Hour)), "Id"))
	assert.Equal(t, touched[5:7], c.values("SELECT Id FROM Account WHERE Id IN ('"+touched[6]+"','"+touched[5]+"')", "Id"))
	count := "SELECT COUNT() FROM Account WHERE IsDeleted = false AND (NOT Id < '" + touched[5] + "') AND Id < '" + touched[6] + "'"
	assert.Equal(t, 5000, decoded[queryPage](t, c.get(queryPath(count))).TotalSize)
}

func TestADayInTheCRM(t *testing.T) {
	org := New(t)
	org.Freeze()
	org.DefineCRM(1)
	count := func(list func(string) []string) (n int) {
		for _, object := range org.Objects() {
			if object != opportunityHistory {
				n += len(list(object))
			}
		}
		return n
	}
	before, start := count(org.LiveIDs), org.Now()
	for _, row := range org.Live("Opportunity") {
		require.LessOrEqual(t, row["CreatedDate"], row["SystemModstamp"])
		require.Less(t, row["SystemModstamp"], dateTimeCell(start))
	}
	played := org.PlayDay(2)
	assert.Equal(t, []int{16, 53, 12, 1}, []int{played.Inserted, played.Updated, played.Deleted, played.Purged})
	assert.Equal(t, before+played.Inserted-played.Deleted-played.Purged, count(org.LiveIDs))
	assert.Equal(t, played.Deleted, count(org.BinnedIDs))
	assert.Equal(t, WorkDay, org.Now().Sub(start))
}

func TestTheMutatorRepeatsItselfWhileTheOrgServes(t *testing.T) {
	play := func(reading bool) (actions []Action, rows []Row) {
		c := newClient(t)
		c.Freeze()
		c.SetClock(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
		m, done := c.NewMutator(7), make(chan struct{})
		go func() {
			defer close(done)
			for range 300 {
				actions = append(actions, m.Step())
			}
			m.Settle()
		}()
		for i := 0; reading && i < 20; i++ {
			_, err := csv.NewReader(strings.NewReader(c.get(c.jobPath("SELECT Id, Notes__c FROM Alpha__c") + "/results").body)).ReadAll()
			assert.NoError(t, err)
		}
		<-done
		return actions, c.Live("Alpha__c")
	}
	actions, rows := play(false)
	again, rowsAgain := play(true)
	assert.Equal(t, actions, again)
	assert.Equal(t, rows, rowsAgain)
	kinds := map[string]bool{}
	for _, action := range actions {
		kinds[action.What] = true
	}
	assert.Len(t, kinds, 11)
}

// BenchmarkWarmBulk downloads and discards a workload. WORKLOAD_ROWS sets its size.
func BenchmarkWarmBulk(b *testing.B) {
	rows, err := strconv.Atoi(os.Getenv("WORKLOAD_ROWS"))
	if err != nil {
		rows = 500_000
	}
	org := New(b)
	org.DefineWorkload(Workload{Rows: rows})
	c := &client{org, b, org.NewAccessToken(), &http.Client{}}
	var soql string
	for page := range org.BulkPages("Account", 1) {
		soql = selectPage(page)
		break
	}
	download := func() (size int64) {
		results := c.URL() + c.jobPath(soql) + "/results?maxRecords=50000&locator="
		for locator := ""; locator != "null"; {
			request := must(http.NewRequestWithContext(b.Context(), http.MethodGet, results+locator, nil))
			request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Accept-Encoding": {"gzip"}}
			r, err := c.http.Do(request)
			require.NoError(b, err)
			size += must(io.Copy(io.Discard, r.Body))
			require.NoError(b, r.Body.Close())
			locator = r.Header.Get("Sforce-Locator")
		}
		return size
	}
	start := time.Now()
	b.SetBytes(download())
	cold := time.Since(start)
	for b.Loop() {
		download()
	}
	b.ReportMetric(float64(cold)*float64(b.N)/float64(b.Elapsed()), "cold/warm")
}
