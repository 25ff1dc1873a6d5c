package fetch

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// cleanupTime bounds the removal of jobs, which also runs after Ctrl-C.
const cleanupTime = 10 * time.Second

// Own notes Bulk jobs that this program made, so that RemoveJobs finds them.
func (f *Fetcher) Own(jobs ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.jobs = append(f.jobs, jobs...)
}

// RemoveJobs aborts and deletes every job of its own, other than those to keep.
func (f *Fetcher) RemoveJobs(ctx context.Context, keep []string) {
	f.mu.Lock()
	jobs := f.jobs
	f.jobs = nil
	f.mu.Unlock()

	var group errgroup.Group
	group.SetLimit(20)
	for _, job := range jobs {
		if slices.Contains(keep, job) {
			continue
		}
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
			defer cancel()
			return f.client.RemoveJob(ctx, job)
		})
	}
	if err := group.Wait(); err != nil {
		f.log.Warnf("Could not delete every Bulk job; Salesforce drops them after seven days: %v", err)
	}
}
