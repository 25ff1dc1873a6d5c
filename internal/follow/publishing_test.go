package follow

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestATargetRestsByItsSpeedAndItsFailures(t *testing.T) {
	const pollInterval = 30 * time.Second
	for name, c := range map[string]struct {
		took     time.Duration
		failures int
		// rest and restThroughPolls run from the end of the last publish.
		rest, restThroughPolls time.Duration
	}{
		"quick":            {took: time.Second, rest: 5 * time.Second},
		"slow":             {took: time.Minute, rest: 4 * time.Minute},
		"refused":          {took: time.Millisecond, failures: 1, rest: 5 * time.Second, restThroughPolls: 4 * time.Millisecond},
		"refused again":    {took: time.Millisecond, failures: 3, rest: 20 * time.Second, restThroughPolls: 4 * time.Millisecond},
		"refused for long": {took: time.Millisecond, failures: 100, rest: pollInterval, restThroughPolls: 4 * time.Millisecond},
		"silent":           {took: 15 * time.Second, failures: 1, rest: time.Minute, restThroughPolls: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			var target outlet
			for range max(c.failures, 1) {
				target = target.afterPublish(noon.Add(-c.took), noon, c.failures > 0, pollInterval)
			}
			require.Equal(t, c.failures > 0, target.behind)
			require.Equal(t, c.rest, target.restsUntil.Sub(noon))
			require.True(t, target.afterPoll().behind)
			require.Equal(t, c.restThroughPolls, max(target.afterPoll().restsUntil.Sub(noon), 0))
			require.Equal(t, outlet{restsUntil: noon.Add(shortestRest)}, target.afterPublish(noon, noon, false, pollInterval))
		})
	}
}

func TestOnlyATargetThatIsBehindWakesTheFollower(t *testing.T) {
	f := &follower{nextPoll: noon.Add(time.Minute), outlets: []outlet{
		{restsUntil: noon},
		{restsUntil: noon.Add(time.Hour), behind: true},
	}}
	require.Equal(t, f.nextPoll, f.nextWork())
	f.outlets[0].behind = true
	require.Equal(t, noon, f.nextWork())
}
