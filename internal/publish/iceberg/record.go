//go:build iceberg

package iceberg

import (
	"encoding/json"
	"time"

	"github.com/apache/iceberg-go/table"

	"source-salesforce/internal/publish"
)

// The table properties that this package keeps.
const (
	// createdProperty is set as a table is made, and marks it as ours.
	createdProperty = "source-salesforce.created-at"
	recordProperty  = "source-salesforce.record"
	// expiredProperty is the cutoff of the last complete expiry.
	expiredProperty = "source-salesforce.expired-through"
)

// position is where a table's history stands.
type position struct {
	Table    string `json:"table_uuid"`
	Snapshot int64  `json:"snapshot_id,string"`
	Schema   int    `json:"schema_id"`
}

// storedRecord is a Record with the position at which it is true.
type storedRecord struct {
	publish.Record
	position
}

func positionOf(held *table.Table) position {
	at := position{Table: held.Metadata().TableUUID().String(), Schema: held.Schema().ID}
	if snapshot := held.CurrentSnapshot(); snapshot != nil {
		at.Snapshot = snapshot.SnapshotID
	}
	return at
}

func recordIn(properties map[string]string) (stored storedRecord, err error) {
	err = json.Unmarshal([]byte(properties[recordProperty]), &stored)
	return stored, err
}

// judge says what a table with these properties, at this position, holds.
func judge(name string, properties map[string]string, at position) publish.Held {
	if properties[createdProperty] == "" {
		return publish.Held{Refusal: publish.NotOurs("Iceberg table", name)}
	}
	stored, err := recordIn(properties)
	if err != nil {
		return publish.Held{Exists: true}
	}
	// A user's copy of one of our tables may have taken its properties along.
	if stored.Table != at.Table {
		return publish.Held{Refusal: publish.NotOurs("Iceberg table", name)}
	}
	return publish.Held{Exists: true, Record: stored.Record, Disturbed: stored.position != at}
}

func timeText(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) }

// timeProperty returns the zero time for a property that is missing.
func timeProperty(held *table.Table, name string) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, held.Properties()[name])
	return at
}
