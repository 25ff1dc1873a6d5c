package pace

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const interval = 5 * time.Minute

// org plays a follower. A poll costs two calls, one for 25 describes and one for five first looks.
type org struct {
	objects int
	share   float64
	// finding, if set, says what the nth poll finds of an object.
	finding func(object string, n int) Finding
}

type played struct {
	// idle holds the idle calls of each poll, and polls the polls that took each object.
	idle  []float64
	polls map[string][]int
	pacer *Pacer
}

func (o org) play(days int) played {
	var all []string
	for i := range o.objects {
		all = append(all, fmt.Sprint("object", i))
	}
	result := played{polls: map[string][]int{}, pacer: New(interval)}
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for n := range days * int(day/interval) {
		poll := Poll{Began: start.Add(time.Duration(n) * interval), Share: o.share}
		poll.All = result.pacer.TakesAll(poll.Began)
		taken := result.pacer.Busy()
		if poll.All {
			taken = all
		}
		for _, name := range taken {
			object := Polled{Name: name}
			if o.finding != nil {
				object.Finding = o.finding(name, n)
			}
			poll.Objects = append(poll.Objects, object)
			result.polls[name] = append(result.polls[name], n)
		}
		if len(taken) > 0 {
			poll.Calls = int64(2 + (len(taken)+24)/25 + (len(taken)+4)/5)
			result.pacer.Record(poll)
		}
		result.idle = append(result.idle, poll.idleCalls())
	}
	return result
}

// worstDay is the most idle calls in any 24 hours.
func (p played) worstDay() float64 {
	var worst, sum float64
	for n, calls := range p.idle {
		sum += calls
		if before := n - int(day/interval) - 1; before >= 0 {
			sum -= p.idle[before]
		}
		worst = max(worst, sum)
	}
	return worst
}

func (p played) longestWait(object string) time.Duration {
	polls := p.polls[object]
	longest := len(p.idle) - polls[len(polls)-1]
	for i := 1; i < len(polls); i++ {
		longest = max(longest, polls[i]-polls[i-1])
	}
	return time.Duration(longest) * interval
}

func TestIdlePollingUsesMostOfItsShareAndNeverMore(t *testing.T) {
	for _, c := range []org{{objects: 400, share: 3000}, {objects: 1000, share: 3000}, {objects: 1000, share: 20_000}, {objects: 20, share: 750}, {objects: 400, share: 150}} {
		result := c.play(4)
		assert.LessOrEqual(t, result.worstDay(), c.share, "%+v", c)
		assert.Greater(t, result.worstDay(), 0.6*c.share, "%+v", c)
		assert.Equal(t, result.pacer.Budget().QuietInterval(), result.longestWait("object0"), "%+v", c)
	}
}

func TestNothingIsSlowedWithinTheShareOrWithoutAKnownLimit(t *testing.T) {
	for _, c := range []org{{objects: 20, share: 3000}, {objects: 400, share: 30_000}, {objects: 400}} {
		result := c.play(2)
		assert.Equal(t, interval, result.longestWait("object0"), "%+v", c)
		assert.Equal(t, interval, result.pacer.Budget().QuietInterval(), "%+v", c)
	}
}

func TestABusyObjectKeepsItsIntervalWithinTheShare(t *testing.T) {
	everyOtherPoll := func(object string, n int) Finding {
		if object == "object7" && n%2 == 0 {
			return Changes
		}
		return Nothing
	}
	result := org{objects: 400, share: 3000, finding: everyOtherPoll}.play(3)
	assert.Equal(t, interval, result.longestWait("object7"))
	assert.LessOrEqual(t, result.worstDay(), 3000.0)
}

func TestBusyObjectsDoNotStarveQuietOnes(t *testing.T) {
	seldom := func(object string, n int) Finding {
		if object != "object0" && n%busyPolls == 0 {
			return Changes
		}
		return Nothing
	}
	result := org{objects: 400, share: 3000, finding: seldom}.play(3)
	assert.Equal(t, interval, result.longestWait("object7"))
	assert.LessOrEqual(t, result.longestWait("object0"), 2*time.Hour)
}

func TestAnObjectIsQuietAgainAfterAWhileWithoutChanges(t *testing.T) {
	once := func(finding Finding) []int {
		atFirst := func(object string, n int) Finding {
			if object == "object7" && n == 0 {
				return finding
			}
			return Nothing
		}
		polls := org{objects: 1000, share: 3000, finding: atFirst}.play(1).polls["object7"]
		return slices.DeleteFunc(polls, func(n int) bool { return n > 20 })
	}
	assert.Len(t, once(Changes), 1+busyPolls)
	assert.Equal(t, []int{0, 1}, once(Trouble))
	assert.Equal(t, []int{0}, once(Upkeep))
}

func TestAFewObjectsKeepAShortIntervalForAWhile(t *testing.T) {
	pacer := New(time.Second)
	began := time.Now()
	polls := 0
	for ; pacer.TakesAll(began); began = began.Add(time.Second) {
		pacer.Record(Poll{Began: began, All: true, Calls: 4, Objects: []Polled{{Name: "Account"}}, Share: 3000})
		polls++
		require.Less(t, polls, 100)
	}
	assert.Greater(t, polls, 70)
}

func TestOnlyCallsThatFindNothingAreIdle(t *testing.T) {
	poll := Poll{Calls: 131, Objects: []Polled{{Finding: Nothing, Calls: 3}, {Finding: Changes, Calls: 20}, {Finding: Upkeep, Calls: 100}, {Finding: Nothing}}}
	assert.InDelta(t, 3+8/2, poll.idleCalls(), 0.001)
}
