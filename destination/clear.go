package destination

// The platform clears a whole connection by sending overwrite for every stream, and
// no input. A connection that overwrites every stream sends just the same when its
// source fails to log in. Only the modes that the file remembers tell them apart.
//
// Where they cannot, the Clear is deferred. In both cases the platform now holds no
// state for those streams, so the next sync reads them whole, and in whatever mode
// it runs, its rows can take the place of the old ones.

import (
	"context"
	"slices"

	"source-salesforce/internal/airbyte"
)

// emptyInput is what an empty input from the platform means for a table.
type emptyInput int

const (
	keepTable emptyInput = iota
	deferClear
	clearTable
)

// modes is a stream's mode in the catalog, and the one that the file remembers or "".
type modes struct {
	now, last string
	// hasGeneration says that the platform would end a Clear with a COMPLETE status.
	hasGeneration bool
}

// readEmptyInput decides for each stream of the catalog.
func readEmptyInput(streams []modes) []emptyInput {
	meanings := make([]emptyInput, len(streams))
	if slices.ContainsFunc(streams, func(m modes) bool { return m.now != airbyte.Overwrite || m.hasGeneration }) {
		return meanings
	}
	modeChanged := slices.ContainsFunc(streams, func(m modes) bool { return m.last != "" && m.last != airbyte.Overwrite })
	for i, m := range streams {
		meanings[i] = deferClear
		if modeChanged && m.last != "" {
			meanings[i] = clearTable
		}
	}
	return meanings
}

// settleClears empties the tables that are due for it at the end of the input.
func (r *run) settleClears(ctx context.Context) error {
	if r.empty() && onPlatform() {
		return r.clearConnection(ctx)
	}
	var readWithoutRows []*stream
	for _, s := range r.streams {
		if s.awaitsClear() && r.readToItsEnd(s) {
			readWithoutRows = append(readWithoutRows, s)
		}
	}
	return r.finishDeferredClears(ctx, readWithoutRows...)
}

// clearConnection acts on an empty input. Its caller commits the tables, and then saves what it noted.
func (r *run) clearConnection(ctx context.Context) error {
	var catalog []modes
	for _, s := range r.streams {
		catalog = append(catalog, modes{now: s.DestinationSyncMode, last: s.saved.Mode, hasGeneration: orZero(s.GenerationID) > 0})
	}
	for i, meaning := range readEmptyInput(catalog) {
		switch s := r.streams[i]; {
		case meaning == keepTable:
		case meaning == deferClear, s.refused():
			s.saved.ClearDeferred = true
			r.log.Infof("%s: this is either a Clear or a source that failed, so the old rows stay until the next sync replaces them", s)
		default:
			if err := s.writer.Complete(ctx, nil); err != nil {
				return err
			}
			s.swapped = true
			s.saved.Mode = airbyte.Overwrite
			s.saved.ClearDeferred = false
			r.log.Infof("%s: the table is emptied, since the connection is being cleared", s)
		}
	}
	return nil
}

// awaitsClear reports that the stream would add its rows to some that have to go first.
// Only the platform is known to have dropped the stream's state.
func (s *stream) awaitsClear() bool {
	return s.saved.ClearDeferred && !s.load.Replace && !s.refused() && onPlatform()
}

// readToItsEnd is incompleteReason for a stream that is not overwritten, which needs no COMPLETE status.
func (r *run) readToItsEnd(s *stream) bool {
	if s.status != "" {
		return s.status == airbyte.Complete
	}
	return s.trailingState && (s.readComplete == nil || *s.readComplete) && !r.sawError
}

// finishDeferredClears empties the tables of streams that have stored no row yet.
// The note is taken off after that, and before any new row, so a crash loses none.
func (r *run) finishDeferredClears(ctx context.Context, streams ...*stream) error {
	if len(streams) == 0 {
		return nil
	}
	for _, s := range streams {
		emptied := s.load
		emptied.Replace = true
		writer, err := r.db.Load(emptied)
		if err != nil {
			return err
		}
		if err := writer.Complete(ctx, nil); err != nil {
			return err
		}
		if s.writer, err = r.db.Load(s.load); err != nil {
			return err
		}
		s.saved.ClearDeferred = false
		r.log.Infof("%s: the rows from before the Clear are removed", s)
	}
	if err := r.db.Flush(ctx); err != nil {
		return err
	}
	return r.save(ctx)
}
