package store

import (
	"fmt"
	"strconv"
)

// DuckDB holds 2,048 rows of a row group in memory at once, whatever their
// size. So rows of megabytes are committed a few at a time, each commit making
// a row group of its own, and their tables are left out of compaction, which
// would merge those.
const (
	bulkyRowBytes = 32 << 10
	// bulkySurcharge is how many times over a bulky row counts against maxWaitingBytes again.
	bulkySurcharge = 3
	// bulkyTableBytes of bulky rows, over its life, make a table bulky.
	bulkyTableBytes = 64 << 20
	bulkyTopic      = "bulky_bytes"
)

// noteBulk adds to the table's count, within the caller's transaction.
func (l *load) noteBulk() {
	var bytes int64
	for _, g := range l.segments {
		bytes += g.bulkyBytes
	}
	if key := l.place.settingKey(bulkyTopic); bytes > 0 {
		before, _ := strconv.ParseInt(l.s.setting(key), 10, 64)
		l.s.setSetting(key, strconv.FormatInt(before+bytes, 10))
	}
}

// bulkyTables includes their histories and unfinished replacements.
func (s *session) bulkyTables() map[place]bool {
	var key string
	keys, tables := map[string]bool{}, map[place]bool{}
	s.each(fmt.Sprintf("SELECT key FROM %s WHERE starts_with(key, '%s:') AND TRY_CAST(value AS BIGINT) >= %d", settingsTable, bulkyTopic, bulkyTableBytes),
		[]any{&key}, func() { keys[key] = true })
	for p := range s.known().tables {
		if keys[place{p.schema, displayName(p)}.settingKey(bulkyTopic)] {
			tables[p], tables[p.beside("history")] = true, true
		}
	}
	return tables
}

// compactOthers stands in for DuckDB's compaction, which cannot leave a table
// out. It rewrites each of the store's tables that has over twice the row
// groups that it needs.
func (s *session) compactOthers(bulky map[place]bool) {
	for p := range s.known().tables {
		if bulky[p] || !s.mayCompact(p) {
			continue
		}
		var scattered bool
		s.one(fmt.Sprintf("SELECT count(DISTINCT row_group_id) > 2 + 2 * (SELECT count(*) FROM %s) // %d FROM pragma_storage_info(%s)",
			p, rowGroupRows, literal(p.String())), &scattered)
		if scattered {
			s.withRoom(func() {
				s.transaction(func() {
					s.execf("CREATE OR REPLACE TEMP TABLE %s AS FROM %s; DELETE FROM %[2]s; INSERT INTO %[2]s FROM %[1]s; DROP TABLE %[1]s", stage, p)
				})
			})
		}
	}
}
