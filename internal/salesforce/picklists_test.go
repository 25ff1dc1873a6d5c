package salesforce

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyEqualPicklistsShareTheirMemory(t *testing.T) {
	var pool picklistPool
	parse := func(entries string) []PicklistValue {
		described := parseDescribe(Answer{Body: []byte(`{"name":"Lead","fields":[{"name":"Status","picklistValues":[` + entries + `]}]}`)})
		require.NoError(t, described.Err)
		pool.share(described.Describe)
		return described.Describe.Fields[0].PicklistValues
	}
	const matched = `{"value":"Matched","label":"In Sync"}`
	first := parse(matched)
	retired := parse(`{"value":"Matched","label":"In Sync","active":false}`)

	assert.Same(t, &first[0], &parse(matched)[0])
	assert.Equal(t, "In Sync", first[0].Label)
	assert.True(t, first[0].Active.On())
	assert.False(t, retired[0].Active.On())
	assert.Empty(t, parse(""))
}
