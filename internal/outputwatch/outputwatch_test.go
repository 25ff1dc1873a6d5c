package outputwatch

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// slowWriter takes its own length of time over each write.
type slowWriter time.Duration

func (w slowWriter) Write(p []byte) (int, error) {
	time.Sleep(time.Duration(w))
	return len(p), nil
}

func TestOnlyTimeSpentInWritesCounts(t *testing.T) {
	for name, c := range map[string]struct {
		writes        int
		each, between time.Duration
		blocked       bool
	}{
		"a reader that has stopped":  {writes: 1, each: time.Minute, blocked: true},
		"a reader that trickles":     {writes: 10, each: time.Second, between: time.Second, blocked: true},
		"a short wait for a reader":  {writes: 1, each: time.Second},
		"long work and quick writes": {writes: 10, each: time.Millisecond, between: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var watch Watch
				out := watch.Wrap(slowWriter(c.each))
				ctx, done := context.WithCancel(t.Context())
				go func() {
					defer done()
					for range c.writes {
						_, err := io.WriteString(out, "line\n")
						assert.NoError(t, err)
						time.Sleep(c.between)
					}
				}()
				assert.Equal(t, c.blocked, watch.Blocked(ctx, 3*time.Second))
				<-ctx.Done()
			})
		})
	}
}
