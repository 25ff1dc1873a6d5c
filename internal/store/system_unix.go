//go:build linux || darwin

package store

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	hasReadLocks = true
	// maxAttributeBytes is Linux's limit on an extended attribute, and on the list of their names.
	maxAttributeBytes = 64 << 10
)

func lockForReading(file *os.File) error {
	whole := unix.Flock_t{Type: unix.F_RDLCK}
	switch err := unix.FcntlFlock(file.Fd(), setDescriptorLock, &whole); {
	case err == nil:
		return nil
	case !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES):
		return errors.ErrUnsupported
	case unix.FcntlFlock(file.Fd(), getDescriptorLock, &whole) == nil && int(whole.Pid) == os.Getpid():
		return errOwnWriter
	}
	return errWriter
}

// lockForWriting locks a file that nobody else has open.
func lockForWriting(file *os.File) error {
	return unix.FcntlFlock(file.Fd(), setDescriptorLock, &unix.Flock_t{Type: unix.F_WRLCK})
}

// copyAttributes hands on the group, the owner, the mode and the extended attributes,
// among which are Linux's access lists, as far as this user and the file system
// allow. It opens neither file, as the closing would drop DuckDB's lock.
func copyAttributes(to, from string) {
	var stat unix.Stat_t
	if unix.Stat(from, &stat) != nil {
		return
	}
	copyExtendedAttributes(to, from)
	// A user who cannot give a file away may still be in its group.
	_ = os.Chown(to, -1, int(stat.Gid))
	_ = os.Chmod(to, os.FileMode(stat.Mode).Perm())
	_ = os.Chown(to, int(stat.Uid), -1)
}

func copyExtendedAttributes(to, from string) {
	buffer := make([]byte, maxAttributeBytes)
	size, err := unix.Listxattr(from, buffer)
	if err != nil {
		return
	}
	for _, name := range strings.FieldsFunc(string(buffer[:size]), func(r rune) bool { return r == 0 }) {
		if size, err := unix.Getxattr(from, name, buffer); err == nil {
			_ = unix.Setxattr(to, name, buffer[:size], 0)
		}
	}
}
