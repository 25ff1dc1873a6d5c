package acceptance

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/longtest"
)

// foreign writes the catalog of another source. Each stream is its name and the keys after its properties.
func (w *world) foreign(properties string, streams ...string) {
	w.t.Helper()
	for i, stream := range streams {
		identity, rest, _ := strings.Cut(stream, ";")
		streams[i] = fmt.Sprintf(`{"sync_mode":"full_refresh",%s,"stream":{%s,"json_schema":{"type":"object","properties":{%s}}}}`, rest, identity, properties)
	}
	w.file("catalog.json", []byte(`{"streams":[`+strings.Join(streams, ",")+`]}`))
}

func (w *world) feed(code int, lines ...string) *transcript {
	w.t.Helper()
	return w.prepareWrite().reading(strings.NewReader(strings.Join(lines, "\n"))).start().transcribe(code)
}

func recordLine(stream string, emittedAt int, data string) string {
	return fmt.Sprintf(`{"type":"RECORD","record":{"stream":%q,"emitted_at":%d,"data":%s}}`, stream, emittedAt, data)
}

func completeLine(stream string) string {
	return fmt.Sprintf(`{"type":"TRACE","trace":{"type":"STREAM_STATUS","emitted_at":1,"stream_status":{"stream_descriptor":{"name":%q},"status":"COMPLETE"}}}`, stream)
}

const globalState = `{"type":"GLOBAL","id":7,"unknown":{"a":[1.50]},"global":{"shared_state":{"lsn":12345678901234567890},"stream_states":[]}`

func stateLine() string { return `{"type":"STATE","state":` + globalState + `}}` }

func TestDestinationCheck(t *testing.T) {
	w := newWorld(t)
	check := func(config settings) *airbyte.ConnectionStatus {
		return w.run("destination", "check", "--config", w.jsonFile("destination.json", config)).transcribe(0).only("CONNECTION_STATUS").ConnectionStatus
	}
	require.Equal(t, "SUCCEEDED", check(settings{"destination_path": w.db}).Status)
	require.Contains(t, check(settings{}).Message, "destination_path")
	require.Contains(t, check(settings{"destination_path": w.db, "delete_mode": "firm"}).Message, "delete_mode")
	require.NoFileExists(t, w.db)
}

func TestStatesAreEchoedWholeAndRecordsSurvive(t *testing.T) {
	w := newWorld(t)
	w.foreign(`"text":{"type":"string"},"day":{"type":"string","format":"date"},"at":{"type":"string","format":"date-time"},
		"wall":{"type":"string","format":"date-time","airbyte_type":"timestamp_without_timezone"},
		"clock":{"type":"string","format":"time","airbyte_type":"time_without_timezone"},"whole":{"type":"number","airbyte_type":"integer"},
		"bag":{"type":"object"},"either":{"oneOf":[{"type":"string"},{"type":"array"}]}`, `"name":"things";"destination_sync_mode":"append"`)
	var lines []string
	for range 400 {
		lines = append(lines, recordLine("things", 1700000000123, `{"text":"a\n\r\u2028b","day":"2024-02-29","at":"2024-05-01T14:00:00+02:00",`+
			`"wall":"2024-05-01T14:00:00","clock":"01:02:03","whole":9007199254740993,"bag":{"a":[1]},"either":["x"],"undeclared":1}`), stateLine())
	}
	echoes := 0
	for _, m := range w.feed(0, lines...).messages {
		if m.State != nil {
			require.Equal(t, globalState+`,"destinationStats":{"recordCount":1.0}}`, string(m.State))
			echoes++
		}
	}
	require.Equal(t, 400, echoes)
	require.Equal(t, "400 1700000000123", w.value(`SELECT count(DISTINCT _airbyte_raw_id) || ' ' || epoch_ms(max(_airbyte_extracted_at)) FROM things
		WHERE regexp_full_match(_airbyte_raw_id, '[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}')`))
	require.Equal(t, "a\n\r\u2028b|2024-02-29|1714564800|2024-05-01 14:00:00|01:02:03|9007199254740993|{\"a\":[1]}|[\"x\"]|{\"undeclared\":1}",
		w.value(`SELECT DISTINCT concat_ws('|', text, day, epoch("at")::BIGINT, wall, clock, whole, bag, either, _airbyte_extra) FROM things`))
}

func TestKeysThatDifferByCaseBothLoad(t *testing.T) {
	w := newWorld(t)
	w.foreign(`"Name":{"type":"string"},"name":{"type":"string"},"MixedCase":{"type":"integer"}`, `"name":"Things";"destination_sync_mode":"append"`)
	w.feed(0, recordLine("Things", 1, `{"Name":"upper","name":"lower","mixedCASE":3}`)).says("name_2")
	require.Equal(t, "lower upper 3", w.value(`SELECT concat_ws(' ', name, name_2, mixedcase) FROM things`))
}

func TestGenerationsReplaceOrAccumulate(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	load := func(stream string, generation, minimum int) {
		w.foreign(`"n":{"type":"integer"}`, fmt.Sprintf(`"name":%q;"destination_sync_mode":"append","generation_id":%d,"minimum_generation_id":%d,"sync_id":42`, stream, generation, minimum))
		w.feed(0, recordLine(stream, 1, `{"n":1}`), stateLine(), completeLine(stream))
	}
	load("other", 1, 0)
	load("things", 12, 12)
	load("things", 13, 13)
	load("things", 14, 0)
	require.Equal(t, []string{"13 42", "14 42"}, w.values(`SELECT _airbyte_generation_id || ' ' || (_airbyte_meta->>'sync_id') FROM things ORDER BY 1`))
	require.Equal(t, "1", w.value(`SELECT count(*) FROM other`))

	w.foreign(`"n":{"type":"integer"}`, `"name":"things";"destination_sync_mode":"overwrite"`)
	w.feed(0, `{"type":"STATE","state":{"type":"STREAM","stream":{"stream_descriptor":{"name":"things"},"stream_state":{}}}}`)
	require.Equal(t, "0", w.value(`SELECT count(*) FROM things`))
}

func TestDedupOnACompositeKeyKeepsTheLatestAndRecordsDeletes(t *testing.T) {
	w := newWorld(t)
	w.foreign(`"a":{"type":"string"},"b":{"type":"integer"},"v":{"type":"string"},"_ab_cdc_deleted_at":{"type":"string"}`,
		`"name":"things";"destination_sync_mode":"append_dedup","primary_key":[["a"],["b"]],"cursor_field":[]`)
	w.feed(0, recordLine("things", 5000, `{"a":"x","b":1,"v":"new"}`), recordLine("things", 1000, `{"a":"x","b":1,"v":"old"}`),
		recordLine("things", 1000, `{"a":"x","b":2,"v":"gone"}`))
	w.feed(0, recordLine("things", 2000, `{"a":"x","b":1,"v":"old"}`), recordLine("things", 2000, `{"a":"x","b":2,"_ab_cdc_deleted_at":"2024-05-01T12:00:00Z"}`))
	require.Equal(t, []string{"new", "gone change_event"}, w.values(`SELECT concat_ws(' ', v, _deleted_by) FROM things ORDER BY b`))
	require.Equal(t, "new", w.value(`SELECT v FROM live.things`))
}

func TestNamespacesKeepOneNameApart(t *testing.T) {
	w := newWorld(t)
	namespaces := []string{"sales", `odd "name"; 1`}
	var streams, lines []string
	for i, namespace := range namespaces {
		quoted, err := json.Marshal(namespace)
		require.NoError(t, err)
		streams = append(streams, fmt.Sprintf(`"name":"things","namespace":%s;"destination_sync_mode":"append"`, strings.ReplaceAll(string(quoted), ";", `\u003b`)))
		lines = append(lines, fmt.Sprintf(`{"type":"RECORD","record":{"stream":"things","namespace":%s,"emitted_at":1,"data":{"n":%d}}}`, quoted, i))
	}
	w.foreign(`"n":{"type":"integer"}`, streams...)
	w.feed(0, lines...)
	require.Equal(t, "0", w.value(`SELECT n FROM sales.things`))
	require.Equal(t, "1", w.value(`SELECT n FROM "odd ""name""; 1".things`))
}

func TestABadValueIsKeptAndABrokenLineFailsTheRun(t *testing.T) {
	w := newWorld(t)
	w.foreign(`"n":{"type":"integer"}`, `"name":"things";"destination_sync_mode":"append"`)
	write := w.feed(exitTransient, recordLine("things", 1, `{"n":1}`), recordLine("things", 1, `{"n":"seven"}`), stateLine(), `{"type":"RECORD","record":{"str`, stateLine())
	write.says("line 4")
	write.only("STATE")
	require.Equal(t, "2", w.value(`SELECT count(*) FROM things`))
	require.Equal(t, "1", w.value(`SELECT count(*) FROM things WHERE contains(things::VARCHAR, 'seven')`))
}

func TestAnotherSourcesOwnMarksAndNumericFlagsAreKept(t *testing.T) {
	w := newWorld(t)
	w.foreign(`"id":{"type":"integer"},"IsDeleted":{"type":"integer"}`, `"name":"things";"destination_sync_mode":"append_dedup","primary_key":[["id"]]`)
	w.feed(0, recordLine("things", 1, `{"id":1,"IsDeleted":0,"_deleted_by":"a rule"}`), recordLine("things", 1, `{"id":2,"IsDeleted":1}`))
	require.Equal(t, "a rule", w.value(`SELECT _airbyte_extra->>'_deleted_by' FROM live.things`))
}

func TestOnThePlatformAStreamThatWasNeverReachedIsNotEmptied(t *testing.T) {
	w := newWorld(t)
	w.foreign(`"n":{"type":"integer"}`, `"name":"first";"destination_sync_mode":"overwrite"`, `"name":"second";"destination_sync_mode":"overwrite"`)
	w.feed(0, recordLine("first", 1, `{"n":1}`), recordLine("second", 1, `{"n":1}`), stateLine())
	write := w.prepareWrite().reading(strings.NewReader(recordLine("first", 1, `{"n":2}`) + "\n" +
		`{"type":"STATE","state":{"type":"GLOBAL","global":{"stream_states":[{"stream_descriptor":{"name":"first"}}]}}}`))
	write.cmd.Env = append(write.cmd.Env, "WORKER_JOB_ID=1")
	write.start().exits(exitTransient)
	require.Equal(t, "1", w.value(`SELECT n FROM second`))
}

func TestRowsOfAFailedRefreshAreNotStrandedByTheNextSync(t *testing.T) {
	w := newWorld(t)
	load := func(generation, minimum, code int, lines ...string) {
		w.foreign(`"n":{"type":"integer"}`, fmt.Sprintf(`"name":"things";"destination_sync_mode":"append","generation_id":%d,"minimum_generation_id":%d`, generation, minimum))
		w.feed(code, lines...)
	}
	load(1, 0, 0, recordLine("things", 1, `{"n":1}`), stateLine(), completeLine("things"))
	load(2, 2, exitTransient, recordLine("things", 1, `{"n":2}`), stateLine())
	load(2, 0, 0, recordLine("things", 1, `{"n":3}`), stateLine(), completeLine("things"))
	require.Subset(t, w.values(`SELECT n FROM things`), []string{"2", "3"})
}
