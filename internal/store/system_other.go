//go:build !linux && !darwin

package store

import (
	"errors"
	"os"
)

// Windows does not let a file be replaced while it is open, so a writer waits for its readers.
const hasReadLocks = false

func lockForReading(*os.File) error { return errors.ErrUnsupported }

func lockForWriting(*os.File) error { return errors.ErrUnsupported }

func copyAttributes(_, _ string) {}
