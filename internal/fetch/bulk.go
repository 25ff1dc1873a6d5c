package fetch

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

const (
	parallelChunks = 4
	// maxFailedJobs is how many jobs may time out in a row before REST gets its turn.
	maxFailedJobs = 3
	// heartbeat is how often a waiting read repeats its progress, which Airbyte takes as a sign of life.
	heartbeat = 10 * time.Minute
)

// checksum tells whether a stored job still answers the range's query.
func (r *reading) checksum(span plan.Range) string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(r.client.Root()+r.query(span).SOQL())))
}

// byBulk reads a range through a job. handled is false when REST has to do it instead.
func (r *reading) byBulk(ctx context.Context, span *plan.Range) (handled bool, err error) {
	inherited, before := span.Job != nil, r.delivered
	if inherited {
		r.log.Infof("%s: carrying on with Bulk job %s after %d rows", r.Object.Name, span.Job.ID, span.Job.Delivered)
	} else {
		err = r.createJob(ctx, span)
	}
	if err == nil {
		err = r.readJob(ctx, span)
	}
	spoilt := errors.Is(err, salesforce.ErrJobSpoilt)
	if err == nil || r.client.Halted() != nil || !salesforce.IsRefusal(err) && !spoilt {
		return true, err
	}
	span.Job = nil
	switch {
	case spoilt:
		return true, err
	case r.delivered > before:
		return true, fault.Transientf("the Bulk job was lost while it was being read: %s", err.Error()).Fix("Run again.")
	case inherited:
		r.log.Infof("%s: starting the range again, as its Bulk job is of no more use: %v", r.Object.Name, err)
		return true, r.readRange(ctx, span)
	case salesforce.IsUnknownField(err):
		return true, err
	case salesforce.IsTooLarge(err):
		if r.failedJobs++; r.failedJobs < maxFailedJobs {
			return true, err
		}
	}
	refusal, _ := errors.AsType[*salesforce.APIError](err)
	r.fallBack(refusal)
	return false, nil
}

func (r *reading) createJob(ctx context.Context, span *plan.Range) error {
	id, err := r.client.CreateJob(ctx, r.query(*span))
	if err != nil {
		return err
	}
	r.Own(id)
	span.Job = &plan.Job{ID: id, Query: r.checksum(*span)}
	return r.progress()
}

func (r *reading) readJob(ctx context.Context, span *plan.Range) error {
	job, beat := span.Job, time.Now()
	total, err := r.client.AwaitJob(ctx, job.ID, func() error {
		if time.Since(beat) < heartbeat {
			return nil
		}
		beat = time.Now()
		return r.progress()
	})
	if err != nil {
		return err
	}
	r.failedJobs = 0
	r.expect(max(total-job.Delivered, 0), Bulk)
	// Salesforce sizes the chunks, so a page size that the user set rules them out.
	if job.Delivered == 0 && job.Chunks == nil && job.Locator == "" && r.config.BulkPageRows == 0 && total > maxRESTRows {
		chunks, err := r.client.Chunks(ctx, job.ID)
		if err != nil {
			return err
		}
		if len(chunks) > 1 {
			job.Chunks = chunks
		}
	}
	if job.Chunks != nil {
		return r.readChunks(ctx, span, total)
	}
	return r.readPages(ctx, span, total)
}

func (r *reading) readPages(ctx context.Context, span *plan.Range, total int64) error {
	job := span.Job
	results := r.client.Results(job.ID, r.query(*span), r.deliver)
	for {
		page := salesforce.Page{Locator: job.Locator, MaxRows: r.pageRows(), Remaining: uncounted}
		if total != uncounted {
			page.Remaining = total - job.Delivered
		}
		if total != uncounted && page.Remaining < 0 {
			return salesforce.JobMiscount(job.Delivered, total)
		}
		count, next, err := results.Read(ctx, page)
		if err != nil || next == "" {
			return err
		}
		if next == job.Locator {
			return salesforce.JobMiscount(job.Delivered+count, total)
		}
		job.Delivered, job.Locator = job.Delivered+count, next
		if err := r.progress(); err != nil {
			return err
		}
	}
}

// readChunks downloads and scans side by side, and delivers one batch at a time.
func (r *reading) readChunks(ctx context.Context, span *plan.Range, total int64) error {
	job, query := span.Job, r.query(*span)
	var turn sync.Mutex
	deliver := func(batch *rows.Batch) error {
		turn.Lock()
		defer turn.Unlock()
		return r.deliver(batch)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelChunks)
	for _, locator := range slices.Clone(job.Chunks) {
		group.Go(func() error {
			count, _, err := r.client.Results(job.ID, query, deliver).Read(ctx, salesforce.Page{Locator: locator, Remaining: uncounted})
			if err != nil {
				return err
			}
			turn.Lock()
			defer turn.Unlock()
			// The last chunk stays listed: a job with none would be read from its start.
			if job.Delivered += count; len(job.Chunks) == 1 {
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
