package destination

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/store"
)

var account = configured("Account", "append_dedup", `
	"_deleted_at":{"type":"string"},"_deleted_by":{"type":"string"},
	"systemmodstamp":{"type":"string","salesforce_type":"datetime"},
	"address":{"type":"object","salesforce_type":"address"},
	"amount":{"type":"number","salesforce_type":"currency","column_scale":2,"description":"Amount"},
	"id":{"type":"string","salesforce_type":"id"},
	"isdeleted":{"type":"boolean","salesforce_type":"boolean"},
	"name":{"type":"string","salesforce_type":"string"}`, `,"primary_key":[["id"]],"cursor_field":["systemmodstamp"]`)

func TestSalesforceStreamGivesTheTableThatSyncWould(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	table := rows.Table{
		Stream: "Account", Name: "account", Key: []string{"id"}, Cursor: "systemmodstamp", Deleted: "isdeleted",
		Columns: []rows.Column{
			{Name: "address", Kind: rows.JSON}, {Name: "amount", Kind: rows.Decimal, Scale: 2, Comment: "Amount"},
			{Name: "id"}, {Name: "isdeleted", Kind: rows.Boolean}, {Name: "name"}, {Name: "systemmodstamp", Kind: rows.Timestamp},
		},
	}
	feed := func(w rows.Writer) {
		batch := rows.Batch{Width: len(table.Columns)}
		for _, line := range []string{
			`{"city":"A \"B\""}|1.5|a|false|x` + "\r\n" + `|2024-05-01T12:00:00.000Z`,
			`{}|12.345|b|true||2024-05-01T12:00:00.000Z`,
			`{}|0|c|false|kept|2024-05-01T12:00:00.000Z`,
		} {
			for i, text := range strings.Split(line, "|") {
				batch.Cells = append(batch.Cells, batch.Canonical(table.Columns[i].Kind, batch.Store([]byte(text))))
			}
		}
		require.NoError(t, w.Upsert(t.Context(), &batch))
		at := time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC)
		require.NoError(t, w.Delete(t.Context(), []rows.Tombstone{{ID: "c", At: at, By: rows.ByDeleteLog}, {ID: "unknown", At: at, By: rows.ByDeleteLog}}))
		require.NoError(t, w.Complete(t.Context(), []byte(`{}`)))
	}
	synced, written := newFixture(t), newFixture(t)
	db, err := store.Open(t.Context(), synced.path, store.Options{})
	require.NoError(t, err)
	w, err := db.OpenCopy(t.Context(), table)
	require.NoError(t, err)
	feed(w)
	require.NoError(t, db.Close())

	var messages bytes.Buffer
	emitter := airbyte.NewEmitter(airbyte.NewOutput(&messages), airbyte.Descriptor{Name: "Account"}, true)
	emitter.Declare(table, true)
	feed(emitter)
	written.write(account, messages.String())

	for _, query := range []string{
		"SELECT * EXCLUDE (_synced_at) FROM account ORDER BY id",
		"SELECT id FROM live.account",
		"SELECT schema_name, table_name, column_name, data_type, comment FROM duckdb_columns() WHERE NOT internal ORDER BY 1, 2, column_index",
	} {
		want := synced.ask(query)
		require.NotEmpty(t, want)
		assert.Equal(t, want, written.ask(query))
	}
}

func TestSalesforceRecordKeepsTheValuesOfAbsentKeys(t *testing.T) {
	s := newFixture(t)
	full := record("Account", `{"id":"a","name":"Acme","amount":1,"address":{},"isdeleted":false,"systemmodstamp":"2024-05-01T12:00:00.000Z"}`)
	s.write(account, full, record("Account", `{"id":"a","amount":2}`), record("Account", `{"id":"a","address":null}`))
	const values = "SELECT name, amount, address, isdeleted FROM account"
	assert.Equal(t, []string{"Acme|2.00|null|false"}, s.ask(values))

	s.write(account, record("Account", `{"id":"a","isdeleted":true,"systemmodstamp":"2024-06-01T00:00:00.000Z","_deleted_at":"2024-06-01T00:00:00.000Z","_deleted_by":"delete_log"}`))
	s.write(account, full)
	assert.Equal(t, []string{"Acme|2.00|null|true"}, s.ask(values), "a replay from before the delete revives nothing")
}

func TestHintsAreRestoredOnlyToPropertiesOfTheirOwnType(t *testing.T) {
	s := newFixture(t)
	s.write(configured("Account", "append", `"Net":{"type":"number"},"Hashed":{"type":"string"},"Added":{"type":"number"},
		"id":{"type":"string","format":"salesforce-text","salesforce_type":"id","salesforce_object":{"description":"Customer","fields":[
			{"property":"Net","salesforce_type":"currency","column_scale":2,"description":"Net sum"},{"property":"Hashed","salesforce_type":"currency"}]}}`, ""))
	assert.Equal(t, []string{"added|DOUBLE|null", "hashed|VARCHAR|null", "id|VARCHAR|null", "Net|DECIMAL(18,2)|Net sum"},
		s.ask(`SELECT column_name, data_type, comment FROM duckdb_columns() WHERE schema_name = 'main' AND table_name = 'account' AND column_name[1] <> '_' ORDER BY column_index`))
}
