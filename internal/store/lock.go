package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
)

const (
	lockPoll = 50 * time.Millisecond
	// followerWait is how long a reader waits for a follower, which lets go after its current commit.
	followerWait = 2 * time.Minute
	// followerMark ends the lock file of a follower.
	followerMark = "\nfollowing"

	closeItRemedy = "Close the file there or let that process finish, then run again."
)

// heldError says who has the file.
type heldError struct {
	path, holder string
	// wait replaces a shorter limit, for a holder that is known to get out of the way.
	wait time.Duration
	// advice is a sentence on what to do about this holder, or empty.
	advice string
}

func (e *heldError) Error() string { return fmt.Sprintf("%s is locked by %s", e.path, e.holder) }

// whileHeld repeats try while it returns a heldError, for up to limit or, at 0, until ctx ends.
func whileHeld(ctx context.Context, limit time.Duration, log logs.Logger, try func() error) error {
	began := time.Now()
	told := false
	advised := ""
	for {
		err := try()
		held, isHeld := errors.AsType[*heldError](err)
		waited := time.Since(began)
		switch {
		case !isHeld:
			return err
		case limit > 0 && waited >= max(limit, held.wait):
			return fault.Transientf("%w, and still was after %s", held, max(limit, held.wait)).Fix("%s", strings.TrimSpace(closeItRemedy+" "+held.advice))
		case !told && waited >= time.Second:
			log.Infof("%s; waiting", held)
			told = true
		case told && limit == 0 && held.advice != "" && held.advice != advised:
			// This wait never ends in the error that would give the advice.
			log.Warnf("%s", held.advice)
			advised = held.advice
		}
		select {
		case <-ctx.Done():
			return fault.Transientf("%w: %w", held, ctx.Err())
		case <-time.After(lockPoll):
		}
	}
}

// writerLock keeps other writers of this program out, also while DuckDB's own lock is released.
//
// Its file's modification time is how a waiting reader asks a busy follower for a turn.
type writerLock struct {
	lock *flock.Flock
	// lastAsked is the modification time that readerWaits saw last.
	lastAsked time.Time
}

// askForTurn tells the writer of the file at path, if there is one, that a reader is waiting.
func askForTurn(path string) {
	now := time.Now()
	_ = os.Chtimes(path+lockSuffix, now, now) // without it, the reader gets its turn when the writer is idle
}

// isOurs reports whether the holder is a writer of this program, and whether that is a follower.
func (e *heldError) isOurs() (ours, follows bool) {
	text, _ := os.ReadFile(e.path + lockSuffix) // there may be no writer of ours
	writer, follows := strings.CutSuffix(string(text), followerMark)
	pid := strings.LastIndex(writer, "(PID ")
	ours = pid >= 0 && strings.HasSuffix(e.holder, writer[pid:])
	return ours, ours && follows
}

// readerWaits reports whether a reader has asked for a turn since the last call.
func (l *writerLock) readerWaits() bool {
	info, err := l.lock.Stat()
	if err != nil || info.ModTime().Equal(l.lastAsked) {
		return false
	}
	l.lastAsked = info.ModTime()
	return true
}

func lockWriters(ctx context.Context, path string, o Options) (*writerLock, error) {
	lock := flock.New(path+lockSuffix, flock.SetPermissions(0o644))
	err := whileHeld(ctx, o.LockWait, o.Log, func() error {
		locked, err := lock.TryLock()
		if err != nil {
			return explain(path, err)
		}
		if locked && stillNamed(lock) {
			return nil
		}
		// We may have locked a file that its last holder has just removed, which keeps nobody out.
		_ = lock.Unlock()
		text, _ := os.ReadFile(lock.Path())
		holder := strings.TrimSuffix(string(text), followerMark)
		return &heldError{path: path, holder: strings.TrimSuffix("another writer: "+holder, ": ")}
	})
	if err != nil {
		return nil, err
	}
	holder := fmt.Sprintf("%s (PID %d)", filepath.Base(os.Args[0]), os.Getpid())
	if o.Share {
		holder += followerMark
	}
	_ = os.WriteFile(lock.Path(), []byte(holder), 0o600) // only for those who wait
	held := &writerLock{lock: lock}
	held.readerWaits() // the write above was no reader's
	return held, nil
}

func stillNamed(lock *flock.Flock) bool {
	locked, lockedErr := lock.Stat()
	named, namedErr := os.Stat(lock.Path())
	return lockedErr == nil && namedErr == nil && os.SameFile(locked, named)
}

func (l *writerLock) release() error {
	_ = os.Remove(l.lock.Path()) // a leftover file locks nothing
	return l.lock.Unlock()
}
