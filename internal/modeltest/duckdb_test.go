package modeltest

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	_ "github.com/duckdb/duckdb-go/v2" // The user's own client of the file.
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/local"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/store"
)

// duckFile is a real file, which its user reads and changes with SQL between runs.
type duckFile struct {
	t    *testing.T
	path string
	// client stays open until the next run, as opening a file takes longer than a statement.
	client  *sql.DB
	backups int
}

func newDuckFile(t *testing.T) *duckFile {
	d := &duckFile{t: t, path: filepath.Join(t.TempDir(), "crm.duckdb")}
	require.NoError(t, d.open(false).Close())
	t.Cleanup(d.closeClient)
	return d
}

func (d *duckFile) open(hardDelete bool) local.File {
	d.closeClient()
	db, err := store.Open(d.t.Context(), d.path, store.Options{HardDelete: hardDelete})
	require.NoError(d.t, err)
	return db
}

func (d *duckFile) closeClient() {
	if d.client != nil {
		require.NoError(d.t, d.client.Close())
		d.client = nil
	}
}

// query returns the columns and rows of a result. A row has no entry for a null.
func (d *duckFile) query(format string, args ...any) (columns []string, found []map[string]string) {
	var err error
	if d.client == nil {
		d.client, err = sql.Open("duckdb", d.path)
		require.NoError(d.t, err)
	}
	result, err := d.client.Query(fmt.Sprintf(format, args...))
	require.NoError(d.t, err)
	defer func() { require.NoError(d.t, errors.Join(result.Err(), result.Close())) }()
	columns, err = result.Columns()
	require.NoError(d.t, err)
	for result.Next() {
		cells := make([]any, len(columns))
		for i := range cells {
			cells[i] = &cells[i]
		}
		require.NoError(d.t, result.Scan(cells...))
		values := map[string]string{}
		for i, cell := range cells {
			if moment, isTime := cell.(time.Time); isTime {
				cell = moment.UTC().Format(rows.TimestampLayout)
			}
			if cell != nil {
				values[lower(columns[i])] = fmt.Sprint(cell)
			}
		}
		found = append(found, values)
	}
	return columns, found
}

func (d *duckFile) has(schema, name string) bool {
	_, found := d.query("SELECT 1 FROM duckdb_tables() WHERE schema_name = '%s' AND lower(table_name) = '%s'", schema, name)
	return len(found) > 0
}

func (d *duckFile) read(name string) *table {
	if !d.has("main", name) {
		return nil
	}
	columns, found := d.query("FROM main.%s", name)
	t := &table{columns: map[string]bool{}, rows: map[string]storedRow{}}
	for _, column := range columns {
		t.columns[lower(column)] = true
	}
	for _, values := range found {
		require.NotContains(d.t, t.rows, values["id"], "%s holds a row twice", name)
		t.rows[values["id"]] = storedRow{values: values, deletedBy: values["_deleted_by"]}
	}
	return t
}

func (d *duckFile) currentVersions(name string) (ids []string, exists bool) {
	if !d.has("history", name) {
		return nil, false
	}
	_, found := d.query("SELECT id FROM history.%s WHERE _valid_to IS NULL AND _deleted_at IS NULL", name)
	for _, values := range found {
		ids = append(ids, values["id"])
	}
	return ids, true
}

func (d *duckFile) dropTable(name string) { d.query("DROP TABLE IF EXISTS main.%s", name) }

func (d *duckFile) dropColumn(name, column string) {
	d.query("ALTER TABLE main.%s DROP COLUMN %s", name, column)
}

func (d *duckFile) deleteRow(name, id string) {
	d.query("DELETE FROM main.%s WHERE id = '%s'", name, id)
}

func (d *duckFile) makeOwnTable(name string) {
	d.query("CREATE OR REPLACE TABLE main.%s AS SELECT 'mine' AS %s", name, ownColumn)
}

func (d *duckFile) backUpTable(name string) func() {
	d.backups++
	backup := fmt.Sprint("backup", d.backups)
	d.query("CREATE TABLE %s AS FROM main.%s", backup, name)
	return func() { d.query("CREATE OR REPLACE TABLE main.%s AS FROM %s", name, backup) }
}

func (d *duckFile) backUpFile() func() {
	d.closeClient()
	_, err := os.Stat(d.path + ".wal")
	require.ErrorIs(d.t, err, fs.ErrNotExist)
	backup, err := os.ReadFile(d.path)
	require.NoError(d.t, err)
	return func() {
		d.closeClient()
		require.NoError(d.t, os.WriteFile(d.path, backup, 0o600))
	}
}
