// Package longtest keeps the slowest tests out of a plain go test, which then
// ends within a few minutes. .ci/run runs them all.
package longtest

import (
	"os"
	"testing"
)

// SkipUnlessAsked skips a test that takes several seconds, unless LONG_TESTS is true.
func SkipUnlessAsked(t testing.TB) {
	t.Helper()
	if os.Getenv("LONG_TESTS") != "true" {
		t.Skip("it takes long; set LONG_TESTS=true to run it")
	}
}
