package store

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/rows"
)

// wideTables have enough columns between them for a blueprint, and too few each.
func wideTables() []rows.Table {
	tables := make([]rows.Table, 3)
	for i := range tables {
		table := account()
		table.Stream = fmt.Sprint("Wide", i)
		table.Name = fmt.Sprintf(`wide "%d"; --`, i)
		table.Comment = "It's wide"
		for len(table.Columns) < minBlueprintColumns/2 {
			table.Columns = append(table.Columns, rows.Column{Name: fmt.Sprint("f", len(table.Columns)), Kind: rows.Integer})
		}
		tables[i] = commented(table)
	}
	return tables
}

func writeOneRow(t *testing.T, db *DB, table rows.Table) {
	t.Helper()
	line := "a|false|Acme|" + day1
	for range table.Columns[4:] {
		line += "|7"
	}
	upsert(t, writer(t, db, table), line)
}

const definitions = `SELECT concat_ws(' ', sql, comment) FROM duckdb_tables() WHERE table_name LIKE 'wide%'
	UNION ALL SELECT concat_ws(' ', sql, comment) FROM duckdb_views() WHERE view_name LIKE 'wide%'
	UNION ALL SELECT concat_ws(' ', schema_name, table_name, column_name, data_type, comment) FROM duckdb_columns() WHERE table_name LIKE 'wide%'
	ORDER BY 1`

func TestTablesMadeTogetherEqualTablesMadeOneByOne(t *testing.T) {
	t.Parallel()
	alone := open(t, tempPath(t), Options{})
	path := tempPath(t)
	together := open(t, path, Options{})
	for _, table := range wideTables() {
		writeOneRow(t, alone, table)
		flush(t, alone)
		writeOneRow(t, together, table)
	}
	flush(t, together)
	want := ask(t, alone, definitions)
	assert.Equal(t, want, ask(t, together, definitions))

	require.NoError(t, together.Close())
	together = open(t, path, Options{})
	assert.Equal(t, want, ask(t, together, definitions))
	assert.Equal(t, []string{"Acme|7"}, ask(t, together, `SELECT name, f9 FROM live."wide ""2""; --"`))
}

func TestBlueprintsAreDrawnForManyNewColumnsAndLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	var round []*pendingWrites
	for _, table := range wideTables() {
		round = append(round, &pendingWrites{writer: writer(t, db, table)})
	}
	require.NoError(t, db.file.use(t.Context(), func(s *session) error {
		assert.False(t, s.commit(round[:1])[0].copiedFromBlueprint)
		assert.True(t, s.commit(round[1:])[0].copiedFromBlueprint)
		left, err := filepath.Glob(s.blueprintPath("*") + "*")
		assert.Empty(t, left)
		return err
	}))
	assert.Empty(t, ask(t, db, "SELECT database_name FROM duckdb_databases() WHERE database_name LIKE '%blueprint%'"))
}

func TestAKeyThatRepeatsInASmallFirstLoadIsStoredOnce(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	w := writer(t, db, account())
	upsert(t, w, "a|false|Old|"+day1, "b|false|Other|"+day1)
	upsert(t, w, "a|false|New|"+day2)
	flush(t, db)
	assert.Equal(t, []string{"a|New", "b|Other"}, ask(t, db, "SELECT id, name FROM account ORDER BY id"))
}
