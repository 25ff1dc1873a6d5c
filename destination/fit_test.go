package destination

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAValueWithAPlainReadingKeepsItsColumnsType(t *testing.T) {
	const (
		integer = `{"type":"integer"}`
		boolean = `{"type":"boolean"}`
		date    = `{"type":"string","format":"date"}`
		moment  = `{"type":"string","format":"date-time"}`
		local   = `{"type":"string","format":"date-time","airbyte_type":"timestamp_without_timezone"}`
		clock   = `{"type":"string","format":"time"}`
	)
	cases := []struct{ schema, value, want, change string }{
		{integer, `""`, "BIGINT|null", "NULLED"},
		{integer, `"NULL"`, "BIGINT|null", "NULLED"},
		{integer, `" +12 "`, "BIGINT|12", ""},
		{integer, `"+-12"`, "VARCHAR|+-12", ""},
		{integer, `"N/A"`, "VARCHAR|N/A", ""},
		{`{"type":"number"}`, `" \t"`, "DOUBLE|null", "NULLED"},
		{boolean, `""`, "BOOLEAN|null", "NULLED"},
		{boolean, `"t"`, "BOOLEAN|true", ""},
		{boolean, `"No"`, "BOOLEAN|false", ""},
		{`{"type":"string"}`, `""`, "VARCHAR|", ""},
		{`{"type":"object"}`, `""`, `JSON|""`, ""},
		{date, `"0000-00-00"`, "DATE|null", "NULLED"},
		{date, `"2024-05-01 00:00:00 UTC"`, "DATE|2024-05-01", ""},
		{date, `"2024-05-01T12:00:00Z"`, "VARCHAR|2024-05-01T12:00:00Z", ""},
		{moment, `"0000-00-00 00:00:00"`, "TIMESTAMP WITH TIME ZONE|null", "NULLED"},
		{moment, `"2023-11-08 01:20:11.3733338 +02:00"`, "TIMESTAMP WITH TIME ZONE|2023-11-07 23:20:11.373333+00", "TRUNCATED"},
		{moment, `"2023-11-08T01:20:11.0000000001Z"`, "TIMESTAMP WITH TIME ZONE|2023-11-08 01:20:11+00", "TRUNCATED"},
		{moment, `"2023-11-08T01:20:11.3733330Z"`, "TIMESTAMP WITH TIME ZONE|2023-11-08 01:20:11.373333+00", ""},
		{moment, `"2023-11-08 01:20 UTC"`, "TIMESTAMP WITH TIME ZONE|2023-11-08 01:20:00+00", ""},
		{local, `"9999-12-31T23:59:59.9999999"`, "TIMESTAMP|9999-12-31 23:59:59.999999", "TRUNCATED"},
		{clock, `"01:20:11.3733338"`, "TIME|01:20:11.373333", "TRUNCATED"},
		{clock, `"01:20"`, "TIME|01:20:00", ""},
		{clock, `""`, "TIME|null", "NULLED"},
	}
	var properties, data, queries, want []string
	wantChanges := []string{"upstream|NULLED"}
	for i, c := range cases {
		properties = append(properties, fmt.Sprintf(`"c%d":%s`, i, c.schema))
		data = append(data, fmt.Sprintf(`"c%d":%s`, i, c.value))
		queries = append(queries, fmt.Sprintf("SELECT %d AS n, typeof(c%[1]d) AS t, c%[1]d::VARCHAR AS v FROM t", i))
		want = append(want, c.want)
		if c.change != "" {
			wantChanges = append(wantChanges, fmt.Sprintf("c%d|%s", i, c.change))
		}
	}
	s := newFixture(t)
	s.write(configured("t", "append", strings.Join(properties, ","), ""),
		record("t", "{"+strings.Join(data, ",")+`},"meta":{"changes":[{"field":"upstream","change":"NULLED"}]`+"}"))
	assert.Equal(t, want, s.ask("SELECT t, v FROM ("+strings.Join(queries, " UNION ALL ")+") ORDER BY n"))
	assert.Equal(t, wantChanges, s.ask("SELECT unnest(_airbyte_meta->>'$.changes[*].field'), unnest(_airbyte_meta->>'$.changes[*].change') FROM t"))
}

func TestKeysAreNeitherCutNorNulled(t *testing.T) {
	s := newFixture(t)
	p := s.write(configured("t", "append_dedup", `"id":{"type":"string","format":"date-time"}`, `,"primary_key":[["id"]]`),
		record("t", `{"id":"2023-11-08T01:20:11.3733338Z"}`), record("t", `{"id":"2023-11-08T01:20:11.3733339Z"}`), record("t", `{"id":""}`))
	assert.Equal(t, []string{"", "2023-11-08T01:20:11.3733338Z", "2023-11-08T01:20:11.3733339Z"}, s.ask("SELECT id FROM t ORDER BY id"))
	assert.Contains(t, p.logs, `a value of "id" is not of its declared type`)
}
