package local

import (
	"context"
	"slices"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/schema"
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
)

// inventory is the objects that a file is meant to hold, and how they were chosen.
type inventory struct {
	// objects is in order of their names.
	objects []inventoryItem
	madeFor string
	byName  []string
	// chosen is the stored value of chosenKey.
	chosen string
}

// inventoryItem is one object. One that has never loaded has only a name.
type inventoryItem struct {
	name     string
	table    string
	state    plan.State
	hasTable bool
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
	for key, value := range map[string]*string{madeForKey: &inv.madeFor, byNameKey: &byName, chosenKey: &inv.chosen} {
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
		if stream.Gone && inv.chosen != "" && !schema.Named(chosen, stream.Stream) {
			continue
		}
		state, err := plan.Parse(stream.State)
		if err != nil && !stream.Gone {
			return nil, fault.Configf("the file's state of %s cannot be used: %w", stream.Stream, err).
				Fix("Use the release that wrote it, or drop the table %s to load it again.", stream.Table)
		}
		inv.objects = append(inv.objects, inventoryItem{name: stream.Stream, table: stream.Table, state: state, hasTable: !stream.Gone})
	}
	for _, name := range chosen {
		if inv.find(name) == nil {
			inv.objects = append(inv.objects, inventoryItem{name: name})
		}
	}
	slices.SortFunc(inv.objects, func(a, b inventoryItem) int { return strings.Compare(a.name, b.name) })
	return inv, nil
}

func splitNames(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// find matches in any letter case, as Salesforce does.
func (inv *inventory) find(name string) *inventoryItem {
	i := slices.IndexFunc(inv.objects, func(item inventoryItem) bool { return strings.EqualFold(item.name, name) })
	if i < 0 {
		return nil
	}
	return &inv.objects[i]
}

// remember stores which objects a sync chose, and how, before it reads any.
func (inv *inventory) remember(ctx context.Context, file File, patterns []string, chosen *choice) error {
	if inv.madeFor == "" {
		madeFor := madeForAll
		if len(patterns) > 0 {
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
