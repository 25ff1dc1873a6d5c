package store

import (
	"database/sql"

	"source-salesforce/internal/rows"
)

// rowEvent is a staged row, or a key's stored row, without its values.
type rowEvent struct {
	// seq is fromStoredRow for the stored row.
	seq int64
	// keep is the row's mask, as in layout, or empty for a whole row.
	keep string
	// deletedBy is empty for a live row.
	deletedBy rows.DeletedBy
	// deletedAt and cursorTime are in microseconds.
	deletedAt, cursorTime sql.NullInt64
	// cursorRank orders the cursors. It is null for a row that has none, or if cursors are not compared.
	cursorRank sql.NullInt64
}

func (e *rowEvent) isTombstone() bool { return isTombstoneMask(e.keep) }

// keeps reports whether the event leaves column i as it was.
func (e *rowEvent) keeps(i int) bool { return e.isTombstone() || i < len(e.keep) && e.keep[i] == '1' }

// fromStoredRow is the source of a value that no staged row has set. Staged rows count from 1.
const fromStoredRow = 0

// rowState follows one key through its events, and does no I/O. It holds no
// values, only which row each column's value comes from. Its rules are those that
// mergeDistinct applies in SQL to a key that arrives once.
type rowState struct {
	// canKeep says for each column whether a mask applies to it.
	canKeep []bool
	// cursor is the position of the cursor's column, or -1.
	cursor     int
	hardDelete bool

	// sources has the seq that supplies each column, and last the one that supplies
	// _deleted_at and _deleted_by. After a removal it describes the removed row.
	sources []int64
	// extendsStored is set while the row descends from the stored one. Otherwise
	// the columns that no event has set are null.
	extendsStored bool
	exists        bool
	deletedBy     rows.DeletedBy
	deletedAt     sql.NullInt64
	cursorRank    sql.NullInt64
}

// reset makes the state that of a key with no row.
func (r *rowState) reset() {
	clear(r.sources)
	r.extendsStored = false
	r.exists = false
	r.deletedBy = ""
	r.cursorRank = sql.NullInt64{}
}

// startFrom makes the state that of the stored row.
func (r *rowState) startFrom(stored *rowEvent) {
	r.reset()
	r.extendsStored = true
	r.exists = true
	r.deletedBy = stored.deletedBy
	r.deletedAt = stored.deletedAt
	r.cursorRank = stored.cursorRank
}

// apply takes the next event, and reports whether it had any say.
func (r *rowState) apply(e *rowEvent) bool {
	if !r.accepts(e) {
		return false
	}
	if !r.exists {
		r.reset()
	}
	for i, canKeep := range r.canKeep {
		if canKeep && e.keeps(i) {
			continue
		}
		r.sources[i] = e.seq
		if i == r.cursor {
			r.cursorRank = e.cursorRank
		}
	}
	// A row that is deleted again keeps the time and cause of the first delete.
	if e.deletedBy == "" || r.deletedBy == "" {
		r.sources[len(r.canKeep)] = e.seq
		r.deletedBy = e.deletedBy
		r.deletedAt = e.deletedAt
	}
	removed := e.keep == removalMask || r.hardDelete && e.deletedBy != ""
	r.exists = !removed
	return true
}

func (r *rowState) accepts(e *rowEvent) bool {
	switch {
	case e.isTombstone():
		// A purge is final, so it applies whatever the cursors say.
		return r.exists && r.deletedBy == "" && (e.deletedBy == rows.ByDeleteLog || !r.isNewerThan(e))
	case !r.exists:
		return e.deletedBy == "" || !r.hardDelete
	}
	return !r.isNewerThan(e)
}

// isNewerThan is the opposite of load.notOlder.
func (r *rowState) isNewerThan(e *rowEvent) bool {
	return isLess(e.cursorRank, r.cursorRank) || r.deletedBy == rows.ByDeleteLog && isLess(e.cursorTime, r.deletedAt)
}

func isLess(a, b sql.NullInt64) bool { return a.Valid && b.Valid && a.Int64 < b.Int64 }
