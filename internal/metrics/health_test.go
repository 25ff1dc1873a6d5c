package metrics

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"source-salesforce/internal/config"
)

var noon = time.Date(2026, time.May, 1, 12, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return noon.Add(time.Duration(n) * time.Minute) }

func TestSilenceIsBorneForThreePollsOrOneSlowQuery(t *testing.T) {
	t.Parallel()
	for interval, borne := range map[time.Duration]time.Duration{5 * time.Minute: 15 * time.Minute, time.Second: 150 * time.Second} {
		p := newPulse(&config.Source{PollInterval: interval, StallTimeout: 30 * time.Second}, noon)
		assert.Empty(t, p.stuck(noon.Add(borne)))
		assert.Contains(t, p.stuck(noon.Add(borne+time.Second)), "no sign of life")
	}
	assert.Empty(t, pulse{}.stuck(noon), "the config is not read yet")
}

func TestOnlyALastingRunOfFutilePollsIsStuck(t *testing.T) {
	t.Parallel()
	p := newPulse(&config.Source{PollInterval: 5 * time.Minute}, noon)
	for _, poll := range []struct {
		ends   int
		futile bool
		want   string
	}{
		{1, true, ""}, {15, true, ""}, {16, false, ""},
		{21, true, ""}, {35, true, ""}, {36, true, "every poll has failed for 16m0s"}, {41, false, ""},
	} {
		p = p.afterPoll(minute(poll.ends), time.Minute, poll.futile)
		assert.Equal(t, poll.want, p.stuck(minute(poll.ends+4)), poll.ends)
	}
}

func TestLagIsThatOfTheOldestEventNotYetWritten(t *testing.T) {
	t.Parallel()
	m := New("", "")
	lag := func() float64 { return m.objects["Account"].lag.seconds(minute(10)) / 60 }
	m.Heard("Account", minute(1))
	m.Heard("Account", minute(2))
	m.Taken("Account")
	m.Heard("Account", minute(3))
	assert.InDelta(t, 9, lag(), 0, "the write is under way")
	m.Taken("Account")
	m.Heard("Account", minute(4))
	assert.InDelta(t, 9, lag(), 0, "it failed, and another is under way")
	m.Written("Account")
	assert.InDelta(t, 6, lag(), 0)
	m.Taken("Account")
	m.Written("Account")
	assert.Zero(t, lag())
	m.Heard("Account", minute(11))
	assert.Zero(t, lag(), "Salesforce's clock is ahead")
}
