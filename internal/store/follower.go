package store

import (
	"os"
	"strings"

	"github.com/gofrs/flock"
)

// Follower names the process that is following the file at path, and is empty if none is.
func Follower(path string) string {
	path, err := ExistingPath(path)
	if err != nil {
		return ""
	}
	text, _ := os.ReadFile(path + lockSuffix) // there may be no writer
	holder, follows := strings.CutSuffix(string(text), followerMark)
	if !follows {
		return ""
	}
	// One that was killed leaves its file behind, but not its lock.
	lock := flock.New(path+lockSuffix, flock.SetFlag(os.O_RDONLY))
	if free, err := lock.TryRLock(); free || err != nil {
		_ = lock.Unlock() // the process's end frees it too
		return ""
	}
	return holder
}
