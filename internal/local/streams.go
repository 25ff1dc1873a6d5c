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
	"source-salesforce/internal/preflight"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/schema"
)

// choose picks the objects of a run that has connected.
func (r *Replica) choose(ctx context.Context, patterns []string, inventoryOnly bool) (*choice, *inventory, error) {
	inv, err := r.boundInventory(ctx)
	if err != nil {
		return nil, nil, err
	}
	objects, err := r.engine.Objects(ctx)
	if err != nil {
		return nil, nil, err
	}
	c := chooser{config: r.Config, inventory: inv, patterns: patterns, forFeatures: r.featureObjects(), inventoryOnly: inventoryOnly, log: r.logOnce}
	chosen, err := c.choose(objects)
	return chosen, inv, err
}

// boundInventory returns the inventory of a file that belongs to the connected org.
func (r *Replica) boundInventory(ctx context.Context) (*inventory, error) {
	inv, err := readInventory(ctx, r.ends.File)
	if err != nil || r.ends.File == nil {
		return inv, err
	}
	if err := inv.settleKeys(ctx, r.ends.File); err != nil {
		return nil, err
	}
	if err := r.bind(ctx); err != nil {
		return nil, err
	}
	return inv, r.wrapFetcher(ctx)
}

// describe makes the streams of the chosen objects.
func (r *Replica) describe(ctx context.Context, chosen *choice, inv *inventory) []*engine.Stream {
	tables := schema.Names{}
	for _, item := range slices.Concat(inv.objects, inv.former) {
		if r.keepsNames(&item) {
			tables.Reserve(item.table)
		}
	}
	var streams []*engine.Stream
	for _, name := range chosen.names {
		stream := r.newStream(name, cmp.Or(inv.find(name), findItem(inv.former, name)))
		stream.Optional = r.isOptional(name, chosen.patterns, inv.find(name))
		stream.Shape = func(object *schema.Object) rows.Table { return nameTable(object, name, &stream.Naming, tables) }
		if slices.Contains(chosen.vanished, name) {
			stream.Err = fault.Configf("it is no longer in the org, or the user can no longer query it; its table is kept").
				Fix("Restore the user's access, or add it to exclude_objects.")
		}
		streams = append(streams, stream)
	}
	r.engine.Describe(ctx, streams, nil)
	engine.LogProtections(streams, r.logOnce)
	r.warnOfHiddenRows(ctx, chosen.names)
	return streams
}

func (r *Replica) warnOfHiddenRows(ctx context.Context, objects []string) {
	unchecked := slices.DeleteFunc(slices.Clone(objects), func(name string) bool { return r.permissionsChecked[name] })
	for _, name := range unchecked {
		r.permissionsChecked[name] = true
	}
	preflight.WarnOfHiddenRows(ctx, r.client, unchecked, r.log)
}

// keepsNames reports that an object's table has names to keep. A dropped table
// keeps them for the sake of its history, unless field_names has changed.
func (r *Replica) keepsNames(item *inventoryItem) bool {
	return item.hasTable || item.dropped() && item.state.Naming.Style == r.Config.FieldNames
}

// newStream takes nil for an object that the inventory lacks.
func (r *Replica) newStream(name string, item *inventoryItem) *engine.Stream {
	stream := &engine.Stream{Name: name}
	if item != nil {
		stream.State = item.state
	}
	if item != nil && item.dropped() {
		// A table that is made afresh gets its key afresh.
		stream.State.Keyed = false
		stream.State.Keyless = false
	}
	if item != nil && r.keepsNames(item) {
		stream.Naming = item.state.Naming
		stream.Naming.Table = item.table
	}
	stream.Naming.Style = cmp.Or(stream.Naming.Style, r.Config.FieldNames)
	if stream.Naming.Style != r.Config.FieldNames {
		r.logOnce.Warnf("Tables that were made with field_names: %s keep their names; sync into a new file to rename them", stream.Naming.Style)
	}
	return stream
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
