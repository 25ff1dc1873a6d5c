package local

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/schema"
)

// pick chooses the objects of a run that has connected.
func (m *Mirror) pick(ctx context.Context, patterns []string, heldOnly bool) (*choice, *holdings, error) {
	held, err := readHoldings(ctx, m.db)
	if err != nil {
		return nil, nil, err
	}
	if m.db != nil {
		if err := m.bind(ctx); err != nil {
			return nil, nil, err
		}
	}
	objects, err := m.org.Client.Objects(ctx)
	if err != nil {
		return nil, nil, err
	}
	chosen, err := (&chooser{config: m.Config, held: held, patterns: patterns, heldOnly: heldOnly, log: m.once}).choose(objects)
	return chosen, held, err
}

// describe makes the streams of the chosen objects.
func (m *Mirror) describe(ctx context.Context, chosen *choice, held *holdings) []*engine.Stream {
	tables := schema.Names{}
	for _, object := range held.objects {
		tables.Reserve(object.table)
	}
	var streams []*engine.Stream
	for _, name := range chosen.names {
		stream := &engine.Stream{Name: name, State: &plan.State{}}
		naming := &stream.State.Naming
		if object := held.find(name); object != nil {
			stream.State, naming = object.state, &object.state.Naming
			naming.Table = object.table
		}
		if naming.Style = cmp.Or(naming.Style, m.Config.FieldNames); naming.Style != m.Config.FieldNames {
			m.once.Warnf("Tables that were made with field_names: %s keep their names; sync into a new file to rename them", naming.Style)
		}
		stream.Shape = func(object *schema.Object) rows.Table { return nameTable(object, name, naming, tables) }
		if slices.Contains(chosen.vanished, name) {
			stream.Err = fault.Configf("it is no longer in the org, or the user can no longer query it; its table is kept").
				Fix("Restore the user's access, or add it to exclude_objects.")
		}
		streams = append(streams, stream)
	}
	m.org.Describe(ctx, streams, nil)
	return streams
}

// nameTable names an object's table and columns as they were named before, or afresh.
func nameTable(object *schema.Object, stream string, naming *plan.Naming, tables schema.Names) rows.Table {
	naming.Columns = object.Rename(naming.Style, naming.Columns)
	if naming.Table == "" {
		wanted := strings.ToLower(object.Name)
		if naming.Style == config.NamesLabel {
			wanted = schema.DisplayName(object.Label, object.Name)
		}
		naming.Table = tables.Claim(wanted, object.Name)
	}
	return object.Table(stream, naming.Table)
}
