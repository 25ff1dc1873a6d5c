package store

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/fault"
)

// Upkeep is what it takes to make a feature's companions as it has declared them.
type Upkeep struct {
	// Make holds those that are missing or outdated. A table among them starts empty.
	Make []Companion
	// Clashes holds those that are left unmade, as something else has the name.
	Clashes []Clash

	feature string
	drop    []listedCompanion
	// listing is the feature's part of the list, once the upkeep is done.
	listing []listedCompanion
}

// Clash is a companion whose name something of the user's has.
type Clash struct {
	Companion Companion
	// Err names what is in the way, and the remedy.
	Err error
}

// Due reports whether Apply would change the file.
func (u *Upkeep) Due() bool { return len(u.Make) > 0 || len(u.drop) > 0 }

// Keep makes wanted the feature's only companions, and writes nothing if they already are.
// Those that it made before and no longer wants are dropped, tables too.
func (w *Workbench) Keep(feature string, wanted []Companion) *Upkeep {
	upkeep := w.Survey(feature, wanted)
	if upkeep.Due() {
		w.Define(func() { w.Apply(upkeep) })
	}
	return upkeep
}

// Survey is the half of Keep that changes nothing. With Apply, it lets a
// feature make its tables and fill them in one transaction.
func (w *Workbench) Survey(feature string, wanted []Companion) *Upkeep {
	upkeep := &Upkeep{feature: feature}
	ours := map[companionKey]listedCompanion{}
	for _, entry := range w.s.listedCompanions() {
		if entry.Feature == feature && w.s.ownsCompanion(&entry) {
			ours[entry.key()] = entry
		}
	}
	for _, companion := range wanted {
		entry := listed(feature, &companion)
		was, isOurs := ours[entry.key()]
		delete(ours, entry.key())
		kind, definition := w.s.occupant(entry.key())
		switch {
		case kind != "" && !isOurs:
			upkeep.Clashes = append(upkeep.Clashes, clash(companion, kind))
			continue
		case kind == CompanionTable && companion.Kind == CompanionTable:
			entry = was
		case !strings.Contains(definition, companion.mark()):
			upkeep.Make = append(upkeep.Make, companion)
			if isOurs {
				upkeep.drop = append(upkeep.drop, was)
			}
		}
		upkeep.listing = append(upkeep.listing, entry)
	}
	for _, unwanted := range ours {
		upkeep.drop = append(upkeep.drop, unwanted)
	}
	return upkeep
}

func clash(wanted Companion, inTheWay CompanionKind) Clash {
	err := fault.Configf("the %s %s was not made by this program and is left as it is, but the program needs its name", inTheWay, wanted.place().display()).
		Fix("Rename or drop the %s.", inTheWay)
	return Clash{Companion: wanted, Err: err}
}

// Apply does an upkeep, within the caller's Define.
func (w *Workbench) Apply(upkeep *Upkeep) {
	s := w.s
	if !upkeep.Due() || s.err != nil {
		return
	}
	var statements []string
	for _, entry := range upkeep.drop {
		statements = append(statements, fmt.Sprintf("DROP %s %s", entry.Kind.keyword(), entry.place()))
		s.currentCatalog().forget(entry.key())
	}
	schemas := map[string]bool{}
	for _, companion := range upkeep.Make {
		if !schemas[companion.Schema] {
			schemas[companion.Schema] = true
			statements = append(statements, fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS %s.%s", alias, ident(companion.Schema)))
		}
		statements = append(statements, companion.creation())
		statements = append(statements, companion.comments()...)
		s.currentCatalog().note(&companion)
	}
	s.exec(strings.Join(statements, ";\n"))
	others := slices.DeleteFunc(s.listedCompanions(), func(entry listedCompanion) bool { return entry.Feature == upkeep.feature })
	text, err := json.Marshal(append(others, upkeep.listing...))
	s.fail(err)
	s.setSetting(companionsKey, string(text))
}

func (k CompanionKind) keyword() string {
	if k == CompanionMacro {
		return "MACRO TABLE"
	}
	return strings.ToUpper(string(k))
}

func (c *Companion) creation() string {
	marked := fmt.Sprintf("SELECT * FROM (\n%s\n) AS %s", c.Query, c.mark())
	switch c.Kind {
	case CompanionView:
		return fmt.Sprintf("CREATE VIEW %s AS %s", c.place(), marked)
	case CompanionMacro:
		parameters := list(c.Parameters, func(_ int, name string) string { return ident(name) })
		return fmt.Sprintf("CREATE MACRO %s(%s) AS TABLE %s", c.place(), parameters, marked)
	default:
		columns := list(c.Columns, func(_ int, column OwnColumn) string { return ident(column.Name) + " " + column.Type })
		return fmt.Sprintf("CREATE TABLE %s (%s)", c.place(), columns)
	}
}

func (c *Companion) comments() (statements []string) {
	if c.Comment != "" {
		statements = append(statements, fmt.Sprintf("COMMENT ON %s %s IS %s", c.Kind.keyword(), c.place(), literal(c.Comment)))
	}
	for _, column := range c.Columns {
		if column.Comment != "" {
			statements = append(statements, fmt.Sprintf("COMMENT ON COLUMN %s.%s IS %s", c.place(), ident(column.Name), literal(column.Comment)))
		}
	}
	return statements
}

// note keeps the catalog in step with a companion that is made.
func (c *catalog) note(made *Companion) {
	p := made.place().folded()
	switch made.Kind {
	case CompanionView:
		c.views[p] = made.creation()
	case CompanionMacro:
		if c.macros != nil {
			c.macros[p] = made.creation()
		}
	default:
		table := newShape(made.place())
		table.comment = cleanComment(made.Comment)
		for _, column := range made.Columns {
			table.add(storedColumn{name: column.Name, comment: cleanComment(column.Comment), sqlType: sqlType(column.Type)})
		}
		c.tables[p] = table
	}
}

// forget keeps the catalog in step with a companion that is dropped.
func (c *catalog) forget(dropped companionKey) {
	if dropped.isMacro {
		delete(c.macros, dropped.qualifiedName)
		return
	}
	delete(c.views, dropped.qualifiedName)
	delete(c.tables, dropped.qualifiedName)
}
