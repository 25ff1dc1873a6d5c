package destination

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/store"
)

// inputProgress is what the whole input has shown so far.
type inputProgress struct {
	// sawData is set by any record or state, sawStatus by any stream's status,
	// and sawError by an error trace.
	sawData, sawStatus, sawError bool
	// uncounted is the number of records that no state has counted.
	uncounted int64
	// held are the states that wait for a swap, and heldBytes their size.
	held      []heldState
	heldBytes int
}

// empty reports that the input has shown nothing at all.
func (p *inputProgress) empty() bool { return !p.sawData && !p.sawStatus && !p.sawError }

// progress is what the input has shown of one stream.
type progress struct {
	// uncounted is the number of records since the stream's last state.
	records, uncounted int64
	// status is the last that a trace reported. INCOMPLETE is final.
	status string
	// readComplete is airbyte.Completion, from the last state.
	readComplete *bool
	// trailingState is set while a state follows the last record.
	trailingState bool
	// swapped is set once the new rows have been told to replace the table.
	swapped bool
}

func (p *progress) sawRecord() {
	p.records++
	p.uncounted++
	p.trailingState = false
}

func (p *progress) sawState() {
	p.uncounted = 0
	p.trailingState = true
}

// readCompletions notes the read_complete that the Salesforce source puts in a stream's state.
func (r *run) readCompletions(state *airbyte.State) {
	var states []airbyte.StreamState
	if state.Stream != nil {
		states = append(states, *state.Stream)
	} else if state.Global != nil {
		states = state.Global.Streams
	}
	for _, streamState := range states {
		var completion airbyte.Completion
		if s := r.byDescriptor[streamState.Descriptor]; s != nil && json.Unmarshal(streamState.State, &completion) == nil && completion.Complete != nil {
			s.readComplete = completion.Complete
		}
	}
}

func (r *run) handleTrace(trace *airbyte.Trace) {
	r.sawError = r.sawError || trace.Error != nil
	if trace.StreamStatus != nil {
		r.sawStatus = true
		if s := r.byDescriptor[trace.StreamStatus.Descriptor]; s != nil && s.status != airbyte.Incomplete {
			s.status = trace.StreamStatus.Status
		}
	}
}

// chooseReplacement decides whether the stream's rows replace the table. A
// refresh does so once: later attempts of its generation add to what it left.
func (s *stream) chooseReplacement(ctx context.Context, db *store.DB) (err error) {
	if s.DestinationSyncMode == airbyte.Overwrite {
		s.load.Replace = true
		return nil
	}
	s.load.Generation = orZero(s.GenerationID)
	if orZero(s.MinimumGenerationID) == 0 {
		// A failed refresh has echoed states, so the source will not send its rows again.
		s.load.Replace, err = db.Gathering(ctx, s.load.Schema, s.load.Name, s.load.Generation)
		return err
	}
	oldest, err := db.OldestGeneration(ctx, s.load.Schema, s.load.Name)
	s.load.Replace = oldest < orZero(s.MinimumGenerationID)
	return err
}

// discardedUnlessSwapped reports that the stream's rows are thrown away unless this run swaps them in.
func (s *stream) discardedUnlessSwapped() bool {
	return s.load.Replace && s.load.Generation == 0 && !s.swapped
}

// incompleteReason says why the stream may not have been read to its end, or
// returns "" if it was. The strongest signal comes first.
func (r *run) incompleteReason(s *stream) string {
	switch {
	case s.status == airbyte.Complete:
		return ""
	case s.status == airbyte.Incomplete:
		return "the source reported it as INCOMPLETE"
	case s.readComplete != nil && *s.readComplete && s.trailingState:
		return ""
	case s.readComplete != nil:
		return "its last state says that the read was not complete"
	case r.sawStatus || !s.discardedUnlessSwapped():
		return "the input ended without its COMPLETE status"
	case r.sawError:
		return "the source reported an error"
	case (onPlatform() || orZero(s.MinimumGenerationID) > 0) && !s.trailingState:
		return "the input ended without a state after its last record"
	}
	return ""
}

// finish commits the last rows, and swaps in the replacements that are whole.
func (r *run) finish(ctx context.Context) error {
	if err := r.flushBatches(ctx); err != nil {
		return err
	}
	if err := r.settleClears(ctx); err != nil {
		return err
	}
	var notSwapped []string
	for _, s := range r.streams {
		switch reason := r.incompleteReason(s); {
		case !s.load.Replace, s.refused(), s.swapped:
		case r.empty():
			r.log.Warnf("%s: the table stays as it was, since the input was empty", s)
		case reason != "":
			notSwapped = append(notSwapped, s.String()+" ("+reason+")")
		default:
			if err := s.writer.Complete(ctx, nil); err != nil {
				return err
			}
			s.swapped = true
			s.saved.ClearDeferred = false
		}
	}
	if err := r.db.Flush(ctx); err != nil {
		return err
	}
	if err := r.save(ctx); err != nil {
		return err
	}
	for _, state := range r.held {
		if !slices.ContainsFunc(state.covers, (*stream).discardedUnlessSwapped) {
			if err := r.echoes.add(ctx, state.payload); err != nil {
				return err
			}
		}
	}
	for _, s := range r.streams {
		if !s.refused() {
			r.log.Infof("%s: record_count=%d, table %s.%s", s, s.records, s.load.Schema, s.load.Name)
		}
	}
	if len(notSwapped) > 0 {
		const listed = 10
		return fault.Transientf("%d of the tables were not overwritten and stay as they were: %s", len(notSwapped), strings.Join(notSwapped[:min(len(notSwapped), listed)], "; ")).
			Fix("See why the source stopped, then run again.")
	}
	return nil
}
