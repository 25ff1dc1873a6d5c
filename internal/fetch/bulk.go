package fetch

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/salesforce"
)

const (
	// maxFailedJobs is how many jobs may time out in a row before REST gets its turn.
	maxFailedJobs = 3
	// heartbeat is how often a waiting read repeats its progress, which Airbyte takes as a sign of life.
	heartbeat = 10 * time.Minute
)

// queryChecksum is stored with a job, so that a later run reuses the job only
// for the same query.
func (r *reading) queryChecksum(span plan.Range) string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(r.client.Root()+r.query(span).SOQL())))
}

// byBulkOrREST reads a range through a job, or by REST if the job fails before its first row.
func (r *reading) byBulkOrREST(ctx context.Context, span *plan.Range, count int64) error {
	before := r.delivered
	handled, err := r.byBulk(ctx, span, count)
	if handled {
		return err
	}
	r.fallBack(salesforce.Reason(err))
	job := span.Job
	span.Job = nil
	err = r.byRESTAnyWay(ctx, span, count)
	// If REST is down as well, the job may still serve the next run.
	if err != nil && r.delivered == before && !salesforce.IsRefusal(err) {
		span.Job = job
	}
	return err
}

// byBulk reads a range through a job. handled is false when REST has to do it
// instead, and err then says why.
func (r *reading) byBulk(ctx context.Context, span *plan.Range, count int64) (handled bool, err error) {
	resumed := span.Job != nil
	before := r.delivered
	if resumed {
		r.log.Infof("%s: carrying on with Bulk job %s after %d rows", r.Object.Name, span.Job.ID, span.Job.Delivered)
	} else {
		err = r.createJob(ctx, span)
	}
	if err == nil {
		err = r.readJob(ctx, span, count)
	}
	switch {
	case err == nil || r.client.Halted() != nil || ctx.Err() != nil:
		return true, err
	case errors.Is(err, salesforce.ErrJobSpoilt):
		span.Job = nil
		return r.delivered > before, err
	case errors.Is(err, errShortOfCount):
		span.Job = nil
		return false, err
	case !salesforce.IsRefusal(err):
		// After its first row, the job is kept for the next run: REST would send those rows again.
		return r.delivered > before || !salesforce.IsOutage(err), err
	}
	span.Job = nil
	switch {
	case r.delivered > before:
		return true, fault.Transientf("the Bulk job was lost while it was being read: %s", err.Error()).Fix("Run again.")
	case resumed:
		r.log.Infof("%s: starting the range again, as its Bulk job is of no more use: %v", r.Object.Name, err)
		return true, r.readRange(ctx, span)
	case salesforce.IsTooLarge(err):
		r.failedJobs++
		return r.failedJobs < maxFailedJobs, err
	}
	return false, err
}

func (r *reading) createJob(ctx context.Context, span *plan.Range) error {
	id, err := r.client.CreateJob(ctx, r.query(*span))
	if err != nil {
		return err
	}
	r.Own(id)
	span.Job = &plan.Job{ID: id, Query: r.queryChecksum(*span)}
	return r.progress()
}

func (r *reading) readJob(ctx context.Context, span *plan.Range, count int64) error {
	job := span.Job
	began := r.client.Clock()
	lastHeartbeat := time.Now()
	total, err := r.client.AwaitJob(ctx, job.ID, func() error {
		if time.Since(lastHeartbeat) < heartbeat {
			return nil
		}
		lastHeartbeat = time.Now()
		return r.progress()
	})
	if err != nil {
		return err
	}
	r.failedJobs = 0
	if total != uncounted && total < count {
		if recounted := r.recount(ctx, *span, began); recounted == uncounted || recounted > total {
			return shortOfCount(count, total)
		}
	}
	r.expect(max(total-job.Delivered, 0), Bulk)
	unread := job.Delivered == 0 && job.Chunks == nil && job.Locator == ""
	if unread && r.listsChunks(total) {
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

// listsChunks reports whether a job of so many rows is read in parallel chunks.
// Salesforce chooses their size, so they are not used when the user has set a page size.
func (r *reading) listsChunks(total int64) bool {
	return r.config.BulkPageRows == 0 && total > maxRESTRows
}
