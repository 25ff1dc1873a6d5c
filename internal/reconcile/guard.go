package reconcile

// minMassDelete keeps the guard away from tiny tables, where half is a row or two.
const minMassDelete = 5

// MassDeleteGuard counts the decisions about one table, before any is carried
// out. If it refuses, none of them is.
type MassDeleteGuard struct {
	// Live is the number of stored rows that are not deleted.
	Live int64

	expired  int64
	vanished int64
}

// Count takes one decision into account.
func (g *MassDeleteGuard) Count(decision Decision) {
	if decision.Expired {
		g.expired++
	}
	if decision.Vanished {
		g.vanished++
	}
}

// Refuses reports that over half of the rows that the org should still have
// are gone without explanation, which more likely shows lost access than
// deletes. Further decisions cannot turn a refusal into consent.
func (g *MassDeleteGuard) Refuses() bool {
	return g.vanished >= minMassDelete && 2*g.vanished > g.Live-g.expired
}

// CouldRefuse reports whether any decisions about so many suspects could make
// the guard refuse. If not, they need no counting.
func (g *MassDeleteGuard) CouldRefuse(suspects int64, retention Retention) bool {
	worst := MassDeleteGuard{Live: g.Live, vanished: suspects}
	if retention.MaxAge > 0 {
		worst.expired = max(suspects-minMassDelete, 0)
	}
	return !retention.Transient && worst.Refuses()
}
