//go:build unix

package config

import (
	"os"
	"syscall"
)

// keepOwner gives a file's replacement its owner, so that one run under sudo
// does not lock the user out of their config.
func keepOwner(fresh *os.File, old os.FileInfo) error {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		return fresh.Chown(int(stat.Uid), int(stat.Gid))
	}
	return nil
}
