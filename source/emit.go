package source

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/schema"
)

// bytesPerValue is about what a key and its value take in a record.
const bytesPerValue = 36

// Open makes the reader a rows.Sink.
func (r *reader) Open(_ context.Context, table rows.Table) (rows.Writer, error) {
	s := r.streams[table.Stream]
	s.emitter.Declare(table, s.hasIsDeleted)
	return s.emitter, nil
}

// markUnfinished tells the destination of each overwrite that it is not
// complete, before any record. A failed read then replaces no table.
func (r *reader) markUnfinished(ctx context.Context) error {
	for _, object := range r.objects {
		if s := r.streams[object.Name]; !s.keepsState() {
			s.emitter.Status(airbyte.Started)
			if err := s.emitter.Checkpoint(ctx, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// repeatDelivered ends the streams that an earlier attempt finished.
func (r *reader) repeatDelivered(ctx context.Context) error {
	for _, object := range r.delivered {
		s := r.streams[object.Name]
		s.emitter.Status(airbyte.Started)
		if err := s.emitter.Complete(ctx, object.State.JSON()); err != nil {
			return err
		}
		r.end(s, 0, nil)
	}
	return nil
}

func (r *reader) watch(object *engine.Stream, event engine.Event) {
	s := r.streams[object.Name]
	switch event {
	case engine.Started:
		if s.keepsState() {
			s.emitter.Status(airbyte.Started)
		}
	case engine.Estimated:
		count := object.Expected.Load()
		r.output.Trace(airbyte.Trace{Type: "ESTIMATE", Estimate: &airbyte.Estimate{
			Name: s.Stream.Name, Namespace: s.Stream.Namespace, Type: "STREAM", Rows: count, Bytes: count * int64(bytesPerValue*object.Columns()),
		}})
	case engine.Advanced:
	case engine.Ended:
		r.end(s, object.Rows.Load()+object.Deletes.Load(), object.Err)
	}
}

func (r *reader) end(s *stream, records int64, err error) {
	status := airbyte.Complete
	if err != nil {
		status = airbyte.Incomplete
		// A failure of the whole org is printed once, at the end.
		if halt := r.client.Halted(); halt == nil || !errors.Is(err, halt) {
			r.output.Fail(new(s.Stream.Descriptor()), fmt.Errorf("%s: %w", s.Stream.Name, err))
		}
	}
	s.emitter.Status(status)
	r.log.Infof("%s: record_count=%d", s.Stream.Name, records)
}

// readDescribes describes the objects, and prints each describe as a record.
func (r *reader) readDescribes(ctx context.Context) error {
	s := r.describes
	s.emitter.Status(airbyte.Started)
	err := s.emitter.Checkpoint(ctx, nil)
	var turn sync.Mutex
	var records int64
	// The stream is overwritten, so it also needs the objects that an earlier attempt finished.
	described := slices.Clone(r.objects)
	for _, object := range r.delivered {
		shape := func(*schema.Object) rows.Table { return rows.Table{} }
		described = append(described, &engine.Stream{Name: object.Name, State: object.State, Shape: shape})
	}
	r.engine.Describe(ctx, described, func(_ string, describe json.RawMessage) {
		turn.Lock()
		defer turn.Unlock()
		var line bytes.Buffer
		err = cmp.Or(err, json.Compact(&line, describe), s.emitter.Record(line.Bytes()))
		records++
	})
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(described, func(object *engine.Stream) bool { return object.Err != nil }); i >= 0 {
		err := fmt.Errorf("%s: %w", described[i].Name, described[i].Err)
		r.end(s, records, err)
		if i < len(r.objects) {
			return nil // The object's own stream fails the run.
		}
		return err
	}
	err = s.emitter.Complete(ctx, nil)
	r.end(s, records, err)
	return err
}
