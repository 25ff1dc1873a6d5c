// Package follow keeps a replica current for as long as it runs: by polling,
// and in between by change events.
//
// A poll is an ordinary sync, of the objects that package pace finds due. With
// streaming, a listener keeps one subscription for each object and gathers the
// Ids that events name in an inbox. Between polls the follower has the engine
// read those rows. Where events cannot tell what changed, the object is owed a
// catch-up: a poll, a sweep or a whole read.
//
// Targets are published after each poll, and at a slower pace after events.
//
// Invariants:
//
//   - Events move no cursor, so a lost event costs only time until the next poll.
//   - A replay id is saved only behind the rows and catch-ups that it covers.
//   - An object takes events only while its last poll or write has succeeded.
//   - One object's failure is logged and tried again by a later poll. Only a
//     failure of the whole run that waiting cannot mend ends the follower.
//   - A target's failure is logged and tried again, and never ends the follower.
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
	"source-salesforce/internal/pace"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/salesforce"
)

// Options shape a follower.
type Options struct {
	// Sync shapes each poll.
	Sync local.Options
	// Full reads every object from the start, once.
	Full bool
	// Polled gets the report of each poll.
	Polled func(*local.Report)
	// Targets are kept level with the file by Publish, which has the file to itself.
	Targets []publish.Address
	Publish func(context.Context, publish.Address) error
	// Monitor may be nil.
	Monitor Monitor
	Log     logs.Logger
}

// progress is what a follower remembers of one object between polls.
type progress struct {
	// owed is the catch-up that has not succeeded yet, if there is one.
	owed catchUp
	// rereadBegun is set once an owed reread has been started, and so may be resumed.
	rereadBegun bool
	// polled is set once this follower has tried the object.
	polled bool
}

// request says what the next poll asks of an object beyond the usual work.
func (p progress) request(state plan.State, allowMassDelete bool) plan.Request {
	resumed := p.rereadBegun && state.Unfinished != nil && state.Unfinished.Kind == plan.Whole
	return plan.Request{
		Full:  p.owed == reread && !resumed,
		Sweep: p.owed == sweep,
		// A follower that has just been started tries the sweep, as the user may have mended the access.
		HoldRefusedSweep: p.polled && !allowMassDelete,
	}
}

type follower struct {
	Options
	replica *local.Replica
	// events is nil without streaming.
	events *listener
	// ready holds the streams that can take events.
	ready   map[string]*engine.Stream
	objects map[string]progress
	// retry is the pause that followed the last failure, or zero after a success.
	retry    time.Duration
	nextPoll time.Time
	pacer    *pace.Pacer
	// toldInterval is the quiet objects' interval as it was last logged.
	toldInterval time.Duration
	outlets      []outlet
}

// Run returns nil once ctx ends, with the progress saved. It returns an error
// only for a failure of the whole run that waiting cannot mend.
func Run(ctx context.Context, replica *local.Replica, options Options) (err error) {
	if options.Monitor == nil {
		options.Monitor = noMonitor{}
	}
	f := &follower{Options: options, replica: replica, ready: map[string]*engine.Stream{}, objects: map[string]progress{}}
	f.pacer = pace.New(replica.Config.PollInterval)
	for _, address := range options.Targets {
		f.outlets = append(f.outlets, outlet{address: address})
	}
	if replica.Config.Streaming {
		if f.events, err = listen(ctx, replica, options.Monitor, options.Log); err != nil {
			return err
		}
		defer f.events.close()
	}
	for err == nil && ctx.Err() == nil {
		f.Monitor.Alive()
		err = f.pollOnSchedule(ctx)
		if err == nil {
			err = f.untilNextPoll(ctx)
		}
	}
	if ctx.Err() != nil && (err == nil || errors.Is(err, context.Cause(ctx)) || errors.Is(err, ctx.Err())) {
		return nil
	}
	return err
}

// poll syncs the named objects, or all of them.
func (f *follower) poll(ctx context.Context, only []string) (pollResult, error) {
	var result pollResult
	options := f.Sync
	options.Only = only
	options.Following = true
	options.Described = func(streams []*engine.Stream) {
		result.streams = streams
		for _, stream := range streams {
			result.before = append(result.before, stream.State)
		}
		f.prepare(ctx, streams)
	}
	if only == nil {
		clear(f.ready)
	}
	var err error
	result.report, err = f.replica.Sync(ctx, options)
	for _, stream := range result.streams {
		delete(f.ready, stream.Name)
		// After a refused mass delete everything else is stored, and the state holds the sweep that is due.
		if stream.Err == nil && stream.Refusal == nil || errors.Is(stream.Err, engine.ErrMassDelete) {
			f.ready[stream.Name] = stream
			f.objects[stream.Name] = progress{polled: true}
		}
	}
	if ctx.Err() != nil || result.report.Halted && fault.KindOf(err) != fault.Transient {
		return result, err
	}
	if err != nil {
		f.noteFailure(err)
	}
	f.Monitor.Polled(ctx, result.report, err)
	f.Polled(result.report)
	if result.report.MadeProgress() {
		for i, target := range f.outlets {
			f.outlets[i] = target.afterPoll()
		}
	}
	return result, nil
}

// prepare gives the streams the work that they are owed, and subscribes before they are read.
func (f *follower) prepare(ctx context.Context, streams []*engine.Stream) {
	for _, stream := range streams {
		object := f.objects[stream.Name]
		if f.Full {
			object.owed = reread
		}
		stream.Request = object.request(stream.State, f.Sync.AllowMassDelete)
		object.rereadBegun = object.owed == reread
		object.polled = true
		f.objects[stream.Name] = object
	}
	f.Full = false
	if f.events != nil {
		f.events.subscribe(ctx, streams)
	}
}

// noteFailure logs a failure, and brings the next poll forward if the failure may pass sooner.
func (f *follower) noteFailure(err error) {
	if fault.KindOf(err) == fault.Transient && !errors.Is(err, salesforce.ErrQuota) {
		f.retry = min(max(2*f.retry, 5*f.replica.Config.RetryDelay), f.replica.Config.PollInterval)
		if soon := time.Now().Add(f.retry); soon.Before(f.nextPoll) {
			f.nextPoll = soon
		}
	}
	f.Log.Errorf("%v\nStill following; the next poll is in %v", err, max(time.Until(f.nextPoll), 0).Round(time.Second))
}

// untilNextPoll publishes, and writes events as they come, until the next poll is due.
func (f *follower) untilNextPoll(ctx context.Context) error {
	if f.events != nil {
		f.events.inbox.wake() // Events may have been waiting for the poll to end.
	}
	nextWrite := time.Now()
	for f.publishDue(ctx); ctx.Err() == nil && time.Now().Before(f.nextPoll); f.publishDue(ctx) {
		if !f.awaitEvents(ctx, nextWrite) {
			continue
		}
		began := time.Now()
		if err := f.catchUp(ctx); err != nil {
			return err
		}
		if err := f.writeEvents(ctx); err != nil {
			return err
		}
		nextWrite = began.Add(gatherTime(f.replica.Quota(), f.replica.Config))
	}
	return nil
}

// awaitEvents waits for events, and for the earliest time to write them. It returns false if other work is due first.
func (f *follower) awaitEvents(ctx context.Context, earliest time.Time) bool {
	waiting, stop := context.WithDeadline(ctx, f.nextWork())
	defer stop()
	if f.events == nil {
		<-waiting.Done()
		return false
	}
	return f.events.inbox.await(waiting, earliest)
}

// catchUp polls the objects whose events have asked for a catch-up.
func (f *follower) catchUp(ctx context.Context) error {
	var urgent []string
	for name, owed := range f.events.inbox.takeCatchUps() {
		object := f.objects[name]
		object.owed = max(object.owed, owed)
		object.rereadBegun = object.rereadBegun && owed != reread
		f.objects[name] = object
		delete(f.ready, name)
		urgent = append(urgent, name)
	}
	if len(urgent) == 0 {
		return nil
	}
	_, err := f.poll(ctx, urgent)
	return err
}

// writeEvents writes what events have told of the streams that are ready.
func (f *follower) writeEvents(ctx context.Context) error {
	sets := f.events.inbox.take(slices.Collect(maps.Values(f.ready)))
	if len(sets) == 0 {
		return nil
	}
	for _, set := range sets {
		f.Monitor.Taken(set.Stream.Name)
	}
	if err := f.replica.Apply(ctx, sets, f.Sync.Options); err != nil {
		return err
	}
	for i := range f.outlets {
		f.outlets[i].behind = true
	}
	var failed []*engine.Stream
	for _, set := range sets {
		stream := set.Stream
		if stream.Err == nil {
			f.Monitor.Written(stream.Name)
			continue
		}
		failed = append(failed, stream)
		f.events.inbox.putBack(set)
		delete(f.ready, stream.Name)
		if salesforce.IsUnknownField(stream.Err) || errors.Is(stream.Err, engine.ErrPollNeeded) {
			f.events.inbox.ask(stream.Name, poll)
		}
	}
	if len(failed) > 0 && ctx.Err() == nil {
		f.noteFailure(engine.Outcome(failed, nil))
	}
	return nil
}
