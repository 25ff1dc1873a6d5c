package store

// The fcntl commands F_OFD_SETLK and F_OFD_GETLK, which package unix does not name for macOS.
const (
	setDescriptorLock = 90
	getDescriptorLock = 92
)
