// Package longtest keeps the slowest tests out of a plain go test, which then
// ends within a few minutes. .ci/run runs them all.
package longtest

import (
	"os"
	"testing"
)

// Asked reports whether LONG_TESTS is true.
func Asked() bool { return os.Getenv("LONG_TESTS") == "true" }

// SkipUnlessAsked skips a test that takes several seconds, unless LONG_TESTS is true.
func SkipUnlessAsked(t testing.TB) {
	t.Helper()
	if !Asked() {
		t.Skip("it takes long; set LONG_TESTS=true to run it")
	}
}
