package pubsub

import (
	"encoding/binary"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"

	"source-salesforce/internal/shareddata"
)

const (
	idA = "001bm00001AbCdEAAV"
	idB = "001bm00001AbCdFAAV"
)

var committed = time.Date(2026, 5, 7, 22, 29, 47, 0, time.UTC)

// fullHeader is every field of ChangeEventHeader.
type fullHeader struct {
	EntityName      string   `avro:"entityName"`
	RecordIDs       []string `avro:"recordIds"`
	ChangeType      string   `avro:"changeType"`
	ChangeOrigin    string   `avro:"changeOrigin"`
	TransactionKey  string   `avro:"transactionKey"`
	SequenceNumber  int      `avro:"sequenceNumber"`
	CommitTimestamp int64    `avro:"commitTimestamp"`
	CommitNumber    int64    `avro:"commitNumber"`
	CommitUser      string   `avro:"commitUser"`
	NulledFields    []string `avro:"nulledFields"`
	DiffFields      []string `avro:"diffFields"`
	ChangedFields   []string `avro:"changedFields"`
}

func recordedSchema(t testing.TB, object string) string {
	t.Helper()
	text, err := os.ReadFile(shareddata.Path(t, "recordings/pubsub/"+object+"ChangeEvent.avsc"))
	require.NoError(t, err)
	return string(text)
}

// encodeEvent has the Avro library write a whole event, with a long diff in it.
func encodeEvent(t testing.TB, schemaJSON, changeType string, ids ...string) []byte {
	t.Helper()
	schema, err := avro.Parse(schemaJSON)
	require.NoError(t, err)
	diff := "--- \n+++ 5d41402a\n@@ -1,1 +1,1 @@\n-old\n+" + strings.Repeat("é", 131_072)
	event := map[string]any{}
	for _, field := range schema.Root().Fields {
		event[field.Name] = nil
	}
	event["Description"] = diff
	event["ChangeEventHeader"] = fullHeader{
		RecordIDs: ids, ChangeType: changeType, SequenceNumber: 1,
		CommitTimestamp: committed.UnixMilli(), CommitNumber: 1778192987716501506,
		DiffFields: []string{"0x080000"}, ChangedFields: []string{"0x480000", "4-0x01"},
	}
	payload, err := schema.Encode(event)
	require.NoError(t, err)
	return payload
}

func TestDecodeOnRecordedSchemas(t *testing.T) {
	cases := []struct {
		changeType string
		ids        []string
		want       Kind
		reason     string
	}{
		{"CREATE", []string{idA}, Changed, ""},
		{"UPDATE", []string{idA, idB}, Changed, ""},
		{"UNDELETE", []string{idA}, Changed, ""},
		{"SNAPSHOT", []string{idA}, Changed, ""},
		{"DELETE", []string{idA, idB}, Deleted, ""},
		{"GAP_CREATE", []string{idA}, Changed, ""},
		{"GAP_UPDATE", []string{idA}, Changed, ""},
		{"GAP_DELETE", []string{idA}, Changed, ""},
		{"GAP_UNDELETE", []string{idA}, Changed, ""},
		{"GAP_OVERFLOW", []string{"000000000000000AAA"}, CatchUp, "too much"},
		{"GAP_UPDATE", []string{"000000000000000AAA"}, CatchUp, "too much"},
		{"UPDATE", []string{idA, "001*"}, CatchUp, "wildcard"},
		{"DELETE", []string{"001*"}, CatchUp, "wildcard"},
		{"UPDATE", nil, CatchUp, "no records"},
		{"UPDATE", []string{"001bm00001AbC' OR "}, CatchUp, "malformed"},
	}
	for _, object := range []string{"Account", "Contact"} {
		text := recordedSchema(t, object)
		layout, err := parseLayout(text)
		require.NoError(t, err)
		for _, c := range cases {
			notice := decode(layout, encodeEvent(t, text, c.changeType, c.ids...))
			require.Equal(t, c.want, notice.Kind, "%s %v", object, c)
			require.Equal(t, committed, notice.At)
			require.Contains(t, notice.Reason, c.reason)
			if c.want != CatchUp {
				require.Equal(t, c.ids, notice.IDs)
			}
		}
	}
}

func TestAnUnknownChangeTypeIsACatchUp(t *testing.T) {
	text := strings.Replace(recordedSchema(t, "Account"), `"SNAPSHOT"`, `"SNAPSHOT", "ARCHIVE"`, 1)
	layout, err := parseLayout(text)
	require.NoError(t, err)
	notice := decode(layout, encodeEvent(t, text, "ARCHIVE", idA))
	require.Equal(t, CatchUp, notice.Kind)
	require.Contains(t, notice.Reason, "ARCHIVE")
}

func TestACutEventNeverGivesPartOfItsNews(t *testing.T) {
	text := recordedSchema(t, "Contact")
	layout, err := parseLayout(text)
	require.NoError(t, err)
	payload := encodeEvent(t, text, "DELETE", idA, idB)
	whole := decode(layout, payload)
	catchUps := 0
	for length := range 200 {
		if notice := decode(layout, payload[:length]); notice.Kind == CatchUp {
			catchUps++
		} else {
			require.Equal(t, whole, notice, "cut at %d", length)
		}
	}
	require.Greater(t, catchUps, len(idA+idB))
}

// smallSchema is an event with only the header's needed fields, after those given.
func smallSchema(leading string) string {
	return `{"fields":[{"type":{"type":"record","name":"Header","fields":[` + leading + `
		{"name":"recordIds","type":{"type":"array","items":"string"}},
		{"name":"changeType","type":{"type":"enum","name":"Type","symbols":["UPDATE"]}},
		{"name":"commitTimestamp","type":"long"}]}}]}`
}

func TestHostileSizesAreACatchUp(t *testing.T) {
	layout, err := parseLayout(smallSchema(""))
	require.NoError(t, err)
	long := func(n int64) []byte { return binary.AppendVarint(nil, n) }
	naming := func(count int) []byte {
		ids := slices.Repeat(append(long(18), idA...), count)
		return slices.Concat(long(int64(count)), ids, long(0), long(0), long(committed.UnixMilli()))
	}
	require.Len(t, decode(layout, naming(50_000)).IDs, 50_000)
	for name, payload := range map[string][]byte{
		"more Ids than an event holds": naming(200_001),
		"a list longer than the event": long(1 << 62),
		"a text longer than the event": slices.Concat(long(1), long(1<<40)),
		"a text of negative length":    slices.Concat(long(1), long(-5)),
		"no such change type":          slices.Concat(long(0), long(7), long(0)),
	} {
		require.Equal(t, Notice{Kind: CatchUp, Reason: "a change event could not be decoded"}, decode(layout, payload), name)
	}
}

func TestSchemasWithNoUsableHeaderAreRefused(t *testing.T) {
	for schema, want := range map[string]string{
		`{"fields":[]}`:                  "no fields",
		`{"fields":[{"type":"string"}]}`: "does not start with a header",
		strings.Replace(smallSchema(""), "changeType", "kind", 1):           "lacks changeType",
		smallSchema(`{"name":"x","type":{"type":"array","items":"null"}},`): "x has an unexpected type",
		smallSchema(`{"name":"x","type":["null","Header"]},`):               "x has an unexpected type",
	} {
		_, err := parseLayout(schema)
		require.ErrorContains(t, err, want)
	}
}

func TestTopicOf(t *testing.T) {
	for object, topic := range map[string]string{
		"Account":        "/data/AccountChangeEvent",
		"Topic":          "/data/TopicChangeEvent",
		"Thing__c":       "/data/Thing__ChangeEvent",
		"acme__cargo__c": "/data/acme__cargo__ChangeEvent",
	} {
		require.Equal(t, topic, topicOf(object))
	}
}

func TestTheSchemaCacheIsBounded(t *testing.T) {
	var cache schemaCache
	for i := range 3 * maxSchemas {
		cache.put(strconv.Itoa(i), nil)
		_, ok := cache.get(strconv.Itoa(i))
		require.True(t, ok)
		require.LessOrEqual(t, len(cache.headers), maxSchemas)
	}
}

func FuzzDecode(f *testing.F) {
	text := recordedSchema(f, "Account")
	layout, err := parseLayout(text)
	require.NoError(f, err)
	f.Add(encodeEvent(f, text, "UPDATE", idA, idB)[:150])
	f.Add([]byte("\x00\xfe\xff\xff\xff\xff\xff\xff\xff\x7f"))
	// A list of changed fields that claims 2^62 entries.
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x00\x00\xfe\xff\xff\xff\xff\xff\xff\xff\x7f"))
	// A second block whose length overflows the total, and the most negative length.
	f.Add([]byte("\x00\x02\x00\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Add([]byte("\x00\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x00"))
	f.Fuzz(func(t *testing.T, payload []byte) {
		notice := decode(layout, payload)
		require.Equal(t, notice.Kind == CatchUp, len(notice.IDs) == 0)
		for _, id := range notice.IDs {
			require.Len(t, id, 18)
		}
	})
}
