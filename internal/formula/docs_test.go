package formula

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheManualListsEveryFunction(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/formula-language.md")
	require.NoError(t, err)
	for name := range functions {
		if precedence[name] == 0 {
			assert.Contains(t, string(page), "`"+name+"`")
		}
	}
}
