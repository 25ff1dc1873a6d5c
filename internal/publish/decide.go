package publish

import "source-salesforce/internal/fault"

// action is what a publish does to one table.
type action int

const (
	leave action = iota
	// patch sends the rows that differ, where the table's shape and the target allow it.
	patch
	replace
)

// decide chooses the action for a table of the given version. suspect is set
// when a check found the target's copy wrong.
func decide(held Held, version string, suspect bool) action {
	switch {
	case !held.Exists, held.Disturbed, suspect, held.Record.Version == "":
		return replace
	case held.Record.Version == version:
		return leave
	}
	return patch
}

// refusal returns why a file of the given org may not write over what is held, or nil.
func refusal(held Held, org string) error {
	if other := held.Record.Org; held.Refusal == nil && held.Exists && other != "" && org != "" && other != org {
		return fault.Configf("the target's table came from another org (%s), and this file is of %s", other, org).
			Fix("Give each org a target of its own, or remove the table from the target.")
	}
	return held.Refusal
}

// hasOtherShape tells of a column that has left the file and is still in the target,
// which a comparison of the file's columns does not read.
func hasOtherShape(held Held, table *Table) bool {
	keyless := *table
	keyless.Key = ""
	shape := held.Record.Shape
	return shape != "" && shape != table.Shape() && shape != keyless.Shape()
}

// worthPatching is false once a patch would be slower than a new table.
func worthPatching(changed, removed, rows int64) bool {
	const alwaysCheap = 10_000
	return changed+removed <= max(rows/2, alwaysCheap)
}
