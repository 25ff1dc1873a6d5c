package fetch

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/simorg"
)

func TestAShortcutThatKeepsFailingIsLeftForTheSlowerWay(t *testing.T) {
	for name, c := range map[string]struct {
		fault     simorg.Fault
		wantFired int
		wantBulk  bool
	}{
		"the count":           {simorg.Fault{Kind: simorg.KindCount, Status: 500}, 2, true},
		"a job's creation":    {simorg.Fault{Kind: simorg.KindJobCreate, Status: 500}, 3, false},
		"a job's field":       {simorg.Fault{Kind: simorg.KindJobCreate, Code: "INVALID_FIELD"}, 1, false},
		"the polls":           {simorg.Fault{Kind: simorg.KindJobPoll, Status: 500}, 5, false},
		"the list of chunks":  {simorg.Fault{Kind: simorg.KindJobPages, Status: 500}, 2, true},
		"the job's downloads": {simorg.Fault{Kind: simorg.KindJobResults, Status: 500}, 5, false},
		"the job's row count": {simorg.Fault{Kind: simorg.KindJobResults, Header: http.Header{"Sforce-Numberofrecords": {"7"}}}, 5, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, config.APIAuto)
			ids := r.add(maxRESTRows + 1)
			c.fault.Times = simorg.Always
			trap := r.Inject(c.fault)
			require.NoError(t, r.run(r.task("Account")))
			assert.Equal(t, ids, r.ids())
			assert.Equal(t, c.wantFired, trap.Fired())
			assert.Equal(t, c.wantBulk, r.Count(simorg.KindQueryMore) == 0)
		})
	}
}

func TestAJobThatTimesOutAndCannotBeSplitGivesWayToREST(t *testing.T) {
	r := newRig(t, config.APIBulk, func(s *simorg.Settings) { s.BulkTimeoutRows = 2 })
	r.Define(simorg.Object{Name: "Thing", Omit: append(simorg.Stamps(), "Id")})
	r.InsertMany("Thing", 5, nil)
	require.NoError(t, r.run(r.task("Thing")))
	assert.Len(t, r.got, 5)
	assert.Equal(t, 1, r.Count(simorg.KindJobCreate))
}

func TestAnOrgWithoutBulkIsNotAskedForEveryObject(t *testing.T) {
	r := newRig(t, config.APIBulk, func(s *simorg.Settings) { s.NoBulk = true })
	r.add(1)
	refusals := r.Inject(simorg.Fault{Kind: simorg.KindJobCreate, Times: simorg.Always})
	for range 6 {
		r.got = nil
		r.requireRead(r.task("Account"))
	}
	assert.Equal(t, 3, refusals.Fired())
}

func TestAnOutageOfBothAPIsFailsAndKeepsTheJob(t *testing.T) {
	r := newRig(t, config.APIBulk)
	r.add(3)
	task := r.task("Account")
	outage := r.Inject(simorg.Fault{Skip: 2, Status: 503, Times: simorg.Always})
	assert.Equal(t, fault.Transient, fault.KindOf(r.run(task)))
	outage.Remove()
	r.requireRead(task)
	assert.Equal(t, 1, r.Count(simorg.KindJobCreate))
}

func TestLongQueriesAreShortenedWhereCompositeCallsFail(t *testing.T) {
	r := newRig(t, config.APIRest)
	ids := r.add(IDsPerQuery)
	for i := range 400 {
		r.AddField("Account", simorg.Field{Name: fmt.Sprintf("F%d_%s__c", i, strings.Repeat("x", 35))})
	}
	trap := r.Inject(simorg.Fault{Kind: simorg.KindComposite, Status: 500, Times: simorg.Always})
	require.NoError(t, r.fetcher.RunIDs(t.Context(), r.task("Account"), ids))
	assert.Equal(t, ids, r.ids())
	assert.Positive(t, trap.Fired())
}
