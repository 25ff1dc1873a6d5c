package acceptance

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

func TestLongRequestsStayUnderTheOrgsLimit(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, c := range map[string]struct {
		edition                       string
		allowance, limit, least, most int
	}{
		"Developer":                     {"Developer Edition", 15_000, 5, 2, 4},
		"Developer with a raised quota": {"Developer Edition", 100_000, 5, 2, 4},
		"production":                    {"Enterprise Edition", 100_000, 25, 6, 20},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(s *simorg.Settings) {
				s.Edition = c.edition
				s.DailyAPIRequests, s.MaxLongRequests, s.LongRequestTime = c.allowance, c.limit, 100*time.Millisecond
			})
			w.set(settings{"api": "bulk"})
			for i := range 30 {
				w.fill(fmt.Sprintf("Thing%d__c", i), 2)
			}
			read := w.readAll()
			w.requireRead(read, "Thing29__c")
			require.NotContains(t, read.output(), "Concurrent")
			require.GreaterOrEqual(t, w.PeakLongRequests(), c.least)
			require.LessOrEqual(t, w.PeakLongRequests(), c.most)
		})
	}
}

func TestAnOrgThatOthersFillIsWaitedForUntilASignal(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.MaxLongRequests = 25 })
	w.fill("Account", 3)
	w.Configure(func(s *simorg.Settings) { s.OthersLongRequests = 25 })
	const waiting = "still has too many long requests"

	interrupted := w.local("sync")
	interrupted.awaitSaying(waiting, 1)
	require.NotZero(t, interrupted.signal(syscall.SIGTERM).wait())

	patient := w.local("sync")
	patient.awaitSaying(waiting, 6)
	w.Configure(func(s *simorg.Settings) { s.OthersLongRequests = 0 })
	patient.exits(0).says("ConcurrentRequests", "takes requests again")
	w.requireMirrored("Account")
}
