package salesforce

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheEditionGivesTheConcurrency(t *testing.T) {
	for given, want := range map[Edition]*int{
		{}:                           nil,
		{Type: "Enterprise Edition"}: new(25),
		{Type: "Enterprise Edition", Sandbox: true}:                             new(25),
		{Type: "Developer Edition"}:                                             new(5),
		{Type: "Enterprise Edition", TrialEnds: "2027-01-31T00:00:00.000+0000"}: new(5),
	} {
		assert.Equal(t, want, given.Concurrency(), given)
	}
}
