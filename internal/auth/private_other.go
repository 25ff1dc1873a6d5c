//go:build !unix

package auth

// isPrivate is true on Windows, where both vault directories are in the user's profile.
func isPrivate(string) bool { return true }
