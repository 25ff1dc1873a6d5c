//go:build unix

package auth

import (
	"os"
	"syscall"
)

// isPrivate reports whether dir is this user's own, and nobody else can plant a token in it.
func isPrivate(dir string) bool {
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() || info.Mode().Perm()&0o022 != 0 {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Getuid()
}
