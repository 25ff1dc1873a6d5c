package follow

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/pace"
	"source-salesforce/internal/plan"
)

func TestWhatAPollFoundOfAnObject(t *testing.T) {
	then := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	now := then.Add(time.Hour)
	stamped := plan.Selection{Cursor: "SystemModstamp"}
	synced := plan.State{CurrentAt: then, Selection: stamped}
	for name, c := range map[string]struct {
		before, after plan.State
		wrote         bool
		err           error
		want          pace.Finding
	}{
		"no change":                   {before: synced, after: synced, want: pace.Nothing},
		"a changed row":               {before: synced, after: synced, wrote: true, want: pace.Changes},
		"a first load":                {after: synced, wrote: true, want: pace.Upkeep},
		"a sweep":                     {before: synced, after: plan.State{CurrentAt: now, Selection: stamped, SweptAt: now}, want: pace.Upkeep},
		"a refresh":                   {before: synced, after: plan.State{CurrentAt: now, Selection: stamped, FormulasAt: now}, want: pace.Upkeep},
		"a whole read with no cursor": {before: synced, after: plan.State{CurrentAt: now, SweptAt: now}, want: pace.Nothing},
		"a replaced table":            {before: synced, after: plan.State{CurrentAt: now, Keyless: true}, wrote: true, want: pace.Nothing},
		"an outage":                   {before: synced, after: synced, err: fault.Transientf("down"), want: pace.Trouble},
		"a failure that stays":        {err: fault.Configf("a typo"), want: pace.Nothing},
	} {
		assert.Equal(t, c.want, findingOf(c.before, c.after, c.wrote, c.err), name)
	}
}
