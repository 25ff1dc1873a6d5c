package salesforce

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestPollsThinOut(t *testing.T) {
	for job, want := range map[time.Duration]int64{0: 1, 5 * time.Second: 6, time.Minute: 10, 5 * time.Minute: 15, time.Hour: 29} {
		assert.Equal(t, want, pollsFor(0, job), job)
	}
}

func TestTheForecastOfPollsFollowsTheInterval(t *testing.T) {
	for interval, want := range map[time.Duration][3]int64{0: {1, 10, 18}, 10 * time.Second: {1, 7, 61}, 100 * time.Millisecond: {1, 5, 6001}} {
		fewest, usual, most := Polls(interval)
		assert.Equal(t, want, [3]int64{fewest, usual, most}, interval)
	}
}
