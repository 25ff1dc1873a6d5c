// Package outputwatch notices that nobody reads a process's output.
//
// A write to a full pipe blocks in the kernel, where no context reaches it. A
// command that was told to stop would then wait for its reader for ever, so
// main watches the writes, and exits once they have blocked for too long.
package outputwatch

import (
	"context"
	"io"
	"sync/atomic"
	"time"
)

// sampleEvery is the time between two looks at the writes.
const sampleEvery = 20 * time.Millisecond

// Watch counts the writes that are under way. Its zero value is ready for use.
type Watch struct{ writing atomic.Int64 }

// Wrap returns w, with its writes watched.
func (watch *Watch) Wrap(w io.Writer) io.Writer { return watched{w, watch} }

type watched struct {
	to    io.Writer
	watch *Watch
}

func (w watched) Write(p []byte) (int, error) {
	w.watch.writing.Add(1)
	defer w.watch.writing.Add(-1)
	return w.to.Write(p)
}

// Blocked waits until writes have taken limit in all from now on, and reports
// true; or false, if ctx ends first. Time spent on anything else does not count,
// so a long commit is never cut short, while a reader that only trickles is.
func (watch *Watch) Blocked(ctx context.Context, limit time.Duration) bool {
	samples := time.Tick(sampleEvery)
	for blocked := time.Duration(0); blocked < limit; {
		select {
		case <-ctx.Done():
			return false
		case <-samples:
		}
		if watch.writing.Load() > 0 {
			blocked += sampleEvery
		}
	}
	return true
}
