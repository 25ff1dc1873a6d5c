package local

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/store"
)

// applyIfCurrent writes the sets of those streams whose state is still the file's.
// Any other, as after a backup was restored, would save progress that the file has not made.
func (r *Replica) applyIfCurrent(ctx context.Context, sets []engine.ChangeSet, options engine.Options) error {
	stored, err := r.ends.File.Streams(ctx)
	if err != nil {
		return err
	}
	var current []engine.ChangeSet
	for _, set := range sets {
		if holdsStateOf(stored, set.Stream) {
			current = append(current, set)
		} else {
			set.Stream.Err = engine.ErrPollNeeded
		}
	}
	return r.engine.Apply(ctx, r.ends.File, current, options)
}

func holdsStateOf(stored []store.Stream, stream *engine.Stream) bool {
	i := slices.IndexFunc(stored, func(saved store.Stream) bool { return strings.EqualFold(saved.Stream, stream.Name) })
	return i >= 0 && bytes.Equal(stored[i].State, stream.State.JSON())
}
