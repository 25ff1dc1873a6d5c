package fetch

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/simorg"
)

func everyAPI(t *testing.T, test func(t *testing.T, api string)) {
	eachAPI(t, test)
	t.Run(config.APIAuto, func(t *testing.T) { test(t, config.APIAuto) })
}

// requireEachToken reads OauthToken, and requires each of so many rows once.
func (r *rig) requireEachToken(count int) {
	r.t.Helper()
	require.NoError(r.t, r.run(r.task("OauthToken")))
	names := map[string]bool{}
	for _, row := range r.got {
		names[row["AppName"]] = true
	}
	assert.Len(r.t, r.got, count)
	assert.Len(r.t, names, count)
}

func TestACappedObjectWithoutIDsIsReadInSlices(t *testing.T) {
	for name, values := range map[string]func(i int) simorg.Values{
		"many users": func(i int) simorg.Values { return simorg.Values{"UserId": simorg.MakeID("005", i%40)} },
		"one user": func(i int) simorg.Values {
			return simorg.Values{"UserId": simorg.UserID, "CreatedDate": may.Add(time.Duration(i) * time.Minute)}
		},
		"some with no user": func(i int) simorg.Values {
			if i%3 == 0 {
				return simorg.Values{}
			}
			return simorg.Values{"UserId": simorg.UserID}
		},
	} {
		t.Run(name, func(t *testing.T) {
			everyAPI(t, func(t *testing.T, api string) {
				r := newRig(t, api)
				r.Define(simorg.OauthToken())
				r.InsertMany("OauthToken", 3000, func(i int) simorg.Values {
					row := values(i)
					row["AppName"] = fmt.Sprint("app ", i)
					return row
				})
				r.requireEachToken(3000)
				assert.Less(t, r.APICalls(), 30)
			})
		})
	}
}

func TestAKnownCapIsSeenWithoutACount(t *testing.T) {
	r := newRig(t, config.APIAuto)
	r.Define(simorg.OauthToken())
	r.InsertMany("OauthToken", 3000, func(i int) simorg.Values {
		return simorg.Values{"UserId": simorg.MakeID("005", i%40), "AppName": fmt.Sprint("app ", i)}
	})
	trap := r.Inject(simorg.Fault{Kind: simorg.KindCount, Status: 500, Times: simorg.Always})
	r.requireEachToken(3000)
	assert.Equal(t, 2, trap.Fired())
}

func TestACapThatNoSliceEscapesFailsWithBothNumbers(t *testing.T) {
	everyAPI(t, func(t *testing.T, api string) {
		r := newRig(t, api)
		r.Freeze()
		r.Define(simorg.OauthToken())
		r.InsertMany("OauthToken", 3000, nil)
		task := r.task("OauthToken")
		require.ErrorContains(t, r.run(task), "counts 3000 rows, but a query gives 2500")
		assert.Equal(t, []plan.Range{{}}, task.Read.Ranges)
	})
}

func TestACappedObjectWithIDsGivesEachRowOnce(t *testing.T) {
	everyAPI(t, func(t *testing.T, api string) {
		r := newRig(t, api)
		r.ChangeObject("Account", func(o *simorg.Object) { o.RowCap = 500 })
		ids := r.add(1200)
		require.NoError(t, r.run(r.task("Account")))
		assert.Equal(t, ids, r.ids())
	})
}

func TestRowsPurgedAfterTheCountAreNoFailure(t *testing.T) {
	for _, api := range []string{config.APIAuto, config.APIBulk} {
		for name, omit := range map[string][]string{"with Ids": nil, "without": {"Id"}} {
			t.Run(api+" "+name, func(t *testing.T) {
				r := newRig(t, api)
				r.Define(simorg.Object{Name: "Thing", Omit: omit})
				ids := r.InsertMany("Thing", 20, nil)
				trap := r.Inject(simorg.Fault{Kind: simorg.KindCount, Times: 3, After: func(simorg.Request) {
					r.Purge("Thing", ids[0])
					ids = ids[1:]
				}})
				require.NoError(t, r.run(r.task("Thing")))
				assert.Equal(t, 2, trap.Fired())
				assert.GreaterOrEqual(t, len(r.got), len(ids))
			})
		}
	}
}

func TestRowsWithoutIDsThatArePurgedBetweenPagesAreNoFailure(t *testing.T) {
	r := newRig(t, config.APIAuto, pagesOf(4))
	r.Define(simorg.Object{Name: "Thing", Omit: []string{"Id"}})
	ids := r.InsertMany("Thing", 10, nil)
	r.Inject(simorg.Fault{Kind: simorg.KindQueryMore, Before: func(simorg.Request) { r.Purge("Thing", ids...) }})
	require.NoError(t, r.run(r.task("Thing")))
	assert.Len(t, r.got, 4)
}
