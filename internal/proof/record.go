package proof

// This file has the decisions about one formula. It does no I/O.

import (
	"time"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/fetch"
)

// status is how far a formula is trusted, in the words of meta.formulas.
type status string

const (
	// unproved is a compiled formula with no row compared.
	unproved    status = "unproved"
	proved      status = "proved"
	mismatch    status = "mismatch"
	unsupported status = "unsupported"
)

// record is what is known of one formula under one definition.
type record struct {
	// Definition is a digest of the SQL and of the parents' filters.
	Definition string `json:"definition,omitempty"`
	Status     status `json:"status"`
	Reason     string `json:"reason,omitempty"`
	Checked    int64  `json:"rows_checked,omitempty"`
	// Parents names the objects that the formula reads through references.
	Parents []string `json:"parents,omitempty"`

	// Level is the tables as they were at the last comparison.
	Level revisions `json:"level,omitzero"`
	// Interval is the start of the plan's interval in which that comparison fell.
	Interval time.Time `json:"interval,omitzero"`
	// ColumnReadAt is when a difference last had the whole column read.
	ColumnReadAt time.Time `json:"column_read_at,omitzero"`
	// AllCheckedAt is the hour in which a sweep last came with a read of the whole column.
	AllCheckedAt time.Time `json:"all_checked_at,omitzero"`
	// Behind is set while most rows differ, and wait for the column to be read.
	Behind bool `json:"behind,omitempty"`
	// Volatile is set once the clock has changed most rows, as it will again.
	Volatile bool `json:"volatile,omitempty"`
	// Orphans is set while a filter keeps some of the parents out of the file.
	Orphans bool `json:"orphans,omitempty"`
	// Unsettled counts the comparisons in a row that ended on rows whose inputs were out of date.
	Unsettled int `json:"unsettled,omitempty"`
}

// revisions identifies the rows that a formula reads.
type revisions struct {
	Own string `json:"own"`
	// Newest is the latest _synced_at of the formula's own table.
	Newest  time.Time `json:"newest"`
	Parents string    `json:"parents"`
}

// maxUnsettled allows for one parent that was edited during a sync, which the next sync brings.
const maxUnsettled = 1

func (r record) inView() bool { return r.Status == proved || r.Status == unproved }

// excusable reports that a stale value would show as a difference, and be worth a read by Id.
func (r record) excusable() bool {
	return r.Status == proved && !r.Volatile && !r.Orphans && r.Unsettled <= maxUnsettled
}

// situation is what a run finds for a formula.
type situation struct {
	tables revisions
	// interval is the start of the plan's interval.
	interval time.Time
	// dayChanged is set if the formula reads the date, and that has changed.
	dayChanged     bool
	readsTimeOfDay bool
	// mayReadColumn is set if the plan leaves the column alone, and no difference had it read within the interval.
	mayReadColumn bool
}

// scope is the rows that have to be compared.
type scope int

const (
	noRows scope = iota
	// newRows are those written since the last comparison.
	newRows
	allRows
)

func (r record) scopeIn(now situation) scope {
	newInterval := !r.Interval.Equal(now.interval)
	switch {
	case !r.inView():
		return noRows
	case r.Level.Parents != now.tables.Parents, r.Unsettled == maxUnsettled, r.Unsettled > maxUnsettled && newInterval:
		return allRows
	case r.Behind && (now.mayReadColumn || newInterval):
		return allRows
	case !r.Volatile && (now.dayChanged || now.readsTimeOfDay):
		return allRows
	case r.Level.Own == now.tables.Own:
		return noRows
	case r.Status == unproved, r.Volatile && newInterval:
		return allRows
	case r.Volatile && now.readsTimeOfDay:
		// Even a row that has just arrived differs by now.
		return noRows
	}
	return newRows
}

// tooMany reports that the rows that differ are left to a read of the column.
// What one call can bring is always read, unless the clock would repeat that at every sync.
func tooMany(differing, live int64, byClock bool) bool {
	most := 2*differing > live
	return differing > engine.MaxReadByID || most && (byClock || differing > fetch.IDsPerQuery)
}

// finding is how a comparison ended.
type finding struct {
	scope scope
	live  int64
	// outstanding counts the rows that still differ.
	outstanding int64
	// unsettled is set if a fresh value differed, and its inputs were out of date.
	unsettled bool
	// behind is set if the rows that differ were too many to read.
	behind  bool
	byClock bool
}

// after returns the record of a formula that a comparison has not refuted.
func (r record) after(found finding) record {
	agreeing := found.live - found.outstanding
	if agreeing > 0 {
		r.Status = proved
		r.Reason = ""
	}
	// Rows that have since changed or gone were checked all the same.
	if found.outstanding == 0 && agreeing > 0 {
		r.Checked = agreeing
	}
	r.Checked = max(r.Checked, agreeing)
	r.Volatile = r.Volatile || found.byClock
	r.Behind = found.behind || r.Behind && found.scope != allRows
	switch {
	case found.unsettled:
		r.Unsettled++
	case found.scope == allRows && !found.behind:
		r.Unsettled = 0
	}
	return r
}
