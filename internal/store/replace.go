package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// incomingPrefix starts the name of a table that gathers a replacement. The
// generation, a colon and the name of the table to be replaced follow.
const incomingPrefix = ReservedPrefix + "_incoming:"

func incomingPlace(p qualifiedName, generation int64) qualifiedName {
	return qualifiedName{p.schema, fmt.Sprintf("%s%d:%s", incomingPrefix, generation, p.name)}
}

// isIncoming reports whether the table is one of ours that gathers a replacement.
func (s *session) isIncoming(p qualifiedName) bool {
	return strings.HasPrefix(p.name, incomingPrefix) && s.table(p).hasAll(markColumns)
}

// isUnresumable reports an unfinished replacement without a generation, which no later run will carry on with.
func isUnresumable(p qualifiedName) bool { return strings.HasPrefix(p.name, incomingPrefix+"0:") }

// displayName is the name under which users know a table.
func displayName(p qualifiedName) string {
	if rest, incoming := strings.CutPrefix(p.name, incomingPrefix); incoming {
		_, name, _ := strings.Cut(rest, ":")
		return name
	}
	return p.name
}

// planReplacement sends the rows to a table of their own, unless all of them
// are here at once and suit the table as it is.
func (l *load) planReplacement(requirements []columnRequirements) {
	s := l.s
	if len(l.segments) == 0 && !l.endsReplacement {
		return
	}
	if l.incoming == (qualifiedName{}) {
		incoming := incomingPlace(l.fullName, l.table.Generation)
		s.dropIncoming(func(p qualifiedName) bool {
			ours := p.schema == fold(l.fullName.schema) && displayName(p) == fold(l.fullName.name)
			return ours && (isUnresumable(p) || p != incoming.folded())
		})
		if stored := s.table(l.fullName); l.endsReplacement && !s.has(incoming) && stored != nil {
			suits := s.wantedShape(incoming, l.table.Comment, l.layout.columns, requirements).sameAs(stored)
			if suits || len(l.segments) == 0 {
				l.planTable(l.fullName, requirements)
				return
			}
		}
		l.incoming = incoming
	}
	if l.incomingRows > 0 && !s.has(l.incoming) {
		s.fail(fmt.Errorf("the table %s was dropped while it was being filled", l.incoming.name))
	}
	l.planTable(l.incoming, requirements)
}

// swaps reports whether run puts another table in the place of the old one.
func (l *load) swaps() bool { return l.endsReplacement && l.target.fullName != l.fullName }

func (l *load) finishReplacement() {
	s := l.s
	l.dropRepeatedIdentities()
	swapped := l.swaps()
	if swapped {
		s.drop(l.fullName)
		s.execf("ALTER TABLE %s RENAME TO %s", l.incoming, ident(l.fullName.name))
		delete(s.currentCatalog().tables, l.incoming.folded())
		l.target.fullName = l.fullName
		s.currentCatalog().tables[l.fullName.folded()] = l.target
		s.createView(l.fullName)
	}
	l.registerReplacement(swapped)
	s.resetStates(l.fullName)
	s.labelGenerations(l)
}

// registerReplacement clears what was found in the old rows, since none of them is left.
func (l *load) registerReplacement(swapped bool) {
	l.registerShape(swapped)
	e := l.s.entry(l.fullName)
	e.rowsAltered = false
	e.columns = slices.DeleteFunc(e.columns, func(column registeredColumn) bool { return l.target.column(column.Name) == nil })
	for i := range e.columns {
		e.columns[i].Lost = false
	}
}

func generationKey(p qualifiedName) string { return p.settingKey("generation") }

// labelGenerations notes the generations of tables that hold no older rows.
func (s *session) labelGenerations(loads ...*load) {
	var unlabelled []string
	for _, l := range loads {
		if l.table.Generation != 0 {
			s.setSetting(generationKey(l.fullName), strconv.FormatInt(l.table.Generation, 10))
		} else {
			unlabelled = append(unlabelled, generationKey(l.fullName))
		}
	}
	if len(unlabelled) > 0 {
		s.exec(fmt.Sprintf("DELETE FROM %s WHERE key IN (SELECT %s)", settingsTable, eachText), unlabelled)
	}
}

// OldestGeneration returns the generation that created or last replaced a
// table, or 0 if that had none or the table is not there.
func (db *DB) OldestGeneration(ctx context.Context, schema, table string) (generation int64, err error) {
	err = db.file.use(ctx, func(s *session) error {
		if p := (qualifiedName{schema, table}); s.owns(p) {
			generation, _ = strconv.ParseInt(s.setting(generationKey(p)), 10, 64)
		}
		return nil
	})
	return generation, err
}

// Gathering reports whether an unfinished replacement of that generation holds rows for a table.
func (db *DB) Gathering(ctx context.Context, schema, table string, generation int64) (gathering bool, err error) {
	err = db.file.use(ctx, func(s *session) error {
		gathering = generation != 0 && s.has(incomingPlace(qualifiedName{schema, table}, generation))
		return nil
	})
	return gathering, err
}
