package local

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/schema"
)

// LeftOut is an object that nobody asked for, and that Salesforce refuses the
// user for good. Each sync tries it again, and none fails for it.
type LeftOut struct {
	Object string `json:"object"`
	// Reason is Salesforce's refusal, with what would help. Only the run that met the refusal has it.
	Reason string `json:"reason,omitempty"`
}

// isOptional reports that only a filter or a pattern chose an object, and the file holds no table of it.
func (r *Replica) isOptional(name string, patterns []string, item *inventoryItem) bool {
	held := item != nil && item.hasTable
	return !held && !schema.Named(patterns, name) && !schema.AskedFor(name, r.Config)
}

// leaveOut lists the refused streams of a run that has ended, and warns of each.
func (r *Replica) leaveOut(streams []*engine.Stream) []LeftOut {
	var leftOut []LeftOut
	for _, stream := range streams {
		if stream.Refusal == nil {
			continue
		}
		leftOut = append(leftOut, LeftOut{Object: stream.Name, Reason: stream.Refusal.Error()})
		r.logOnce.Warnf("%s is left out, as nobody asked for it by name and this user cannot read it: %v%s",
			stream.Name, stream.Refusal, permissionHint(stream.Name))
	}
	return leftOut
}

// permissionHint does not depend on the language of the refusal.
func permissionHint(object string) string {
	if schema.NeedsViewAllData(object) {
		return "\nReading all of " + object + " takes the View All Data permission."
	}
	return ""
}

// nothingReadable is the failure of a run whose every object was left out, or nil.
func nothingReadable(streams []*engine.Stream) error {
	if len(streams) == 0 || slices.ContainsFunc(streams, func(stream *engine.Stream) bool { return stream.Refusal == nil }) {
		return nil
	}
	return fmt.Errorf("the user can read none of the %d objects that were chosen. %s: %w", len(streams), streams[0].Name, streams[0].Refusal)
}

// rememberLeftOut stores which objects are left out. Those that this run did not try stay as they were.
func (inv *inventory) rememberLeftOut(ctx context.Context, file File, streams []*engine.Stream, halted bool) error {
	var names []string
	for _, item := range inv.objects {
		// A halted run may have ended before Salesforce could refuse the object again.
		tried := !halted && slices.ContainsFunc(streams, func(stream *engine.Stream) bool { return strings.EqualFold(stream.Name, item.name) })
		if item.leftOut && !tried {
			names = append(names, item.name)
		}
	}
	for _, stream := range streams {
		if stream.Refusal != nil && !schema.Named(names, stream.Name) {
			names = append(names, stream.Name)
		}
	}
	slices.Sort(names)
	if list := strings.Join(names, ","); list != inv.leftOut {
		return file.SetSetting(ctx, leftOutKey, list)
	}
	return nil
}

// leftOutObjects lists the objects that the last sync to try them left out.
func (inv *inventory) leftOutObjects() []LeftOut {
	var leftOut []LeftOut
	for _, item := range inv.objects {
		if item.leftOut {
			leftOut = append(leftOut, LeftOut{Object: item.name})
		}
	}
	return leftOut
}
