//go:build !unix

package snapshot

// holderOf need not ask, as Windows does not let a file be removed while it is open.
func holderOf(string) holder { return nobody }
