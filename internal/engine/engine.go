// Package engine carries out plans. It knows no DuckDB and no command.
//
// A run takes described streams to one of two kinds of destination: Send gives
// records to a rows.Sink, and Sync keeps the tables of a rows.Mirror equal to
// the org. For each stream, side by side with the others:
//
//  1. Package plan turns the settings, the describe, the stored state and the
//     facts of the stored table into steps (run.go).
//  2. Each step is run by the small type for its kind (destination.go has the
//     list), and its outcome goes back to the plan for the next one.
//  3. The final state is written behind the rows, and the stream ends once the
//     destination says that both are durable.
//
// Invariants:
//
//   - The engine edits no claim in a state. It saves what the plan returns.
//   - Every tombstone comes from a decision of package reconcile, by way of
//     the judge (judge.go).
//   - A stream's failure, a failed commit included, is in its own Err. Only a
//     failure of the whole org or the whole destination ends the run.
//
// Verify, Apply and Forecast are built from the same parts.
package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// Engine does the work of one run against one org.
type Engine struct {
	org    Org
	config *config.Source
	log    logs.Logger
}

// New returns an Engine for an org that is connected.
func New(org Org, cfg *config.Source, log logs.Logger) *Engine {
	return &Engine{org: org, config: cfg, log: log}
}

// Describe describes and shapes the streams' objects, and sets Err where that
// fails. raw, if set, gets each describe as it came.
func (e *Engine) Describe(ctx context.Context, streams []*Stream, raw func(name string, reply json.RawMessage)) {
	var names []string
	for _, stream := range streams {
		names = append(names, stream.Name)
	}
	for i, described := range e.org.Client.Describes(ctx, names, raw) {
		if stream := streams[i]; stream.Err == nil {
			stream.Err = e.shape(stream, described, keyOf(stream.State, e.config.Objects[strings.ToLower(stream.Name)]))
		}
	}
}

func (e *Engine) shape(stream *Stream, described salesforce.Described, key schema.Key) error {
	if described.Err != nil {
		return fmt.Errorf("cannot describe it: %w", described.Err)
	}
	object, err := schema.BuildWithKey(described.Describe, key, e.config, e.log)
	if err != nil {
		return err
	}
	stream.object = object
	stream.table = stream.Shape(object)
	return nil
}

// keyOf holds an object to the key that its rows were delivered with. Replacing
// a keyed table as a keyless one would erase the deleted rows that it keeps.
func keyOf(state plan.State, settings config.Object) schema.Key {
	switch {
	case state.Keyless:
		return schema.KeyNone
	case state.Keyed:
		return schema.KeyID
	case state.Fields["Id"] == "":
		return schema.KeyAsDescribed
	}
	// A state that notes neither choice still shows whether the object had a DurableId.
	excluded := slices.ContainsFunc(settings.ExcludeFields, func(field string) bool { return strings.EqualFold(field, "DurableId") })
	// The state of read lists only the selected fields, but a metadata view has no cursor.
	uncertain := state.CurrentAt.IsZero() && state.Selection.Cursor == ""
	if state.Fields["DurableId"] != "" || excluded || uncertain {
		return schema.KeyAsDescribed
	}
	return schema.KeyDespiteDurableID
}

// halted returns the failure that ends every call, or nil.
func (e *Engine) halted(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return e.org.Client.Halted()
}
