package acceptance

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

// fillQuiet defines more objects than a follower may poll ahead of its share.
func (w *world) fillQuiet() {
	for i := range 30 {
		w.fill(fmt.Sprintf("Quiet%02d__c", i), 1)
	}
}

func TestAFollowerSlowsQuietObjectsAndKeepsUpWithABusyOne(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, func(s *simorg.Settings) { s.DailyAPIRequests = 15_000 })
	w.set(settings{"poll_interval": "PT1S"})
	w.fillQuiet()
	busy := w.fill("Account", 1)[0]
	w.sync()
	w.Update("Account", busy, simorg.Values{"Name": "first"})
	follower := w.follow()
	follower.awaitSaying("Quiet objects are slowed", 1)
	w.ResetLog()
	for _, name := range []string{"second", "third"} {
		w.Update("Account", busy, simorg.Values{"Name": name})
		w.awaitMirrored("Account")
	}
	follower.signal(syscall.SIGTERM).exits(0).says("follow_api_percent allows 3000")
	assert.Empty(t, w.Queries("Quiet00__c"))
	assert.Equal(t, 1, strings.Count(follower.output(), "slowed"))
}

func TestQuietObjectsThatWereSlowedAreStillPolled(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	// The share is two calls a second, and a poll takes ten.
	w := newWorld(t, func(s *simorg.Settings) { s.DailyAPIRequests = 5 * 2 * 86_400 })
	w.set(settings{"poll_interval": "PT1S"})
	w.fillQuiet()
	w.sync()
	follower := w.follow()
	follower.awaitSaying("Quiet objects are slowed", 1)
	w.add("Quiet07__c", 1)
	w.fill("New__c", 1)
	w.awaitMirrored("Quiet07__c", "New__c")
	follower.signal(syscall.SIGTERM).exits(0)
}

func TestPlanForecastsADayOfFollowing(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, func(s *simorg.Settings) { s.DailyAPIRequests = 15_000 })
	w.set(settings{"objects": settings{"Quiet03__c": settings{"where": "Name != 'x'"}}})
	w.fillQuiet()
	w.Define(simorg.Object{Name: "NoCursor__c", Fields: []simorg.Field{{Name: "Name"}}, Omit: simorg.Stamps()})
	w.add("NoCursor__c", 4500)
	w.local("plan").exits(0).says("With --follow", "quiet objects slowed", "follow_api_percent allows 3,000")
	follow := w.forecast().Follow
	assert.LessOrEqual(t, follow.DayCalls, int64(3000))
	assert.Equal(t, 288*follow.PollCalls, follow.Unslowed)

	w.sync()
	w.ResetLog()
	w.sync()
	assert.InEpsilon(t, w.APICalls(), follow.PollCalls, 0.2)
}
