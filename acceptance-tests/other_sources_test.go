package acceptance

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/longtest"
)

const thingProperties = `"id":{"type":"integer"},"version":{"type":"integer"},"name":{"type":["null","string"]}`

func thing(id int, version any, name string) string {
	return fmt.Sprintf(`{"id":%d,"version":%v,"name":%q}`, id, version, name)
}

func TestBlanksAndFineTimesCostNoColumnItsType(t *testing.T) {
	c := newWorld(t).connectScript(airbyte.Append, thingProperties+`,"day":{"type":"string","format":"date"},"seen":{"type":"string","format":"date-time"}`)
	c.send(`{"id":1,"version":"","name":"","day":"","seen":""}`, `{"id":2,"seen":"2023-11-08T01:20:11.3733338"}`, `{"id":3,"seen":"2023-11-08 01:20:11.3733330 +02:00"}`).
		says(`a blank value of \"day\" is stored as null`, `a value of \"seen\" is cut to microseconds`)
	require.Equal(t, "BIGINT DATE TIMESTAMP WITH TIME ZONE", c.value(`SELECT DISTINCT concat_ws(' ', typeof(version), typeof(day), typeof(seen)) FROM things`))
	require.Equal(t, "1", c.value(`SELECT id FROM things WHERE name = '' AND version IS NULL AND day IS NULL AND seen IS NULL`))
	require.Equal(t, []string{"[day, seen, version] [NULLED, NULLED, NULLED]", "1699406411373333 [seen] [TRUNCATED]", "1699399211373333 [] []"},
		c.values(`SELECT concat_ws(' ', epoch_us(seen), (_airbyte_meta->>'$.changes[*].field')::VARCHAR, (_airbyte_meta->>'$.changes[*].change')::VARCHAR) FROM things ORDER BY id`))
}

func TestATableThatGainsAKeyKeepsTheNewestRowOfEach(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	c := newWorld(t).connectScript(airbyte.Append, thingProperties)
	const names = `SELECT name FROM things ORDER BY id`
	c.send(thing(1, 10, "newest"), thing(1, 9, "old"), thing(2, 1, "old"), thing(2, 2, "old"), thing(3, 5, "first"))
	c.send(thing(1, 8, "late"), thing(3, 5, "second"))
	c.setMode(airbyte.AppendDedup)
	c.send(thing(2, 3, "again"))
	require.Equal(t, []string{"newest", "again", "second"}, c.values(names))

	c.setMode(airbyte.Append)
	c.send(thing(1, 11, "newer still"))
	c.setMode(airbyte.AppendDedup)
	c.send()
	require.Equal(t, []string{"newer still", "again", "second"}, c.values(`SELECT name FROM things WHERE NOT isdeleted ORDER BY id`))
}

func TestCursorsOfDigitsCompareAsNumbers(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for _, cursorType := range []string{`"string"`, `["string","integer"]`} {
		t.Run(cursorType, func(t *testing.T) {
			c := newWorld(t).connectScript(airbyte.AppendDedup, `"id":{"type":"integer"},"name":{"type":"string"},"version":{"type":`+cursorType+`}`)
			c.send(thing(1, `"9"`, "old"), thing(2, `"9"`, "old"), thing(2, `"10"`, "new"), thing(3, `"10"`, "new"))
			c.send(thing(1, `"10"`, "new"), thing(3, `9`, "old"))
			c.send(thing(4, `"9"`, "old"), thing(4, `""`, "blank"), thing(4, `"10"`, "new"))
			require.Equal(t, []string{"new", "new", "new", "new"}, c.values(`SELECT name FROM things`))
		})
	}
}
