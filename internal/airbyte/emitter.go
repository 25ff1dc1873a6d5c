package airbyte

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"source-salesforce/internal/rows"
	"source-salesforce/internal/scan"
)

// The keys of a tombstone, besides the row's key and cursor.
const (
	IsDeletedKey = "isdeleted"
	DeletedAtKey = "_deleted_at"
	DeletedByKey = "_deleted_by"
)

// Emitter prints one stream as messages. It is a rows.Writer once Declare has
// given it a table.
type Emitter struct {
	out    *Output
	stream Descriptor
	// tombstones is set when the stream may send tombstones. Every record then has
	// their keys too, as null, because a record spells out all of its schema's keys.
	tombstones bool

	table rows.Table
	// head is a record's text up to its data; members has each column's key with
	// the punctuation before it; tail follows the last value.
	head, tail        string
	members           []scan.Member
	lines             []byte
	recordsSinceState int64
	running           bool
}

// NewEmitter returns the emitter of one stream.
func NewEmitter(out *Output, stream Descriptor, tombstones bool) *Emitter {
	head := `{"type":"RECORD","record":{"stream":` + quote(stream.Name)
	if stream.Namespace != "" {
		head += `,"namespace":` + quote(stream.Namespace)
	}
	return &Emitter{out: out, stream: stream, tombstones: tombstones, head: head + `,"data":`}
}

func quote(text string) string { return string(scan.AppendString(nil, []byte(text))) }

// Declare sets the columns of the batches that follow. hasIsDeleted says that the
// object has a field of its own for deleted rows, selected or not.
func (e *Emitter) Declare(table rows.Table, hasIsDeleted bool) {
	e.table = table
	e.members = nil
	e.tail = "}"
	for i, column := range table.Columns {
		opener := ","
		if i == 0 {
			opener = e.head + "{"
		}
		e.members = append(e.members, scan.NewMember(opener+quote(column.Name)+":", column.Kind))
	}
	if e.tombstones && len(table.Key) > 0 {
		e.tail = fmt.Sprintf(`,%q:null,%q:null}`, DeletedAtKey, DeletedByKey)
		if !hasIsDeleted {
			e.tail = fmt.Sprintf(`,%q:false`, IsDeletedKey) + e.tail
		}
	}
}

func emittedAt() string {
	return `,"emitted_at":` + strconv.FormatInt(time.Now().UnixMilli(), 10) + "}}\n"
}

// Upsert prints a record for each row.
func (e *Emitter) Upsert(_ context.Context, batch *rows.Batch) error {
	lines, tail := e.lines[:0], e.tail+emittedAt()
	for r := range batch.Len() {
		if len(batch.Buf) > 4*rows.BatchBytes {
			lines = withRoomFor(lines, batch.Row(r))
		}
		lines = scan.AppendMembers(lines, batch, batch.Row(r), e.members)
		lines = append(lines, tail...)
		// Print in pieces: with its keys, a batch can be many times its own size.
		if len(lines) >= rows.BatchBytes {
			if err := e.print(lines, 0); err != nil {
				return err
			}
			lines = lines[:0]
		}
	}
	e.lines = lines
	return e.print(lines, batch.Len())
}

// withRoomFor grows lines in one step. Growing by many to a row of megabytes
// would leave several times as much garbage.
func withRoomFor(lines []byte, row []rows.Cell) []byte {
	size := 0
	for _, cell := range row {
		size += cell.Len()
	}
	if cap(lines)-len(lines) >= size+size/8 {
		return lines
	}
	return slices.Grow(lines, size+size/2)
}

// Delete prints a tombstone for each row.
func (e *Emitter) Delete(_ context.Context, gone []rows.Tombstone) error {
	lines := e.lines[:0]
	for _, row := range gone {
		at := quote(row.At.UTC().Format(rows.TimestampLayout))
		lines = fmt.Appendf(lines, `%s{%s:%s,%s:true`, e.head, quote(e.table.Key[0]), quote(row.ID), quote(cmp.Or(e.table.Deleted, IsDeletedKey)))
		i := e.table.Index(e.table.Cursor)
		if i >= 0 && e.table.Columns[i].Kind == rows.Date {
			lines = fmt.Appendf(lines, `,%s:%q`, quote(e.table.Cursor), row.At.UTC().Format(time.DateOnly))
		} else if i >= 0 {
			lines = fmt.Appendf(lines, `,%s:%s`, quote(e.table.Cursor), at)
		}
		lines = fmt.Appendf(lines, `,%q:%s,%q:%q}%s`, DeletedAtKey, at, DeletedByKey, row.By, emittedAt())
	}
	e.lines = lines
	return e.print(lines, len(gone))
}

// Record prints one record whose data is compact JSON.
func (e *Emitter) Record(data []byte) error {
	e.lines = append(append(append(e.lines[:0], e.head...), data...), emittedAt()...)
	return e.print(e.lines, 1)
}

func (e *Emitter) print(lines []byte, records int) error {
	if len(lines) > 0 && !e.running {
		e.running = true
		e.Status(Running)
	}
	e.recordsSinceState += int64(records)
	return e.out.write(lines)
}

// Status prints the stream's status.
func (e *Emitter) Status(status string) {
	e.out.Trace(Trace{Type: "STREAM_STATUS", StreamStatus: &StreamStatus{Descriptor: e.stream, Status: status}})
}

// Checkpoint prints a state.
func (e *Emitter) Checkpoint(_ context.Context, state json.RawMessage) error {
	return e.state(state, false)
}

// Complete prints the state that ends a successful read.
func (e *Emitter) Complete(_ context.Context, state json.RawMessage) error {
	e.lines = nil
	return e.state(state, true)
}

// Wait returns the output's failure, if it has one. A printed message is out of the source's hands.
func (e *Emitter) Wait(context.Context) error { return e.out.Err() }

// state prints a state, which is a compact JSON object, with its Completion.
func (e *Emitter) state(state json.RawMessage, complete bool) error {
	marked, err := json.Marshal(Completion{Complete: &complete})
	if err != nil {
		return err
	}
	if len(state) > len("{}") {
		// Join the two objects: {"read_complete":true} and {"a":1} become one.
		marked = append(append(marked[:len(marked)-1], ','), state[1:]...)
	}
	payload, err := json.Marshal(State{
		Type:        "STREAM",
		Stream:      &StreamState{Descriptor: e.stream, State: marked},
		SourceStats: &Stats{RecordCount: Count(e.recordsSinceState)},
	})
	if err != nil {
		return err
	}
	e.recordsSinceState = 0
	return e.out.Send(Message{Type: "STATE", State: payload})
}
