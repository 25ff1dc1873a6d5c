package destination

import (
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// widenPipe lets the source run a whole read ahead. At the usual 64 kB, the two
// processes wake each other for every fifty rows.
func widenPipe(in io.Reader) {
	file, isFile := in.(syscall.Conn)
	if !isFile {
		return
	}
	if raw, err := file.SyscallConn(); err == nil {
		// The input may be no pipe, or the system may refuse the size. Either costs only speed.
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, readBufferBytes) })
	}
}
