package cancellable

import (
	"context"
	"time"
)

// Sleep returns nil once the time has passed, or the cause of ctx's end if that comes first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
