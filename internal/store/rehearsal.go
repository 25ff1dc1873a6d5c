package store

// Most polls bring only rows that are stored already: those of the lookback,
// and those of objects that are read whole each time. A merge compares before it
// writes, and does so in temporary tables. So a follower rehearses each commit
// with the file attached for reading. DuckDB refuses the first statement that
// would write, and only then is the commit made in earnest.

import (
	"fmt"
	"maps"
	"slices"
)

// rehearse is commit for a file that is attached for reading. If the round changes
// no table, it keeps the states as idle work. Otherwise it fails with errWriteNeeded.
func (s *session) rehearse(round []*pendingWrites) (loads []*load) {
	c := s.currentCatalog()
	history := maps.Clone(c.history)
	for _, pending := range round {
		l := s.rehearseOne(pending)
		if s.err != nil {
			break
		}
		loads = append(loads, l)
	}
	if s.err == nil && len(loads) > 0 && s.hasUnsavedEntries() {
		s.err = errWriteNeeded
	}
	if s.err != nil {
		// Any other failure is met again by the commit, which knows whom to blame.
		s.err = errWriteNeeded
		c.history = history
		return nil
	}
	s.keepIdleStates(statesOf(loads))
	return loads
}

func (s *session) rehearseOne(pending *pendingWrites) *load {
	w := pending.writer
	incoming := w.incoming
	l := s.plan(pending)
	w.incoming = incoming
	switch {
	case s.err != nil:
		s.catalog = nil // planning has taken a table that it could not drop for dropped
	case len(l.reshapes) > 0, l.table.Replace && l.target != nil && !l.replacesWithTheSame():
		s.fail(errWriteNeeded)
	case !l.table.Replace && l.writes():
		l.run()
	}
	return l
}

func (s *session) hasUnsavedEntries() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.entries())), func(e *entry) bool { return e.unsaved })
}

// replacesWithTheSame reports whether the load is a whole replacement, with exactly the rows that its table has.
func (l *load) replacesWithTheSame() bool {
	if !l.table.mirrored || !l.endsReplacement || l.swaps() {
		return false
	}
	e := l.s.entry(l.fullName)
	if e.rowsAltered || slices.ContainsFunc(e.columns, func(column registeredColumn) bool { return column.Lost }) {
		return false
	}
	stored := fmt.Sprintf("(SELECT %s, _deleted_at IS NULL FROM %s)", columnNames(l.layout), l.fullName)
	if len(l.segments) == 0 {
		return l.s.rehearsalFindsNone("FROM %s", stored)
	}
	types := make([]sqlType, len(l.layout.columns))
	for i, column := range l.layout.columns {
		types[i] = l.target.column(column.Name).sqlType
	}
	arriving := fmt.Sprintf("(SELECT %s, why IS NULL FROM %s WHERE why IS NULL OR NOT %t)", cells(l.layout), l.segments.read(types), l.db.options.HardDelete)
	return l.s.rehearsalFindsNone("(%s EXCEPT ALL %s) UNION ALL (%[2]s EXCEPT ALL %[1]s)", stored, arriving)
}

// rehearsalFindsNone reports whether this is a rehearsal and the query has no rows. It
// guards a statement that often changes nothing, which DuckDB would refuse all the same.
func (s *session) rehearsalFindsNone(query string, parts ...any) bool {
	if s.access != forReading {
		return false
	}
	found := true
	s.one("SELECT EXISTS ("+fmt.Sprintf(query, parts...)+")", &found)
	return !found
}
