package scrub

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"source-salesforce/internal/privacy"
)

func TestStoredValuesAreHashedOnceAndHashesStayUntilTheyCanBeReplaced(t *testing.T) {
	t.Parallel()
	var none hashes
	today := hashes{Key: "today"}
	old := hashes{Key: "old"}
	someRows := hashes{Key: "old", SomeRows: true}
	for name, c := range map[string]struct {
		situation
		step  step
		after hashes
	}{
		"blocked hashes":                   {situation{want: privacy.Blocked, held: old}, remove, none},
		"no rule":                          {situation{want: privacy.Kept, inRun: true, isRead: true}, leave, none},
		"a new rule":                       {situation{want: privacy.Hashed}, hashAll, today},
		"the same rule":                    {situation{want: privacy.Hashed, held: today, inRun: true}, hashStrays, today},
		"another key":                      {situation{want: privacy.Hashed, held: old, inRun: true}, forget, today},
		"another key, outside the run":     {situation{want: privacy.Hashed, held: old}, hashStrays, old},
		"a loosened rule":                  {situation{want: privacy.Kept, held: old, inRun: true, isRead: true}, forget, none},
		"loosened, but no longer read":     {situation{want: privacy.Kept, held: old, inRun: true}, leave, old},
		"loosened, beside values in clear": {situation{want: privacy.Kept, held: someRows, inRun: true, isRead: true}, leave, someRows},
	} {
		c.key = today.Key
		step, after := c.decide()
		assert.Equal(t, c.step, step, name)
		assert.Equal(t, c.after, after, name)
	}
}
