package airbyte

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/jsonfile"
)

// ReadState reads a state file and returns each stream's state, by its name in
// lower case. It takes the platform's list of states, STATE messages as read
// printed them, and the older object keyed by stream or by bookmarks.
func ReadState(path string) (map[string]json.RawMessage, error) {
	text, err := jsonfile.Text("state", path)
	if err != nil {
		return nil, err
	}
	subject := "state " + path
	var entries []json.RawMessage
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		entries = make([]json.RawMessage, 1)
		err = jsonfile.Decode(subject, text, &entries[0])
	} else {
		err = jsonfile.Decode(subject, text, &entries)
	}
	states := map[string]json.RawMessage{}
	for i := 0; i < len(entries) && err == nil; i++ {
		err = collectStates(fmt.Sprintf("%s: entry %d", subject, i), entries[i], states)
	}
	return states, err
}

func collectStates(subject string, entry json.RawMessage, states map[string]json.RawMessage) error {
	var keys map[string]json.RawMessage
	if err := jsonfile.Decode(subject, entry, &keys); err != nil {
		return err
	}
	switch {
	case keys["state"] != nil:
		return collectStates(subject, keys["state"], states)
	case keys["bookmarks"] != nil:
		return collectStates(subject, keys["bookmarks"], states)
	case keys["stream"] == nil && keys["global"] == nil && keys["data"] != nil:
		return collectStates(subject, keys["data"], states)
	case keys["stream"] == nil && keys["global"] == nil && keys["type"] == nil:
		for name, state := range keys {
			if !bytes.HasPrefix(state, []byte("{")) && string(state) != "null" {
				return fault.Configf("%s: %q is not the state of a stream", subject, name).Fix(stateShape)
			}
			states[strings.ToLower(name)] = state
		}
		return nil
	}
	var state State
	if err := jsonfile.Decode(subject, entry, &state); err != nil {
		return err
	}
	var streams []StreamState
	switch {
	case state.Stream != nil:
		streams = append(streams, *state.Stream)
	case state.Global != nil:
		streams = state.Global.Streams
	case state.Type != "LEGACY":
		return fault.Configf(`%s has no "stream"`, subject).Fix(stateShape)
	}
	for _, stream := range streams {
		if stream.Descriptor.Name == "" {
			return fault.Configf("%s has no stream_descriptor.name", subject).Fix(stateShape)
		}
		states[strings.ToLower(stream.Descriptor.Name)] = stream.State
	}
	return nil
}

const stateShape = `Pass a list of the "state" objects that read printed: [{"type": "STREAM", "stream": {"stream_descriptor": {"name": "Account"}, "stream_state": {...}}}].`
