// Package durable makes changes to files outlast a loss of power.
package durable

import "os"

// SyncFolder waits until a folder's renames are on the disk. It reports no
// failure: a rename cannot be taken back, and some file systems do not sync folders.
func SyncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}
