package salesforce

import "time"

// pollTimes is when a Bulk job is polled, after the poll that follows its
// creation. Every poll costs a call, so they thin out fast.
var pollTimes = []time.Duration{
	25 * time.Millisecond, 250 * time.Millisecond, time.Second, 2500 * time.Millisecond,
	5 * time.Second, 10 * time.Second, 20 * time.Second, 35 * time.Second, time.Minute, 100 * time.Second,
}

// The lengths of a Bulk job that a forecast allows for.
const (
	usualJob = time.Minute
	slowJob  = 10 * time.Minute
)

// pollDelay is the pause before the next poll. interval is the user's, or zero.
func pollDelay(interval, waited time.Duration) time.Duration {
	if interval > 0 {
		return interval
	}
	for _, at := range pollTimes {
		if at > waited {
			return at - waited
		}
	}
	return min(max(waited/4, time.Minute), 5*time.Minute)
}

// pollsFor counts the polls of a job of that length.
func pollsFor(interval, job time.Duration) int64 {
	if interval > 0 {
		return 1 + int64((job+interval-1)/interval)
	}
	polls := int64(1)
	for waited := time.Duration(0); waited < job; waited += pollDelay(0, waited) {
		polls++
	}
	return polls
}

// Polls forecasts the polls of one Bulk job: if it ends at once, after a minute,
// and after ten. interval is the bulk_poll_interval setting.
func Polls(interval time.Duration) (fewest, usual, most int64) {
	job := usualJob
	// An interval under a second is of use only where jobs end within a few of them.
	if interval > 0 && interval < time.Second {
		job = 4 * interval
	}
	return 1, pollsFor(interval, job), pollsFor(interval, slowJob)
}
