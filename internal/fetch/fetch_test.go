package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/simorg"
)

var errStop = errors.New("the caller stopped")

func eachAPI(t *testing.T, test func(t *testing.T, api string)) {
	for _, api := range []string{config.APIRest, config.APIBulk} {
		t.Run(api, func(t *testing.T) { test(t, api) })
	}
}

func TestARangeIncludesItsStartAndNotItsEnd(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		r := newRig(t, api)
		var ids []string
		for second := range 4 {
			ids = append(ids, r.Insert("Account", simorg.Values{"SystemModstamp": may.Add(time.Duration(second) * time.Second)}))
		}
		task := r.task("Account")
		task.Read.Ranges = []plan.Range{{From: may.Add(time.Second), To: may.Add(3 * time.Second)}}
		require.NoError(t, r.run(task))
		assert.ElementsMatch(t, ids[1:3], r.ids())
		assert.Equal(t, api == config.APIBulk, r.Count(simorg.KindJobCreate) == 1)
	})
}

func TestAReadResumesFromEveryProgress(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		r := newRig(t, api, pagesOf(3))
		r.add(10)
		task := r.task("Account")
		type checkpoint struct {
			read *plan.Read
			rows []simorg.Row
		}
		var checkpoints []checkpoint
		task.Progress = func() error {
			checkpoints = append(checkpoints, checkpoint{r.stored(task.Read), slices.Clone(r.got)})
			return nil
		}
		r.requireRead(task)
		require.GreaterOrEqual(t, len(checkpoints), 3)

		for _, saved := range checkpoints {
			resumed := r.task("Account")
			resumed.Read = saved.read
			r.got = saved.rows
			r.requireRead(resumed)
			assert.Zero(t, r.Count(simorg.KindJobCreate), "a saved job is reused")
		}
	})
}

func TestRowsThatTheCallerRefusedAreStillToBeRead(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		r := newRig(t, api, pagesOf(3))
		r.add(10)
		task := r.task("Account")
		failing := task
		failing.Rows = func(batch *rows.Batch) error {
			if len(r.got) >= 6 {
				return errStop
			}
			return task.Rows(batch)
		}
		require.ErrorIs(t, r.run(failing), errStop)
		r.requireRead(task)
	})
}

func TestASavedJobIsReplacedWhenItIsGoneOrForAnotherQuery(t *testing.T) {
	for name, change := range map[string]func(*rig, *Task){
		"expired":      func(r *rig, _ *Task) { r.ExpireJobs() },
		"a new filter": func(_ *rig, task *Task) { task.Selection.Where = "Name != null" },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, config.APIBulk, pagesOf(3))
			r.add(10)
			task := r.task("Account")
			task.Progress = func() error {
				if len(r.got) > 0 {
					return errStop
				}
				return nil
			}
			require.ErrorIs(t, r.run(task), errStop)
			change(r, &task)
			task.Progress = nil
			r.got = nil
			r.requireRead(task)
			assert.Equal(t, 2, r.Count(simorg.KindJobCreate))
		})
	}
}

func TestALargeJobIsReadInChunks(t *testing.T) {
	r := newRig(t, config.APIAuto, func(s *simorg.Settings) { s.BulkChunkRows = 2000 })
	ids := r.add(maxRESTRows + 1)
	require.NoError(t, r.run(r.task("Account")))
	assert.Equal(t, ids, r.ids())
	assert.Positive(t, r.Count(simorg.KindJobPages))
	assert.Equal(t, 6, r.Count(simorg.KindJobResults))
}

func TestAnEmptyRangeCostsOneCount(t *testing.T) {
	r := newRig(t, config.APIBulk)
	r.requireRead(r.task("Account"))
	assert.Equal(t, 1, r.Count(simorg.KindCount))
	assert.Equal(t, 1, r.APICalls())
}

func TestPassingTroubleNeitherLosesNorRepeatsARow(t *testing.T) {
	for name, c := range map[string]struct {
		api   string
		fault simorg.Fault
	}{
		"a REST page is cut":       {config.APIRest, simorg.Fault{Kind: simorg.KindQueryMore, Break: simorg.Cut}},
		"the cursor is lost":       {config.APIRest, simorg.Fault{Kind: simorg.KindQueryMore, Code: "INVALID_QUERY_LOCATOR"}},
		"a REST page lacks a row":  {config.APIRest, simorg.Fault{Kind: simorg.KindQueryMore, Rewrite: withoutFirstRecord}},
		"a Bulk page is cut":       {config.APIBulk, simorg.Fault{Kind: simorg.KindJobResults, Skip: 1, Break: simorg.Cut}},
		"a Bulk page lacks a row":  {config.APIBulk, simorg.Fault{Kind: simorg.KindJobResults, Break: simorg.Short}},
		"the job is refused":       {config.APIBulk, simorg.Fault{Kind: simorg.KindJobCreate, Code: "INVALIDENTITY"}},
		"every job times out":      {config.APIBulk, simorg.Fault{Kind: simorg.KindJobCreate, FailJob: "QUERY_TIMEOUT", Times: simorg.Always}},
		"the count is not allowed": {config.APIAuto, simorg.Fault{Kind: simorg.KindCount, Code: "BIG_OBJECT_UNSUPPORTED_OPERATION"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.api, pagesOf(4))
			r.add(14)
			trap := r.Inject(c.fault)
			r.requireRead(r.task("Account"))
			assert.Positive(t, trap.Fired())
		})
	}
}

// withoutFirstRecord drops a row from a REST page, and leaves its announced total.
func withoutFirstRecord(body []byte) []byte {
	var page struct {
		TotalSize int               `json:"totalSize"`
		Done      bool              `json:"done"`
		Next      string            `json:"nextRecordsUrl,omitempty"`
		Records   []json.RawMessage `json:"records"`
	}
	if err := json.Unmarshal(body, &page); err != nil {
		panic(err)
	}
	page.Records = page.Records[1:]
	edited, _ := json.Marshal(page) // It was just decoded.
	return edited
}

func TestAQueryThatAlwaysFallsShortFails(t *testing.T) {
	r := newRig(t, config.APIRest)
	r.add(5)
	trap := r.Inject(simorg.Fault{Kind: simorg.KindQuery, Rewrite: withoutFirstRecord, Times: simorg.Always})
	task := r.task("Account")
	err := r.run(task)
	require.ErrorIs(t, err, errShortfall)
	assert.Equal(t, fault.Transient, fault.KindOf(err))
	assert.Greater(t, trap.Fired(), 1)
	assert.Equal(t, []plan.Range{{}}, task.Read.Ranges, "the missing row is still to be read")
}

func TestARowPurgedDuringAQueryIsNoFailure(t *testing.T) {
	r := newRig(t, config.APIRest, pagesOf(4))
	ids := r.add(10)
	trap := r.Inject(simorg.Fault{Kind: simorg.KindQuery, After: func(simorg.Request) { r.Purge("Account", ids[6]) }})
	r.requireRead(r.task("Account"))
	assert.Equal(t, 1, trap.Fired())
	assert.Len(t, r.got, 9)
}

func TestASlowQueryIsSplit(t *testing.T) {
	for name, apart := range map[string]time.Duration{"by time": time.Hour, "by Id within one second": 0} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, config.APIRest, func(s *simorg.Settings) { s.TimeoutRows = 5 })
			r.InsertMany("Account", 20, func(i int) simorg.Values {
				return simorg.Values{"SystemModstamp": may.Add(time.Duration(i) * apart)}
			})
			r.requireRead(r.task("Account"))
			assert.Equal(t, 400, r.Requests(simorg.KindQuery)[0].Status)
		})
	}
}

func TestAQueryThatNoSplitHelpsFailsWithItsCause(t *testing.T) {
	r := newRig(t, config.APIRest)
	r.add(1)
	trap := r.Inject(simorg.Fault{Kind: simorg.KindQuery, Code: "QUERY_TIMEOUT", Times: simorg.Always})
	task := r.task("Account")
	assert.True(t, salesforce.IsTooLarge(r.run(task)))
	assert.Greater(t, trap.Fired(), 1)
	assert.NotEmpty(t, task.Read.Ranges)
}

func TestAWideRowIsJoinedFromOneVersion(t *testing.T) {
	r := newRig(t, config.APIRest, func(s *simorg.Settings) { s.MaxFields = 8 })
	version := func(text string) simorg.Values {
		values := simorg.Values{}
		for i := range 12 {
			values[fmt.Sprintf("F%d__c", i)] = fmt.Sprint(text, i)
		}
		return values
	}
	for name := range version("") {
		r.AddField("Account", simorg.Field{Name: name})
	}
	ids := r.InsertMany("Account", 5, func(int) simorg.Values { return version("old") })
	// Only the parts after the first name the last Id of their slice.
	betweenParts := r.Inject(simorg.Fault{Kind: simorg.KindQuery, SOQL: "Id <=", Before: func(simorg.Request) {
		r.Advance(time.Minute)
		r.Update("Account", ids[0], version("new"))
		r.Purge("Account", ids[1])
	}})
	r.requireRead(r.task("Account"))
	assert.Equal(t, 1, betweenParts.Fired())
}

func TestPlaceholderIDsAreNotDelivered(t *testing.T) {
	r := newRig(t, config.APIRest)
	r.Define(simorg.Object{Name: "View", PlaceholderID: true})
	r.InsertMany("View", 2, nil)
	require.ErrorIs(t, r.run(r.task("View")), ErrPlaceholderID)
	assert.Empty(t, r.got)
}

func TestRunIDsReadsOnlyThoseRowsAndKeepsTheRead(t *testing.T) {
	r := newRig(t, config.APIBulk)
	wanted := r.add(IDsPerQuery + 5)[:IDsPerQuery+1]
	task := r.task("Account")
	task.Progress = func() error { return errStop }
	require.NoError(t, r.fetcher.RunIDs(t.Context(), task, append([]string{"x') OR Name != ('"}, wanted...)))
	assert.Equal(t, wanted, r.ids())
	assert.Equal(t, 2, r.APICalls())
	assert.Equal(t, []plan.Range{{}}, task.Read.Ranges)
}

func TestLinksAreReadThroughTheirDocuments(t *testing.T) {
	r := newRig(t, config.APIAuto, pagesOf(2))
	r.Define(simorg.Object{Name: "ContentDocument"}, simorg.ContentDocumentLink())
	for _, document := range r.InsertMany("ContentDocument", 5, nil) {
		r.Insert("ContentDocumentLink", simorg.Values{"ContentDocumentId": document})
	}
	r.requireRead(r.task("ContentDocumentLink"))
	assert.Len(t, r.got, 5)
}

func TestOnlyOurJobsAreRemovedEvenAfterAnInterrupt(t *testing.T) {
	r := newRig(t, config.APIBulk)
	r.add(1)
	task := r.task("Account")
	others, err := r.fetcher.client.CreateJob(t.Context(), r.fetcher.Queries(task)[0])
	require.NoError(t, err)
	task.Read.Ranges = []plan.Range{{}, {}}
	require.NoError(t, r.run(task))
	require.Len(t, r.Jobs(), 3)
	kept := r.Jobs()[1].ID

	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	r.fetcher.RemoveJobs(interrupted, []string{kept})
	jobs := r.Jobs()
	require.Len(t, jobs, 2)
	assert.Equal(t, []string{others, kept}, []string{jobs[0].ID, jobs[1].ID})
}
