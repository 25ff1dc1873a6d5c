package store

// A companion is a table, view or macro that a feature keeps beside the objects'
// tables. One setting lists them all. The list alone does not make one ours, since
// the user may have dropped it and made their own under its name. So a table must
// also have its listed columns, and a view or macro has a mark in its definition.

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/fault"
)

const (
	companionsKey = "companions"
	// companionMark starts the alias that a stored query is given. A digest of the Companion follows it.
	companionMark = ReservedPrefix + "_made_"
)

// CompanionKind is what a Companion is, in the word that messages use.
type CompanionKind string

// The kinds of Companion.
const (
	CompanionTable CompanionKind = "table"
	CompanionView  CompanionKind = "view"
	CompanionMacro CompanionKind = "macro"
)

// Companion declares a table, view or table macro of a feature.
type Companion struct {
	Kind         CompanionKind
	Schema, Name string
	Comment      string
	// Columns are all those of a table, which is made once and never altered. For
	// a view they give the comments, and a change in them has it made again.
	Columns []OwnColumn
	// Parameters are a macro's.
	Parameters []string
	// Query is a view's or a macro's. It names tables by schema, with no database.
	Query string
}

func (c *Companion) place() qualifiedName { return qualifiedName{c.Schema, c.Name} }

func (c *Companion) mark() string { return companionMark + shortHash(fmt.Sprintf("%q", *c)) }

// listedCompanion is what the file remembers of a Companion.
type listedCompanion struct {
	Feature string        `json:"feature"`
	Kind    CompanionKind `json:"kind"`
	Schema  string        `json:"schema"`
	Name    string        `json:"name"`
	// Columns names a table's.
	Columns []string `json:"columns,omitempty"`
}

func (l *listedCompanion) place() qualifiedName { return qualifiedName{l.Schema, l.Name} }

// companionKey tells companions apart. Tables and views share their names, and macros have their own.
type companionKey struct {
	qualifiedName
	isMacro bool
}

func (l *listedCompanion) key() companionKey {
	return companionKey{l.place().folded(), l.Kind == CompanionMacro}
}

func listed(feature string, c *Companion) listedCompanion {
	entry := listedCompanion{Feature: feature, Kind: c.Kind, Schema: c.Schema, Name: c.Name}
	if c.Kind == CompanionTable {
		for _, column := range c.Columns {
			entry.Columns = append(entry.Columns, column.Name)
		}
	}
	return entry
}

func (s *session) listedCompanions() (all []listedCompanion) {
	if text := s.setting(companionsKey); text != "" {
		if err := json.Unmarshal([]byte(text), &all); err != nil {
			s.fail(fault.Configf("the row %s of %s is damaged: %w", companionsKey, settingsTable.display(), err).
				Fix("Delete that row, and drop the tables, views and macros that the next sync finds in its way."))
		}
	}
	return all
}

// occupant returns what has a companion's name, or "", and its definition unless it is a table.
func (s *session) occupant(key companionKey) (kind CompanionKind, definition string) {
	if key.isMacro {
		if definition, exists := s.macros()[key.qualifiedName]; exists {
			return CompanionMacro, definition
		}
		return "", ""
	}
	if definition, exists := s.currentCatalog().views[key.qualifiedName]; exists {
		return CompanionView, definition
	}
	if s.has(key.qualifiedName) {
		return CompanionTable, ""
	}
	return "", ""
}

// ownsCompanion reports whether a listed companion exists, and is still the one that was made.
func (s *session) ownsCompanion(entry *listedCompanion) bool {
	kind, definition := s.occupant(entry.key())
	switch {
	case kind != entry.Kind:
		return false
	case kind == CompanionTable:
		table := s.table(entry.place())
		return !slices.ContainsFunc(entry.Columns, func(name string) bool { return table.column(name) == nil })
	}
	return strings.Contains(definition, companionMark)
}

// ownCompanions returns those of the listed companions that are still ours.
func (s *session) ownCompanions() []listedCompanion {
	return slices.DeleteFunc(s.listedCompanions(), func(entry listedCompanion) bool { return !s.ownsCompanion(&entry) })
}

// companionTables returns the companions that are tables and ours.
func (s *session) companionTables() (tables []qualifiedName) {
	for _, entry := range s.listedCompanions() {
		if entry.Kind == CompanionTable && s.ownsCompanion(&entry) {
			tables = append(tables, entry.place())
		}
	}
	return tables
}

// HasCompanion reports whether a companion of that name exists and is ours.
func (w *Workbench) HasCompanion(schema, name string) bool {
	return slices.ContainsFunc(w.s.listedCompanions(), func(entry listedCompanion) bool {
		return entry.place().folded() == qualifiedName{schema, name}.folded() && w.s.ownsCompanion(&entry)
	})
}
