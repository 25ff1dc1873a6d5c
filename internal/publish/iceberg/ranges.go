//go:build iceberg

package iceberg

import (
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"source-salesforce/internal/publish"
)

// A patch writes whole files, so small ones make it cheap, while readers want few.
const (
	filesPerTable = 64
	minFileRows   = 5_000
	// maxFileBytes bounds a file's values before compression, and comes before minFileRows.
	maxFileBytes = 16 << 20
)

// rowsPerFile cuts some rows of a table, which have so many bytes, into files of equal size.
func rowsPerFile(tableRows, rows, bytes int64) int64 {
	byRows := divideUp(rows, max(divideUp(tableRows, filesPerTable), minFileRows))
	byBytes := divideUp(bytes, maxFileBytes)
	return max(divideUp(rows, max(byRows, byBytes, 1)), 1)
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }

// keyedFile is a data file with the bounds of its keys.
type keyedFile struct {
	file      iceberg.DataFile
	low, high string
}

// inKeyOrder returns the files by their lowest key.
func inKeyOrder(files []iceberg.DataFile, keyID int) []keyedFile {
	keyed := make([]keyedFile, len(files))
	for i, file := range files {
		keyed[i] = keyedFile{file: file, low: string(file.LowerBoundValues()[keyID]), high: string(file.UpperBoundValues()[keyID])}
	}
	slices.SortFunc(keyed, func(a, b keyedFile) int { return strings.Compare(a.low, b.low) })
	return keyed
}

// rangesOf gives each file the keys from its lowest up to the next file's, so that
// every key has one file. It returns nil if the bounds do not prove the files apart.
func rangesOf(files []keyedFile) []publish.KeyRange {
	var ranges []publish.KeyRange
	for i, file := range files {
		if i == 0 {
			ranges = append(ranges, publish.KeyRange{})
			continue
		}
		if before := files[i-1]; before.high == "" || before.high >= file.low {
			return nil
		}
		ranges[i-1].To = file.low
		ranges = append(ranges, publish.KeyRange{From: file.low})
	}
	return ranges
}

// joinTouched returns the touched ranges, with neighbours as one. Cutting those
// anew keeps the files from growing ever smaller.
func joinTouched(ranges []publish.KeyRange, touched []bool) []publish.KeyRange {
	var joined []publish.KeyRange
	for i, keys := range ranges {
		switch {
		case !touched[i]:
		case i > 0 && touched[i-1]:
			joined[len(joined)-1].To = keys.To
		default:
			joined = append(joined, keys)
		}
	}
	return joined
}
