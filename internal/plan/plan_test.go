package plan

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func day(n int) time.Time { return time.Date(2026, time.March, n, 0, 0, 0, 0, time.UTC) }

func goalAt(now time.Time) Goal {
	return Goal{
		Now: now, Selection: Selection{Cursor: "SystemModstamp"}, Fields: map[string]string{"Id": "id", "Score": "double:1"},
		Derived: []string{"Score"}, Lookback: 10 * time.Minute, FormulaInterval: 30 * 24 * time.Hour, Patchable: true,
	}
}

// run finishes every read of a plan, and returns them with the state as a later run would parse it.
func run(t *testing.T, state *State, goal Goal) ([]Read, *State) {
	t.Helper()
	var reads []Read
	p := New(state, goal)
	for read := p.Next(); read != nil; read = p.Next() {
		reads = append(reads, *read)
		p.Finish()
	}
	parsed, err := Parse(state.JSON())
	require.NoError(t, err)
	return reads, parsed
}

func loaded(t *testing.T, goal Goal) *State {
	t.Helper()
	_, state := run(t, &State{}, goal)
	return state
}

func TestTheNextRunStartsALookbackBeforeTheLastOne(t *testing.T) {
	reads, state := run(t, loaded(t, goalAt(day(1))), goalAt(day(2)))
	require.Equal(t, []Read{{Kind: Changes, Through: day(2), Ranges: []Range{{From: day(1).Add(-10 * time.Minute)}}}}, reads)
	require.Equal(t, day(2), state.Through)
}

func TestAResumedLoadKeepsItsFirstStart(t *testing.T) {
	state := &State{}
	New(state, goalAt(day(1))).Next().Ranges[0].AfterID = "001000000000001AAA"
	reads, _ := run(t, state, goalAt(day(3)))
	require.Equal(t, Read{Kind: Whole, Through: day(1), Ranges: []Range{{AfterID: "001000000000001AAA"}}}, reads[0])
	require.Equal(t, day(1).Add(-10*time.Minute), reads[1].Ranges[0].From)
}

func TestProgressStopsAtTheEarlierOfNowAndTheEndDate(t *testing.T) {
	goal := goalAt(day(5))
	goal.Selection.End = day(6)
	require.Equal(t, day(5), loaded(t, goal).Through)
	goal.Selection.End = day(4)
	require.Equal(t, day(4), loaded(t, goal).Through)
}

func TestChangedSettingsAndFieldsPlanTheReadsThatTheyNeed(t *testing.T) {
	for name, c := range map[string]struct {
		before, after func(*Goal)
		want          []Kind
		sweep         bool
	}{
		"earlier start":  {func(g *Goal) { g.Selection.Start = day(1) }, func(*Goal) {}, []Kind{Gaps, Changes}, false},
		"other filter":   {func(g *Goal) { g.Selection.Where = "A" }, func(g *Goal) { g.Selection.Where = "B" }, []Kind{Whole}, true},
		"first filter":   {func(*Goal) {}, func(g *Goal) { g.Selection.Where = "B" }, []Kind{Changes}, true},
		"other cursor":   {func(*Goal) {}, func(g *Goal) { g.Selection.Cursor = "CreatedDate" }, []Kind{Whole}, true},
		"new field":      {func(*Goal) {}, func(g *Goal) { g.Fields["New"] = "string" }, []Kind{Backfill, Changes}, false},
		"removed field":  {func(g *Goal) { g.Fields["Old"] = "string" }, func(*Goal) {}, []Kind{Changes}, false},
		"new formula":    {func(*Goal) {}, func(g *Goal) { g.Fields["Score"] = "double:2" }, []Kind{Formulas, Changes}, false},
		"every run":      {func(*Goal) {}, func(g *Goal) { g.FormulaInterval = 0 }, []Kind{Formulas, Changes}, false},
		"no patch there": {func(*Goal) {}, func(g *Goal) { g.Fields["New"], g.Patchable = "string", false }, []Kind{Whole}, true},
	} {
		t.Run(name, func(t *testing.T) {
			before, after := goalAt(day(10)), goalAt(day(11))
			c.before(&before)
			c.after(&after)
			reads, state := run(t, loaded(t, before), after)
			var kinds []Kind
			for _, read := range reads {
				kinds = append(kinds, read.Kind)
			}
			require.Equal(t, c.want, kinds)
			require.Equal(t, c.sweep, state.SweepDue)
			require.Equal(t, after.Fields, state.Fields)
		})
	}
}

func TestOtherConnectorsStatesCarryOn(t *testing.T) {
	since := Range{From: day(9).Add(-10 * time.Minute)}
	for text, want := range map[string][]Range{
		`{"SystemModstamp":"2026-03-09T00:00:00.000Z"}`:                        {since},
		`{"LastModifiedDate":"2026-03-09T00:00:00.000+0000"}`:                  {since},
		`{"systemmodstamp":"2026-03-09T01:00:00+01:00"}`:                       {since},
		`{"last_started":"2026-03-09 00:00:00"}`:                               {since},
		`{"slices":[{"start":"2026-03-01T00:00:00.000Z","end":"2026-03-09"}]}`: {since},
		`{"state_type":"date-range","slices":[{"start":"2026-03-07T00:00:00.000Z","end":"2026-03-09T00:00:00.000Z"},
			{"start":"2026-03-02T00:00:00.000Z","end":"2026-03-04T00:00:00.000Z"}]}`: {{From: day(1), To: day(2)}, {From: day(4), To: day(7)}, since},
		`{"__ab_no_cursor_state_message":true}`: {{From: day(1)}},
		`null`:                                  {{From: day(1)}},
	} {
		state, err := Parse(json.RawMessage(text))
		require.NoError(t, err, text)
		goal := goalAt(day(10))
		goal.Selection.Start = day(1)
		reads, _ := run(t, state, goal)
		var ranges []Range
		for _, read := range reads {
			ranges = append(ranges, read.Ranges...)
		}
		require.Equal(t, want, ranges, text)
	}
}

func TestUnusableStatesSayWhy(t *testing.T) {
	for text, want := range map[string]string{
		`[]`:                        "not a JSON object",
		`{"version":99}`:            "version is 99",
		`{"cursor":5}`:              "no known kind",
		`{"SystemModstamp":"soon"}`: `"soon" is not a time`,
		`{"version":1,"unfinished":{"kind":"whole","ranges":[{"after_id":"x' OR Id != '"}]}}`: "no Id",
	} {
		_, err := Parse(json.RawMessage(text))
		require.ErrorContains(t, err, want)
	}
}

// Released states must parse for good; never edit this one.
func TestVersionOneStateOpensWhole(t *testing.T) {
	const stored = `{"version":1,"synced_through":"2026-03-01T00:00:00Z",
		"selection":{"cursor":"SystemModstamp","start_date":"2020-01-01T00:00:00Z","end_date":"2030-01-01T00:00:00Z","where":"A = 1","scope":"mine","skip_deleted":true},
		"fields":{"Id":"id"},"unfinished":{"kind":"backfill","through":"2026-03-02T00:00:00Z","fields":{"New__c":"string"},"ranges":[
		{"from":"2021-01-01T00:00:00Z","to":"2022-01-01T00:00:00Z","after_id":"001000000000001AAA","to_id":"001000000000009AAA","skip_nulls":true,
		"job":{"id":"750000000000001AAA","query":"0badf00d","delivered":5,"locator":"abc","chunks":["d"]}}]},
		"deletes_through":"2026-03-01T00:00:00Z","unstamped":["001000000000001AAA"],"swept_at":"2026-03-01T00:00:00Z","sweep_due":true,"formulas_at":"2026-03-01T00:00:00Z",
		"current_at":"2026-03-01T00:00:01Z","generation":3,"keyless":true,"naming":{"style":"label","table":"Deal","columns":{"Name":"Deal Name"}},"replay_id":"AAE="}`
	state, err := Parse(json.RawMessage(stored))
	require.NoError(t, err)
	require.JSONEq(t, stored, string(state.JSON()))
}
