package engine

import (
	"fmt"
	"strings"

	"source-salesforce/internal/fault"
)

// maxNamed keeps a message about thousands of objects readable.
const maxNamed = 10

// Outcome sums up a run: nil only if nothing failed. halt is the error of Send, Sync or Verify.
func Outcome(streams []*Stream, halt error) error {
	var failed []*Stream
	var names []string
	for _, stream := range streams {
		if stream.Err != nil {
			failed = append(failed, stream)
			names = append(names, stream.Name)
		}
	}
	if len(failed) == 0 {
		return halt
	}
	if len(names) > maxNamed {
		names = append(names[:maxNamed], fmt.Sprintf("and %d more", len(names)-maxNamed))
	}
	list := strings.Join(names, ", ")
	if halt != nil {
		return fmt.Errorf("%w\nLeft to do: %d of %d objects (%s)", halt, len(failed), len(streams), list)
	}
	if len(failed) == 1 {
		return fmt.Errorf("%s: %w", list, failed[0].Err)
	}
	// Another try is worth making if it can mend any of them.
	cause := failed[0]
	for _, stream := range failed {
		if fault.KindOf(cause.Err) == fault.Config && fault.KindOf(stream.Err) != fault.Config {
			cause = stream
		}
	}
	return fmt.Errorf("%d of %d objects failed (%s). %s: %w", len(failed), len(streams), list, cause.Name, cause.Err)
}
