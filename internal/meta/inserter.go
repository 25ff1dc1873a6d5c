package meta

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"source-salesforce/internal/store"
)

// batchBytes bounds the JSON of one statement.
const batchBytes = 1 << 20

// inserter adds rows to one table in few statements. They go as one JSON text,
// which DuckDB takes several times faster than a value for each cell.
type inserter struct {
	bench *store.Workbench
	table store.Companion
	// skip is set for a table whose name something of the user's has.
	skip  bool
	batch bytes.Buffer
}

func insert[Row any](into *inserter, rows ...Row) {
	if into.skip {
		return
	}
	encoder := json.NewEncoder(&into.batch)
	for _, row := range rows {
		into.batch.WriteByte(',')
		_ = encoder.Encode(row) // the types of the rows always encode
		if into.batch.Len() >= batchBytes {
			into.flush()
		}
	}
}

func (i *inserter) flush() {
	if i.batch.Len() == 0 {
		return
	}
	var types []string
	for _, column := range i.table.Columns {
		types = append(types, fmt.Sprintf("%q: %q", column.Name, column.Type))
	}
	statement := fmt.Sprintf("INSERT INTO %s BY NAME SELECT unnest(from_json(?, '[{%s}]'), recursive := true)",
		i.bench.Name(schemaName, i.table.Name), strings.Join(types, ", "))
	i.bench.Exec(statement, "["+i.batch.String()[1:]+"]")
	i.batch.Reset()
}
