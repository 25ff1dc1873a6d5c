package airbyte

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
)

// Output prints protocol messages, whole lines at a time, from any goroutine.
// Nothing is buffered. After a failed write, every later one fails too, so a
// state can never follow a lost record.
type Output struct {
	// Log prints LOG messages. A failure to write one shows at the next Send.
	Log logs.Logger

	mu  sync.Mutex
	w   io.Writer
	err error
}

// NewOutput returns an Output on w.
func NewOutput(w io.Writer) *Output {
	output := &Output{w: w}
	output.Log = logs.To(output.sendLog)
	return output
}

// Send prints one message.
func (o *Output) Send(message Message) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(message); err != nil {
		return fmt.Errorf("encode a %s message: %w", message.Type, err)
	}
	return o.write(line.Bytes())
}

func (o *Output) write(lines []byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil {
		if _, err := o.w.Write(lines); err != nil {
			o.err = fmt.Errorf("write to standard output: %w", err)
		}
	}
	return o.err
}

func (o *Output) sendLog(level slog.Level, message string) {
	_ = o.Send(Message{Type: "LOG", Log: &Log{Level: level, Message: message}})
}

// Trace prints a trace, stamped with the time. A failure to write shows at the next Send.
func (o *Output) Trace(trace Trace) {
	trace.EmittedAt = now()
	_ = o.Send(Message{Type: "TRACE", Trace: &trace})
}

// Fail prints err as an error trace, for one stream or, with nil, for the command.
func (o *Output) Fail(stream *Descriptor, err error) {
	o.Trace(Trace{Type: "ERROR", Error: &TraceError{Message: err.Error(), FailureType: fault.KindOf(err), Descriptor: stream}})
}

// ReplaceConfig asks the platform to store config in place of the one it has.
func (o *Output) ReplaceConfig(config json.RawMessage) error {
	control := Control{Type: "CONNECTOR_CONFIG", EmittedAt: now(), ConnectorConfig: ConnectorConfig{Config: config}}
	return o.Send(Message{Type: "CONTROL", Control: &control})
}

func now() float64 { return float64(time.Now().UnixMilli()) }

// Err returns the failure of an earlier write, or nil.
func (o *Output) Err() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}
