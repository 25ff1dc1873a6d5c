// Package shareddata finds the recordings and schemas that tests read from
// ../shared/data, beside the repository. They are not the project's to publish.
package shareddata

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Path returns the place of a file or folder of the data, and skips the test
// where the data is absent.
func Path(t testing.TB, name string) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	root := filepath.Join(filepath.Dir(here), "..", "..", "..", "shared", "data")
	if _, err := os.Stat(root); err != nil {
		t.Skipf("this test needs the recordings and schemas in ../shared/data: %v", err)
	}
	return filepath.Join(root, filepath.FromSlash(name))
}
