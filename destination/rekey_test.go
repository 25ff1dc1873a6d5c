package destination

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"source-salesforce/internal/longtest"
)

func TestANewKeyLeavesOneRowForEachOfItsValues(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	const properties = people + `,"o":{"type":"object","properties":{"a/b":{"type":"integer"}}}`
	for name, c := range map[string]struct {
		properties, key string
		want            []string
	}{
		"another field":         {properties, `[["name"]]`, []string{"2", "3", "4", "5"}},
		"a nested field":        {properties, `[["o","a/b"]]`, []string{"1", "3", "4", "5"}},
		"a part that is absent": {properties + `,"new":{"type":"string"}`, `[["name"],["new"]]`, []string{"1", "2", "3", "4", "5"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			s.write(configured("t", "append_dedup", properties, byID),
				record("t", `{"id":1,"version":1,"name":"x","o":{"a/b":7}}`), record("t", `{"id":2,"version":2,"name":"x","o":{"a/b":8}}`),
				record("t", `{"id":3,"version":3,"name":"y","o":{"a/b":8}}`), record("t", `{"id":4}`), record("t", `{"id":5}`))
			s.write(configured("t", "append_dedup", c.properties, `,"cursor_field":["version"],"primary_key":`+c.key))
			assert.Equal(t, c.want, s.ask("SELECT id FROM t ORDER BY id"))
		})
	}
}

func TestAnAppendedDeleteStillCountsOnceTheTableHasAKey(t *testing.T) {
	const properties = people + `,"_ab_cdc_deleted_at":{"type":"string"}`
	for mode, want := range map[string][]string{"soft": {"1|last|3|true", "2|back|2|false"}, "hard": {"2|back|2|false"}} {
		s := newFixture(t, fmt.Sprintf(`"delete_mode":%q`, mode))
		s.write(configured("t", "append", properties, ""),
			record("t", `{"id":1,"version":1,"name":"first"}`), record("t", `{"id":1,"version":2,"name":"last"}`),
			record("t", `{"id":1,"version":3,"_ab_cdc_deleted_at":"2024-05-01T12:00:00Z"}`),
			record("t", `{"id":2,"version":1,"_ab_cdc_deleted_at":"2024-05-01T12:00:00Z"}`), record("t", `{"id":2,"version":2,"name":"back"}`))
		s.write(configured("t", "append_dedup", properties, byID))
		assert.Equal(t, want, s.ask("SELECT id, name, version, isdeleted FROM t ORDER BY id"), mode)
	}
}

func TestUntypedCursorsCompareByWhatTheyHold(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	lowerAndHigher := [][2]string{
		{`"9"`, `"10"`}, {`"009"`, `"10"`}, {`"9.5"`, `"10.25"`}, {`"-10"`, `"-9"`}, {`9`, `"10"`},
		{`"99999999999999999999"`, `"100000000000000000000"`}, {`"100000000000000000001"`, `"100000000000000000002"`},
		{`"0f00"`, `"1000"`}, {`"0999"`, `"099a"`}, {`"12e4"`, `"1300"`}, {`"a"`, `"b"`},
		{`"2024-05-01T14:00:00+02:00"`, `"2024-05-01T12:30:00Z"`}, {`"2024-05-01T12:00:00Z"`, `"2024-05-01T12:00:00.5Z"`},
	}
	// Each pair has a key for each order of arrival.
	var first, second, deletes []string
	for i, pair := range lowerAndHigher {
		row := func(id int, version, more string) string {
			return record("t", fmt.Sprintf(`{"id":%d,"version":%s,%s}`, id, version, more))
		}
		first = append(first, row(2*i, pair[0], `"name":"old"`), row(2*i+1, pair[1], `"name":"new"`))
		second = append(second, row(2*i, pair[1], `"name":"new"`), row(2*i+1, pair[0], `"name":"old"`))
		deletes = append(deletes, row(2*i, pair[0], `"isdeleted":true`))
	}
	together := append(append([]string{}, first...), second...)
	for _, cursorType := range []string{`"string"`, `["string","integer"]`} {
		properties := `"id":{"type":"integer"},"name":{"type":"string"},"version":{"type":` + cursorType + `}`
		keyed := configured("t", "append_dedup", properties, byID)
		for name, load := range map[string]func(*fixture){
			"in two writes":    func(s *fixture) { s.write(keyed, first...); s.write(keyed, second...) },
			"in one":           func(s *fixture) { s.write(keyed, together...) },
			"with old deletes": func(s *fixture) { s.write(keyed, first...); s.write(keyed, append(second, deletes...)...) },
			"before the key":   func(s *fixture) { s.write(configured("t", "append", properties, ""), together...); s.write(keyed) },
		} {
			s := newFixture(t)
			load(s)
			assert.Empty(t, s.ask("SELECT version FROM t WHERE name <> 'new' OR isdeleted"), "%s, %s", cursorType, name)
			assert.Equal(t, []string{fmt.Sprint(len(first))}, s.ask("SELECT count(*) FROM t"))
		}
	}
}
