package local

import (
	"context"
	"slices"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/schema"
	"source-salesforce/internal/store"
)

// The keys of the file's settings. Lists are API names with commas between them.
const (
	// madeForKey is madeForAll if the first sync had no --objects.
	madeForKey   = "made_for"
	madeForAll   = "all objects"
	madeForNamed = "named objects"
	// byNameKey lists the objects that --objects took although object_filter does not offer them.
	byNameKey = "taken_by_name"
	// chosenKey lists the objects that a sync has chosen. It starts with a
	// comma, so that an empty list differs from a file that has none.
	chosenKey = "chosen_objects"
	// leftOutKey lists those of the chosen objects that were optional and refused.
	leftOutKey = "left_out_objects"
)

// inventory is the objects that a file is meant to hold, and how they were chosen.
type inventory struct {
	// objects is in order of their names.
	objects []inventoryItem
	// former holds the objects that have left. Their tables' names stay theirs,
	// since a history may still have such a name.
	former  []inventoryItem
	madeFor string
	byName  []string
	// chosen and leftOut are the stored values of their keys.
	chosen, leftOut string
}

// inventoryItem is one object. One that has never loaded has only a name.
type inventoryItem struct {
	name     string
	table    string
	state    plan.State
	hasTable bool
	leftOut  bool
}

// dropped reports that the object had a table, and has none now.
func (item *inventoryItem) dropped() bool { return item.table != "" && !item.hasTable }

// readInventory takes nil for a file that does not exist yet.
func readInventory(ctx context.Context, file File) (*inventory, error) {
	inv := &inventory{}
	if file == nil {
		return inv, nil
	}
	var byName string
	for key, value := range map[string]*string{madeForKey: &inv.madeFor, byNameKey: &byName, chosenKey: &inv.chosen, leftOutKey: &inv.leftOut} {
		var err error
		if *value, err = file.Setting(ctx, key); err != nil {
			return nil, err
		}
	}
	inv.byName = splitNames(byName)
	streams, err := file.Streams(ctx)
	if err != nil {
		return nil, err
	}
	chosen := splitNames(inv.chosen)
	for _, stream := range streams {
		state, err := plan.Parse(stream.State)
		if err != nil && !stream.Gone {
			return nil, fault.Configf("the file's state of %s cannot be used: %w", stream.Stream, err).
				Fix("Use the release that wrote it, or drop the table %s to load it again.", stream.Table)
		}
		item := inventoryItem{name: stream.Stream, table: stream.Table, state: state, hasTable: !stream.Gone}
		if tableWasTaken(stream, streams) {
			item = inventoryItem{name: stream.Stream}
		}
		if !item.hasTable && inv.chosen != "" && !schema.Named(chosen, stream.Stream) {
			inv.former = append(inv.former, item)
		} else {
			inv.objects = append(inv.objects, item)
		}
	}
	for _, name := range chosen {
		if inv.find(name) == nil {
			inv.objects = append(inv.objects, inventoryItem{name: name})
		}
	}
	for _, name := range splitNames(inv.leftOut) {
		if item := inv.find(name); item != nil {
			item.leftOut = !item.hasTable
		}
	}
	slices.SortFunc(inv.objects, func(a, b inventoryItem) int { return strings.Compare(a.name, b.name) })
	return inv, nil
}

// tableWasTaken reports that another object has since been stored under the name of a stream's table.
func tableWasTaken(stream store.Stream, streams []store.Stream) bool {
	return stream.Table != "" && slices.ContainsFunc(streams, func(other store.Stream) bool {
		return other.UpdatedAt.After(stream.UpdatedAt) && strings.EqualFold(other.Table, stream.Table)
	})
}

// settleKeys marks as keyed the tables that hold deleted rows, where the state
// notes neither choice. Replacing such a table whole would erase those rows.
func (inv *inventory) settleKeys(ctx context.Context, file File) error {
	for i := range inv.objects {
		item := &inv.objects[i]
		if !item.hasTable || item.state.Keyed || item.state.Keyless || item.state.Fields["Id"] == "" {
			continue
		}
		_, deleted, err := file.Count(ctx, item.table)
		if err != nil {
			return err
		}
		item.state.Keyed = deleted > 0
	}
	return nil
}

func splitNames(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// find matches in any letter case, as Salesforce does.
func (inv *inventory) find(name string) *inventoryItem { return findItem(inv.objects, name) }

func findItem(items []inventoryItem, name string) *inventoryItem {
	i := slices.IndexFunc(items, func(item inventoryItem) bool { return strings.EqualFold(item.name, name) })
	if i < 0 {
		return nil
	}
	return &items[i]
}

// remember stores which objects a sync chose, and how, before it reads any.
func (inv *inventory) remember(ctx context.Context, file File, chosen *choice) error {
	if inv.madeFor == "" {
		madeFor := madeForAll
		if len(chosen.patterns) > 0 {
			madeFor = madeForNamed
		}
		if err := file.SetSetting(ctx, madeForKey, madeFor); err != nil {
			return err
		}
	}
	if len(chosen.byName) > 0 {
		if err := file.SetSetting(ctx, byNameKey, strings.Join(append(inv.byName, chosen.byName...), ",")); err != nil {
			return err
		}
	}
	names := slices.Clone(chosen.names)
	for _, item := range inv.objects {
		if !schema.Named(chosen.names, item.name) && !schema.Named(chosen.forgotten, item.name) {
			names = append(names, item.name)
		}
	}
	slices.Sort(names)
	if list := "," + strings.Join(names, ","); list != inv.chosen {
		return file.SetSetting(ctx, chosenKey, list)
	}
	return nil
}
