package follow

import (
	"context"
	"time"

	"source-salesforce/internal/publish"
)

const (
	// shortestRest is the least time between two publishes of change events to a target.
	shortestRest = 5 * time.Second
	// restFactor keeps a target from taking over a fifth of the time between polls.
	restFactor = 4
)

// outlet is what a follower remembers of one target.
type outlet struct {
	address publish.Address
	// behind is set while the file may hold something that the target lacks.
	behind bool
	// restsUntil is the earliest time for a publish between polls, and notBefore for any.
	restsUntil, notBefore time.Time
	// retry is the pause that followed the last failure, or zero after a success.
	retry time.Duration
}

// afterPoll has the target published even if the poll found nothing, since it may have been emptied.
func (o outlet) afterPoll() outlet {
	o.behind = true
	o.restsUntil = o.notBefore
	return o
}

// afterPublish gives a slow target a long rest. One that is slow to fail rests
// through polls too, so that the wait for it does not hold up each of them.
func (o outlet) afterPublish(began, ended time.Time, failed bool, pollInterval time.Duration) outlet {
	rest := restFactor * ended.Sub(began)
	next := outlet{address: o.address, behind: failed}
	if failed {
		next.retry = min(max(2*o.retry, shortestRest), pollInterval)
		next.notBefore = ended.Add(rest)
	}
	next.restsUntil = ended.Add(max(rest, shortestRest, next.retry))
	return next
}

// nextWork is the time of the next poll, or of a publish that is due before it.
func (f *follower) nextWork() time.Time {
	next := f.nextPoll
	for _, target := range f.outlets {
		if target.behind && target.restsUntil.Before(next) {
			next = target.restsUntil
		}
	}
	return next
}

// publishDue brings level the targets that are behind and have rested. The file is not written meanwhile.
func (f *follower) publishDue(ctx context.Context) {
	for i, target := range f.outlets {
		began := time.Now()
		if !target.behind || began.Before(target.restsUntil) || ctx.Err() != nil {
			continue
		}
		var failure error
		if err := f.replica.Aside(ctx, func() { failure = f.Publish(ctx, target.address) }); err != nil {
			failure = err
		}
		f.outlets[i] = target.afterPublish(began, time.Now(), failure != nil, f.replica.Config.PollInterval)
		if failure != nil && ctx.Err() == nil {
			f.Log.Errorf("%v\nStill following; the target will be tried again", failure)
		}
	}
}
