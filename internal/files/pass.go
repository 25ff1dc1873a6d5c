package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
)

const (
	// The ledger is written after so many files, or so much time. Each write takes a follower's write lock.
	flushFiles = 2000
	flushEvery = 5 * time.Second
	// lastFlushWait bounds the wait for the database after a signal. The journal keeps what is not written.
	lastFlushWait = 5 * time.Second
	// troubleInARow is how many files an outage or the disk may fail before the rest is left to the next run.
	troubleInARow = 50
)

// These end a follower's pass before its downloads. What had to be removed is gone by then.
var (
	errReserved = errors.New("the rest is kept for rows")
	errResting  = errors.New("downloads rest after a failure")
)

// orders are what a pass works on.
type orders struct {
	scope
	round string
}

// pass brings the folder level with the tables, once.
type pass struct {
	orders
	client *salesforce.Client
	log    logs.Logger
	meter  *meter
	// news, in a follower, brings the orders of later polls.
	news <-chan orders
	// usageLimit is the percentage of the org's daily calls past which no download begins. 100 is none.
	usageLimit float64
	// resting lets no download begin.
	resting bool

	shelf   *shelf
	journal journal
	queue   *queue
	// busy holds the files that are being downloaded.
	busy map[fileKey]bool
	// stale is set if the tables were read while some were, so that they need another look.
	stale bool
	// unsaved is what the ledger still lacks.
	unsaved []entry
	trouble int
	// cause is the failure of a file that best says whether to run again.
	cause error
}

// run returns the failure of the whole pass. That of a file is in the ledger.
func (p *pass) run(ctx context.Context, db Database) (err error) {
	defer p.meter.end()
	if p.shelf, err = openShelf(ctx, db, &p.manifest); err != nil {
		return err
	}
	defer p.shelf.close()
	p.journal = journal{folder: p.shelf.folder}
	p.busy = map[fileKey]bool{}
	err = p.survey(ctx)
	if err == nil {
		err = p.downloadAll(ctx)
	}
	unfinished := p.finish(ctx)
	return explain(cmp.Or(err, unfinished), p.shelf.path)
}

// survey removes what has to go, and starts the queue afresh.
func (p *pass) survey(ctx context.Context) error {
	if err := p.flush(ctx); err != nil {
		return err
	}
	for i := range p.sources {
		s := &p.sources[i]
		removed, err := p.shelf.prune(ctx, s)
		p.meter.update(func(progress *Progress) { progress.Removed += removed })
		if err != nil {
			return err
		}
		if err := closeCases(ctx, p.shelf.db, &s.source); err != nil {
			return err
		}
	}
	if err := p.noticeLostDirectories(ctx); err != nil {
		return err
	}
	queue, due, err := newQueue(ctx, p.shelf.db, p.fetched(), p.manifest.MaxBytes, p.round)
	p.queue = queue
	p.stale = len(p.busy) > 0
	p.meter.update(func(progress *Progress) { progress.Waiting = due.total() })
	return err
}

// noticeLostDirectories has the files fetched again that are gone with their directory.
// A single file that is lost is left to verify, since looking at each would cost every sync.
func (p *pass) noticeLostDirectories(ctx context.Context) error {
	if p.shelf.folder == nil {
		return nil
	}
	for _, s := range p.fetched() {
		directory, err := p.shelf.folder.look(s.directory())
		if err != nil {
			return err
		}
		if directory != nil {
			continue
		}
		lost, err := forgetLive(ctx, p.shelf.db, s, nil)
		if err != nil {
			return err
		}
		if lost > 0 {
			p.log.Warnf("%s no longer has the folder %s, so its %s are fetched again", p.shelf.path, s.directory(), files(lost))
		}
	}
	return nil
}

// downloadAll keeps as many downloads under way as the org takes. After a failure it waits for them, and starts no more.
func (p *pass) downloadAll(ctx context.Context) (failure error) {
	downloads, abandon := context.WithCancel(ctx)
	defer abandon()
	outcomes := make(chan outcome)
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	for {
		if failure == nil {
			failure = p.start(downloads, outcomes)
		}
		if len(p.busy) == 0 && (failure != nil || !p.stale) {
			return failure
		}
		var err error
		if len(p.busy) == 0 {
			err = p.survey(ctx)
		} else {
			err = p.await(downloads, outcomes, ticker.C)
		}
		if err != nil {
			abandon()
			failure = cmp.Or(failure, err)
		}
	}
}

// await deals with the next thing that happens.
func (p *pass) await(ctx context.Context, outcomes <-chan outcome, tick <-chan time.Time) error {
	select {
	case o := <-outcomes:
		delete(p.busy, o.key())
		p.settle(ctx, &o)
		if len(p.unsaved) < flushFiles {
			return nil
		}
	case later := <-p.news:
		p.orders = later
		return p.survey(ctx)
	case <-tick:
	}
	return p.flush(ctx)
}

// start fills the free places with downloads. Its error says why no more may begin.
func (p *pass) start(ctx context.Context, outcomes chan<- outcome) error {
	d := &downloader{client: p.client, folder: p.shelf.folder, maxBytes: p.manifest.MaxBytes}
	for len(p.busy) < p.client.DownloadPlaces() {
		if len(p.queue.page) == 0 {
			if len(p.queue.lanes) == 0 {
				return nil
			}
			if err := p.turnPage(ctx); err != nil {
				return err
			}
			continue
		}
		if err := p.reasonToStop(ctx); err != nil {
			return err
		}
		next := p.queue.page[0]
		p.queue.page = p.queue.page[1:]
		p.busy[next.key()] = true
		go func() { outcomes <- d.do(ctx, next) }()
	}
	return nil
}

// turnPage writes the ledger first, or the page would hold files that are done.
func (p *pass) turnPage(ctx context.Context) error {
	if err := p.flush(ctx); err != nil {
		return err
	}
	err := p.queue.turnPage(ctx, p.shelf.db)
	p.queue.page = slices.DeleteFunc(p.queue.page, func(t task) bool { return p.busy[t.key()] })
	return err
}

func (p *pass) reasonToStop(ctx context.Context) error {
	if err := p.interrupted(ctx); err != nil {
		return err
	}
	if p.trouble >= troubleInARow {
		return fmt.Errorf("%d downloads in a row failed: %w", p.trouble, p.cause)
	}
	if p.resting {
		return errResting
	}
	if p.client.Limits().Calls.Past(p.usageLimit) {
		return errReserved
	}
	return nil
}

// interrupted returns the failure of the whole run, which is no file's, or nil.
func (p *pass) interrupted(ctx context.Context) error {
	return cmp.Or(context.Cause(ctx), p.client.Halted())
}

func (p *pass) flush(ctx context.Context) error {
	if len(p.unsaved) == 0 {
		return nil
	}
	if err := p.shelf.folder.record(ctx, p.shelf.db, p.unsaved); err != nil {
		return err
	}
	p.unsaved = nil
	return p.journal.clear()
}

// finish writes the ledger after a signal too. Once that has it all, no working file is left.
func (p *pass) finish(ctx context.Context) error {
	patient, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastFlushWait, giveUp) })()
	if err := errors.Join(p.flush(patient), p.journal.close()); err != nil || p.shelf.folder == nil {
		return err
	}
	return p.shelf.folder.RemoveAll(p.shelf.folder.incoming)
}
