package modeltest

import (
	"maps"

	"source-salesforce/internal/local"
)

// disk is the file between runs, as its user sees it. Names are in lower case.
type disk interface {
	open(hardDelete bool) local.File
	// read returns nil if there is no such table.
	read(name string) *table
	// currentVersions returns the Ids that the history has as live, and whether there is a history.
	currentVersions(name string) ([]string, bool)

	dropTable(name string)
	dropColumn(name, column string)
	deleteRow(name, id string)
	makeOwnTable(name string)
	// backUpTable and backUpFile return what puts the backup in place.
	backUpTable(name string) (restore func())
	backUpFile() (restore func())
}

// table is the contents of a table, by Id.
type table struct {
	columns map[string]bool
	rows    map[string]storedRow
}

type storedRow struct {
	// values has no entry for a null.
	values map[string]string
	// deletedBy is empty for a live row.
	deletedBy string
}

// ownColumn is the only column of a table of the user's.
const ownColumn = "note"

func (t *table) isOwn() bool { return t != nil && t.columns[ownColumn] }

func (t *table) live(id string) bool {
	if t == nil {
		return false
	}
	row, stored := t.rows[id]
	return stored && row.deletedBy == ""
}

func (t *table) clone() *table {
	if t == nil {
		return nil
	}
	copied := &table{columns: maps.Clone(t.columns), rows: map[string]storedRow{}}
	for id, row := range t.rows {
		copied.rows[id] = storedRow{values: maps.Clone(row.values), deletedBy: row.deletedBy}
	}
	return copied
}
