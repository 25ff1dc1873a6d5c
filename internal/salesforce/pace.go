package salesforce

import (
	"context"
	"sync"
	"time"

	"source-salesforce/internal/logs"
)

// An org refuses the new requests of every integration while 25 that take 20
// seconds or more are under way, or 5 in a Developer or trial org. Any request
// may turn out to be that long, so all of them count here.
const (
	developerPlaces  = 4
	productionPlaces = 20
	// productionAllowance is the fewest daily calls that a production org or a sandbox has.
	productionAllowance = 100_000

	// busyPatience is how long an org may refuse every request. It outlasts the
	// ten minutes for which somebody else's request may run.
	busyPatience = 15 * time.Minute
	// briefPatience replaces it where somebody waits for a verdict on the org.
	briefPatience    = time.Minute
	longestBusyPause = time.Minute
	// calmToRecover is the time without a refusal that undoes one halving of the places.
	calmToRecover = 10 * time.Minute
	maxHalvings   = 4
)

// places is how many requests may be under way.
func places(production bool, halvings int) int {
	most := developerPlaces
	if production {
		most = productionPlaces
	}
	return max(most>>halvings, 1)
}

// pace keeps a client within the org's limit on concurrent requests.
//
// Each request holds a place until its body is closed. A refusal for
// concurrency starts a hold-up and halves the places. During a hold-up one
// request, the trial, is let through after each pause, and the others wait
// until the org takes one.
//
// Whoever holds a place must not wait for another request, so nothing that
// consumes a body may call the client.
type pace struct {
	log        logs.Logger
	firstPause time.Duration
	patience   time.Duration

	mu sync.Mutex
	// changed is closed, and replaced, whenever a waiting request may have its turn.
	changed  chan struct{}
	underWay int
	// production is set once the org is known to take more long requests than a Developer org.
	production bool
	// shared is set while another client of this process has half of the places.
	shared bool
	// holdUp is nil while the org takes requests. holdUps counts them all.
	holdUp      *holdUp
	holdUps     int
	halvings    int
	lastRefusal time.Time
}

type holdUp struct {
	since, nextTrial time.Time
	pause            time.Duration
	trying           bool
}

// place is one request's leave to be under way.
type place struct {
	pace *pace
	// holdUps is how many there had been when the request was sent.
	holdUps int
	// trialOf is the hold-up that the request may end, or nil.
	trialOf *holdUp
	left    bool
}

func newPace(firstPause time.Duration, log logs.Logger) *pace {
	return &pace{
		log:        log,
		firstPause: max(firstPause, time.Millisecond),
		patience:   busyPatience,
		changed:    make(chan struct{}),
	}
}

// widen gives the pace a production org's places.
func (p *pace) widen() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.production = true
	p.wake()
}

// WaitBriefly makes the client give up on a crowded org after about a minute.
// It has to be called before the first request.
func (c *Client) WaitBriefly() { c.pace.patience = briefPatience }

// enter waits for a place. It returns none if ctx ends or stop is closed first.
// An urgent request does not wait for the end of a hold-up.
func (p *pace) enter(ctx context.Context, stop <-chan struct{}, urgent, brief bool) *place {
	for {
		entered, changed, due := p.tryToEnter(urgent, brief)
		if entered != nil {
			return entered
		}
		select {
		case <-changed:
		case <-due:
		case <-stop:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// tryToEnter returns a place, or the events that make another try worthwhile.
func (p *pace) tryToEnter(urgent, brief bool) (entered *place, changed <-chan struct{}, due <-chan time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.underWay >= p.limit(brief) {
		return nil, p.changed, nil
	}
	entered = &place{pace: p, holdUps: p.holdUps}
	if held := p.holdUp; held != nil && !urgent {
		if held.trying {
			return nil, p.changed, nil
		}
		if wait := time.Until(held.nextTrial); wait > 0 {
			return nil, p.changed, time.After(wait)
		}
		held.trying = true
		entered.trialOf = held
	}
	p.underWay++
	return entered, nil, nil
}

// limit is how many requests may be under way, a new one included. A brief one
// gets a spare place, which is still within the org's limit, unless the org is crowded.
func (p *pace) limit(brief bool) int {
	halvings := p.halvingsLeft()
	most := places(p.production, halvings)
	if p.shared {
		most = max(most/2, 1)
	}
	if brief && halvings == 0 {
		most++
	}
	return most
}

func (p *pace) halvingsLeft() int {
	return max(p.halvings-int(time.Since(p.lastRefusal)/calmToRecover), 0)
}

func (p *pace) wake() {
	close(p.changed)
	p.changed = make(chan struct{})
}

// exhausted reports that the org has refused every request for as long as the client waits.
func (p *pace) exhausted() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.holdUp != nil && p.lastRefusal.Sub(p.holdUp.since) >= p.patience
}

// refused notes that the org had too many requests under way to take this one.
func (pl *place) refused(cause error) {
	p := pl.pace
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	switch {
	case pl.trialOf != nil:
		p.holdUp.pause = min(2*p.holdUp.pause, longestBusyPause)
		p.log.Infof("The org still has too many long requests under way, after %v", now.Sub(p.holdUp.since).Round(time.Second))
	case p.holdUp == nil && pl.holdUps == p.holdUps:
		p.holdUp = &holdUp{since: now, pause: min(p.firstPause, longestBusyPause)}
		p.holdUps++
		p.halvings = min(p.halvingsLeft()+1, maxHalvings)
		p.log.Warnf("The org is at its limit of concurrent long requests, which all its integrations share. "+
			"Waiting for up to %v, and then sending fewer at once: %v", p.patience, cause)
	default:
		// The request was sent before the latest hold-up began, so its refusal is no news.
		return
	}
	p.lastRefusal = now
	p.holdUp.nextTrial = now.Add(p.holdUp.pause)
}

// taken notes that the org took the request, whatever it then answered.
func (pl *place) taken() {
	p := pl.pace
	p.mu.Lock()
	defer p.mu.Unlock()
	if pl.trialOf == nil {
		return
	}
	p.log.Infof("The org takes requests again, after %v", time.Since(pl.trialOf.since).Round(time.Second))
	pl.trialOf = nil
	p.holdUp = nil
	p.wake()
}

// leave frees the place. Calling it again does nothing.
func (pl *place) leave() {
	p := pl.pace
	p.mu.Lock()
	defer p.mu.Unlock()
	if pl.left {
		return
	}
	pl.left = true
	p.underWay--
	if pl.trialOf != nil {
		pl.trialOf.trying = false
	}
	p.wake()
}
