package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"source-salesforce/internal/fault"
)

// NamesSetting is the setting in which the destination lists the tables that it has named.
const NamesSetting = "destination_names"

// owns reports whether the table exists and is ours to write. The entry alone
// does not settle that, since the user may have dropped our table and made their
// own under its name. A copy of ours that they put back still has our marks.
func (s *session) owns(p qualifiedName) bool {
	e := s.entry(p)
	return e != nil && e.status == statusMade && s.table(p).hasAll(markColumns)
}

// ownsHistory is owns for the history table of the table at p. The five columns
// that it asks for are proof enough for a history that has no entry yet.
func (s *session) ownsHistory(p qualifiedName) bool {
	history := s.table(p.inSchemaFor("history"))
	return history.hasAll(markColumns) && history.hasAll(validityColumns)
}

// mayCompact reports whether the table is one that the program made, of any kind.
func (s *session) mayCompact(p qualifiedName) bool {
	e := s.entry(p)
	isHistory := e != nil && e.status == statusHistory && s.table(p).hasAll(validityColumns)
	return s.owns(p) || isHistory || s.isIncoming(p) || slices.Contains(bookkeepingTables, p.folded()) || slices.Contains(s.companionTables(), p)
}

// adopt adds entries for the tables that release 0.1.0 made, before the
// registry existed or since. Such a table has our marks, and also a state, our
// live view, or a name that the destination gave it.
func (s *session) adopt(entries map[qualifiedName]*entry) {
	var claimed map[qualifiedName]bool
	for p, table := range s.currentCatalog().tables {
		e := entries[p]
		if e != nil && (e.status == statusMade || e.status == statusHistory) || !table.hasAll(markColumns) {
			continue
		}
		if claimed == nil {
			claimed = s.claimedTables()
		}
		if !s.hasOurView(p) && (e != nil || !claimed[p]) {
			continue
		}
		// Where there is an entry, the state was saved while this table was not there.
		adopted := &entry{status: statusMade, adopted: true, rowsAltered: e != nil}
		adopted.register(table, table.looksWritten())
		adopted.unsaved = false // examine completes it
		entries[p] = adopted
		if history := p.inSchemaFor("history").folded(); s.ownsHistory(p) {
			entries[history] = &entry{status: statusHistory, unsaved: true}
		}
	}
}

// claimedTables returns the tables that a state or the destination's names refer to.
func (s *session) claimedTables() map[qualifiedName]bool {
	claimed := map[qualifiedName]bool{}
	if s.has(stateTable) {
		var p qualifiedName
		s.each(fmt.Sprintf("SELECT schema_name, table_name FROM %s", stateTable), []any{&p.schema, &p.name}, func() { claimed[p.folded()] = true })
	}
	// The destination stores a name before it learns that the name is taken. So
	// the names count only in a file from before there were any refusals.
	if !s.has(registryTable) {
		var names []struct {
			Schema string `json:"schema"`
			Table  string `json:"table"`
		}
		_ = json.Unmarshal([]byte(s.setting(NamesSetting)), &names) // the destination reports a damaged setting
		for _, name := range names {
			claimed[qualifiedName{name.Schema, name.Table}.folded()] = true
		}
	}
	return claimed
}

// looksWritten tells our columns from the user's in a table whose entry cannot.
// Where we gave every column a comment, a later one without any is the user's.
func (t *shape) looksWritten() func(storedColumn) bool {
	needsNoComment := func(column storedColumn) bool { return isMark(column.name) || sameName(column.name, flagColumn) }
	first := t.columns[:len(t.columns)-len(t.lateColumns())]
	uncommented := slices.ContainsFunc(first, func(column storedColumn) bool { return column.comment == "" && !needsNoComment(column) })
	return func(column storedColumn) bool { return uncommented || column.comment != "" || needsNoComment(column) }
}

// Refusal returns why a stream may not be written, or nil: the error with which its writes would fail.
func (db *DB) Refusal(ctx context.Context, table Load) (refusal, err error) {
	r, err := db.newReader(table)
	if err != nil {
		return nil, err
	}
	err = db.file.use(ctx, func(s *session) error {
		s.examine([]qualifiedName{r.fullName})
		refusal = s.refusal(r)
		return nil
	})
	return refusal, err
}

// refusal returns why writing the table would harm something of the user's, or
// could not be right. The table has been examined.
func (s *session) refusal(r *reader) error {
	p, view := r.fullName, r.fullName.inSchemaFor("live")
	if !s.owns(p) {
		if missing := s.table(p).missing(markColumns); s.has(p) && s.entry(p) != nil && s.entry(p).status == statusMade {
			return fault.Configf("the table %s lacks the column %s (%s), so it is not the one that this program made for %s, and is left as it is",
				p.display(), missing.name, missing.sqlType, r.table.Stream).Fix("Rename or drop the table to have it loaded again, or leave %s out.", r.table.Stream)
		}
		if err := s.nameClash(p, r); err != nil {
			return err
		}
	}
	if !s.hasOurView(p) {
		if err := s.nameClash(view, r); err != nil {
			return err
		}
	}
	if r.keepsHistory() {
		if err := s.historyRefusal(r); err != nil {
			return err
		}
	}
	if s.owns(p) {
		return s.columnRefusal(r)
	}
	return nil
}

// nameClash refuses a name that we are about to use, if anything has it.
func (s *session) nameClash(p qualifiedName, r *reader) error {
	var kind string
	switch _, isView := s.currentCatalog().views[p.folded()]; {
	case s.has(p):
		kind = "table"
	case isView:
		kind = "view"
	case s.hasMacro(p):
		kind = "macro"
	default:
		return nil
	}
	return fault.Configf("the %s %s was not made by this program and is left as it is, but %s needs its name", kind, p.display(), r.table.Stream).
		Fix("Rename or drop the %s, or leave %s out.", kind, r.table.Stream)
}

// columnRefusal checks the columns of a table that is ours.
func (s *session) columnRefusal(r *reader) error {
	table, registered := s.table(r.fullName), s.entry(r.fullName).byName()
	for _, name := range r.table.Key {
		column := registered[fold(name)]
		// A stream of the destination may gain a key that its table never had.
		if r.table.Replace || column == nil && !r.table.mirrored {
			continue
		}
		if table.column(name) == nil || column != nil && column.Lost && s.hasNulls(r.fullName, name) {
			return fault.Configf("the table %s has lost its key column %s, so its rows cannot be matched with those of %s", r.fullName.display(), name, r.table.Stream).
				Fix("Rename or drop the table to have it loaded again.")
		}
	}
	for _, declared := range r.layout.columns {
		stored := table.column(declared.Name)
		if stored == nil || registered[fold(declared.Name)] != nil {
			continue
		}
		// Release 0.1.0 adds a column without registering it, but gives it the field's comment.
		if stored.comment == "" || stored.comment != cleanComment(declared.Comment) {
			return columnClash(r, r.fullName, stored.name)
		}
	}
	return nil
}

// historyRefusal checks the history table, which need not exist.
func (s *session) historyRefusal(r *reader) error {
	p := r.fullName.inSchemaFor("history")
	history, e := s.table(p), s.entry(p)
	if !s.ownsHistory(r.fullName) || history.column(r.table.Key[0]) == nil {
		return s.nameClash(p, r)
	}
	if e == nil || len(e.columns) == 0 {
		return nil
	}
	table, registered := s.table(r.fullName), e.byName()
	for _, declared := range r.layout.columns {
		// Release 0.1.0 adds a column to both tables without registering it.
		inTable := table != nil && table.column(declared.Name) != nil
		if stored := history.column(declared.Name); stored != nil && registered[fold(declared.Name)] == nil && !inTable {
			return columnClash(r, p, stored.name)
		}
	}
	return nil
}

func columnClash(r *reader, table qualifiedName, column string) error {
	return fault.Configf("the column %s of the table %s was not made by this program and is left as it is, but %s now has a field of that name",
		column, table.display(), r.table.Stream).Fix("Rename or drop the column, or leave the field out.")
}

func (s *session) hasNulls(p qualifiedName, column string) (found bool) {
	s.one(fmt.Sprintf("SELECT count(*) > count(%s) FROM %s", ident(column), p), &found)
	return found
}
