package store

import (
	"fmt"
	"slices"

	"source-salesforce/internal/rows"
)

// mergeBytes is about how much is staged and merged in one step.
const mergeBytes = 24 << 20

// The temporary tables of a merge.
const (
	stage        = "_sync_stage"
	repeatedKeys = "_sync_repeated_keys"
	matches      = "_sync_matches"
	storedRows   = "_sync_stored_rows"
	changed      = "_sync_changed"
	newVersions  = "_sync_versions"
)

var scratchTables = []string{stage, repeatedKeys, matches, storedRows, changed, newVersions, builtVersions, effectiveVersions}

// load is one attempt to store a writer's pending writes. It changes nothing in the writer
// until it is committed, and so can be repeated.
type load struct {
	*Writer
	*pendingWrites
	s *session
	// target is the table that takes the rows, and history its history or nil.
	target, history *shape
	// reshapes must have run before the rows are stored.
	reshapes []func()
	// createsTable is set if the stream's own table is new, and resetsStates if the saved states are not true of it.
	createsTable, resetsStates bool
	// copiedFromBlueprint is set once the new table and its live view have been made that way.
	copiedFromBlueprint bool
	// empty is set while the target is known to have no rows.
	empty bool

	changes Changes
	// replaced counts the stored rows that were replaced or removed.
	replaced int64
	// versioned is set once the history has been given a version.
	versioned bool
}

// changedAnyRow reports whether run may have changed the table or its history.
func (l *load) changedAnyRow() bool {
	return l.changes != Changes{} || l.replaced > 0 || l.endsReplacement || l.versioned
}

// plan works out which table takes the rows, and how it has to change.
func (s *session) plan(pending *pendingWrites) *load {
	l := &load{Writer: pending.writer, pendingWrites: pending, s: s}
	l.tableVanished = l.tableVanished || s.dropped[l.fullName.folded()] && !l.table.Replace
	requirements := make([]columnRequirements, len(l.layout.columns))
	for _, g := range pending.segments {
		for i, column := range g.layout.columns {
			if g.layout != l.layout {
				requirements[l.layout.index(column.Name)].include(g.requirements[i])
			} else {
				requirements[i].include(g.requirements[i])
			}
		}
	}
	if l.table.Replace {
		l.planReplacement(requirements)
		return l
	}
	l.planTable(l.fullName, requirements)
	if l.keepsHistory() {
		l.planHistory()
	}
	return l
}

// planTable plans the table at p, which is the stream's own or the one that gathers its replacement.
func (l *load) planTable(p qualifiedName, requirements []columnRequirements) {
	s, stored := l.s, l.s.table(p)
	l.target = s.wantedShape(p, l.table.Comment, l.layout.columns, requirements)
	l.empty = stored == nil
	if p != l.fullName {
		if !l.target.sameAs(stored) {
			l.reshapes = append(l.reshapes, func() { s.reshape(l.target) })
		}
		return
	}
	flagLost := stored != nil && l.flagLost(stored)
	if l.target.sameAs(stored) && s.hasCurrentView(l.target) && !flagLost {
		l.registerShape(false)
		return
	}
	l.createsTable = stored == nil
	// Only a state that was saved in the knowledge that there was no table is true of the new one.
	l.resetsStates = l.createsTable && (s.entry(p) == nil || s.entry(p).status != statusPlanned)
	l.reshapes = append(l.reshapes, func() {
		if !l.copiedFromBlueprint {
			s.reshape(l.target)
			s.createView(p)
		}
		l.registerShape(l.createsTable)
		if flagLost {
			l.refillFlag()
		}
	})
}

// flagLost reports whether the stored rows lack the values of the deleted flag.
func (l *load) flagLost(stored *shape) bool {
	if l.flag < 0 || len(l.key) == 0 {
		return false
	}
	name := l.layout.columns[l.flag].Name
	registered := l.s.entry(l.fullName).column(name)
	if registered == nil {
		return stored.column(name) == nil && l.layout.columns[l.flag].Kind == rows.Boolean
	}
	return registered.Lost
}

// refillFlag sets the deleted flag from the marks, which say the same.
func (l *load) refillFlag() {
	name := l.layout.columns[l.flag].Name
	l.s.execf("UPDATE %s SET %s = _deleted_at IS NOT NULL", l.fullName, ident(name))
	e := l.s.entry(l.fullName)
	e.column(name).Lost = false
	e.unsaved = true
}

// writes reports whether run has anything to do.
func (l *load) writes() bool {
	return len(l.segments) > 0 || l.state != nil || l.endsRead || l.history != nil && l.historyProgress() == historyUnchecked
}

// run stores the rows, within the caller's transaction.
func (l *load) run() {
	if l.endsReplacement && !l.swaps() {
		l.replaced += l.s.execf("DELETE FROM %s", l.fullName)
		l.empty = true
	}
	l.catchUpHistory()
	for rest := l.segments; len(rest) > 0 && l.s.err == nil; {
		layout := rest[0].layout
		size := slices.IndexFunc(rest, func(g *segment) bool { return g.layout != layout })
		if size < 0 {
			size = len(rest)
		}
		l.store(rest[:size])
		rest = rest[size:]
	}
	if l.endsReplacement {
		l.finishReplacement()
	}
	if l.endsRead {
		l.closeOrphanedVersions()
	}
}

// committed brings the writer up to date.
func (l *load) committed() {
	if l.table.Replace {
		l.incomingRows += l.changes.Written
		l.changes = Changes{}
	}
	if l.endsReplacement {
		l.changes.Written = l.incomingRows
		l.incomingRows = 0
		l.incoming = qualifiedName{}
	}
}

// store takes segments of one layout.
func (l *load) store(gs segments) {
	types := make([]sqlType, len(gs[0].layout.columns))
	for i, column := range gs[0].layout.columns {
		types[i] = l.target.column(column.Name).sqlType
	}
	step := l.merge
	switch total := gs.total(); {
	case gs[0].layout.purpose != upserting:
		step = l.patch
	case len(l.key) == 0, !total.partial && l.allNew(gs, types):
		if !l.copyTiny(gs) {
			l.insert(gs.read(types), total.deletes)
		}
		return
	}
	for len(gs) > 0 && l.s.err == nil {
		size, bytes := 1, gs[0].bytes
		for size < len(gs) && bytes+gs[size].bytes <= mergeBytes+segmentBytes/2 {
			bytes += gs[size].bytes
			size++
		}
		l.s.execf("CREATE OR REPLACE TEMP TABLE %s AS FROM %s", stage, gs[:size].read(types))
		step(gs[:size])
		gs = gs[size:]
	}
}

// allNew reports whether no key of the rows is stored or repeats. It gives up
// where finding that out would cost about as much as a merge.
func (l *load) allNew(gs segments, types []sqlType) bool {
	var keyFiles segments
	for _, g := range gs {
		keyFiles = append(keyFiles, g.keys)
	}
	if gs.total().bytes <= mergeBytes/4 {
		hasTextKey := len(l.key) == 1 && l.layout.columns[l.key[0]].Kind == rows.Text
		return l.empty && hasTextKey && keyFiles.linesDiffer()
	}
	var keyTypes []sqlType
	for _, i := range l.key {
		keyTypes = append(keyTypes, types[i])
	}
	count := keyFiles.total().rows
	keys := l.s.scratch(matches, "SELECT DISTINCT %s FROM %s", list(l.key, func(n, i int) string { return cell(n) + " AS " + cell(i) }), keyFiles.read(keyTypes))
	var stored int64
	if keys == count && !l.empty {
		l.s.one(fmt.Sprintf("SELECT count(*) FROM %s t JOIN %s s ON %s", l.target.fullName, matches, l.sameKey("t", "s")), &stored)
	}
	return keys == count && stored == 0
}

// insert adds the source's rows as they are. deletes says that some of them may be deleted.
func (l *load) insert(source string, deletes bool) {
	kept := "true"
	if l.db.options.HardDelete && (len(l.key) > 0 || l.table.Replace) {
		kept = "why IS NULL"
	}
	if l.s.rehearsalFindsNone("FROM %s WHERE %s", source, kept) {
		return
	}
	now := l.s.nextSyncedAt()
	l.changes.Written += l.s.execf(`INSERT INTO %s (%s, _synced_at, _deleted_at, _deleted_by)
		SELECT %s, %s, CASE WHEN why IS NOT NULL THEN coalesce("at", %[4]s) END, why FROM %s WHERE %s`,
		l.target.fullName, columnNames(l.layout), cells(l.layout), now, source, kept)
	if deletes {
		var deleted int64
		l.s.one(fmt.Sprintf("SELECT count(*) FROM %s WHERE _deleted_at IS NOT NULL AND _synced_at = %s", l.target.fullName, now), &deleted)
		l.changes.Deleted += deleted
	}
	l.empty = false
	l.addVersions(now)
}

func (l *load) keyCells() string { return list(l.key, func(_, i int) string { return cell(i) }) }

// sameKey compares the key of a table's row with that of a spooled row. Only a
// key of several columns may have a null in it.
func (l *load) sameKey(table, spooled string) string {
	equals := " = "
	if len(l.key) > 1 {
		equals = " IS NOT DISTINCT FROM "
	}
	return joined(l.key, " AND ", func(_, i int) string {
		return table + "." + ident(l.layout.columns[i].Name) + equals + spooled + "." + cell(i)
	})
}
