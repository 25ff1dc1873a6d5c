package fetch

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTakenIDsAreFoundInAnyOrderAndNoOthersAre(t *testing.T) {
	taken := newTakenIDs()
	for _, id := range []string{"001A0000000000z", "001A00000000001", "001B00000000002", "not an Id"} {
		taken.add(taken.number([]byte(id)))
	}
	for id, want := range map[string]bool{
		"001A0000000000z": true, "001A00000000001": true, "001B00000000002": true, "not an Id": true,
		"001A0000000000Z": false, "001A00000000002": false, "001B00000000001": false, "nor this": false,
	} {
		_, found := slices.BinarySearch(taken.sorted(), taken.number([]byte(id)))
		assert.Equal(t, want, found, id)
	}
}

func TestIDsInOrderTakeFewBytesUpToTheirBound(t *testing.T) {
	taken := newTakenIDs()
	for i := range maxTakenIDs + 1 {
		taken.add(taken.number(fmt.Appendf(nil, "001A0%010d", i)))
	}
	assert.True(t, taken.full())
	assert.Len(t, taken.sorted(), maxTakenIDs)
	assert.Less(t, len(taken.distances), 2*maxTakenIDs)
}
