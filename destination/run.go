package destination

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/store"
)

// maxBufferedStreams is how many streams may hold a batch's memory at once.
const maxBufferedStreams = 128

// collectAfterBytes is the length of a line whose copies are collected at once. Left
// to itself, the collector would let the heap grow to twice their size.
const collectAfterBytes = 4 << 20

// run is one write command.
type run struct {
	db      *store.DB
	output  *airbyte.Output
	log     logs.Logger
	streams []*stream
	// saved is what the file remembers, of this catalog's streams and of others.
	saved []*savedStream
	// byDescriptor also finds a stream by its name alone, if no other has that name.
	byDescriptor map[airbyte.Descriptor]*stream
	// last is the stream of the previous record, and buffered those that hold a batch's memory.
	last     *stream
	buffered map[*stream]bool
	echoes   *echoQueue
	inputProgress
}

func newRun(db *store.DB, output *airbyte.Output, streams []*stream) *run {
	r := &run{db: db, output: output, log: output.Log, streams: streams, byDescriptor: map[airbyte.Descriptor]*stream{}, buffered: map[*stream]bool{}}
	for _, s := range streams {
		bare := airbyte.Descriptor{Name: s.Stream.Name}
		if _, shared := r.byDescriptor[bare]; shared {
			r.byDescriptor[bare] = nil
		} else {
			r.byDescriptor[bare] = s
		}
	}
	for _, s := range streams {
		r.byDescriptor[s.Stream.Descriptor()] = s
	}
	return r
}

// open names the tables and starts their writers.
func (r *run) open(ctx context.Context, defaultSchema string) (err error) {
	if r.saved, err = loadSavedStreams(ctx, r.db); err != nil {
		return err
	}
	r.saved = nameStreams(r.saved, r.streams, defaultSchema, r.log)
	if err := r.save(ctx); err != nil {
		return err
	}
	for _, s := range r.streams {
		if err = s.chooseReplacement(ctx, r.db); err != nil {
			return err
		}
		if err = s.openWriter(ctx, r.db); err != nil {
			return err
		}
		s.decoder = newDecoder(s, r.log)
	}
	return r.applyNewKeys(ctx)
}

// consume reads the input to its end or its first failure, and waits for the states that are due to be echoed.
func (r *run) consume(ctx context.Context, in io.Reader) error {
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r.echoes = startEchoQueue(context.WithoutCancel(ctx), r.db, r.output, stop)
	err := r.readAll(reading, in)
	if err == nil {
		err = r.finish(reading)
	}
	return errors.Join(cmp.Or(r.echoes.wait(), err), r.refusals())
}

func (r *run) readAll(ctx context.Context, in io.Reader) error {
	lines := newLineReader(ctx, in)
	var m message
	for number := 1; ; number++ {
		line, err := lines.next()
		ended := errors.Is(err, io.EOF)
		if errors.Is(err, errLineTooLong) {
			return lineError(number, err)
		}
		if err != nil && !ended {
			return fmt.Errorf("read line %d of the input: %w", number, err)
		}
		if number == 1 {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
		}
		if line = bytes.TrimSpace(line); len(line) > 0 {
			if err := m.parse(line); err != nil {
				return lineError(number, err)
			}
			if err := r.handleMessage(ctx, &m, number); err != nil {
				return err
			}
		}
		if len(line) > collectAfterBytes {
			debug.FreeOSMemory()
		}
		if ended {
			return nil
		}
	}
}

// lineError explains why a line fails the run. It quotes nothing of the line, which may hold personal data.
func lineError(number int, cause error) error {
	if _, tooLarge := errors.AsType[*limitError](cause); tooLarge {
		return (&fault.Error{Kind: fault.System, Cause: fmt.Errorf("read line %d of the input: %w", number, cause)}).
			Fix("Deselect the field or the stream that is so large, or have the source send it in parts.")
	}
	if errors.Is(cause, io.ErrUnexpectedEOF) {
		return fault.Transientf("line %d of the input is cut off", number).Fix("See why the source stopped, then run again from the last echoed state.")
	}
	return (&fault.Error{Kind: fault.System, Cause: fmt.Errorf("line %d of the input is not an Airbyte message: %w", number, cause)}).
		Fix("Pass the source's standard output as it is, with one JSON message on each line.")
}

func (r *run) handleMessage(ctx context.Context, m *message, number int) error {
	switch string(m.kind) {
	case "RECORD":
		return r.handleRecord(ctx, m, number)
	case "STATE":
		var state airbyte.State
		if !bytes.HasPrefix(m.state, []byte("{")) {
			return lineError(number, errors.New(`it has no "state" object`))
		}
		if countStreamStates(m.state) > maxMembers {
			return lineError(number, errTooManyStates)
		}
		if err := json.Unmarshal(m.state, &state); err != nil {
			return lineError(number, err)
		}
		return r.handleState(ctx, &state, m.state)
	case "TRACE":
		var trace airbyte.Trace
		if err := json.Unmarshal(m.trace, &trace); err != nil {
			return lineError(number, err)
		}
		r.handleTrace(&trace)
	}
	return nil
}

func (r *run) handleRecord(ctx context.Context, m *message, number int) error {
	if m.stream == nil || !m.hasData {
		return lineError(number, errors.New(`its record lacks "stream" or a "data" object`))
	}
	s := r.last
	if s == nil || s.Stream.Name != string(m.stream) || s.Stream.Namespace != string(m.namespace) {
		if s = r.byDescriptor[airbyte.Descriptor{Name: string(m.stream), Namespace: string(m.namespace)}]; s == nil {
			return fault.Configf("line %d of the input is a record of the stream %.200q (namespace %.200q), which is not in the catalog", number, m.stream, m.namespace).
				Fix("Give the source and the destination the same catalog.")
		}
		if err := r.switchTo(ctx, s); err != nil {
			return err
		}
	}
	if err := s.decode(m); err != nil {
		return fault.Configf("line %d of the input is a record of %s, and %w", number, s, err).Fix("Choose a primary key that every record has, or use append.")
	}
	if s.records == 0 {
		if err := r.beginRows(ctx, s); err != nil {
			return err
		}
	}
	s.sawRecord()
	r.uncounted++
	if s.batch.Full() {
		return s.flushBatch(ctx)
	}
	return nil
}

// beginRows readies the file before the stream's first row is given to the store.
func (r *run) beginRows(ctx context.Context, s *stream) error {
	if err := r.noteData(ctx); err != nil || !s.awaitsClear() {
		return err
	}
	return r.finishDeferredClears(ctx, s)
}

// switchTo makes s the current stream. If too many hold a batch already, it first flushes and frees them all.
func (r *run) switchTo(ctx context.Context, s *stream) (err error) {
	if len(r.buffered) >= maxBufferedStreams && !r.buffered[s] {
		err = r.flushBatches(ctx)
	}
	r.last = s
	r.buffered[s] = true
	return err
}

// flushBatches flushes every batch, and frees its memory.
func (r *run) flushBatches(ctx context.Context) error {
	for s := range r.buffered {
		if err := s.flushBatch(ctx); err != nil {
			return err
		}
		s.batch = rows.Batch{Width: s.batch.Width}
		s.notes = nil
		s.masks = nil
	}
	r.last = nil
	clear(r.buffered)
	return nil
}

// flushBatch gives the batch's rows to the store, which commits them later.
func (s *stream) flushBatch(ctx context.Context) error {
	var err error
	if !s.refused() {
		err = s.writer.Write(ctx, &s.batch, s.notes)
	}
	s.batch.Reset()
	s.notes = s.notes[:0]
	s.masks = s.masks[:0]
	// Do not keep the room that one long row needed.
	if cap(s.batch.Buf) > 4*rows.BatchBytes {
		s.batch.Buf = nil
	}
	return err
}
