//go:build iceberg

package iceberg

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"source-salesforce/internal/publish"
)

func TestFilesAreOfEqualAndBoundedSize(t *testing.T) {
	for _, test := range []struct {
		name                           string
		tableRows, rows, bytes, wanted int64
	}{
		{"a small table", 50, 50, 40_000, 50},
		{"one row too many", 5001, 5001, 40_000, 2501},
		{"a large table", 640_000, 640_000, 16 << 20, 10_000},
		{"a part of the table", 640_000, 10_002, 1 << 20, 5001},
		{"long cells", 1000, 1000, 128 << 20, 125},
		{"a row larger than a file", 2, 2, 1 << 30, 1},
	} {
		assert.Equal(t, test.wanted, rowsPerFile(test.tableRows, test.rows, test.bytes), test.name)
	}
}

func TestRangesCoverEveryKeyOnceOrNotAtAll(t *testing.T) {
	for _, test := range []struct {
		name   string
		files  []keyedFile
		wanted []publish.KeyRange
	}{
		{"no files", nil, nil},
		{"one file", []keyedFile{{low: "b", high: "c"}}, []publish.KeyRange{{}}},
		{"gaps", []keyedFile{{low: "b", high: "c"}, {low: "e", high: "e"}, {low: "x", high: "y"}}, []publish.KeyRange{{To: "e"}, {From: "e", To: "x"}, {From: "x"}}},
		{"an overlap", []keyedFile{{low: "b", high: "e"}, {low: "e", high: "f"}}, nil},
		{"no bounds", []keyedFile{{}, {low: "e", high: "f"}}, nil},
	} {
		assert.Equal(t, test.wanted, rangesOf(test.files), test.name)
	}
}

func TestTouchedNeighboursAreJoined(t *testing.T) {
	ranges := []publish.KeyRange{{To: "b"}, {From: "b", To: "c"}, {From: "c", To: "d"}, {From: "d"}}

	assert.Empty(t, joinTouched(ranges, []bool{false, false, false, false}))
	assert.Equal(t, []publish.KeyRange{{To: "c"}, {From: "d"}}, joinTouched(ranges, []bool{true, true, false, true}))
	assert.Equal(t, []publish.KeyRange{{}}, joinTouched(ranges, []bool{true, true, true, true}))
}
