// Package shareddata finds the recordings and schemas that tests read from
// ../shared/data, beside the repository. They are not the project's to publish.
package shareddata

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Find returns where a file or folder of the data would be.
func Find(name string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "..", "..", "..", "shared", "data", filepath.FromSlash(name))
}

// Path is Find, and skips the test where that kind of data is absent.
// .ci/shared-data looks for the same folders, to say what a run skips.
func Path(t testing.TB, name string) string {
	t.Helper()
	kind, _, _ := strings.Cut(name, "/")
	if _, err := os.Stat(Find(kind)); err != nil {
		t.Skipf("this test needs ../shared/data/%s: %v", kind, err)
	}
	return Find(name)
}
