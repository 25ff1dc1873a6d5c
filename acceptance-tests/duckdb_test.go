package acceptance

import (
	"database/sql"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/simorg"
)

// tryQuery reads the file as a notebook would, giving values as the org's canonical text.
func tryQuery(path, query string) (table []simorg.Row, err error) {
	db, err := sql.Open("duckdb", path+"?access_mode=read_only&threads=1")
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }()
	result, err := db.Query(query)
	if err != nil {
		return nil, err
	}
	defer func() { _ = result.Close() }()
	columns, err := result.ColumnTypes()
	if err != nil {
		return nil, err
	}
	for result.Next() {
		values := make([]any, len(columns))
		for i := range values {
			values[i] = new(any)
		}
		if err := result.Scan(values...); err != nil {
			return nil, err
		}
		row := simorg.Row{}
		for i, column := range columns {
			row[column.Name()] = canonicalText(*values[i].(*any), column.DatabaseTypeName())
		}
		table = append(table, row)
	}
	return table, result.Err()
}

func canonicalText(value any, sqlType string) string {
	switch v := value.(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case duckdb.Decimal:
		digits := new(big.Rat).SetFrac(v.Value, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(v.Scale)), nil)).FloatString(int(v.Scale) + 1)
		return strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	case time.Time:
		layouts := map[string]string{"DATE": time.DateOnly, "TIME": "15:04:05.000Z", "TIMESTAMPTZ": "2006-01-02T15:04:05.000Z"}
		return v.UTC().Format(layouts[sqlType])
	}
	return fmt.Sprint(value)
}

func (w *world) query(query string, args ...any) []simorg.Row {
	w.t.Helper()
	table, err := tryQuery(w.db, fmt.Sprintf(query, args...))
	require.NoError(w.t, err)
	return table
}

// values returns the one column of a query.
func (w *world) values(query string, args ...any) []string {
	w.t.Helper()
	var values []string
	for _, row := range w.query(query, args...) {
		require.Len(w.t, row, 1)
		for _, value := range row {
			values = append(values, value)
		}
	}
	return values
}

func (w *world) value(query string, args ...any) string {
	w.t.Helper()
	values := w.values(query, args...)
	require.Len(w.t, values, 1)
	return values[0]
}

// tamper changes the file behind the program's back.
func (w *world) tamper(statement string, args ...any) {
	w.t.Helper()
	db, err := sql.Open("duckdb", w.db)
	require.NoError(w.t, err)
	_, err = db.Exec(fmt.Sprintf(statement, args...))
	require.NoError(w.t, err)
	require.NoError(w.t, db.Close())
}

// mismatch returns the first difference between an object's live view and the org's own contents, or "".
func (w *world) mismatch(object string) string {
	want := w.Live(object)
	got, err := tryQuery(w.db, fmt.Sprintf(`SELECT * FROM live."%s" ORDER BY id`, object))
	if err != nil {
		return err.Error()
	}
	for i := range min(len(got), len(want)) {
		if got[i]["id"] != want[i]["Id"] {
			return fmt.Sprintf("%s: row %d is %v in the file and %v in the org", object, i, got[i], want[i])
		}
		for field, value := range want[i] {
			if stored, has := got[i][strings.ToLower(field)]; stored != value || !has {
				return fmt.Sprintf("%s %s: %s is %.200q in the file and %.200q in the org", object, want[i]["Id"], field, stored, value)
			}
		}
	}
	if len(got) != len(want) {
		return fmt.Sprintf("%s: the file has %d live rows and the org %d", object, len(got), len(want))
	}
	return ""
}

// requireMirrored compares every value of the objects with the org's.
func (w *world) requireMirrored(objects ...string) {
	w.t.Helper()
	for _, object := range objects {
		require.Empty(w.t, w.mismatch(object))
	}
}
