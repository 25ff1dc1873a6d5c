// Package airbyte speaks the Airbyte protocol: its messages, its input files,
// and a sink that prints rows as records.
//
// ReadCatalog and ReadState read a command's input. All output goes through one
// Output. Each stream has an Emitter, which builds RECORD lines by copying cell
// bytes between keys that were encoded once, and prints its STATE messages.
//
// Invariants:
//   - Every line is one whole message, however many goroutines print.
//   - A state is printed after the records that it covers. Once a write has
//     failed nothing more is printed, so a state never follows a lost record.
//   - Each state counts the records since the previous one, and says whether the
//     stream's read is complete.
package airbyte

import (
	"encoding/json"
	"log/slog"
	"strconv"

	"source-salesforce/internal/fault"
)

// Message is one line of output, other than a record.
type Message struct {
	Type             string            `json:"type"`
	Spec             json.RawMessage   `json:"spec,omitempty"`
	ConnectionStatus *ConnectionStatus `json:"connectionStatus,omitempty"`
	Catalog          *Catalog          `json:"catalog,omitempty"`
	State            json.RawMessage   `json:"state,omitempty"`
	Log              *Log              `json:"log,omitempty"`
	Trace            *Trace            `json:"trace,omitempty"`
	Control          *Control          `json:"control,omitempty"`
}

// ConnectionStatus is the result of check.
type ConnectionStatus struct {
	Status  string `json:"status"`
	Message string `json:"message,omitempty"`
}

// Log is a line for the platform's log.
type Log struct {
	Level   slog.Level `json:"level"`
	Message string     `json:"message"`
}

// Descriptor identifies a stream.
type Descriptor struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
}

// State is a STATE message's payload, less the keys that only pass through.
type State struct {
	Type        string          `json:"type,omitempty"`
	Stream      *StreamState    `json:"stream,omitempty"`
	Global      *GlobalState    `json:"global,omitempty"`
	Data        json.RawMessage `json:"data,omitempty"`
	SourceStats *Stats          `json:"sourceStats,omitempty"`
}

// StreamState is the state of one stream.
type StreamState struct {
	Descriptor Descriptor      `json:"stream_descriptor"`
	State      json.RawMessage `json:"stream_state,omitempty"`
}

// GlobalState is the state of all streams at once.
type GlobalState struct {
	Streams []StreamState `json:"stream_states"`
}

// Completion is the key that this source puts in each stream's state. It is true
// only in the last state of a successful read. The platform may end a failed
// overwrite just as it ends a finished one, by closing the input, and this key
// lets the destination tell them apart.
type Completion struct {
	Complete *bool `json:"read_complete,omitempty"`
}

// Stats counts the records since the stream's previous state.
type Stats struct {
	RecordCount Count `json:"recordCount"`
}

// Count is a whole number that the protocol wants written with a decimal point.
type Count float64

// MarshalJSON implements json.Marshaler.
func (c Count) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(c), 'f', 1, 64), nil
}

// Trace is an error, a stream's status or an estimate.
type Trace struct {
	Type         string        `json:"type"`
	EmittedAt    float64       `json:"emitted_at"`
	Error        *TraceError   `json:"error,omitempty"`
	StreamStatus *StreamStatus `json:"stream_status,omitempty"`
	Estimate     *Estimate     `json:"estimate,omitempty"`
}

// TraceError is a failure of one stream or of the whole command.
type TraceError struct {
	Message     string      `json:"message"`
	FailureType fault.Kind  `json:"failure_type"`
	Descriptor  *Descriptor `json:"stream_descriptor,omitempty"`
}

// The statuses of a stream, in the order in which they are sent.
const (
	Started    = "STARTED"
	Running    = "RUNNING"
	Complete   = "COMPLETE"
	Incomplete = "INCOMPLETE"
)

// StreamStatus says how far a stream has come.
type StreamStatus struct {
	Descriptor Descriptor `json:"stream_descriptor"`
	Status     string     `json:"status"`
}

// Estimate forecasts a stream's size. Neither number may be omitted, as the
// platform does not check for their absence.
type Estimate struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
	Type      string `json:"type"`
	Rows      int64  `json:"row_estimate"`
	Bytes     int64  `json:"byte_estimate"`
}

// Control replaces the config that the platform has stored.
type Control struct {
	Type            string          `json:"type"`
	EmittedAt       float64         `json:"emitted_at"`
	ConnectorConfig ConnectorConfig `json:"connectorConfig"`
}

// ConnectorConfig holds a whole config.
type ConnectorConfig struct {
	Config json.RawMessage `json:"config"`
}
