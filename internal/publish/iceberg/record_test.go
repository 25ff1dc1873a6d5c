//go:build iceberg

package iceberg

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"source-salesforce/internal/publish"
)

func TestARecordHoldsOnlyAtItsPosition(t *testing.T) {
	ours := map[string]string{
		createdProperty: "2026-01-01T00:00:00Z",
		recordProperty:  `{"version":"v","table_uuid":"u","snapshot_id":"9223372036854775807","schema_id":1}`,
	}
	at := position{Table: "u", Snapshot: 9223372036854775807, Schema: 1}
	record := publish.Record{Version: "v"}
	notOurs := publish.Held{Refusal: publish.NotOurs("Iceberg table", "account")}
	for _, test := range []struct {
		name       string
		properties map[string]string
		at         position
		wanted     publish.Held
	}{
		{"as it was written", ours, at, publish.Held{Exists: true, Record: record}},
		{"another snapshot", ours, position{Table: "u", Snapshot: 1, Schema: 1}, publish.Held{Exists: true, Record: record, Disturbed: true}},
		{"another schema", ours, position{Table: "u", Snapshot: at.Snapshot}, publish.Held{Exists: true, Record: record, Disturbed: true}},
		{"made but never filled", map[string]string{createdProperty: ours[createdProperty]}, at, publish.Held{Exists: true}},
		{"a user's table", nil, at, notOurs},
		{"a user's copy of ours", ours, position{Table: "copy"}, notOurs},
	} {
		assert.Equal(t, test.wanted, judge("account", test.properties, test.at), test.name)
	}
}
