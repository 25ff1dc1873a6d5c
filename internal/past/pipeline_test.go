package past

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"source-salesforce/internal/local"
	"source-salesforce/internal/local/localtest"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/simorg"
	"source-salesforce/internal/store"
)

const pipelineAt = "SELECT stagename, amount::BIGINT FROM history.pipeline_at(?) ORDER BY 1"

// deal is an opportunity with its rows of stage history.
type deal struct {
	w      *world
	id     string
	stages []string
}

func newSalesWorld(t *testing.T) *world {
	w := newWorld(t)
	w.Define(simorg.Object{Name: opportunityObject}, simorg.Object{Name: stageHistoryObject, Fields: []simorg.Field{
		{Name: "OpportunityId", Label: "Deal", Type: simorg.Reference, ReferenceTo: []string{opportunityObject}},
		{Name: "StageName", Label: "To Stage"},
		{Name: "Amount", Type: simorg.Currency},
		{Name: "CloseDate", Type: simorg.Date},
		{Name: "Probability", Type: simorg.Percent},
	}})
	return w
}

func (w *world) newDeal(stage string, amount int) *deal {
	d := &deal{w: w, id: w.Insert(opportunityObject, nil)}
	d.move(simorg.Values{"StageName": stage, "Amount": amount})
	return d
}

func (d *deal) move(values simorg.Values) {
	values["OpportunityId"] = d.id
	d.stages = append(d.stages, d.w.Insert(stageHistoryObject, values))
}

func (d *deal) delete() {
	d.w.Delete(opportunityObject, d.id)
	d.w.Delete(stageHistoryObject, d.stages...)
}

func TestThePipelineIsKnownFromBeforeTheFirstSync(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		settings localtest.Settings
		objects  []string
	}{
		"by default":            {},
		"by labels":             {settings: localtest.Settings{"field_names": "label"}},
		"from the stages alone": {objects: []string{stageHistoryObject}},
		"with hard deletes and a history": {settings: localtest.Settings{
			"delete_mode": "hard", "objects": localtest.Settings{stageHistoryObject: localtest.Settings{"history": true}},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if name != "by default" {
				longtest.SkipUnlessAsked(t)
			}
			w := newSalesWorld(t)
			w.Settings = c.settings
			empty := w.Tick()
			moving, deleted := w.newDeal("early", 10), w.newDeal("doomed", 20)
			first := w.Tick()
			// Of two rows in one second the greater Id counts, and so does its null.
			moving.move(simorg.Values{"Id": "008zzzzzzzzzzzzAAA", "StageName": "late"})
			moving.move(simorg.Values{"StageName": "middle", "Amount": 11})
			w.newDeal("new", 30)
			second := w.Tick()
			w.Sync(c.objects...)
			w.Tick()
			deleted.delete()
			third := w.syncAndWait()

			w.Use(func(c *localtest.Client) {
				assert.Empty(t, c.Rows(pipelineAt, empty))
				assert.Equal(t, []string{"doomed 20", "early 10"}, c.Rows(pipelineAt, first))
				assert.Equal(t, []string{"doomed 20", "late <nil>", "new 30"}, c.Rows(pipelineAt, second))
				assert.Equal(t, []string{"late <nil>", "new 30"}, c.Rows(pipelineAt, third))
				assert.Equal(t, []string{"2", "3"}, c.Rows(`SELECT count(*) FROM (VALUES (?::TIMESTAMPTZ), (?)) times(createddate), history.pipeline_at(createddate)
					GROUP BY createddate ORDER BY createddate`, first, second))
				requireRefused(t, c, "the time is null", "FROM history.pipeline_at(NULL)")
			})
			w.RequireIdle()
		})
	}
}

func TestTheOpportunitysOwnRowSaysWhenItWasDeleted(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newSalesWorld(t)
	w.keepHistory(opportunityObject, true)
	restored, trimmed := w.newDeal("restored", 1), w.newDeal("trimmed", 2)
	w.syncAndWait()
	restored.delete()
	w.Purge(stageHistoryObject, trimmed.stages...)
	w.Tick()
	inTheBin := w.syncAndWait()
	w.Undelete(opportunityObject, restored.id)
	w.Undelete(stageHistoryObject, restored.stages...)
	afterwards := w.syncAndWait()

	assert.Equal(t, []string{"trimmed 2"}, w.Rows(pipelineAt, inTheBin))
	assert.Equal(t, []string{"restored 1", "trimmed 2"}, w.Rows(pipelineAt, afterwards))
}

func TestThePipelineIsRefusedWhileItsStagesAreMissing(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newSalesWorld(t)
	w.newDeal("kept", 1)
	doomed := w.newDeal("doomed", 2)
	early := w.Tick()
	w.Sync(opportunityObject)
	w.Use(func(c *localtest.Client) {
		requireRefused(t, c, "sync --objects OpportunityHistory", pipelineAt, early)
	})

	w.Settings["delete_mode"] = "hard"
	w.Sync(stageHistoryObject)
	doomed.delete()
	w.syncAndWait()
	w.Use(func(c *localtest.Client) { requireRefused(t, c, "delete_mode: hard", pipelineAt, early) })

	w.Settings["delete_mode"] = "soft"
	late := w.syncAndWait()
	w.Use(func(c *localtest.Client) {
		requireRefused(t, c, "known only since", pipelineAt, early)
		assert.Equal(t, []string{"kept 1"}, c.Rows(pipelineAt, late))
	})
}

func TestHashedValuesStayInThePipelineAndHashedTimesAreRefused(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newSalesWorld(t)
	w.newDeal("open", 1)
	w.Settings["hash_key"] = "a key that is long enough for the test"
	w.Settings["hash_fields"] = []string{"OpportunityHistory.Amount"}
	at := w.syncAndWait()
	assert.Equal(t, []string{"open 64"}, w.Rows("SELECT stagename, length(amount) FROM history.pipeline_at(?)", at))

	for _, field := range orderingFields {
		w.Path += field
		w.Settings["hash_fields"] = []string{"OpportunityHistory." + field}
		w.Sync()
		w.Use(func(c *localtest.Client) {
			requireRefused(t, c, field+" of OpportunityHistory is hashed", pipelineAt, at)
		})
	}
}

func TestAStageHistoryThatIsNotAllThereIsUnusable(t *testing.T) {
	recent := time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
	for i, c := range []struct {
		change func(*plan.State)
		reason string
	}{
		{func(*plan.State) {}, ""},
		{func(s *plan.State) { s.Selection.Start = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC) }, ""},
		{func(s *plan.State) { s.Unfinished = &plan.Read{Kind: plan.Changes} }, ""},
		{func(s *plan.State) { s.Selection.Start = recent }, "start_date"},
		{func(s *plan.State) { s.Selection.End = recent }, "end_date"},
		{func(s *plan.State) { s.Selection.Where = "Amount > 0" }, "where"},
		{func(s *plan.State) { s.Selection.Scope = "mine" }, "scope"},
		{func(s *plan.State) { s.Through = time.Time{} }, "not all loaded"},
		{func(s *plan.State) { s.Unfinished = &plan.Read{Kind: plan.Gaps} }, "not all loaded"},
		{func(s *plan.State) { delete(s.Fields, "Amount") }, "Amount"},
	} {
		stages := &local.StoredObject{Table: &store.OwnTable{}, State: plan.State{Through: recent, Fields: map[string]string{}}}
		for _, field := range stageFields {
			stages.State.Fields[field] = "string"
			stages.Table.Columns = append(stages.Table.Columns, store.OwnColumn{Name: field})
		}
		c.change(&stages.State)
		reason := unusable(stages, stageLosses{})
		assert.Contains(t, reason, c.reason, fmt.Sprint("case ", i))
		assert.Equal(t, c.reason == "", reason == "", reason)
	}
}

func TestHardDeletesCostThePipelineItsPastUnlessAHistoryKeepsTheStages(t *testing.T) {
	now := time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		before, after stageLosses
		sync          stageSync
	}{
		"soft":                    {sync: stageSync{hasTable: true}},
		"hard":                    {sync: stageSync{hasTable: true, hardDelete: true}, after: stageLosses{Removing: true}},
		"hard, with a history":    {sync: stageSync{hasTable: true, hardDelete: true, keepsHistory: true}, after: stageLosses{InHistory: true}},
		"soft again":              {before: stageLosses{Removing: true}, sync: stageSync{hasTable: true}, after: stageLosses{Until: now}},
		"the history was dropped": {before: stageLosses{InHistory: true}, sync: stageSync{hasTable: true}, after: stageLosses{Until: now}},
		"loaded afresh":           {before: stageLosses{Removing: true, Until: now}},
	} {
		c.sync.start = now
		assert.Equal(t, c.after, c.before.before(c.sync), name)
	}
}
