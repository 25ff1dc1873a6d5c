package fetch

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/simorg"
)

func inJapanese(s *simorg.Settings) { s.Japanese = true }

func (r *rig) demandLimit() {
	r.ChangeObject("Account", func(o *simorg.Object) { o.NeedsLimit = true })
}

func TestAnObjectThatDemandsALimitIsPagedByID(t *testing.T) {
	for _, api := range []string{config.APIAuto, config.APIRest, config.APIBulk} {
		t.Run(api, func(t *testing.T) {
			r := newRig(t, api, simorg.OrdinaryUser, inJapanese)
			r.demandLimit()
			ids := r.add(2300)
			require.NoError(t, r.run(r.task("Account")))
			assert.Equal(t, ids, r.ids())
			assert.LessOrEqual(t, r.APICalls(), 6)

			r.got = nil
			require.NoError(t, r.fetcher.RunIDs(t.Context(), r.task("Account"), ids[:1500]))
			assert.Equal(t, ids[:1500], r.ids())
			for _, query := range r.Queries("Account") {
				assert.Contains(t, query, "LIMIT 1000", "the trial is made once")
			}
		})
	}
}

func TestAWideObjectThatDemandsALimitIsJoinedToo(t *testing.T) {
	r := newRig(t, config.APIAuto, simorg.OrdinaryUser, func(s *simorg.Settings) { s.MaxFields = 6 })
	r.demandLimit()
	r.add(1100)
	r.requireRead(r.task("Account"))
}

func TestARefusalThatNoLimitMendsIsReturnedAsItCame(t *testing.T) {
	for object, message := range map[string]string{"FeedItem": "filter by Id", "EntitySubscription": "LIMIT is specified"} {
		t.Run(object, func(t *testing.T) {
			r := newRig(t, config.APIAuto, simorg.OrdinaryUser)
			r.Define(simorg.Object{Name: object})
			r.InsertMany(object, 3, nil)
			task := r.task(object)
			task.Probed = r.fetcher.client.Prefetch(t.Context(), []string{r.fetcher.Probe(task)})[0]
			err := r.run(task)
			refusal, ok := errors.AsType[*salesforce.APIError](err)
			require.True(t, ok, err)
			assert.Contains(t, refusal.Message, message)
			assert.Equal(t, fault.Config, fault.KindOf(err))
			assert.Empty(t, r.got)

			r.Configure(func(s *simorg.Settings) { s.NoViewAllData = false })
			r.requireRead(r.task(object))
		})
	}
}

func TestAnObjectThatCannotBePagedIsReadInSinglePages(t *testing.T) {
	for name, object := range map[string]simorg.Object{
		"by Id":        {Name: "Thing", NoPaging: true, Fields: []simorg.Field{{Name: "Name"}}},
		"by DurableId": {Name: "Thing", NoPaging: true, PlaceholderID: true, Omit: simorg.Stamps(), Fields: []simorg.Field{{Name: "Name"}, {Name: "DurableId"}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, config.APIAuto, pagesOf(250))
			r.Define(object)
			r.InsertMany("Thing", 1100, func(i int) simorg.Values {
				values := simorg.Values{}
				for _, field := range object.Fields {
					values[field.Name] = fmt.Sprint("Thing", i)
				}
				return values
			})
			r.requireRead(r.task("Thing"))
			assert.Less(t, r.APICalls(), 80)
		})
	}
}

func TestAnObjectThatCannotBePagedOrDividedFailsWithItsRefusal(t *testing.T) {
	r := newRig(t, config.APIAuto, pagesOf(10))
	r.Define(simorg.Object{Name: "Thing", NoPaging: true, Omit: append(simorg.Stamps(), "Id", "CreatedById", "LastModifiedById")})
	r.InsertMany("Thing", 30, nil)
	err := r.run(r.task("Thing"))
	assert.True(t, salesforce.IsUnpageable(err), err)
	assert.Empty(t, r.got)
}
