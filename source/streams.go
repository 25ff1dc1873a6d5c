package source

import (
	"encoding/json"
	"fmt"
	"strings"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/config"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/jsonfile"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// reader is one run of read.
type reader struct {
	output *airbyte.Output
	log    logs.Logger
	config *config.Source
	client *salesforce.Client
	engine *engine.Engine

	objects []*engine.Stream
	// delivered holds the objects that need no read.
	delivered []*engine.Stream
	// streams holds each of those by its name.
	streams map[string]*stream
	// describes is the stream of raw describes, if the catalog has it.
	describes *stream
}

// stream is a configured stream with its output.
type stream struct {
	*airbyte.ConfiguredStream
	emitter *airbyte.Emitter
	// hasIsDeleted is set when the object has an IsDeleted field.
	hasIsDeleted bool
}

func (r *reader) add(configured *airbyte.ConfiguredStream, states map[string]json.RawMessage, catalogPath, statePath string) error {
	name := configured.Stream.Name
	s := &stream{ConfiguredStream: configured, emitter: airbyte.NewEmitter(r.output, configured.Stream.Descriptor(), r.config.EmitPurged)}
	if r.streams[name] != nil {
		return fault.Configf("catalog %s lists %q in two namespaces", catalogPath, name).Fix("Remove one of them.")
	}
	if name == schema.DescribeStream {
		r.describes = s
		return nil
	}
	properties, err := s.properties(catalogPath)
	if err != nil {
		return err
	}
	state, delivered, err := s.state(states[strings.ToLower(name)])
	if err != nil {
		return fault.Configf("state %s: the stream_state of %q cannot be used: %w", statePath, name, err).
			Fix("Pass a state that read printed, or remove the stream's entry to read it from the start.")
	}
	r.streams[name] = s
	if delivered {
		r.delivered = append(r.delivered, &engine.Stream{Name: name, State: state})
		return nil
	}
	read := &engine.Stream{Name: name, State: state, Stateless: !s.keepsState(), NeedsKey: s.DestinationSyncMode == airbyte.AppendDedup}
	read.Shape = func(object *schema.Object) rows.Table {
		s.hasIsDeleted = object.IsDeleted != nil
		r.selectColumns(object, properties)
		read.Naming = namingOf(object)
		return object.Table(name, name)
	}
	r.objects = append(r.objects, read)
	return nil
}

// namingOf notes the properties that are not named after their fields, so that a later run can tell when one is renamed.
func namingOf(object *schema.Object) plan.Naming {
	naming := plan.Naming{Style: plan.NamedByCatalog, Columns: map[string]string{}}
	for _, column := range object.Columns {
		if !strings.EqualFold(column.Name, column.Field.Name) {
			naming.Columns[column.Field.Name] = column.Name
		}
	}
	return naming
}

// properties maps the selected properties to what the catalog says of their fields.
func (s *stream) properties(catalogPath string) (map[string]airbyte.Hints, error) {
	var declared struct {
		Properties map[string]airbyte.Hints `json:"properties"`
	}
	if text := s.Stream.JSONSchema; len(text) > 0 {
		if err := jsonfile.Decode(fmt.Sprintf("catalog %s: the json_schema of %q", catalogPath, s.Stream.Name), text, &declared); err != nil {
			return nil, err
		}
	}
	return declared.Properties, nil
}

// selectColumns keeps the listed properties. A schema that lists none selects them all.
func (r *reader) selectColumns(object *schema.Object, properties map[string]airbyte.Hints) {
	if len(properties) == 0 {
		return
	}
	fields := map[string]string{}
	for name, hints := range properties {
		fields[name] = hints.SalesforceName
	}
	if unknown := object.Select(fields); len(unknown) > 0 {
		r.log.Warnf("%s: the catalog lists fields that are gone, hidden from the user or left out by the settings: %s", object.Name, strings.Join(unknown, ", "))
	}
	r.warnOfHashesThatAreNoText(object, properties)
}

// keepsState reports that the platform hands this run's state to the next. For
// a full refresh, that is only another attempt at the same generation.
func (s *stream) keepsState() bool {
	return s.SyncMode == airbyte.Incremental || s.GenerationID != nil && s.DestinationSyncMode != airbyte.Overwrite
}

// state returns the state to read from. delivered is set when an earlier
// attempt at this very refresh has sent every row, which must not come twice.
func (s *stream) state(text json.RawMessage) (state plan.State, delivered bool, err error) {
	if !s.keepsState() {
		return plan.State{}, false, nil
	}
	if state, err = plan.Parse(text); err != nil || s.SyncMode == airbyte.Incremental {
		return state, false, err
	}
	switch generation := *s.GenerationID; {
	case state.Generation != generation:
	case state.Unfinished != nil && state.Unfinished.Kind == plan.Whole:
		return state, false, nil
	case !state.Through.IsZero() && generation > 0 && s.MinimumGenerationID != nil && *s.MinimumGenerationID == generation:
		return state, true, nil
	}
	return plan.State{Generation: *s.GenerationID}, false, nil
}
