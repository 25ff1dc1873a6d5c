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
//   - Every object is shaped under the rules on personal data, so no step sees
//     a blocked field, or a hashed one in clear.
//   - A stream's failure, a failed commit included, is in its own Err. Only a
//     failure of the whole org or the whole destination ends the run.
//
// Verify, Apply and Forecast are built from the same parts.
package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/privacy"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// Engine does the work of one run against one org.
type Engine struct {
	org    Org
	config *config.Source
	log    logs.Logger
	guard  *privacy.Guard
}

// New returns an Engine for an org that is connected.
func New(org Org, cfg *config.Source, log logs.Logger) *Engine {
	return &Engine{org: org, config: cfg, log: log, guard: privacy.NewGuard(cfg, org.Client)}
}

// Objects lists the org's objects. It fails if a rule on personal data names another.
func (e *Engine) Objects(ctx context.Context) ([]salesforce.Summary, error) {
	objects, err := e.org.Client.Objects(ctx)
	if err != nil {
		return nil, err
	}
	return objects, e.guard.CheckObjects(objects)
}

// Describe describes and shapes the streams' objects, and sets Err where that
// fails. raw, if set, gets each describe as it came.
func (e *Engine) Describe(ctx context.Context, streams []*Stream, raw func(name string, reply json.RawMessage)) {
	var names []string
	for _, stream := range streams {
		names = append(names, stream.Name)
	}
	var found []*Stream
	var describes []*salesforce.Describe
	for i, described := range e.org.Client.Describes(ctx, names, raw) {
		switch stream := streams[i]; {
		case stream.Err != nil:
		case described.Err != nil:
			stream.Err = undescribed(described.Err)
		default:
			found = append(found, stream)
			describes = append(describes, described.Describe)
		}
	}
	outcomes, err := e.guard.Protect(ctx, describes)
	for i, stream := range found {
		stream.Err = err
		if err == nil {
			stream.Err = outcomes[i].Err
		}
		if stream.Err == nil {
			stream.Err = e.shape(stream, outcomes[i].Protection, keyOf(stream.State, e.config.Objects[strings.ToLower(stream.Name)]))
		}
	}
}

// Protections says what the rules on personal data do to objects that are no streams
// of the run. One that Salesforce refuses to describe is judged by its stand-in.
func (e *Engine) Protections(ctx context.Context, standIns []*salesforce.Describe) []privacy.Outcome {
	names := make([]string, len(standIns))
	for i, standIn := range standIns {
		names[i] = standIn.Name
	}
	outcomes := make([]privacy.Outcome, len(names))
	var places []int
	var describes []*salesforce.Describe
	for i, described := range e.org.Client.Describes(ctx, names, nil) {
		if described.Err != nil && (!described.Refused || e.org.Client.Halted() != nil) {
			outcomes[i].Err = undescribed(described.Err)
			continue
		}
		places = append(places, i)
		describes = append(describes, cmp.Or(described.Describe, standIns[i]))
	}
	judged, err := e.guard.Protect(ctx, describes)
	for n, i := range places {
		if outcomes[i].Err = err; err == nil {
			outcomes[i] = judged[n]
		}
	}
	return outcomes
}

func undescribed(cause error) error { return fmt.Errorf("cannot describe it: %w", cause) }

// describeAgain shapes a stream by the describe that its object has now.
func (e *Engine) describeAgain(ctx context.Context, stream *Stream, key schema.Key) error {
	described := e.org.Client.Describes(ctx, []string{stream.Name}, nil)[0]
	if described.Err != nil {
		return undescribed(described.Err)
	}
	protection, err := e.guard.Redo(ctx, described.Describe)
	if err != nil {
		return err
	}
	return e.shape(stream, protection, key)
}

func (e *Engine) shape(stream *Stream, protection *privacy.Protection, key schema.Key) error {
	object, err := protection.Build(key, e.log)
	if err != nil {
		return err
	}
	stream.object = object
	stream.protection = protection
	stream.table = stream.Shape(object)
	return nil
}

// LogProtections says what the rules on personal data do to the described streams.
func LogProtections(streams []*Stream, log logs.Logger) {
	for _, stream := range streams {
		if stream.protection != nil {
			stream.protection.Log(log)
		}
	}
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
