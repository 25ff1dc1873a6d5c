package publishtest

import (
	"database/sql"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2" // the tests' own client
	"github.com/stretchr/testify/require"
)

// Literal quotes text for SQL.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Ident quotes a name for SQL.
func Ident(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func connect(t testing.TB, setup string) *sql.DB {
	t.Helper()
	db, err := sql.Open("duckdb", "?threads=1&autoinstall_known_extensions=false&storage_compatibility_version=v1.2.0")
	require.NoError(t, err)
	db.SetMaxOpenConns(1)
	_, err = db.ExecContext(t.Context(), "SET TimeZone = 'UTC'; "+setup)
	require.NoError(t, err)
	return db
}

// Exec runs statements in a DuckDB of their own.
func Exec(t testing.TB, statements string) {
	t.Helper()
	require.NoError(t, connect(t, statements).Close())
}

// Query returns the rows of source, such as read_parquet('a.parquet'), in a DuckDB that has run setup.
func Query(t testing.TB, setup, source string) (table []Row) {
	t.Helper()
	db := connect(t, setup)
	defer func() { require.NoError(t, db.Close()) }()
	result, err := db.QueryContext(t.Context(), "SELECT COLUMNS(*)::VARCHAR FROM "+source)
	require.NoError(t, err)
	defer func() { _ = result.Close() }()
	names, err := result.Columns()
	require.NoError(t, err)
	for result.Next() {
		values := make([]*string, len(names))
		targets := make([]any, len(names))
		for i := range values {
			targets[i] = &values[i]
		}
		require.NoError(t, result.Scan(targets...))
		row := Row{}
		for i, name := range names {
			row[name] = values[i]
		}
		table = append(table, row)
	}
	require.NoError(t, result.Err())
	return table
}
