package simorg

import (
	"fmt"
	"net/http"
	"time"
)

// meter sums use over a rolling day.
type meter []spend

type spend struct {
	minute time.Time
	amount int
}

func (m *meter) add(now time.Time, amount int) {
	minute := now.Truncate(time.Minute)
	if n := len(*m); n > 0 && (*m)[n-1].minute.Equal(minute) {
		(*m)[n-1].amount += amount
		return
	}
	*m = append(*m, spend{minute, amount})
}

func (m *meter) total(now time.Time) (sum int) {
	for _, s := range *m {
		if now.Sub(s.minute) < day {
			sum += s.amount
		}
	}
	return sum
}

// Usage is what the org has spent of its daily limits.
type Usage struct{ APIRequests, BulkJobs, BulkMB int }

// Usage returns the use of the last 24 hours on the org's clock.
func (o *Org) Usage() Usage {
	defer o.lock()()
	return o.usage()
}

func (o *Org) usage() Usage {
	now := o.Now()
	return Usage{o.apiUse.total(now), o.jobUse.total(now), o.byteUse.total(now) >> 20}
}

// SetUsage replaces the day's use, as if other clients had spent it just now.
func (o *Org) SetUsage(u Usage) {
	defer o.lock()()
	now := o.Now()
	o.apiUse, o.jobUse, o.byteUse = meter{{now, u.APIRequests}}, meter{{now, u.BulkJobs}}, meter{{now, u.BulkMB << 20}}
}

func (o *Org) charge(c *call) *apiError {
	if c.version == 0 || c.prepaid {
		return nil
	}
	defer o.lock()()
	if o.settings.APIDisabled {
		return forbidden("API_DISABLED_FOR_ORG", "The REST API is not enabled for this Organization.")
	}
	if exceeds(o.usage().APIRequests+1, o.settings.DailyAPIRequests) {
		return forbidden("REQUEST_LIMIT_EXCEEDED", "TotalRequests Limit exceeded.")
	}
	o.calls++
	o.apiUse.add(o.Now(), 1)
	return nil
}

func (o *Org) limitInfo() string {
	defer o.lock()()
	return fmt.Sprintf("api-usage=%d/%d", o.usage().APIRequests, o.settings.DailyAPIRequests)
}

func (o *Org) limits(*call) reply {
	defer o.lock()()
	if o.settings.RefuseLimits {
		return forbidden("API_DISABLED_FOR_ORG", "limits resource is not enabled").reply()
	}
	type limit struct {
		Max, Remaining int
		App            *limit `json:"Simulated App,omitempty"`
	}
	left := func(most, used int) limit { return limit{Max: most, Remaining: max(0, most-used)} }
	s, used := o.settings, o.usage()
	requests := left(s.DailyAPIRequests, used.APIRequests)
	requests.App = &limit{}
	return jsonReply(http.StatusOK, map[string]limit{
		"DailyApiRequests":              requests,
		"DailyBulkV2QueryJobs":          left(s.DailyBulkJobs, used.BulkJobs),
		"DailyBulkV2QueryFileStorageMB": left(s.DailyBulkMB, used.BulkMB),
		"DailyDeliveredPlatformEvents":  left(25_000, 0),
	})
}
