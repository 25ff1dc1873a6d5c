package destination

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
)

const (
	people = `"id":{"type":"integer"},"name":{"type":["null","string"]},"version":{"type":"integer"}`
	byID   = `,"primary_key":[["id"]],"cursor_field":["version"]`
)

func TestEveryProtocolTypeHasItsColumn(t *testing.T) {
	var properties, data, want []string
	for i, c := range [][3]string{
		{`{"type":"string"}`, `"a\r\n\u2028\u0000\"\ud83d\ude00"`, "VARCHAR|a\r\n\u2028\x00\"😀"},
		{`{"type":"string"}`, `{"a": 1}`, `VARCHAR|{"a":1}`},
		{`{"type":["null","boolean"]}`, `true`, "BOOLEAN|true"},
		{`{"type":"integer"}`, `9223372036854775807`, "BIGINT|9223372036854775807"},
		{`{"type":"integer"}`, `"12"`, "BIGINT|12"},
		{`{"type":"integer"}`, `"many"`, "VARCHAR|many"},
		{`{"type":"integer"}`, `[1]`, "VARCHAR|[1]"},
		{`{"type":"number","airbyte_type":"integer"}`, `3.0`, "BIGINT|3"},
		{`{"type":"number"}`, `1.5e2`, "DOUBLE|150.0"},
		{`{"type":"number"}`, `12345678901234567890.12`, "DECIMAL(38,2)|12345678901234567890.12"},
		{`{"type":"string","format":"date"}`, `"2024-02-29"`, "DATE|2024-02-29"},
		{`{"type":"string","format":"date"}`, `"0044-03-15 BC"`, "VARCHAR|0044-03-15 BC"},
		{`{"type":"string","format":"date-time"}`, `"2024-05-01T14:00:00.123456+02:00"`, "TIMESTAMP WITH TIME ZONE|2024-05-01T12:00:00.123456Z"},
		{`{"type":"string","format":"date-time"}`, `"2024-05-01 14:00:00+02"`, "TIMESTAMP WITH TIME ZONE|2024-05-01T12:00:00.000Z"},
		{`{"type":"string","format":"date-time","airbyte_type":"timestamp_without_timezone"}`, `"2024-05-01T14:00:00"`, "TIMESTAMP|2024-05-01 14:00:00"},
		{`{"type":"string","format":"time","airbyte_type":"time_without_timezone"}`, `"13:45:00"`, "TIME|13:45:00"},
		{`{"type":"string","format":"time","airbyte_type":"time_with_timezone"}`, `"13:45:00+01:00"`, "TIME|12:45:00"},
		{`{"type":"object"}`, `{"n": 12345678901234567890123, "s": "a b"}`, `JSON|{"n":12345678901234567890123,"s":"a b"}`},
		{`{"type":"array"}`, `["\ud800"]`, `VARCHAR|["\ud800"]`},
		{`{"type":["string","integer"]}`, `"x"`, "JSON|x"},
		{`{"oneOf":[{"type":"null"},{"type":"string","format":"date"}]}`, `"2024-05-01"`, "DATE|2024-05-01"},
		{`{"anyOf":[{"type":"boolean"},{"type":"number"}]}`, `1`, "JSON|1"},
		{`true`, `false`, "JSON|false"},
	} {
		properties, data = append(properties, fmt.Sprintf(`"c%d":%s`, i, c[0])), append(data, fmt.Sprintf(`"c%d":%s`, i, c[1]))
		want = append(want, c[2])
	}
	s := newFixture(t)
	p := s.write(configured("t", "append", strings.Join(properties, ","), ""), record("t", "{"+strings.Join(data, ",")+"}"))
	var queries []string
	for i := range want {
		queries = append(queries, fmt.Sprintf("SELECT %d AS n, typeof(c%[1]d) AS t, to_json(c%[1]d) AS v FROM t", i))
	}
	want[12], want[13] = "TIMESTAMP WITH TIME ZONE|2024-05-01 12:00:00.123456+00", "TIMESTAMP WITH TIME ZONE|2024-05-01 12:00:00+00"
	assert.Equal(t, want, s.ask("SELECT t, v FROM ("+strings.Join(queries, " UNION ALL ")+") ORDER BY n"))
	assert.Contains(t, p.logs, `a value of "c5" is not of its declared type`)
}

func TestAppendKeepsEveryRecordWithItsAirbyteColumns(t *testing.T) {
	s := newFixture(t)
	stream := configured("people", "append", people, `,"generation_id":3,"minimum_generation_id":0,"sync_id":42`)
	line := `{"record":{"data":{"id":1,"new":[1, 2]},"meta":{"changes":[{"field":"name","change":"NULLED"}]},"emitted_at":1714564800123,"stream":"people"},"type":"RECORD"}`
	s.write(stream, "\ufeff"+line+"\r", "", `{"type":"LOG","log":{}}`)
	s.write(stream, line)
	want := `1|2024-05-01T12:00:00.123Z|3|{"changes":[{"field":"name","change":"NULLED"}],"sync_id":42}|{"new":[1,2]}`
	assert.Equal(t, []string{want, want}, s.ask("SELECT id, _airbyte_extracted_at, _airbyte_generation_id, _airbyte_meta, _airbyte_extra FROM people"))
	assert.Equal(t, []string{"2"}, s.ask("SELECT count(DISTINCT _airbyte_raw_id::UUID) FROM people"))
}

func TestOlderRecordNeverReplacesANewerOne(t *testing.T) {
	s := newFixture(t)
	stream := configured("people", "append_dedup", people, byID)
	person := func(id, version int, name string) string {
		return record("people", fmt.Sprintf(`{"id":%d,"version":%d,"name":%q}`, id, version, name))
	}
	s.write(stream, person(1, 10, "new"), person(1, 9, "old"), person(2, 5, "first"), person(2, 5, "second"), person(3, 1, "a"), person(4, 1, "a"))
	s.write(stream, person(1, 9, "replayed"), person(3, 1, "equal"), record("people", `{"id":4,"version":2}`))
	want := []string{"1|new", "2|second", "3|equal", "4|null"}
	assert.Equal(t, want, s.ask("SELECT id, name FROM people ORDER BY id"))

	s.write(stream, record("people", `{"id":5,"version":"unknown"}`), person(1, 9, "lower as a number"))
	assert.Equal(t, want, s.ask("SELECT id, name FROM people WHERE id < 5 ORDER BY id"))
}

func TestCompositeAndNestedKeysDeduplicateByEmittedAt(t *testing.T) {
	s := newFixture(t)
	stream := configured("t", "append_dedup", `"a":{"type":"string"},"o":{"type":"object","properties":{"n":{"type":"integer"}}},"v":{"type":"string"}`,
		`,"primary_key":[["a"],["o","n"]]`)
	at := func(ms int, data string) string {
		return fmt.Sprintf(`{"type":"RECORD","record":{"stream":"t","data":%s,"emitted_at":%d}}`, data, ms)
	}
	s.write(stream, at(2, `{"a":"x","o":{"n":1},"v":"later"}`), at(1, `{"a":"x","o":{"n":1},"v":"earlier"}`), at(1, `{"a":"x","o":{"n":2},"v":"other"}`), at(1, `{"a":"x","v":"old"}`))
	s.write(stream, at(3, `{"a":"x","o":null,"v":"half a key"}`))
	assert.Equal(t, []string{"1|later", "2|other", "null|half a key"}, s.ask("SELECT o_n, v FROM t ORDER BY o_n"))
	_, err := s.try(stream, at(1, `{"v":"no key"}`))
	assert.ErrorContains(t, err, "line 1 of the input is a record of t, and its primary key is null or missing")
}

func TestDeletedFlagAndChangeEventMarkOrRemoveARow(t *testing.T) {
	stream := configured("people", "append_dedup", people+`,"IsDeleted":{"type":"boolean"},"_ab_cdc_deleted_at":{"type":"string"}`, byID)
	lines := []string{
		record("people", `{"id":1,"version":1,"name":"flag"}`), record("people", `{"id":1,"version":2,"IsDeleted":true}`),
		record("people", `{"id":2,"version":1,"name":"cdc"}`), record("people", `{"id":2,"version":2,"name":null,"_ab_cdc_deleted_at":"2024-05-01T12:00:00Z"}`),
		record("people", `{"id":3,"version":5,"name":"stays"}`), record("people", `{"id":3,"version":4,"_ab_cdc_deleted_at":"2024-05-01T12:00:00Z"}`),
		record("people", `{"id":4,"version":1,"IsDeleted":true}`), record("people", `{"id":4,"version":2,"name":"back","IsDeleted":false}`),
	}
	soft, hard := newFixture(t), newFixture(t, `"delete_mode":"hard"`)
	soft.write(stream, lines...)
	hard.write(stream, lines...)
	assert.Equal(t, []string{"1|flag|true|recycle_bin", "2|cdc|true|change_event", "3|stays|false|null", "4|back|false|null"},
		soft.ask("SELECT id, name, isdeleted, _deleted_by FROM people ORDER BY id"))
	assert.Equal(t, []string{"2024-05-01T12:00:00.000Z"}, soft.ask("SELECT _deleted_at FROM people WHERE id = 2"))
	assert.Equal(t, []string{"3", "4"}, soft.ask("SELECT id FROM live.people ORDER BY id"))
	assert.Equal(t, []string{"3", "4"}, hard.ask("SELECT id FROM people ORDER BY id"))
}

func TestKeyInAnotherLetterCaseLoadsIntoItsField(t *testing.T) {
	s := newFixture(t)
	s.write(configured("t", "append", `"Name":{"type":"string"},"city":{"type":"string"}`, ""), record("t", `{"NAME":"upper","City":"mixed"}`))
	p := s.write(configured("t", "append", `"name":{"type":"string"},"Name":{"type":"string"},"city":{"type":"string"}`, ""),
		record("t", `{"name":"second","Name":"first","CITY":"stray","city":"exact"}`))
	assert.Equal(t, []string{"first|second|exact|{\"CITY\":\"stray\"}", "upper|null|mixed|null"}, s.ask("SELECT name, name_2, city, _airbyte_extra FROM t ORDER BY name"))
	assert.Contains(t, p.logs, `the field "name" goes into the column "name_2"`)
}

func TestReservedAndQuotedNamesGetUsableTablesAndColumns(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	s := newFixture(t, `"schema":"My Schema"`)
	const odd = `a"; DROP TABLE x; --'`
	properties := fmt.Sprintf(`%q:{"type":"string"},"":{"type":"string"},"rowid":{"type":"string"},"_synced_at":{"type":"string"},"seq":{"type":"string"},"select":{"type":"string"}`, odd)
	data := fmt.Sprintf(`{%q:"1","":"2","rowid":"3","_synced_at":"4","seq":"5","select":"6"}`, odd)
	var streams, lines []string
	for _, place := range [][2]string{{"", odd}, {"", "Users"}, {"", "users"}, {"a.b", "users"}, {"a.b_live", "users"}, {"live", "users"}, {"_sync", "_sync"}} {
		streams = append(streams, inNamespace(place[0], configured(place[1], "append_dedup", properties, `,"primary_key":[["seq"]]`)))
		lines = append(lines, fmt.Sprintf(`{"type":"RECORD","record":{"stream":%q,"data":%s,"namespace":%q}}`, place[1], data, place[0]))
	}
	s.write(strings.Join(streams, ","), lines...)
	s.write(strings.Join(streams, ","), lines...)
	var queries []string
	for _, table := range []string{`"my schema"."a""; drop table x; --'"`, `"my schema_live".users`, `"my schema".users_2`, `"a.b".users`, `"a.b_live".users_2`, `live_.users`, `__sync.__sync`} {
		queries = append(queries, `SELECT "a""; drop table x; --'", _, rowid_2, _synced_at_2, seq, "select" FROM `+table)
	}
	assert.Equal(t, strings.Fields(strings.Repeat("1|2|3|4|5|6 ", len(queries))), s.ask(strings.Join(queries, " UNION ALL ")))
}

func TestStateIsEchoedWholeOnceItsRowsAreCommitted(t *testing.T) {
	s := newFixture(t)
	in, feed := io.Pipe()
	echoed, out := io.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	catalog, done := s.catalog(configured("people", "append", people, "")), make(chan error, 1)
	go func() {
		done <- Write(ctx, in, out, s.config, catalog)
		_ = out.Close()
	}()
	const global = `{"type":"GLOBAL","id":7,"future":{"n":12345678901234567890,"s":"<&>"},"global":{"shared_state":{"lsn":1},"stream_states":[]}`
	_, err := fmt.Fprintf(feed, "%s\n%[1]s\n{\"type\":\"STATE\",\"state\":%s}}\n", record("people", `{"id":1}`), global)
	require.NoError(t, err)
	output := bufio.NewReader(echoed)
	line, err := output.ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, `{"type":"STATE","state":`+global+`,"destinationStats":{"recordCount":2.0}}}`+"\n", line)

	// The files as a kill would leave them now.
	killed := newFixture(t)
	for _, suffix := range []string{"", ".wal"} {
		if content, err := os.ReadFile(s.path + suffix); err == nil {
			killed.file("out.duckdb"+suffix, string(content))
		}
	}
	assert.Equal(t, []string{"2"}, killed.ask("SELECT count(*) FROM people"))

	cancel()
	_, _ = io.Copy(io.Discard, output)
	assert.ErrorIs(t, <-done, context.Canceled)
	require.NoError(t, feed.Close())
}

func TestEachStateCountsItsOwnRecords(t *testing.T) {
	s := newFixture(t)
	p := s.write(configured("a", "append", people, "")+","+configured("b", "append", people, ""),
		record("a", `{"id":1}`), record("b", `{"id":1}`), record("a", `{"id":2}`), state("a", "1"), state("a", "2"), state("b", "3"), `{"type":"STATE","state":{"data":{}}}`)
	require.Len(t, p.states, 4)
	for i, count := range []int{2, 0, 1, 0} {
		assert.Contains(t, p.states[i], fmt.Sprintf(`"recordCount":%d.0`, count))
	}
}

func TestBrokenLineFailsTheRunWithNoLaterEcho(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	good := record("people", `{"id":2}`)
	for broken, want := range map[string]string{
		good[:len(good)-20]:                     "line 3 of the input is cut off",
		"Traceback (most recent call last):":    "line 3 of the input is not an Airbyte message: it is not a JSON object",
		good + good:                             "more text follows",
		record("people", "{\"name\":\"\xff\"}"): "not valid UTF-8",
		record("people", `null`):                `lacks "stream" or a "data" object`,
		`{"id":1}`:                              `it has no "type"`,
		`{"type":"STATE"}`:                      `it has no "state" object`,
		record("other", `{}`):                   `line 3 of the input is a record of the stream "other"`,
		record("people", `{"name":`+strings.Repeat("[", 5000)): "nested more than",
	} {
		s := newFixture(t)
		p, err := s.try(configured("people", "append", people, ""), record("people", `{"id":1}`), state("people", `"before"`), broken, good, state("people", `"after"`))
		assert.ErrorContains(t, err, want)
		require.Len(t, p.states, 1)
		assert.Contains(t, p.states[0], "before")
		assert.Equal(t, []string{"1"}, s.ask("SELECT id FROM people"))
	}
}
