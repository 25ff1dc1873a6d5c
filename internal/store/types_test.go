package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/rows"
)

func TestColumnsWidenWithoutLoss(t *testing.T) {
	t.Parallel()
	type arrival struct {
		kind  rows.Kind
		value string
	}
	cases := []struct {
		first, second arrival
		want          string
	}{
		{arrival{rows.Decimal, "0.5"}, arrival{rows.Decimal, "-9999999999999999.99"}, "DECIMAL(18,2)|0.50|-9999999999999999.99"},
		{arrival{rows.Decimal, "9999999999999999.99"}, arrival{rows.Decimal, "12.345"}, "DECIMAL(38,3)|9999999999999999.990|12.345"},
		{arrival{rows.Decimal, "1.5"}, arrival{rows.Decimal, "1E20"}, "DECIMAL(38,2)|1.50|100000000000000000000.00"},
		{arrival{rows.Decimal, "-0.5"}, arrival{rows.Decimal, "NaN"}, "VARCHAR|-0.5|NaN"},
		{arrival{rows.Decimal, "100"}, arrival{rows.Text, "x"}, "VARCHAR|100|x"},
		{arrival{rows.Integer, "-9223372036854775808"}, arrival{rows.Integer, "1.5"}, "DECIMAL(38,1)|-9223372036854775808.0|1.5"},
		{arrival{rows.Integer, "1"}, arrival{rows.Integer, "9223372036854775808"}, "DECIMAL(38,0)|1|9223372036854775808"},
		{arrival{rows.Integer, "1"}, arrival{rows.Integer, "1E300"}, "DOUBLE|1.0|1e+300"},
		{arrival{rows.Integer, "9007199254740993"}, arrival{rows.Integer, "1E300"}, "VARCHAR|9007199254740993|1E300"},
		{arrival{rows.Integer, "7"}, arrival{rows.Double, "0.1"}, "DOUBLE|7.0|0.1"},
		{arrival{rows.Integer, "9007199254740993"}, arrival{rows.Double, "0.1"}, "DECIMAL(38,1)|9007199254740993.0|0.1"},
		{arrival{rows.Integer, "7"}, arrival{rows.Decimal, "0.1"}, "DECIMAL(18,2)|7.00|0.10"},
		{arrival{rows.Double, "0.30000000000000004"}, arrival{rows.Double, "4.9E-300"}, "DOUBLE|0.30000000000000004|4.9e-300"},
		{arrival{rows.Double, "1E-7"}, arrival{rows.Double, "123456789012345678"}, "DECIMAL(38,7)|0.0000001|123456789012345678.0000000"},
		{arrival{rows.Double, "1E-7"}, arrival{rows.Double, "Infinity"}, "VARCHAR|0.0000001|Infinity"},
		{arrival{rows.Double, "1E21"}, arrival{rows.Text, ""}, "VARCHAR|1000000000000000000000|"},
		{arrival{rows.Double, "12"}, arrival{rows.Integer, "3"}, "DOUBLE|12.0|3.0"},
		{arrival{rows.Date, "1700-01-01"}, arrival{rows.Date, "4000-12-31"}, "DATE|1700-01-01|4000-12-31"},
		{arrival{rows.Date, "1700-01-01"}, arrival{rows.Timestamp, day1}, "TIMESTAMP WITH TIME ZONE|1700-01-01 00:00:00+00|2024-05-01 12:00:00+00"},
		{arrival{rows.Timestamp, day1}, arrival{rows.Date, "4000-12-31"}, "TIMESTAMP WITH TIME ZONE|2024-05-01 12:00:00+00|4000-12-31 00:00:00+00"},
		{arrival{rows.Timestamp, day1}, arrival{rows.Timestamp, "2024-05-01T12:00:00.1234567Z"}, "VARCHAR|" + day1 + "|2024-05-01T12:00:00.1234567Z"},
		{arrival{rows.Time, "13:45:00.120Z"}, arrival{rows.Time, "noon"}, "VARCHAR|13:45:00.120Z|noon"},
		{arrival{rows.Boolean, "true"}, arrival{rows.Integer, "2"}, "VARCHAR|true|2"},
		{arrival{rows.JSON, `["\ud83d\ude00\\ud800"]`}, arrival{rows.JSON, `1e999`}, `JSON|["\ud83d\ude00\\ud800"]|1e999`},
		{arrival{rows.Text, "007"}, arrival{rows.Integer, "7"}, "VARCHAR|007|7"},
	}
	db := open(t, tempPath(t), Options{})
	var tables [2]rows.Table
	for turn := range tables {
		table := &tables[turn]
		*table = rows.Table{Stream: "T", Name: "t", Key: []string{"id"}, Columns: []rows.Column{{Name: "id"}}, History: true}
		line := fmt.Sprint(turn)
		for i, c := range cases {
			a := [2]arrival{c.first, c.second}[turn]
			table.Columns, line = append(table.Columns, rows.Column{Name: fmt.Sprint("v", i), Kind: a.kind, Scale: 2}), line+"|"+a.value
		}
		upsert(t, writer(t, db, *table), line)
		flush(t, db)
	}
	writer(t, db, tables[1])
	for i, c := range cases {
		query := fmt.Sprintf("SELECT first(typeof(v%d)), string_agg(v%[1]d::VARCHAR, '|' ORDER BY id) FROM ", i)
		assert.Equal(t, []string{c.want, c.want}, ask(t, db, query+"live.t UNION ALL "+query+"history.t"))
	}
}

func TestColumnsComeAndGo(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	table := valueTable(rows.Text, 0)
	upsert(t, writer(t, db, table), "a|kept")
	table.Cursor = "New"
	table.Comment = "It's a table"
	table.Columns = []rows.Column{{Name: "ID"}, {Name: "New", Kind: rows.Integer, Comment: "Label: 'help'"}}
	table.Key = []string{"ID"}
	upsert(t, writer(t, db, table), "a|1")
	assert.Equal(t, []string{"a|kept|false|1"}, ask(t, db, "SELECT COLUMNS('^[^_]') FROM live.t"))
	assert.Equal(t, []string{"It's a table", "Label: 'help'"},
		ask(t, db, "SELECT comment FROM duckdb_tables() WHERE comment IS NOT NULL UNION ALL SELECT comment FROM duckdb_columns() WHERE schema_name = 'main' AND comment IS NOT NULL"))

	table.Columns[1].Name = "rowid"
	_, err := db.OpenCopy(t.Context(), table)
	require.ErrorContains(t, err, `cannot have a column "rowid"`)
}
