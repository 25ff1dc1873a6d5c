package plan

// Repair is the states around a repair, which reads single rows under today's
// settings and fields. It reads no range, so it moves no cursor.
type Repair struct {
	// Before is to be saved ahead of the first repaired row.
	Before State
	// After is to be saved behind the last one.
	After State
	// Lost lists the fields whose columns were filled and then dropped by
	// somebody else. The repair has to compare them, and so fills them again.
	Lost []string
}

// NewRepair plans the repair of a table.
func NewRepair(stored State, table Table, goal Goal) Repair {
	before := withdrawClaims(stored, table, goal)
	before.RereadDue = before.RereadDue || !before.Selection.equal(goal.Selection)
	if before.Unfinished != nil && before.Unfinished.Kind == Backfill {
		// A repaired row lacks the fields that are being filled in, and may lie in the part that is done.
		before.Unfinished = nil
	}
	repair := Repair{Before: before, After: before.clone()}
	// Each row that a refused sweep found gone will have been deleted, or be back.
	repair.After.Refused = nil
	for _, field := range table.AbsentFields {
		if definition := goal.Fields[field]; definition != "" && stored.Fields[field] == definition {
			repair.Lost = append(repair.Lost, field)
			repair.After.Fields[field] = definition
		}
	}
	return repair
}

// AfterRefusing is to be saved in place of After if the repair refused a mass
// delete. As after a refused sweep, the doubt stands until a sweep settles it.
func (r Repair) AfterRefusing(refused MassDelete) State {
	state := r.Before.clone()
	state.Refused = &refused
	state.SweepDue = true
	return state
}
