package fetch

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

const (
	parallelChunks = 4
	// minOverlappedRows is the size past which a job's pages are read two at a time. Each
	// page is inflated by one core and sent over one connection, so two go faster. But
	// a resumed read may then repeat two pages' rows, which a small job is spared.
	minOverlappedRows = 100_000
)

// deliverUnder lets several downloads deliver, one batch at a time.
func (r *reading) deliverUnder(mu *sync.Mutex) func(*rows.Batch) error {
	return func(batch *rows.Batch) error {
		mu.Lock()
		defer mu.Unlock()
		return r.deliver(batch)
	}
}

// pageDownload is a page of a job's results that is being read.
type pageDownload struct {
	locator string
	// before counts the job's rows that come before the page.
	before int64
	// announced gets what the first reply says of the page. It waits for the first
	// row, so that a job which yields nothing more is still left to REST.
	announced chan pageEnd
	// done is closed once end and err are set.
	done chan struct{}
	end  pageEnd
	err  error
}

// pageEnd is a page's number of rows, and the locator of the page after it.
type pageEnd struct {
	count int64
	next  string
}

// announcedEnd waits for the page's first row. It reports false if no further page is named.
func (d *pageDownload) announcedEnd() (pageEnd, bool) {
	select {
	case end := <-d.announced:
		return end, end.next != d.locator
	case <-d.done:
		return pageEnd{}, false
	}
}

// pageDownloads starts the downloads of one job's pages, of which two may be under way.
type pageDownloads struct {
	// readers take turns.
	readers  [2]*salesforce.Results
	started  int
	pageRows int
	total    int64
	underWay sync.WaitGroup
}

func (p *pageDownloads) start(ctx context.Context, locator string, before int64) *pageDownload {
	d := &pageDownload{locator: locator, before: before, announced: make(chan pageEnd, 1), done: make(chan struct{})}
	page := salesforce.Page{Locator: locator, MaxRows: p.pageRows, Remaining: uncounted}
	page.Announce = func(count int64, next string) {
		select {
		case d.announced <- pageEnd{count, next}:
		default:
		}
	}
	if p.total != uncounted {
		page.Remaining = p.total - before
	}
	reader := p.readers[p.started%len(p.readers)]
	p.started++
	p.underWay.Go(func() {
		defer close(d.done)
		if p.total != uncounted && before > p.total {
			d.err = salesforce.JobMiscount(before, p.total)
			return
		}
		d.end.count, d.end.next, d.err = reader.Read(ctx, page)
	})
	return d
}

// readPages follows the job's locators, and saves its progress page by page, in their order.
func (r *reading) readPages(ctx context.Context, span *plan.Range, total int64) error {
	job := span.Job
	var mu sync.Mutex
	downloads := &pageDownloads{pageRows: r.pageRows(), total: total}
	for i := range downloads.readers {
		downloads.readers[i] = r.client.Results(job.ID, r.query(*span), r.deliverUnder(&mu))
	}
	defer downloads.underWay.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A page size of the user's also bounds what is downloaded at once.
	overlaps := r.config.BulkPageRows == 0 && total > minOverlappedRows
	for page := downloads.start(ctx, job.Locator, job.Delivered); ; {
		var following *pageDownload
		if overlaps {
			if end, continues := page.announcedEnd(); continues {
				following = downloads.start(ctx, end.next, page.before+end.count)
			}
		}
		<-page.done
		delivered := page.before + page.end.count
		switch {
		case page.err != nil:
			return page.err
		// A retry has given the page another end than the one that the following page starts from.
		case following != nil && (following.before != delivered || page.end.next == ""):
			return salesforce.JobMiscount(delivered, total)
		case page.end.next == "":
			return nil
		case page.end.next == page.locator:
			return salesforce.JobMiscount(delivered, total)
		}
		mu.Lock()
		job.Delivered = delivered
		job.Locator = page.end.next
		err := r.progress()
		mu.Unlock()
		if err != nil {
			return err
		}
		if following == nil {
			following = downloads.start(ctx, job.Locator, job.Delivered)
		}
		page = following
	}
}

// readChunks downloads and scans chunks in parallel, but delivers one batch at a time.
func (r *reading) readChunks(ctx context.Context, span *plan.Range, total int64) error {
	job := span.Job
	query := r.query(*span)
	var mu sync.Mutex
	deliver := r.deliverUnder(&mu)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelChunks)
	for _, locator := range slices.Clone(job.Chunks) {
		group.Go(func() error {
			count, _, err := r.client.Results(job.ID, query, deliver).Read(ctx, salesforce.Page{Locator: locator, Remaining: uncounted})
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			job.Delivered += count
			// Save no progress for the last chunk: a saved job with no chunks would
			// be read again from its start.
			if len(job.Chunks) == 1 {
				return nil
			}
			at := slices.Index(job.Chunks, locator)
			job.Chunks = slices.Delete(job.Chunks, at, at+1)
			return r.progress()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if total != uncounted && job.Delivered != total {
		return salesforce.JobMiscount(job.Delivered, total)
	}
	return nil
}
