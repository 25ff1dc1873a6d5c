package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
)

const lockPoll = 50 * time.Millisecond

// resolve returns the one name that every path to the file shares.
func resolve(path string, mustExist bool) (string, error) {
	if path == "" {
		return "", fault.Configf("the path of the DuckDB file is empty").Fix("Name a file, such as salesforce.duckdb.")
	}
	if strings.HasPrefix(path, "~/") {
		return "", fault.Configf("the path %s starts with a ~ that no shell has expanded", path).Fix("Spell the folder out.")
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	switch info, err := os.Stat(absolute); {
	case !mustExist && strings.Contains(absolute[len(filepath.VolumeName(absolute)):], "?"):
		return "", fault.Configf("DuckDB cannot write to %s, as the path has a question mark", absolute).Fix("Choose a path without one.")
	case err == nil && !info.Mode().IsRegular():
		return "", fault.Configf("%s is not a file", path).Fix("Name a file, such as %s.", filepath.Join(path, "salesforce.duckdb"))
	case err == nil:
		return filepath.EvalSymlinks(absolute)
	case !errors.Is(err, fs.ErrNotExist):
		return "", explain(path, err)
	case mustExist:
		return "", fault.Configf("the DuckDB file %s does not exist", path).Fix("Check the path, or run sync to create it.")
	}
	if err := os.MkdirAll(filepath.Dir(absolute), 0o750); err != nil {
		return "", explain(path, err)
	}
	return absolute, nil
}

// heldError says who has the file.
type heldError struct{ path, holder string }

func (e *heldError) Error() string { return fmt.Sprintf("%s is locked by %s", e.path, e.holder) }

// whileHeld repeats try while it returns a heldError, for up to limit or, at 0, until ctx ends.
func whileHeld(ctx context.Context, limit time.Duration, log logs.Logger, try func() error) error {
	for began, told := time.Now(), false; ; {
		err := try()
		held, isHeld := errors.AsType[*heldError](err)
		waited := time.Since(began)
		switch {
		case !isHeld:
			return err
		case limit > 0 && waited >= limit:
			return fault.Transientf("%w, and still was after %s", held, limit).Fix("Close the file there or let that process finish, then run again.")
		case !told && waited >= time.Second:
			log.Infof("%s; waiting", held)
			told = true
		}
		select {
		case <-ctx.Done():
			return fault.Transientf("%w: %w", held, ctx.Err())
		case <-time.After(lockPoll):
		}
	}
}

// writerLock keeps other writers of this program out, also while DuckDB's own lock is released.
type writerLock struct{ lock *flock.Flock }

func lockWriters(ctx context.Context, path string, o Options) (*writerLock, error) {
	lock := flock.New(path+".lock", flock.SetPermissions(0o644))
	err := whileHeld(ctx, o.LockWait, o.Log, func() error {
		locked, err := lock.TryLock()
		if err != nil {
			return explain(path, err)
		}
		if locked && stillNamed(lock) {
			return nil
		}
		_ = lock.Unlock() // if it was locked at all, then on a file that its last holder removed
		holder, _ := os.ReadFile(lock.Path())
		return &heldError{path, strings.TrimSuffix("another writer: "+string(holder), ": ")}
	})
	if err != nil {
		return nil, err
	}
	holder := fmt.Sprintf("%s (PID %d)", filepath.Base(os.Args[0]), os.Getpid())
	_ = os.WriteFile(lock.Path(), []byte(holder), 0o600) // only for the message above
	return &writerLock{lock}, nil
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
