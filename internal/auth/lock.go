package auth

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"source-salesforce/internal/fault"
)

const (
	lockTimeout = 2 * time.Minute
	lockPoll    = 20 * time.Millisecond
)

// lock waits until no other process is logging in with the same stored token.
// It locks the config file itself, which leaves no lock file behind and works
// across users and containers. If the config is not writable, it locks the
// folder of the token files.
func (s *store) lock(ctx context.Context) (unlock func(), err error) {
	wait, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	// A lock on Windows would bar reading the config, and replacing it.
	if s.unsavable == nil && runtime.GOOS != "windows" {
		unlock = lockFile(wait, s.file.Path, os.O_RDWR)
	}
	if unlock == nil && s.usesTokenFile() {
		if dir, err := makeTokenDir(); err == nil {
			unlock = lockFile(wait, filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE)
		}
	}
	switch {
	case unlock != nil:
		return unlock, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case wait.Err() != nil:
		return nil, fault.Transientf("another process has been logging in with config %s for %v", s.file.Path, lockTimeout).
			Fix("Let it finish or stop it, then run again.")
	}
	// With nowhere to lock, there is nowhere to share a token either.
	return func() {}, nil
}

// lockFile returns nil when the file cannot be locked in time.
func lockFile(ctx context.Context, path string, flag int) (unlock func()) {
	for {
		lock := flock.New(path, flock.SetFlag(flag))
		if locked, _ := lock.TryLockContext(ctx, lockPoll); !locked {
			return nil
		}
		unlock = func() { _ = lock.Close() }
		// The last holder may have replaced the file that this one waited for.
		held, heldErr := lock.Stat()
		current, err := os.Stat(path)
		if heldErr != nil || err != nil || os.SameFile(held, current) {
			return unlock
		}
		unlock()
	}
}
