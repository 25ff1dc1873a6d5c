// Package airbyte speaks the Airbyte protocol: its messages, its input files,
// and a sink that prints rows as records.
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

// Completion is the key that this source puts in each stream's state: false
// from before the first record, true in the last state of a successful read.
// It lets a destination tell a finished overwrite from a failed one where the
// platform ends both with a bare end of input.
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

// Estimate forecasts a stream's size. The platform reads both numbers unchecked.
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
