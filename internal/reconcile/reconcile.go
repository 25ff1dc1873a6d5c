// Package reconcile decides whether a stored row is deleted. It does no I/O.
//
// Every path that suspects a row of being gone asks Decide: the delete log, a
// sweep, a full read, a changed filter, verify, repair and change events. The
// caller gives the Evidence that it has. Decide may answer Ask, and then the
// caller looks the row up in the org by its Id and calls Decide again.
//
// The rules, in the order in which they apply:
//
//  1. A row that arrives in the recycle bin, or that a fresh delete event
//     names, is deleted. The org has just said so itself.
//  2. Any other suspect is looked up by Id, where the object allows that. A row
//     that is there stays. One that is in the bin, or that the row filter now
//     leaves out, is deleted.
//  3. A row that is not there is deleted if the delete log or an event recorded
//     its delete, whatever its age.
//  4. A row that is not there, with no record of a delete, stays if it is older
//     than the object's Retention: Salesforce expired it, and the copy is the
//     only place that still has it.
//  5. Otherwise it has vanished, and is deleted. Lost access looks just the
//     same, so the caller first counts such rows in a MassDeleteGuard.
//
// To be deleted is to be marked, or with delete_mode hard to be removed.
package reconcile

import (
	"time"

	"source-salesforce/internal/rows"
)

// Signal is what raised the suspicion that a row is gone.
type Signal int

const (
	// ArrivedDeleted is a row that a read returned with IsDeleted set.
	ArrivedDeleted Signal = iota + 1
	// DeleteEvent is a delete event that is newer than the last poll.
	DeleteEvent
	// ReplayedDeleteEvent is a delete event that a poll has already passed. The
	// row may have been restored since, and no later poll would bring it again.
	ReplayedDeleteEvent
	// DeleteLogEntry is an entry of the object's delete log.
	DeleteLogEntry
	// ChangeEvent is an event about a row that a read by Id then did not return.
	ChangeEvent
	// Edited is an edit, which may have taken the row out of the row filter.
	Edited
	// NotListed is absence from a complete listing of the selected rows.
	NotListed
)

// Lookup is what the org answered when it was asked for a row by its Id.
type Lookup int

const (
	// NotAsked is the Lookup of a row that has not been looked up.
	NotAsked Lookup = iota
	// Present rows exist and match the row filter and the scope.
	Present
	// InRecycleBin rows exist with IsDeleted set.
	InRecycleBin
	// FilteredOut rows exist, but the row filter or the scope leaves them out.
	FilteredOut
	// Absent rows are purged, expired or hidden from the user.
	Absent
)

// Evidence is what is known about one row that is live in the copy.
type Evidence struct {
	Signal Signal
	Lookup Lookup
	// CreatedAt is when the row was made, or zero if the copy does not say.
	CreatedAt time.Time
}

// Retention says whether Salesforce removes an object's rows by itself. The
// zero value is that of an object whose rows stay until somebody deletes them.
type Retention struct {
	// MaxAge is the age from which a row may expire, or zero if none does.
	MaxAge time.Duration
	// Transient rows, such as sessions, come and go all the time. They are
	// deleted when they go, and no number of them is a mass delete.
	Transient bool
}

// Policy is what holds for every row of one object in one run.
type Policy struct {
	// Now is the run's start on the server's clock.
	Now        time.Time
	Retention  Retention
	HardDelete bool
	// CanLookUp is set when the object can be queried by Id.
	CanLookUp bool
	// Filtered is set when a row filter, a scope or include_deleted keeps rows
	// that exist out of a listing.
	Filtered bool
	// DateLimited is set when start_date or end_date does so.
	DateLimited bool
}

// Action is what to do with a row.
type Action int

const (
	// Keep leaves the row live.
	Keep Action = iota
	// Ask wants the row looked up by Id, and Decide called again.
	Ask
	// Mark keeps the row's values and marks it as deleted.
	Mark
	// Remove takes the row out of the table.
	Remove
)

// Decision is the answer of Decide.
type Decision struct {
	Action Action
	// By is the value for _deleted_by, if the row is deleted.
	By rows.DeletedBy
	// Expired is set for a row that is kept because Salesforce expired it.
	Expired bool
	// Vanished is set for a row that is deleted although nothing explains its absence.
	Vanished bool
}

// Deletes reports whether the row is to be marked or removed.
func (d Decision) Deletes() bool { return d.Action == Mark || d.Action == Remove }

// Decide applies the rules of the package comment to one row.
func Decide(evidence Evidence, policy Policy) Decision {
	switch evidence.Signal {
	case ArrivedDeleted:
		return policy.delete(rows.ByRecycleBin)
	case DeleteEvent:
		return policy.delete(rows.ByChangeEvent)
	}
	switch evidence.Lookup {
	case Present:
		return Decision{Action: Keep}
	case InRecycleBin:
		return policy.delete(rows.ByRecycleBin)
	case FilteredOut:
		return policy.delete(rows.ByFilter)
	case NotAsked:
		if worthAsking(evidence, policy) {
			return Decision{Action: Ask}
		}
	}
	return decideAbsent(evidence, policy)
}

// worthAsking is false where no answer could change the decision. That saves a
// sweep from asking again each week for all the history that has ever expired.
func worthAsking(evidence Evidence, policy Policy) bool {
	staysAnyway := evidence.Signal == NotListed && !policy.Filtered && policy.pastRetention(evidence.CreatedAt)
	return policy.CanLookUp && !staysAnyway
}

// decideAbsent decides on a row that the org does not have, or cannot be asked for.
func decideAbsent(evidence Evidence, policy Policy) Decision {
	by := rows.BySweep
	switch evidence.Signal {
	case DeleteLogEntry:
		return policy.delete(rows.ByDeleteLog)
	case ReplayedDeleteEvent:
		return policy.delete(rows.ByChangeEvent)
	case ChangeEvent:
		by = rows.ByChangeEvent
	}
	mayHaveExpired := policy.Retention.MaxAge > 0 && evidence.CreatedAt.IsZero()
	switch {
	case policy.pastRetention(evidence.CreatedAt):
		return Decision{Action: Keep, Expired: true}
	case evidence.Lookup == NotAsked && policy.DateLimited:
		// The row may merely lie outside the dates, and nothing can tell.
		return Decision{Action: Keep}
	case mayHaveExpired && policy.HardDelete:
		// A wrong mark keeps the row's values, but a wrong removal is for good.
		return Decision{Action: Keep, Expired: true}
	}
	decision := policy.delete(by)
	decision.Vanished = !policy.Retention.Transient && !mayHaveExpired
	return decision
}

func (p Policy) pastRetention(createdAt time.Time) bool {
	return p.Retention.MaxAge > 0 && !createdAt.IsZero() && p.Now.Sub(createdAt) >= p.Retention.MaxAge
}

func (p Policy) delete(by rows.DeletedBy) Decision {
	if p.HardDelete {
		return Decision{Action: Remove, By: by}
	}
	return Decision{Action: Mark, By: by}
}
