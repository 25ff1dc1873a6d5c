package store

import "golang.org/x/sys/unix"

// The fcntl commands for locks that belong to a descriptor.
const (
	setDescriptorLock = unix.F_OFD_SETLK
	getDescriptorLock = unix.F_OFD_GETLK
)
