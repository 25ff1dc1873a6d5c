package store

// A purge removes values so that no copy of them stays. In one transaction it
// changes the tables, gives each a new purge number, and notes that the file is due
// for a rewrite (rewrite.go). A target stores the number that it was last cleaned
// under, so one that is down now is cleaned whenever it is next published.

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/rows"
)

func purgeKey(p qualifiedName) string { return p.settingKey("purge") }

// Holding is all that the file has under the name of one table of ours, which may have been dropped.
type Holding struct {
	Schema, Table string
	// Stream and State are empty for a table that has no saved state.
	Stream string
	State  json.RawMessage
	// Places has those that exist of the table, its history and its unfinished replacements.
	Places []Place
}

func (h *Holding) name() qualifiedName { return qualifiedName{h.Schema, h.Table} }

// Place is one table that has rows of a Holding.
type Place struct {
	// Columns are those that the program made.
	Columns   []OwnColumn
	IsHistory bool

	name qualifiedName
}

// SQL is the table's name in a statement.
func (p *Place) SQL() string { return p.name.String() }

// String is its name in a message.
func (p *Place) String() string { return p.name.display() }

// Column finds a column in any letter case, and returns nil if there is none.
func (p *Place) Column(name string) *OwnColumn {
	return (&OwnTable{Columns: p.Columns}).Column(name)
}

// Holdings lists the tables of every schema that the program has made or has a state for, by name.
func (w *Workbench) Holdings() []Holding {
	s := w.s
	byName := map[qualifiedName]*Holding{}
	for p, e := range s.entries() {
		if e.status == statusMade {
			byName[p] = &Holding{Schema: p.schema, Table: p.name}
		}
	}
	if s.has(stateTable) {
		var h Holding
		var state string
		query := fmt.Sprintf("SELECT schema_name, table_name, stream, state::VARCHAR FROM %s WHERE table_name <> '' ORDER BY updated_at", stateTable)
		s.each(query, []any{&h.Schema, &h.Table, &h.Stream, &state}, func() {
			byName[h.name().folded()] = &Holding{Schema: h.Schema, Table: h.Table, Stream: h.Stream, State: json.RawMessage(state)}
		})
	}
	incoming := map[qualifiedName][]Place{}
	for p := range s.currentCatalog().tables {
		if s.isIncoming(p) {
			of := qualifiedName{p.schema, displayName(p)}
			incoming[of] = append(incoming[of], s.place(p, of))
			byName[of] = cmp.Or(byName[of], &Holding{Schema: of.schema, Table: of.name})
		}
	}
	// This registers the columns that release 0.1.0 has added.
	s.examine(slices.Collect(maps.Keys(byName)))
	var holdings []Holding
	for p, h := range byName {
		if s.owns(p) {
			h.Places = append(h.Places, s.place(p, p))
		}
		if s.ownsHistory(p) {
			h.Places = append(h.Places, s.place(p.inSchemaFor("history"), p))
		}
		h.Places = append(h.Places, incoming[p]...)
		holdings = append(holdings, *h)
	}
	slices.SortFunc(holdings, func(a, b Holding) int { return strings.Compare(a.name().display(), b.name().display()) })
	return holdings
}

// place leaves out the columns that the user has added to the table of. A history copies those.
func (s *session) place(p, of qualifiedName) Place {
	table := s.table(p)
	place := Place{Columns: ownColumns(table), IsHistory: p == of.inSchemaFor("history"), name: table.fullName}
	if s.owns(of) && !s.isIncoming(p) {
		registered := s.entry(of).byName()
		place.Columns = slices.DeleteFunc(place.Columns, func(column OwnColumn) bool {
			return s.table(of).column(column.Name) != nil && registered[fold(column.Name)] == nil
		})
	}
	return place
}

// Purge commits what action does to the holdings' places as the program's own work,
// and calls for the old bytes to leave the file and the targets. It moves no
// row's _synced_at. DuckDB wants a table altered before its rows are changed.
func (w *Workbench) Purge(holdings []Holding, action func()) {
	s := w.s
	names := make([]qualifiedName, len(holdings))
	for i := range holdings {
		names[i] = holdings[i].name()
	}
	s.examine(names)
	number := strconv.FormatInt(time.Now().UnixMicro(), 10)
	s.checkpointed(func() {
		action()
		// What examine has found is saved, as the catalog is read anew.
		s.saveEntries()
		s.catalog = nil
		s.registerPurged(names)
		for _, p := range names {
			s.setSetting(purgeKey(p), number)
		}
		s.setSetting(rewriteDueKey, number)
		s.execf(`UPDATE %s SET error = '(removed by a purge, as it may have quoted a value)'
			WHERE regexp_matches(error, '(Constraint|Conversion|Invalid Input|TransactionContext) Error')`, runsTable)
	})
}

func (s *session) registerPurged(names []qualifiedName) {
	var tables []qualifiedName
	for _, p := range names {
		for _, altered := range []qualifiedName{p, p.inSchemaFor("history")} {
			if e := s.entry(altered); e != nil && s.mayCompact(altered) {
				e.register(s.table(altered), func(storedColumn) bool { return false })
			}
		}
		if !s.owns(p) {
			continue
		}
		tables = append(tables, p)
		if s.hasOurView(p) {
			s.createView(p)
		}
	}
	for i, now := range s.takeFingerprints(tables) {
		s.entry(tables[i]).setRows(now)
	}
	s.saveEntries()
}

// DropColumn is for the action of a Purge.
func (w *Workbench) DropColumn(place *Place, column string) {
	w.s.alter(place.name, "DROP COLUMN "+ident(column))
	if e := w.s.entry(place.name); e != nil {
		e.columns = slices.DeleteFunc(e.columns, func(registered registeredColumn) bool { return sameName(registered.Name, column) })
		e.unsaved = true
	}
}

// EmptyColumn makes a column null in every row, and gives it the declared type. It is for the action of a Purge.
func (w *Workbench) EmptyColumn(place *Place, column rows.Column) {
	w.s.alter(place.name, fmt.Sprintf("ALTER %s TYPE %s USING NULL", ident(column.Name), declaredType(column)))
}

// MakeText turns a column's values into the canonical text that they arrived as. It is for the action of a Purge.
func (w *Workbench) MakeText(place *Place, column OwnColumn) {
	if name, was := ident(column.Name), sqlType(column.Type); was != varchar {
		w.s.alter(place.name, fmt.Sprintf("ALTER %s TYPE VARCHAR USING %s", name, convert(name, was, varchar)))
	}
}

func (s *session) alter(p qualifiedName, change string) {
	if s.err != nil {
		return
	}
	s.execf("ALTER TABLE %s %s", p, change)
	if s.err != nil && !failsWholeFile(s.err) && indexBlock.MatchString(s.err.Error()) {
		s.err = fault.Configf("a constraint keeps the table %s from being altered: %w", p.display(), s.err).Fix("Remove the constraint, or drop the table to load it again.")
	}
}

// HasTable reports whether a table of that name exists, whoever made it.
func (w *Workbench) HasTable(schema, name string) bool { return w.s.has(qualifiedName{schema, name}) }

// MakeBookkeeping makes a table among the store's own, unless it is there.
func (w *Workbench) MakeBookkeeping(name string, columns ...OwnColumn) {
	table := newShape(qualifiedName{ReservedPrefix, name})
	for _, column := range columns {
		table.add(storedColumn{name: column.Name, comment: column.Comment, sqlType: sqlType(column.Type)})
	}
	if !w.s.has(table.fullName) {
		w.s.reshape(table)
	}
}

// ReplaceState gives a holding another state, within the caller's transaction.
func (w *Workbench) ReplaceState(h *Holding, state json.RawMessage) {
	w.s.exec(fmt.Sprintf("UPDATE %s SET state = ? WHERE schema_name = ? AND stream = ?", stateTable), string(state), h.Schema, h.Stream)
}

// purgeNumbers returns the number of the last purge of each table that has had one, by its setting's key.
func (s *session) purgeNumbers() map[string]string {
	numbers := map[string]string{}
	if s.has(settingsTable) {
		var key, number string
		s.each(fmt.Sprintf("SELECT key, value FROM %s WHERE starts_with(key, 'purge:')", settingsTable), []any{&key, &number}, func() { numbers[key] = number })
	}
	return numbers
}
