package follow

import (
	"context"
	"time"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/local"
	"source-salesforce/internal/pace"
	"source-salesforce/internal/plan"
)

// pollOnSchedule polls the objects that are due: all of them, or only the busy
// ones while follow_api_percent is used up.
func (f *follower) pollOnSchedule(ctx context.Context) error {
	began := time.Now()
	f.nextPoll = began.Add(f.replica.Config.PollInterval)
	var only []string
	if !f.pacer.TakesAll(began) {
		if only = f.pacer.Busy(); len(only) == 0 {
			return nil
		}
	}
	result, err := f.poll(ctx, only)
	if err != nil || ctx.Err() != nil {
		return err
	}
	if result.report.Error == "" {
		f.retry = 0
	}
	if result.report.Halted {
		return nil // The same objects are still due.
	}
	f.pacer.Record(pace.Poll{
		Began:   began,
		All:     only == nil,
		Calls:   result.report.APICalls,
		Objects: result.findings(),
		Share:   local.FollowShare(result.report.Quota, f.replica.Config),
	})
	f.tellOfSlowing()
	return nil
}

// tellOfSlowing logs when quiet objects are first slowed, and when their interval has halved or doubled since.
func (f *follower) tellOfSlowing() {
	budget := f.pacer.Budget()
	quiet := budget.QuietInterval()
	told := quiet > f.toldInterval/2 && quiet < 2*f.toldInterval
	if told || f.pacer.TakesAll(f.nextPoll) || quiet == budget.Interval {
		return
	}
	f.toldInterval = quiet
	f.Log.Warnf("Quiet objects are slowed to a poll about every %v, as polling all %d every %v would take %d calls a day and follow_api_percent allows %.0f. Objects that change keep poll_interval.",
		quiet, budget.Objects, budget.Interval, budget.CallsPerDay(budget.Interval), budget.Share)
}

// pollResult is a poll that did not end the follower.
type pollResult struct {
	report  *local.Report
	streams []*engine.Stream
	// before holds each stream's state as the poll found it.
	before []plan.State
}

func (r pollResult) findings() []pace.Polled {
	written := map[string]int64{}
	for _, object := range r.report.Objects {
		written[object.Object] = object.Rows + object.Deletes
	}
	var polled []pace.Polled
	for i, stream := range r.streams {
		finding := findingOf(r.before[i], stream.State, written[stream.Name] > 0, stream.Err)
		polled = append(polled, pace.Polled{Name: stream.Name, Finding: finding, Calls: stream.Calls.Load()})
	}
	return polled
}

// findingOf tells from an object's states what a poll found. wrote is set if it changed the table.
func findingOf(before, after plan.State, wrote bool, err error) pace.Finding {
	hasCursor := after.Selection.Cursor != ""
	upkept := !after.SweptAt.Equal(before.SweptAt) || !after.FormulasAt.Equal(before.FormulasAt)
	switch {
	case err != nil && fault.KindOf(err) == fault.Transient:
		return pace.Trouble
	case before.CurrentAt.IsZero() && !after.CurrentAt.IsZero():
		return pace.Upkeep
	case after.Keyless:
		// Every poll writes such a table anew, whether or not it has changed.
		return pace.Nothing
	case wrote:
		return pace.Changes
	case upkept && hasCursor:
		// An object without a cursor is swept by every poll, which is how it is polled.
		return pace.Upkeep
	}
	return pace.Nothing
}
