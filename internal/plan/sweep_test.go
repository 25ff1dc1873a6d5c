package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var listedSoFar = Mark{Rows: 3000, Bytes: 150_000, Checksum: 7}

const lastListedID = "001000000000abcAAA"

// interruptedSweep returns the state of a sweep that was asked for on day 11, and stopped halfway.
func interruptedSweep(t *testing.T) State {
	t.Helper()
	goal := goalAt(day(11))
	goal.Request.Sweep = true
	step := stepOf(t, New(loaded(t, goalAt(day(10))), intact, goal), Sweep).Step
	step.Read.Ranges[0].AfterID = lastListedID
	step.NoteListed(listedSoFar)
	return saved(t, step.Progress())
}

func TestAnInterruptedSweepCarriesOnOnlyWhileItsListingHolds(t *testing.T) {
	for name, c := range map[string]struct {
		change    func(*Goal)
		carriesOn bool
	}{
		"nothing changed":        {func(*Goal) {}, true},
		"a new field":            {func(g *Goal) { g.Fields["New"] = "string" }, true},
		"sweeps at every run":    {func(g *Goal) { g.SweepInterval = 0 }, true},
		"past its interval":      {func(g *Goal) { g.Now, g.LocalNow, g.SweepInterval = day(14), day(14), 24*time.Hour }, false},
		"a week later":           {func(g *Goal) { g.Now, g.LocalNow = day(18), day(18) }, false},
		"a filter":               {func(g *Goal) { g.Selection.Where = "B" }, false},
		"no lookups by Id":       {func(g *Goal) { g.CanLookUp = false }, false},
		"another sweep is asked": {func(g *Goal) { g.Request.Sweep = true }, false},
	} {
		t.Run(name, func(t *testing.T) {
			goal := goalAt(day(12))
			c.change(&goal)
			p := New(interruptedSweep(t), intact, goal)
			step := stepOf(t, p, Sweep)
			_, final := finish(t, p, nil)
			require.Nil(t, final.Listing)
			if c.carriesOn {
				require.Equal(t, listedSoFar, step.Listed)
				require.Equal(t, lastListedID, step.Read.Ranges[0].AfterID)
				require.Equal(t, day(11), final.SweptAt)
			} else {
				require.Zero(t, step.Listed)
				require.Empty(t, step.Read.Ranges[0].AfterID)
				require.Equal(t, goal.Now, final.SweptAt)
			}
		})
	}
}

func TestASweepWhoseListingIsLostStaysDue(t *testing.T) {
	step := stepOf(t, New(interruptedSweep(t), intact, goalAt(day(12))), Sweep).Step
	step.ListAgain(day(12))
	next := stepOf(t, New(saved(t, step.Progress()), intact, goalAt(day(12).Add(time.Hour))), Sweep)
	require.Zero(t, next.Listed)
	require.Empty(t, next.Read.Ranges[0].AfterID)
}

func TestAListingWithABoundThatIsNoIdIsRefused(t *testing.T) {
	state := interruptedSweep(t)
	state.Listing.Ranges[0].AfterID = "' OR Id != '"
	_, err := Parse(state.JSON())
	require.ErrorContains(t, err, "no Id")
}
