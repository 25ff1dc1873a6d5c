package meta

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/local"
	"source-salesforce/internal/store"
)

const (
	featureName = "meta"
	ledgerKey   = "meta_ledger"
)

// Feature keeps the schema meta current with every sync.
func Feature() local.Feature {
	return local.Feature{Name: featureName, AfterRows: func(ctx context.Context, run *local.Run) (local.Section, error) {
		err := run.File.Work(ctx, func(bench *store.Workbench) error { return newUpdate(bench, run).do() })
		if err != nil {
			return nil, fmt.Errorf("update the schema %s: %w", schemaName, err)
		}
		return nil, nil
	}}
}

// ledger is what the file remembers of the describedTables.
type ledger struct {
	// Checksum sums up their rows, and so shows what somebody else has changed.
	Checksum string `json:"checksum"`
	// Objects is keyed by API name in lower case.
	Objects map[string]ledgerEntry `json:"objects"`
}

type ledgerEntry struct {
	Table string `json:"table"`
	// Digest is empty while the stored rows cannot be trusted.
	Digest string `json:"digest"`
}

// update is one attempt to bring the tables level with a run's describes.
type update struct {
	bench  *store.Workbench
	run    *local.Run
	upkeep *store.Upkeep
	ledger ledger
}

func newUpdate(bench *store.Workbench, run *local.Run) *update {
	return &update{bench: bench, run: run, upkeep: bench.Survey(featureName, allTables)}
}

func (u *update) do() error {
	for _, clash := range u.upkeep.Clashes {
		// No row of the org is lost by it, so a file that had such a table before keeps syncing.
		u.run.LogOnce.Warnf("%v", clash.Err)
	}
	u.readLedger()
	stale := u.staleStreams()
	gone := u.goneObjects()
	if len(stale) == 0 && len(gone) == 0 && !u.upkeep.Due() {
		return nil
	}
	commit := u.bench.Transaction
	if u.upkeep.Due() {
		commit = u.bench.Define
	}
	commit(func() {
		u.bench.Apply(u.upkeep)
		u.rewrite(stale, gone)
		u.saveLedger()
	})
	return nil
}

// isOurs reports whether a table is ours to write, once the upkeep is done.
func (u *update) isOurs(table store.Companion) bool {
	return !slices.ContainsFunc(u.upkeep.Clashes, func(clash store.Clash) bool { return clash.Companion.Name == table.Name })
}

// readLedger withdraws every digest if a table is missing, or has been edited.
func (u *update) readLedger() {
	_ = json.Unmarshal([]byte(u.bench.Setting(ledgerKey)), &u.ledger) // without one, every object is written afresh
	if u.ledger.Objects == nil {
		u.ledger.Objects = map[string]ledgerEntry{}
	}
	if !u.upkeep.Due() && u.checksum() == u.ledger.Checksum {
		return
	}
	for name, entry := range u.ledger.Objects {
		u.ledger.Objects[name] = ledgerEntry{Table: entry.Table}
	}
}

func (u *update) saveLedger() {
	u.ledger.Checksum = u.checksum()
	text, _ := json.Marshal(u.ledger) // texts always encode
	u.bench.SetSetting(ledgerKey, string(text))
}

func (u *update) checksum() (sum string) {
	scans := []string{"SELECT 0::UBIGINT AS h"}
	for _, table := range describedTables {
		if u.isOurs(table) {
			scans = append(scans, "SELECT hash(t) FROM "+u.bench.Name(schemaName, table.Name)+" t")
		}
	}
	u.bench.One("SELECT sum(h)::VARCHAR FROM ("+strings.Join(scans, " UNION ALL ")+")", &sum)
	return sum
}

// rowsOf returns nil for a stream that has no describe or no table. Rows are
// made for one object at a time, as those of a thousand would take much memory.
func (u *update) rowsOf(stream *engine.Stream) *objectRows {
	table := u.bench.Table(stream.Naming.Table)
	if stream.Object() == nil || table == nil {
		return nil
	}
	return rowsOf(stream.Object(), table)
}

func (u *update) staleStreams() (stale []*engine.Stream) {
	for _, stream := range u.run.Streams {
		noted := u.ledger.Objects[strings.ToLower(stream.Name)].Digest
		if rows := u.rowsOf(stream); rows != nil && (noted == "" || rows.digest() != noted) {
			stale = append(stale, stream)
		}
	}
	return stale
}

// goneObjects lists those that no longer have their table.
func (u *update) goneObjects() []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(u.ledger.Objects)), func(name string) bool {
		return u.bench.Table(u.ledger.Objects[name].Table) != nil
	})
}

func (u *update) rewrite(stale []*engine.Stream, gone []string) {
	leaving := slices.Clone(gone)
	var trusted []string
	for _, stream := range stale {
		name := strings.ToLower(stream.Name)
		leaving = append(leaving, name)
		if u.ledger.Objects[name].Digest != "" {
			trusted = append(trusted, name)
		}
	}
	before := u.storedFields(trusted)
	for _, table := range describedTables {
		if u.isOurs(table) {
			u.bench.Exec("DELETE FROM "+u.bench.Name(schemaName, table.Name)+" WHERE "+objectIsListed, strings.Join(leaving, ","))
		}
	}
	for _, name := range gone {
		delete(u.ledger.Objects, name)
	}
	u.insertRows(stale, before)
}

// objectIsListed takes API names in lower case, with commas between them.
const objectIsListed = "lower(object) IN (SELECT unnest(string_split(?, ',')))"

// storedFields returns the names and types of the objects' fields.
func (u *update) storedFields(objects []string) map[string][]fieldRow {
	fields := map[string][]fieldRow{}
	if len(objects) == 0 || !u.isOurs(fieldsTable) {
		return fields
	}
	var row fieldRow
	query := "SELECT object, field, type FROM " + u.bench.Name(schemaName, fieldsTable.Name) + " WHERE " + objectIsListed
	u.bench.Each(query, []any{&row.Object, &row.Field, &row.Type}, func() {
		name := strings.ToLower(row.Object)
		fields[name] = append(fields[name], row)
	}, strings.Join(objects, ","))
	return fields
}

func (u *update) insertRows(streams []*engine.Stream, before map[string][]fieldRow) {
	into := map[string]*store.Inserter{}
	for _, table := range allTables {
		into[table.Name] = u.bench.Inserter(table)
	}
	now := time.Now().UTC().Truncate(time.Microsecond)
	for _, stream := range streams {
		name := strings.ToLower(stream.Name)
		rows := u.rowsOf(stream)
		store.Insert(into[objectsTable.Name], rows.Object)
		store.Insert(into[fieldsTable.Name], rows.Fields...)
		store.Insert(into[picklistValuesTable.Name], rows.Picklists...)
		store.Insert(into[relationshipsTable.Name], rows.Relationships...)
		store.Insert(into[recordTypesTable.Name], rows.RecordTypes...)
		if before[name] != nil {
			store.Insert(into[changesTable.Name], changesBetween(before[name], rows.Fields, now)...)
		}
		u.ledger.Objects[name] = ledgerEntry{Table: rows.Object.Table, Digest: rows.digest()}
	}
	for _, table := range allTables {
		into[table.Name].Flush()
	}
}
