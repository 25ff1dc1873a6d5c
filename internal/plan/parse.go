package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"source-salesforce/internal/timetext"
)

// Parse reads a stream's state: ours, or one that Airbyte's own connector or
// Bytespree left. Nothing, and their marks for a full refresh, mean no state.
func Parse(text json.RawMessage) (State, error) {
	var keys map[string]json.RawMessage
	if len(bytes.TrimSpace(text)) > 0 && json.Unmarshal(text, &keys) != nil {
		return State{}, errors.New("it is not a JSON object")
	}
	maps.DeleteFunc(keys, func(key string, value json.RawMessage) bool {
		return strings.HasPrefix(key, "__ab_") || key == "read_complete" || string(value) == "null"
	})
	switch {
	case len(keys) == 0:
		return State{}, nil
	case keys["version"] != nil:
		return parseOwn(text)
	case keys["slices"] != nil:
		return parseSlices(keys["slices"])
	}
	for _, cursor := range []string{"last_started", "SystemModstamp", "LastModifiedDate", "CreatedDate", "LoginTime"} {
		for key, value := range keys {
			if strings.EqualFold(key, cursor) {
				var through foreignTime
				if err := json.Unmarshal(value, &through); err != nil {
					return State{}, fmt.Errorf("%s: %w", key, err)
				}
				return State{Through: through.floor(), imported: true}, nil
			}
		}
	}
	return State{}, fmt.Errorf("its keys (%s) are those of no known kind of state", strings.Join(slices.Sorted(maps.Keys(keys)), ", "))
}

func parseOwn(text json.RawMessage) (State, error) {
	var state State
	err := json.Unmarshal(text, &state)
	switch {
	case state.Version > Version:
		return State{}, fmt.Errorf("its version is %d, and this release reads up to %d", state.Version, Version)
	case err != nil:
		return State{}, err
	case state.Version < 1:
		return State{}, fmt.Errorf("its version is %d, which no release wrote", state.Version)
	}
	if read := state.Unfinished; read != nil {
		if !read.Kind.IsRead() || read.Ranges == nil {
			return State{}, errors.New("unfinished has no known kind, or no ranges")
		}
		if !boundedByIDs(read.Ranges) {
			return State{}, errors.New("unfinished.ranges holds a bound that is no Id")
		}
	}
	if listing := state.Listing; listing != nil && (listing.Ranges == nil || !boundedByIDs(listing.Ranges)) {
		return State{}, errors.New("listing has no ranges, or a bound that is no Id")
	}
	if state.Fields == nil && (state.Unfinished != nil || !state.Through.IsZero()) {
		state.Fields = map[string]string{}
	}
	return state, nil
}

func boundedByIDs(ranges []Range) bool {
	return !slices.ContainsFunc(ranges, func(r Range) bool {
		return !idOrEmpty.MatchString(r.AfterID) || !idOrEmpty.MatchString(r.ToID)
	})
}

// idOrEmpty keeps an edited state from putting anything but an Id into SOQL.
var idOrEmpty = regexp.MustCompile(`^([0-9A-Za-z]{15}|[0-9A-Za-z]{18})?$`)

// parseSlices reads the finished date ranges of Airbyte's connector. An
// interrupted run leaves gaps between them.
func parseSlices(text json.RawMessage) (State, error) {
	type slice struct{ Start, End foreignTime }
	var done []slice
	if err := json.Unmarshal(text, &done); err != nil {
		return State{}, fmt.Errorf("slices: %w", err)
	}
	if slices.ContainsFunc(done, func(s slice) bool { return s.End.IsZero() }) {
		return State{}, errors.New("slices: one has no end")
	}
	if len(done) == 0 {
		return State{}, nil
	}
	slices.SortFunc(done, func(a, b slice) int { return a.Start.Compare(b.Start.Time) })
	gaps := []Range{}
	reached := done[0].End
	for _, next := range done[1:] {
		if next.Start.Sub(reached.Time) > time.Millisecond {
			gaps = append(gaps, Range{From: reached.floor(), To: next.Start.ceiling()})
		}
		if next.End.After(reached.Time) {
			reached = next.End
		}
	}
	state := State{Through: reached.floor(), Selection: Selection{Start: done[0].Start.ceiling()}, imported: true}
	if len(gaps) > 0 {
		state.Through = gaps[0].From
		state.Unfinished = &Read{Kind: Gaps, Through: reached.floor(), Ranges: gaps}
	}
	return state, nil
}

// foreignTime is a time in any of the spellings that other connectors store.
type foreignTime struct{ time.Time }

func (t *foreignTime) UnmarshalJSON(quoted []byte) error {
	text := strings.Trim(string(quoted), `"`)
	parsed, err := timetext.ParseISO(text)
	if err != nil {
		return fmt.Errorf("%q is not a time such as 2024-05-01T12:00:00Z", text)
	}
	t.Time = parsed
	return nil
}

// Stored stamps have whole seconds, and so do the bounds that are sent.
func (t foreignTime) floor() time.Time   { return t.Truncate(time.Second) }
func (t foreignTime) ceiling() time.Time { return t.Add(time.Second - 1).Truncate(time.Second) }
