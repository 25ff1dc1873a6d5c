package store

import (
	"errors"
	"fmt"
	"os"
)

var (
	errWriter    = errors.New("the file is open for writing")
	errOwnWriter = fmt.Errorf("%w in this process", errWriter)
)

// readLock admits DuckDB's readers and keeps out its writers. It belongs to its
// descriptor, where DuckDB's locks belong to the process. So it also keeps out a
// writer in this process, and outlasts the closing of other descriptors.
type readLock struct {
	// flag is how the file is opened. The zero value is for reading.
	flag int
	// file stays open between tries, since closing it would drop the lock of a writer in this process.
	file *os.File
	held bool
}

// take does not wait. It returns errWriter if there is one, and
// errors.ErrUnsupported where the system has no such locks.
func (l *readLock) take(path string) (err error) {
	if !hasReadLocks {
		return errors.ErrUnsupported
	}
	if l.file == nil || !isAtItsPath(l.file) {
		_ = l.release() // nothing was written to it
		if l.file, err = os.OpenFile(path, l.flag, 0); err != nil {
			return err
		}
	}
	err = lockForReading(l.file)
	l.held = err == nil
	return err
}

func (l *readLock) release() error {
	if l.file == nil {
		return nil
	}
	err := l.file.Close()
	l.file = nil
	l.held = false
	return err
}
