package past

import (
	"database/sql"
	"fmt"
	"time"

	"source-salesforce/internal/local"
	"source-salesforce/internal/store"
)

// latestVersion returns the start of the history's last version that the
// condition picks, or zero.
func latestVersion(bench *store.Workbench, table, condition string) time.Time {
	var latest sql.NullTime
	bench.One(fmt.Sprintf("SELECT max(_valid_from) FROM %s WHERE %s", bench.Name(historySchema, table), condition), &latest)
	return latest.Time
}

// completeSince is when the period begins that a finished read opens. A row that was
// edited while the read went on is known only from that edit, so the last such edit counts.
// now is the server's clock.
func completeSince(bench *store.Workbench, object *local.StoredObject, start, now time.Time) time.Time {
	cursor := object.Table.Column(object.State.Naming.Column(object.State.Selection.Cursor))
	if cursor == nil || cursor.Type != "TIMESTAMP WITH TIME ZONE" {
		// The versions start when they were written, by the local clock.
		return later(start, latestVersion(bench, object.Table.Name, "true"))
	}
	return later(start, latestVersion(bench, object.Table.Name, "_valid_from <= "+store.TimeLiteral(now)))
}

// inferCoverage works out what a history covers that has no entry in the ledger.
// lead is how far the server's clock is ahead of the local one.
//
// It begins no earlier than the first load. If it was turned on after that, it
// lacks the earlier values of the rows that were edited meanwhile. Those show as
// first versions that start after an earlier sync had already seen the row.
func inferCoverage(bench *store.Workbench, object *local.StoredObject, lead time.Duration) coverage {
	history := bench.Name(historySchema, object.Table.Name)
	var firstWritten sql.NullTime
	bench.One("SELECT min(_synced_at) FROM "+history, &firstWritten)
	state := object.State
	if !firstWritten.Valid || state.Through.IsZero() {
		return coverage{}
	}
	firstLoad := firstWritten.Time.Add(lead)
	if !state.SweptAt.IsZero() && state.SweptAt.Before(firstLoad) {
		firstLoad = state.SweptAt // a first load counts as a sweep
	}
	created := "TIMESTAMPTZ '-infinity'"
	if column := state.Naming.Column("CreatedDate"); hasColumn(object.Table.History, column) {
		created = fmt.Sprintf("coalesce(min(try_cast(%s AS TIMESTAMPTZ)), %s)", store.Ident(column), created)
	}
	var lastLate sql.NullTime
	bench.One(fmt.Sprintf(`SELECT max(since)
		FROM (SELECT min(_valid_from) AS since, min(_synced_at) AS written, %s AS created FROM %s GROUP BY id) AS first
		ASOF LEFT JOIN (FROM %s WHERE command = 'sync' AND error IS NULL) AS earlier ON first.written > earlier.ended_at
		WHERE since > created AND created < greatest(%s, earlier.started_at + to_microseconds(%d))`,
		created, history, bench.Name(store.ReservedPrefix, "runs"), store.TimeLiteral(firstLoad), lead.Microseconds()), &lastLate)
	covered := coverage{}.opened(later(firstLoad, lastLate.Time))
	if lagsBehind(bench, object.Table.Name) {
		return covered.closed(latestVersion(bench, object.Table.Name, "true"))
	}
	return covered
}

// lagsBehind reports that the table has been written while its history was off.
func lagsBehind(bench *store.Workbench, table string) (lags bool) {
	bench.One(fmt.Sprintf("SELECT EXISTS (FROM %s t ANTI JOIN %s h ON h.id = t.id AND h._synced_at = t._synced_at AND h._valid_to IS NULL)",
		bench.Name("main", table), bench.Name(historySchema, table)), &lags)
	return lags
}
