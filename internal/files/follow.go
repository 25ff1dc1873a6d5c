package files

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"source-salesforce/internal/config"
	"source-salesforce/internal/local"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/store"
)

const (
	// longestRetryPause bounds the time between two tries of a file that keeps failing.
	longestRetryPause = 24 * time.Hour
	// longestRest bounds the time for which downloads rest after a pass has failed as a whole.
	longestRest = time.Hour
)

// follower runs passes in the background, so that no poll waits for a file. Its methods run one at a time.
type follower struct {
	meter *meter
	// told is the meter as of the last poll's report.
	told Progress
	// given is the latest orders, and done is set if a pass has carried them out.
	given orders
	done  bool
	// running is nil between passes.
	running *background
	retries backoff
	// restsUntil keeps a pass that failed from downloading again at once.
	restsUntil time.Time
}

// background is a pass on its own goroutine. Its result may be read once ended is closed.
type background struct {
	news   chan orders
	cancel context.CancelFunc
	ended  chan struct{}
	err    error
	// owing is set if it left files that have to be tried again.
	owing bool
}

// backoff spaces the rounds in which failed files are tried.
type backoff struct {
	pause time.Duration
	// due is zero while no round is waited for.
	due time.Time
}

// after returns the backoff once a pass has ended, with or without files to try again.
func (b backoff) after(now time.Time, owing bool, pollInterval time.Duration) backoff {
	switch {
	case !owing:
		return backoff{}
	case !b.due.IsZero():
		return b
	case b.pause == 0:
		return backoff{pause: pollInterval / 2, due: now}
	}
	pause := min(2*b.pause, longestRetryPause)
	return backoff{pause: pause, due: now.Add(pause)}
}

// usageLimit is the share of the org's daily calls at which a follower's downloads
// pause. It is below the quota guard, which would stop the polls too.
func usageLimit(cfg *config.Source) float64 {
	return max(cfg.MaxAPIUsagePercent-cfg.FollowAPIPercent, cfg.MaxAPIUsagePercent/2)
}

// makeRoom keeps a poll and the downloads beside it within the org's limit on concurrent requests.
func (f *follower) makeRoom(_ context.Context, run *local.Run) error {
	if f.running != nil && !f.running.hasEnded() {
		run.Client.SharePlaces()
	}
	return nil
}

func (b *background) hasEnded() bool {
	select {
	case <-b.ended:
		return true
	default:
		return false
	}
}

// afterPoll starts a pass, or tells the one under way, if anything has changed. Otherwise it reads no table.
func (f *follower) afterPoll(ctx context.Context, run *local.Run) (local.Section, error) {
	sc, err := openScope(ctx, run)
	if err != nil || sc.manifest.Folder == "" {
		return nil, err
	}
	f.collect(run.Config)
	next := orders{scope: f.withEarlierPolls(sc, run), round: f.given.round}
	if next.round == "" || !f.retries.due.IsZero() && !time.Now().Before(f.retries.due) {
		next.round = rand.Text()
		f.retries.due = time.Time{}
	}
	changed := next.round != f.given.round || !slices.Equal(next.sources, f.given.sources)
	f.given = next
	switch {
	case f.running != nil && changed:
		f.running.tell(next)
	case f.running == nil && (changed || !f.done && f.mayDownload(run)):
		f.start(ctx, run)
	}
	return f.section(), nil
}

// withEarlierPolls keeps what is known of the objects that this poll did not take.
func (f *follower) withEarlierPolls(sc scope, run *local.Run) scope {
	for i := range sc.sources {
		s := &sc.sources[i]
		before := slices.IndexFunc(f.given.sources, func(known tracked) bool { return known.is(s.source) })
		if before >= 0 && streamOf(run, s.Object) == nil {
			revision := s.revision
			*s = f.given.sources[before]
			s.revision = revision
		}
	}
	return sc
}

func (f *follower) mayDownload(run *local.Run) bool {
	return time.Now().After(f.restsUntil) && !run.Client.Limits().Calls.Past(usageLimit(run.Config))
}

// collect takes the result of a pass that has ended.
func (f *follower) collect(cfg *config.Source) {
	if f.running == nil || !f.running.hasEnded() {
		return
	}
	result := f.running
	f.running = nil
	// Orders that came as the pass was ending are still to be carried out.
	f.done = result.err == nil && len(result.news) == 0
	broke := result.err != nil && !isPause(result.err)
	f.retries = f.retries.after(time.Now(), result.owing || broke, cfg.PollInterval)
	if broke {
		f.restsUntil = time.Now().Add(min(f.retries.pause, longestRest))
	}
}

// isPause reports that downloads were held back, and did not fail.
func isPause(err error) bool {
	return errors.Is(err, errReserved) || errors.Is(err, errResting) || errors.Is(err, salesforce.ErrQuota)
}

// tell replaces any orders that the pass has not taken yet.
func (b *background) tell(next orders) {
	select {
	case <-b.news:
	default:
	}
	b.news <- next
}

func (f *follower) start(ctx context.Context, run *local.Run) {
	ctx, cancel := context.WithCancel(ctx)
	b := &background{news: make(chan orders, 1), cancel: cancel, ended: make(chan struct{})}
	p := &pass{
		orders: f.given, client: run.Client.Sibling(), log: run.Log, meter: f.meter, news: b.news,
		usageLimit: usageLimit(run.Config), resting: time.Now().Before(f.restsUntil),
	}
	f.running = b
	go func() {
		defer close(b.ended)
		defer cancel()
		defer p.client.Close()
		b.owing, b.err = p.runBehind(ctx, run)
	}()
}

// runBehind is run for a pass that nobody waits for, and that therefore logs its own result.
func (p *pass) runBehind(ctx context.Context, run *local.Run) (owing bool, err error) {
	before := p.meter.read()
	stopped := p.run(ctx, run.File)
	if ctx.Err() != nil {
		return false, stopped
	}
	var held Holdings
	err = run.File.Work(ctx, func(w *store.Workbench) error {
		held = holdingsOf(w, p.manifest.Folder, p.fetched())
		return nil
	})
	did := p.meter.read().since(before)
	if did.Done+did.Removed > 0 {
		p.log.Infof("%s; %s", did.Lines()[0], held.summary())
	}
	switch {
	case errors.Is(stopped, errReserved):
		run.LogOnce.Warnf("Downloads pause while over %v%% of the org's daily calls are used: %v", p.usageLimit, stopped)
	case errors.Is(stopped, errNoFolder):
		run.LogOnce.Warnf("%v", stopped)
	case stopped != nil && !errors.Is(stopped, errResting):
		p.log.Warnf("%v\nStill following; the files will be tried again", stopped)
	}
	return held.Failed+held.NotFound > 0, errors.Join(stopped, err)
}

// section is what has been done since the last poll, or nil if there is nothing to tell.
func (f *follower) section() local.Section {
	now := f.meter.read()
	did := now.since(f.told)
	f.told = now
	if did.Done+did.Removed+did.Waiting == 0 {
		return nil
	}
	return did
}

// stop waits for the pass, which writes the ledger first.
func (f *follower) stop() {
	if f.running != nil {
		f.running.cancel()
		<-f.running.ended
	}
}
