package local

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/plan"
)

func TestEveryKnownDoubtIsListed(t *testing.T) {
	noon := time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
	refused := &plan.MassDelete{Gone: 6, Live: 10}
	whole := &plan.Read{Kind: plan.Whole}
	// Each wanted Message is a part of the real one.
	for name, c := range map[string]struct {
		state    plan.State
		hasTable bool
		want     []Doubt
	}{
		"none":                     {plan.State{Through: noon}, true, nil},
		"none during a later read": {plan.State{CurrentAt: noon, Unfinished: whole}, true, nil},
		"no table":                 {plan.State{Through: noon, Refused: refused}, false, []Doubt{{Kind: NeverLoaded, Message: "never loaded"}}},
		"unfinished first load":    {plan.State{Unfinished: whole}, true, []Doubt{{Kind: NeverLoaded, Message: "has not finished"}}},
		"several": {
			plan.State{Through: noon, Refused: refused, StaleColumns: map[string]string{"Tier__c": "Tier", "Fax": "fax"}}, true,
			[]Doubt{
				{Kind: RefusedMassDelete, Message: "6 of its 10 live rows"},
				{Kind: StaleColumn, Field: "Fax", Column: "fax", Message: "the field Fax"},
				{Kind: StaleColumn, Field: "Tier__c", Column: "Tier", Message: "the column Tier "},
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			doubts := doubtsOf(c.state, c.hasTable)
			require.Len(t, doubts, len(c.want))
			for i, want := range c.want {
				require.Contains(t, doubts[i].Message, want.Message)
				want.Message = doubts[i].Message
				require.Equal(t, want, doubts[i])
			}
		})
	}
}

func TestAnObjectThatNeverLoadedIsOlderThanAnyAge(t *testing.T) {
	status := Status{Objects: []ObjectStatus{
		{Object: "Fresh", SyncedAt: time.Now()},
		{Object: "Old", SyncedAt: time.Now().Add(-48 * time.Hour)},
		{Object: "Never"},
	}}
	require.Equal(t, []string{"Old", "Never"}, status.OlderThan(24*time.Hour))
}
