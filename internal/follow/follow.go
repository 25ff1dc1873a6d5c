// Package follow keeps a mirror current for as long as it runs: by polling,
// and in between by change events.
package follow

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/local"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/salesforce"
)

// Options shape a follower.
type Options struct {
	local.Options
	// Full reads every object from the start, once.
	Full bool
	// Polled gets the report of each poll.
	Polled func(*local.Report)
	Log    logs.Logger
}

type follower struct {
	Options
	mirror *local.Mirror
	// events is nil without streaming.
	events *listener
	// ready holds the streams whose last poll or write succeeded. Only they take news.
	ready map[string]*engine.Stream
	// owed holds the catch-ups that have not succeeded yet.
	owed map[string]catchUp
	// rereading holds the objects whose owed reread has been begun, and so may be resumed.
	rereading map[string]bool
	// retry is the pause after the next failure.
	retry    time.Duration
	nextPoll time.Time
}

// Run returns nil once ctx ends, with the progress saved. It returns an error
// only for a failure of the whole run that waiting cannot mend.
func Run(ctx context.Context, mirror *local.Mirror, options Options) (err error) {
	f := &follower{Options: options, mirror: mirror, ready: map[string]*engine.Stream{}, owed: map[string]catchUp{}, rereading: map[string]bool{}}
	if mirror.Config.Streaming {
		if f.events, err = listen(ctx, mirror, options.Log); err != nil {
			return err
		}
		defer f.events.close()
	}
	for err == nil && ctx.Err() == nil {
		if err = f.poll(ctx, nil); err == nil {
			err = f.untilNextPoll(ctx)
		}
	}
	if ctx.Err() != nil && (err == nil || errors.Is(err, context.Cause(ctx)) || errors.Is(err, ctx.Err())) {
		return nil
	}
	return err
}

// poll syncs the named objects, or all of them.
func (f *follower) poll(ctx context.Context, only []string) error {
	var streams []*engine.Stream
	options := f.Options.Options
	options.Only = only
	options.Described = func(described []*engine.Stream) {
		streams = described
		f.adjust(ctx, streams)
	}
	if only == nil {
		f.nextPoll = time.Now().Add(f.mirror.Config.PollInterval)
		clear(f.ready)
	}
	report, err := f.mirror.Sync(ctx, options)
	for _, stream := range streams {
		if delete(f.ready, stream.Name); stream.Err == nil {
			f.ready[stream.Name] = stream
			delete(f.owed, stream.Name)
		}
	}
	switch {
	case ctx.Err() != nil || report.Halted && fault.KindOf(err) != fault.Transient:
		return err
	case err != nil:
		f.postpone(err)
	case only == nil:
		f.retry = 0
	}
	f.Polled(report)
	return nil
}

// adjust gives the streams the work that they are owed, and subscribes before they are read.
func (f *follower) adjust(ctx context.Context, streams []*engine.Stream) {
	for _, stream := range streams {
		if f.Full {
			f.owed[stream.Name] = reread
		}
		owed := f.owed[stream.Name]
		resumed := f.rereading[stream.Name] && stream.State.Unfinished != nil && stream.State.Unfinished.Kind == plan.Whole
		stream.Whole, f.rereading[stream.Name] = owed == reread && !resumed, owed == reread
		stream.State.SweepDue = stream.State.SweepDue || owed == sweep
	}
	f.Full = false
	if f.events != nil {
		f.events.subscribe(ctx, streams)
	}
}

// postpone logs a failure, and brings the next poll forward if the failure may pass sooner.
func (f *follower) postpone(err error) {
	if fault.KindOf(err) == fault.Transient && !errors.Is(err, salesforce.ErrQuota) {
		f.retry = min(max(2*f.retry, 5*f.mirror.Config.RetryDelay), f.mirror.Config.PollInterval)
		if soon := time.Now().Add(f.retry); soon.Before(f.nextPoll) {
			f.nextPoll = soon
		}
	}
	f.Log.Warnf("%v\nStill following; the next poll is in %v", err, max(time.Until(f.nextPoll), 0).Round(time.Second))
}

func (f *follower) untilNextPoll(ctx context.Context) error {
	waiting, stop := context.WithDeadline(ctx, f.nextPoll)
	defer stop()
	if f.events == nil {
		<-waiting.Done()
		return nil
	}
	f.events.inbox.wake() // news may have been waiting for the poll
	for nextWrite := time.Now(); f.events.inbox.await(waiting, nextWrite); {
		deadline, began := f.nextPoll, time.Now()
		if err := f.takeNews(ctx); err != nil {
			return err
		}
		if f.nextPoll.Before(deadline) {
			return f.untilNextPoll(ctx)
		}
		nextWrite = began.Add(gatherTime(f.mirror.Quota(), f.mirror.Config))
	}
	return nil
}

// takeNews runs the catch-ups that events have asked for, and writes what they told.
func (f *follower) takeNews(ctx context.Context) error {
	var urgent []string
	for name, owed := range f.events.inbox.takeCatchUps() {
		f.owed[name], urgent = max(f.owed[name], owed), append(urgent, name)
		delete(f.ready, name)
		f.rereading[name] = f.rereading[name] && owed != reread
	}
	if len(urgent) > 0 {
		if err := f.poll(ctx, urgent); err != nil {
			return err
		}
	}
	news := f.events.inbox.take(slices.Collect(maps.Values(f.ready)))
	if len(news) == 0 {
		return nil
	}
	if err := f.mirror.Apply(ctx, news); err != nil {
		return err
	}
	var failed []*engine.Stream
	for _, item := range news {
		if item.Stream.Err != nil {
			failed = append(failed, item.Stream)
			f.events.inbox.putBack(item)
			delete(f.ready, item.Stream.Name)
		}
		if salesforce.IsUnknownField(item.Stream.Err) {
			f.events.inbox.ask(item.Stream.Name, poll)
		}
	}
	if len(failed) > 0 && ctx.Err() == nil {
		f.postpone(engine.Outcome(failed, nil))
	}
	return nil
}
