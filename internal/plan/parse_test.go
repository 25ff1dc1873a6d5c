package plan

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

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
		goal.Destination = Records
		var ranges []Range
		for _, step := range New(state, Table{}, goal).Steps() {
			ranges = append(ranges, step.Read.Ranges...)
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

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"version":1,"synced_through":"2026-03-01T00:00:00Z","unfinished":{"kind":"changes","ranges":[]}}`))
	f.Add([]byte(`{"version":1,"unfinished":{"kind":"backfill","ranges":[{}]}}`))
	f.Add([]byte(`{"slices":[{"start":"2026-03-01","end":"2026-03-09"}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		state, err := Parse(text)
		if err != nil {
			return
		}
		steps := New(state, intact, goalAt(day(10))).Steps()
		require.Nil(t, steps[len(steps)-1].After.Unfinished)
	})
}
