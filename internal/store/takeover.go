package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const (
	// copyBytesPerSecond is a modest disk's pace. A writer waits for readers about
	// as long as a copy would take, between the two limits.
	copyBytesPerSecond       = 100 << 20
	minPatience, maxPatience = 200 * time.Millisecond, 5 * time.Second
	// copyRetry is the pause after a failed copy, since each try may fill the disk.
	copyRetry = 5 * time.Minute
	// copyWait replaces the limit on the wait once copies are being made, as one may take longer than that.
	copyWait = time.Hour
)

// copyFailure is a work copy that could not be made or put in place.
type copyFailure struct {
	err error
	at  time.Time
}

// takeForWriting attaches the file for writing. Readers that stay in the way are left behind with the old file.
func (f *file) takeForWriting(ctx context.Context) error {
	if err := f.detach(); err != nil {
		return err
	}
	var size int64
	if info, err := os.Stat(f.path); err == nil {
		size = info.Size()
	}
	copyAt := time.Now().Add(patience(size, f.options.LockWait))
	return f.whileHeld(ctx, func() error {
		err := f.attachToWrite(ctx)
		if held, isHeld := errors.AsType[*heldError](err); isHeld && !time.Now().Before(copyAt) {
			return f.attachCopy(ctx, held)
		}
		return err
	})
}

// patience is how long readers are given to finish before a file of that size is copied.
func patience(size int64, lockWait time.Duration) time.Duration {
	copying := time.Duration(float64(size) / copyBytesPerSecond * float64(time.Second))
	return min(max(copying, minPatience), maxPatience, lockWait/2)
}

// attachCopy gets past a holder that only reads. Otherwise it returns held, with advice.
func (f *file) attachCopy(ctx context.Context, held *heldError) error {
	if time.Since(f.copyFailure.at) < copyRetry {
		held.advice = copyAdvice(f.path, f.copyFailure.err)
		return held
	}
	switch err := replaceWithCopy(ctx, f.path, f.scratchDir); {
	case errors.Is(err, errWriter), errors.Is(err, errors.ErrUnsupported):
		held.advice = writerAdvice
		return held
	case err != nil && ctx.Err() != nil:
		return held
	case err == nil:
		f.options.Log.Infof("%s is being read by %s, so the work goes on in a copy that has taken its place. That reader sees new rows once it opens the file again", f.path, held.holder)
	case !errors.Is(err, errSwapped):
		f.copyFailure = copyFailure{err, time.Now()}
		held.advice = copyAdvice(f.path, err)
		return held
	}
	err := f.attachToWrite(ctx)
	if again, isHeld := errors.AsType[*heldError](err); isHeld {
		again.wait = copyWait
	}
	return err
}

func copyAdvice(path string, err error) string {
	if cause := diskFull.FindString(err.Error()); cause != "" {
		return fmt.Sprintf("The disk is too full to go on in a copy of the file (%s): that takes as much room again in %s.", cause, filepath.Dir(path))
	}
	return fmt.Sprintf("The work cannot go on in a copy of the file: %v.", err)
}

// attachToWrite first stores the idle work, which later writes build on.
func (f *file) attachToWrite(ctx context.Context) error {
	if err := f.attach(ctx, forWriting); err != nil {
		return err
	}
	if err := f.run(context.WithoutCancel(ctx), (*session).saveIdleWork); err != nil {
		_ = f.detach() // the failure to write says more
		return explain(f.path, err)
	}
	f.forgetIdleWork()
	return nil
}
