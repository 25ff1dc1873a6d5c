//go:build unix

package snapshot

import (
	"os"
	"syscall"
)

// holderOf asks about the lock that DuckDB takes on a file.
func holderOf(path string) holder {
	file, err := os.Open(path)
	if err != nil {
		return nobody
	}
	defer func() { _ = file.Close() }()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	switch err := syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock); {
	case err != nil || lock.Type == syscall.F_UNLCK:
		return nobody
	case lock.Type == syscall.F_RDLCK:
		return reader
	}
	return writer
}
