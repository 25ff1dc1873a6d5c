package fetch

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/simorg"
)

const largeJobRows = minOverlappedRows + 1

// largeJob reads the Ids of an object that takes three pages.
func (r *rig) largeJob() Task {
	r.DefineWorkload(simorg.Workload{Name: "Large__c", Rows: largeJobRows})
	task := r.task("Large__c")
	task.Columns = task.Object.KeyAndFields()
	return task
}

func isFirstPage(request simorg.Request) bool { return request.Params.Get("locator") == "" }

func isLaterPage(request simorg.Request) bool { return !isFirstPage(request) }

// onlyIDs makes the task gather its Ids, and nothing else.
func onlyIDs(task *Task) *[]string {
	var ids []string
	task.Rows = func(batch *rows.Batch) error {
		ids = AppendIDs(ids, batch)
		return nil
	}
	return &ids
}

func distinct(ids []string) int { return len(slices.Compact(slices.Sorted(slices.Values(ids)))) }

func TestALargeJobReadsItsNextPageWhileOneIsUnderWay(t *testing.T) {
	r := newRig(t, "bulk")
	task := r.largeJob()
	ids := onlyIDs(&task)
	stalled := r.Inject(simorg.Fault{Kind: simorg.KindJobResults, Match: isFirstPage, Break: simorg.Stall})
	r.Inject(simorg.Fault{Kind: simorg.KindJobResults, Match: isLaterPage, Sent: func(simorg.Request) { stalled.Release() }})
	var saved []int64
	task.Progress = func() error {
		saved = append(saved, task.Read.Ranges[0].Job.Delivered)
		return nil
	}
	require.NoError(t, r.run(task))
	assert.Equal(t, 1, stalled.Fired())
	assert.Len(t, r.Requests(simorg.KindJobResults), 3)
	assert.Equal(t, []int64{0, 50_000, 100_000}, saved)
	assert.Len(t, *ids, largeJobRows)
	assert.Equal(t, largeJobRows, distinct(*ids))
}

func TestProgressStopsBeforeAFailedPageWhateverBecameOfTheOther(t *testing.T) {
	for name, test := range map[string]struct {
		fails     func(simorg.Request) bool
		delivered int64
	}{
		"the earlier page fails": {isFirstPage, 0},
		"the later page fails":   {isLaterPage, 50_000},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "bulk")
			task := r.largeJob()
			ids := onlyIDs(&task)
			cut := r.Inject(simorg.Fault{Kind: simorg.KindJobResults, Match: test.fails, Break: simorg.Cut, Times: simorg.Always})
			require.Error(t, r.run(task))
			require.Positive(t, cut.Fired())
			assert.Equal(t, test.delivered, task.Read.Ranges[0].Job.Delivered)

			cut.Remove()
			task.Read = r.stored(task.Read)
			require.NoError(t, r.run(task))
			assert.Equal(t, largeJobRows, distinct(*ids))
			assert.Len(t, r.Requests(simorg.KindJobCreate), 1)
		})
	}
}

func TestAPageThatEndsElsewhereWhenRetriedSpoilsTheJob(t *testing.T) {
	r := newRig(t, "bulk")
	task := r.largeJob()
	onlyIDs(&task)
	// The cut reply claims one row more than its retry has, so the following page would start a row late.
	misled := r.Inject(simorg.Fault{Kind: simorg.KindJobResults, Match: isFirstPage, Break: simorg.Cut, Header: http.Header{"Sforce-Numberofrecords": {"50001"}}})
	require.ErrorIs(t, r.run(task), salesforce.ErrJobSpoilt)
	assert.Equal(t, 1, misled.Fired())
	assert.Nil(t, task.Read.Ranges[0].Job)
}

func TestALargeJobWhoseFirstPageNeverYieldsARowIsLeftToREST(t *testing.T) {
	r := newRig(t, "bulk")
	task := r.largeJob()
	ids := onlyIDs(&task)
	cut := r.Inject(simorg.Fault{Kind: simorg.KindJobResults, Match: isFirstPage, Break: simorg.Cut, At: 1, Times: simorg.Always})
	require.NoError(t, r.run(task))
	assert.Len(t, r.Requests(simorg.KindJobResults), cut.Fired())
	assert.Len(t, *ids, largeJobRows)
	assert.Equal(t, largeJobRows, distinct(*ids))
}
