package postgres

import (
	"fmt"
	"slices"
	"strings"
)

// method is how a table's rows are brought level.
type method int

const (
	// create loads a new table.
	create method = iota
	// patch merges the rows of a delta.
	patch
	// merge sends every row, and writes those that differ.
	merge
	// refill deletes every row and loads the table again, where no key can match rows.
	refill
	// reload truncates the table and loads it again, with its new columns. Readers wait.
	reload
)

// plan is what a write does to one table.
type plan struct {
	method method
	// alterations are the actions of one ALTER TABLE, ahead of the rows.
	alterations []string
	addKey      bool
	// makeView is set unless the view is right, and dropView if it is also in the way.
	makeView, dropView bool
	comment            bool
	// purge is set if no byte of the earlier rows may stay (purge.go).
	purge bool
}

// newPlan decides for a table that is ours or absent. A delta can be applied
// only to the version that it was worked out from, and deltaBase is empty if there is none.
func newPlan(want *layout, held holding, deltaBase string) plan {
	table := held.table
	p := plan{addKey: want.key != "" && table.key != want.key}
	rewritten := false
	if table.exists() {
		p.alterations, rewritten = alterations(want, table)
	}
	p.dropView = held.view.exists() && (rewritten || !held.view.fitsInto(want.columns))
	p.makeView = p.dropView || !held.view.shows(want.columns)

	switch {
	case !table.exists():
		p.method = create
	case len(p.alterations) > 0 && !hasUserData(want, table):
		p.method = reload
	case want.key == "" || p.addKey:
		p.method = refill
	case deltaBase != "" && deltaBase == table.note.Version && len(p.alterations) == 0:
		p.method = patch
	default:
		p.method = merge
	}
	p.comment = p.method != patch || p.makeView || table.note.CommentsHash != want.commentsHash()
	return p
}

// alterations give the table the wanted columns. rewritten is set if a column
// is dropped or retyped, which PostgreSQL refuses under a view that uses it.
func alterations(want *layout, table relation) (actions []string, rewritten bool) {
	if table.key != "" && table.key != want.key {
		actions = append(actions, "DROP CONSTRAINT "+quote(table.keyName))
		if want.columns.has(table.key) {
			actions = append(actions, "ALTER "+quote(table.key)+" DROP NOT NULL")
		}
	}
	for _, c := range table.columns {
		if table.note.owns(c.name) && !want.columns.has(c.name) {
			actions = append(actions, "DROP "+quote(c.name))
			rewritten = true
		}
	}
	for _, c := range want.columns {
		switch stored, exists := table.columns.find(c.name); {
		case !exists:
			actions = append(actions, fmt.Sprintf("ADD %s %s", quote(c.name), c.sqlType))
		case stored != c:
			// The values all come from the file afterwards, so no cast of PostgreSQL's can round one.
			actions = append(actions, fmt.Sprintf("ALTER %s TYPE %s USING NULL", quote(c.name), c.sqlType))
			rewritten = true
		}
	}
	return actions, rewritten
}

// hasUserData reports whether truncating the table would lose a column of the user's, or break a foreign key.
func hasUserData(want *layout, table relation) bool {
	return table.referenced || slices.ContainsFunc(table.columns, func(c column) bool { return !table.note.owns(c.name) && !want.columns.has(c.name) })
}

func (p plan) alterStatements(want *layout) (statements []string) {
	if p.dropView {
		statements = append(statements, "DROP VIEW "+want.view())
	}
	if len(p.alterations) > 0 {
		statements = append(statements, fmt.Sprintf("ALTER TABLE %s %s", want.table(), strings.Join(p.alterations, ", ")))
	}
	return statements
}

// blocksReaders reports whether the write needs the table or its view to itself.
func (p plan) blocksReaders() bool {
	return len(p.alterations) > 0 || p.addKey || p.makeView || p.purge
}
