package formula

import (
	dbsql "database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"
	"github.com/stretchr/testify/require"
)

// org is a Schema that a test fills.
type org map[string]*object

type object struct {
	table         string
	fields        []Field
	relationships map[string]Relationship
}

var (
	errNotSynced = errors.New("it is not synced; add it to include_objects")
	errNoField   = errors.New("the user cannot see it")
)

func (o org) Table(name string) (Table, error) {
	if o[name] == nil {
		return Table{}, errNotSynced
	}
	return Table{SQL: o[name].table, Key: "id"}, nil
}

func (o org) Field(object, name string) (Field, error) {
	for _, field := range o[object].fields {
		if strings.EqualFold(field.Name, name) {
			return field, nil
		}
	}
	return Field{}, errNoField
}

func (o org) Relationship(object, name string) (Relationship, error) {
	relationship, ok := o[object].relationships[strings.ToLower(name)]
	if !ok {
		return Relationship{}, errNoField
	}
	return relationship, nil
}

// input is a field with the column that a first sync gives it.
func input(name, describeType string) Field {
	storedType, ok := map[string]string{
		"boolean": "BOOLEAN", "int": storedInteger, "double": storedDouble, "percent": storedDouble, "currency": "DECIMAL(18,2)",
		"date": "DATE", "time": "TIME", "datetime": storedDatetime,
	}[describeType]
	if !ok {
		storedType = storedText
	}
	return Field{Name: name, Type: describeType, Scale: 2, Column: strings.ToLower(name), StoredType: storedType}
}

func computed(name, describeType, text string) Field {
	field := input(name, describeType)
	field.Formula = text
	return field
}

// record has a row's values as text, by field name. Those that it lacks are NULL.
type record map[string]string

// rowsOf is a subquery of records, with a column for each field.
func rowsOf(fields []Field, records []record) string {
	var names, typed, rows []string
	for _, field := range fields {
		names = append(names, identifier(field.Column))
		typed = append(typed, fmt.Sprintf("%s::%s AS %[1]s", identifier(field.Column), field.StoredType))
	}
	for _, r := range records {
		var cells []string
		for _, field := range fields {
			cell, ok := r[field.Name]
			switch {
			case !ok:
				cells = append(cells, "NULL")
			case field.StoredType == "TIME":
				cells = append(cells, "'"+strings.TrimSuffix(cell, "Z")+"'")
			default:
				cells = append(cells, "'"+strings.ReplaceAll(cell, "'", "''")+"'")
			}
		}
		rows = append(rows, "("+strings.Join(cells, ",")+")")
	}
	return fmt.Sprintf("(SELECT %s FROM (VALUES %s) v(%s))", strings.Join(typed, ", "), strings.Join(rows, ","), strings.Join(names, ","))
}

// readerZone is one that no formula of the tests is compiled for.
const readerZone = "SET TimeZone = 'Asia/Kathmandu';"

// openDuckDB opens a file in the format that sync writes, or a database in memory if path is empty.
func openDuckDB(t testing.TB, path string) *dbsql.DB {
	t.Helper()
	db, err := dbsql.Open("duckdb", path+"?threads=1&autoinstall_known_extensions=false&storage_compatibility_version=v1.2.0")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	db.SetMaxOpenConns(1)
	execute(t, db, readerZone)
	return db
}

func execute(t testing.TB, db *dbsql.DB, statement string) {
	t.Helper()
	_, err := db.ExecContext(t.Context(), statement)
	require.NoError(t, err, "%.3000s", statement)
}

// ask runs a query of one text column.
func ask(t testing.TB, db *dbsql.DB, query string) []string {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	require.NoError(t, err, "%.3000s", query)
	defer func() { require.NoError(t, rows.Close()) }()
	var lines []string
	for rows.Next() {
		var line string
		require.NoError(t, rows.Scan(&line))
		lines = append(lines, line)
	}
	require.NoError(t, rows.Err())
	return lines
}

// askClient runs queries of one text column in DuckDB's own command, which is of version 1.x in .ci/run.
func askClient(t testing.TB, path, queries string) []string {
	t.Helper()
	client, err := exec.LookPath("duckdb")
	if err != nil {
		t.Skip("this test needs the duckdb command on PATH, as .ci/run has it")
	}
	command := exec.CommandContext(t.Context(), client, "-init", os.DevNull, "-batch", "-bail", "-list", "-noheader", "-readonly", path)
	command.Stdin = strings.NewReader("SET threads = 1; SET autoinstall_known_extensions = false; " + readerZone + "\n" + queries)
	var problems strings.Builder
	command.Stderr = &problems
	printed, err := command.Output()
	require.NoError(t, err, "%.3000s", problems.String())
	return strings.Split(strings.TrimSpace(string(printed)), "\n")
}

// asAPIText is SQL that writes a formula's value as the API does, whatever the reader's zone.
func asAPIText(value, describeType string) string {
	switch describeType {
	case "datetime":
		return "strftime(make_timestamp(epoch_us(" + value + ")), '%Y-%m-%dT%H:%M:%S.%gZ')"
	case "time":
		return "strftime(DATE '2000-01-01' + " + value + ", '%H:%M:%S.%gZ')"
	}
	return "(" + value + ")::VARCHAR"
}

func readLines[T any](t testing.TB, path string) []T {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	var lines []T
	for decoder := json.NewDecoder(file); decoder.More(); {
		var line T
		require.NoError(t, decoder.Decode(&line))
		lines = append(lines, line)
	}
	return lines
}
