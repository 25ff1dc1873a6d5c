package folder

import (
	"encoding/json"
	"slices"

	"source-salesforce/internal/publish"
)

// mark is the owner's mark, which a file carries where its format allows.
type mark struct {
	Table   string         `json:"table"`
	Columns []string       `json:"columns"`
	Record  publish.Record `json:"record"`
}

// judge tells whether a table's file, whose stamp is not the ledger's, is one of
// ours that has been disturbed. listed is zero if the ledger has no entry.
func judge(table string, listed entry, found Contents) (record publish.Record, ours bool) {
	var m mark
	if json.Unmarshal([]byte(found.Mark), &m) == nil && m.Table == table && resembles(found.Columns, m.Columns) {
		return m.Record, true
	}
	if found.Broken {
		return listed.Record, len(listed.Columns) > 0
	}
	return listed.Record, resembles(found.Columns, listed.Columns) || resembles(found.Columns, listed.FormerColumns)
}

// resembles holds for a file with most of the columns that were written, and no
// other. A column of the user's own is work that a publish would destroy.
func resembles(found, written []string) bool {
	isOwn := func(column string) bool { return !slices.Contains(written, column) }
	return 2*len(found) > len(written) && !slices.ContainsFunc(found, isOwn)
}

func columnNames(table *publish.Table) []string {
	names := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		names[i] = column.Name
	}
	return names
}
