//go:build !unix

package auth

// isPrivate is true on Windows, where both token file directories are in the user's profile.
func isPrivate(string) bool { return true }
