package salesforce

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"source-salesforce/internal/fault"
)

// ErrQuota is in the chain of an error that the org's daily quota caused.
var ErrQuota = errors.New("stopped for the org's daily API quota")

// limitsEvery is the number of calls between two looks at /limits.
const limitsEvery = 500

// Usage is how much of a rolling 24-hour allowance is spent. Max is zero when unknown.
type Usage struct {
	Used int64 `json:"used"`
	Max  int64 `json:"max"`
}

// Percent is the spent share, or zero when unknown.
func (u Usage) Percent() float64 {
	if u.Max == 0 {
		return 0
	}
	return 100 * float64(u.Used) / float64(u.Max)
}

// Past reports whether more than percent is spent. 100 turns the check off.
func (u Usage) Past(percent float64) bool { return percent < 100 && u.Percent() > percent }

func (u Usage) String() string { return fmt.Sprintf("%d of %d (%.1f%%)", u.Used, u.Max, u.Percent()) }

// Limits is the latest that is known of the org's allowances.
type Limits struct {
	Calls, BulkJobs, BulkMegabytes Usage
	// Refused is set when the user may not read /limits; Calls is known all the same.
	Refused bool
}

type quota struct {
	mu        sync.Mutex
	limits    Limits
	unguarded bool
	// readAt is the call count at the last look at /limits.
	readAt int64
}

func (q *quota) observe(header string) {
	for part := range strings.FieldsFuncSeq(header, func(r rune) bool { return r == ',' || r == ';' || r == ' ' }) {
		var usage Usage
		if _, err := fmt.Sscanf(part, "api-usage=%d/%d", &usage.Used, &usage.Max); err == nil {
			q.update(func(l *Limits) { l.Calls = usage })
		}
	}
}

func (q *quota) update(change func(*Limits)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change(&q.limits)
}

// Limits returns what the latest replies said of the org's allowances.
func (c *Client) Limits() Limits {
	c.quota.mu.Lock()
	defer c.quota.mu.Unlock()
	return c.quota.limits
}

// Unguard turns the quota guard off, for commands that read no rows. They cost
// few calls, and people need them most when the quota is tight.
func (c *Client) Unguard() {
	c.quota.mu.Lock()
	defer c.quota.mu.Unlock()
	c.quota.unguarded = true
}

// checkQuota decides whether another call may be spent.
func (c *Client) checkQuota(ctx context.Context) error {
	if err := c.Halted(); err != nil {
		return err
	}
	q := &c.quota
	q.mu.Lock()
	usage := q.limits.Calls
	guarded := !q.unguarded
	due := !q.limits.Refused && c.Calls()-q.readAt >= limitsEvery
	if due {
		q.readAt = c.Calls()
	}
	q.mu.Unlock()

	if limit := c.config.MaxAPIUsagePercent; guarded && usage.Past(limit) {
		return c.stop(fault.Transientf("%w: %v calls are used, which is past max_api_usage_percent (%v)", ErrQuota, usage, limit).
			Fix("Progress is saved; run again when usage has dropped, or raise that setting."))
	}
	if !due {
		return nil
	}
	_, err := c.readLimits(ctx)
	return err
}

type allowance struct{ Max, Remaining int64 }

func (a allowance) usage() Usage { return Usage{Used: a.Max - a.Remaining, Max: a.Max} }

// readLimits reports whether the org gave its limits or refused them. A run can
// do without, so it fails only when the run is over anyway.
func (c *Client) readLimits(ctx context.Context) (answered bool, err error) {
	var reply struct {
		Calls     allowance `json:"DailyApiRequests"`
		Jobs      allowance `json:"DailyBulkV2QueryJobs"`
		Megabytes allowance `json:"DailyBulkV2QueryFileStorageMB"`
	}
	err = c.do(ctx, request{method: http.MethodGet, path: c.root + "/limits", optional: true, attempts: shortcutAttempts, read: into(&reply)})
	switch {
	case err == nil:
	case c.interrupted(ctx) != nil:
		return false, c.interrupted(ctx)
	case IsRefusal(err):
		c.quota.update(func(l *Limits) { l.Refused = true })
		return true, nil
	default:
		c.log.Infof("Carrying on without the org's limits: %v", Reason(err))
		return false, nil
	}
	c.quota.update(func(l *Limits) {
		// These figures lag behind the header's by up to five minutes.
		if calls := reply.Calls.usage(); calls.Used > l.Calls.Used || l.Calls.Max == 0 {
			l.Calls = calls
		}
		l.BulkJobs = reply.Jobs.usage()
		l.BulkMegabytes = reply.Megabytes.usage()
	})
	return true, nil
}

// BulkBarred says why no further Bulk job should be made, or returns "".
func (c *Client) BulkBarred() string {
	limits := c.Limits()
	percent := c.config.MaxAPIUsagePercent
	switch {
	case c.failedJobStarts.Load() >= maxFailuresInARow:
		return "the org makes no Bulk jobs at present"
	case limits.BulkJobs.Past(percent):
		return fmt.Sprintf("%v daily Bulk query jobs are used", limits.BulkJobs)
	case limits.BulkMegabytes.Past(percent):
		return fmt.Sprintf("%v MB of the daily Bulk result volume are used", limits.BulkMegabytes)
	}
	return ""
}
