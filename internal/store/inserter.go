package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// insertBytes bounds the JSON of one statement.
const insertBytes = 1 << 20

// Inserter adds rows to a companion table in few statements. They go as one JSON text,
// which DuckDB takes several times faster than a value for each cell.
type Inserter struct {
	bench *Workbench
	table Companion
	// skip is set for a table whose name something of the user's has.
	skip  bool
	batch bytes.Buffer
}

// Inserter returns one that discards its rows unless the table is ours.
func (w *Workbench) Inserter(table Companion) *Inserter {
	return &Inserter{bench: w, table: table, skip: !w.HasCompanion(table.Schema, table.Name)}
}

// Insert takes rows whose JSON keys are the table's columns.
func Insert[Row any](into *Inserter, rows ...Row) {
	if into.skip {
		return
	}
	encoder := json.NewEncoder(&into.batch)
	for _, row := range rows {
		into.batch.WriteByte(',')
		_ = encoder.Encode(row) // the types of the rows always encode
		if into.batch.Len() >= insertBytes {
			into.Flush()
		}
	}
}

// Flush writes the rows that are left.
func (i *Inserter) Flush() {
	if i.batch.Len() == 0 {
		return
	}
	var types []string
	for _, column := range i.table.Columns {
		types = append(types, fmt.Sprintf("%q: %q", column.Name, column.Type))
	}
	statement := fmt.Sprintf("INSERT INTO %s BY NAME SELECT unnest(from_json(?, '[{%s}]'), recursive := true)",
		i.bench.Name(i.table.Schema, i.table.Name), strings.Join(types, ", "))
	i.bench.Exec(statement, "["+i.batch.String()[1:]+"]")
	i.batch.Reset()
}
