// Package disk has what the targets on a local disk share: paths as people type
// them, durable renames, and errors with a remedy.
package disk

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"source-salesforce/internal/fault"
)

var urlStart = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+:)?//[^/]`)

// ParsePath returns the absolute path that follows the colon of a target such as
// example. It expands ~, which a shell leaves alone there.
func ParsePath(target, example string) (string, error) {
	kind, path, _ := strings.Cut(target, ":")
	if rest, found := strings.CutPrefix(path, "file:///"); found {
		path = "/" + rest
	}
	switch {
	case strings.TrimSpace(path) == "" || strings.ContainsRune(path, 0):
		return "", fault.Configf("the %s target names no path", kind).Fix("Write it like %s.", example)
	case urlStart.MatchString(path):
		// The text is not repeated, as a URL may hold a password.
		return "", fault.Configf("the %s target has a URL where it takes a path", kind).Fix("Write it like %s.", example)
	case path != strings.TrimLeft(path, " \t"):
		return "", fault.Configf("the %s target has a space after its colon", kind).Fix("Write it like %s.", example)
	case path == "~" || strings.HasPrefix(path, "~/"):
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fault.Configf("cannot expand the ~ of the %s target: %w", kind, err).Fix("Spell the folder out.")
		}
		path = home + path[1:]
	case strings.HasPrefix(path, "~"):
		return "", fault.Configf("the path %s starts with a ~ that no shell has expanded", path).Fix("Spell the folder out.")
	}
	return filepath.Abs(path)
}
