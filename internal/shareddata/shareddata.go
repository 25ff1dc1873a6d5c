// Package shareddata finds the recordings and schemas that tests read from
// ../shared/data, beside the repository. They are not the project's to publish.
package shareddata

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Find returns where a file or folder of the data would be.
func Find(name string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "..", "..", "..", "shared", "data", filepath.FromSlash(name))
}

// Path is Find, and skips the test where the data is absent.
func Path(t testing.TB, name string) string {
	t.Helper()
	if _, err := os.Stat(Find("")); err != nil {
		t.Skipf("this test needs the recordings and schemas in ../shared/data: %v", err)
	}
	return Find(name)
}
