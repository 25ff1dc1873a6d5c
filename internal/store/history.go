package store

import (
	"fmt"
	"slices"

	"source-salesforce/internal/rows"
)

// historyProgress says how far a history is known to agree with its table. The
// two part when the table is written with history off, or changed by the user.
type historyProgress uint8

const (
	historyUnchecked historyProgress = iota
	// historyCaughtUp means that every row of the table is its key's current version.
	historyCaughtUp
	// historyLevel means too that no other current version passes for a live row.
	historyLevel
)

func (l *load) historyProgress() historyProgress {
	return l.s.currentCatalog().history[l.fullName.folded()]
}

func (l *load) setHistoryProgress(progress historyProgress) {
	l.s.currentCatalog().history[l.fullName.folded()] = progress
}

// planHistory gives the history the table's columns and types.
func (l *load) planHistory() {
	p := l.fullName.inSchemaFor("history")
	stored := l.s.table(p)
	l.history = newShape(p)
	if stored != nil {
		l.history.comment = stored.comment
		l.history.addMissing(stored.columns)
	}
	for _, column := range l.target.columns {
		if kept := l.history.column(column.name); kept == nil {
			l.history.add(storedColumn{name: column.name, sqlType: column.sqlType})
		} else if kept.sqlType != column.sqlType {
			kept.sqlType = l.historyType(kept, column.sqlType)
		}
	}
	l.history.addMissing(validityColumns)
	if stored == nil || l.empty {
		l.setHistoryProgress(historyUnchecked)
	}
	if l.history.sameAs(stored) {
		l.registerHistory()
		return
	}
	// These are in the table already, so the history has lost them or was off when they came.
	var behind []storedColumn
	if table := l.s.table(l.fullName); stored != nil && table != nil {
		behind = slices.DeleteFunc(slices.Clone(l.target.columns), func(column storedColumn) bool {
			return stored.column(column.name) != nil || table.column(column.name) == nil
		})
	}
	l.reshapes = append(l.reshapes, func() {
		l.s.reshape(l.history)
		l.registerHistory()
		l.fillCurrentVersions(behind)
	})
}

// fillCurrentVersions copies columns from the table's rows to their versions.
func (l *load) fillCurrentVersions(columns []storedColumn) {
	if len(columns) == 0 {
		return
	}
	assignments := list(columns, func(_ int, column storedColumn) string { return ident(column.name) + " = t." + ident(column.name) })
	l.s.execf("UPDATE %s h SET %s FROM %s t WHERE %s AND h._valid_to IS NULL AND h._synced_at = t._synced_at",
		l.history.fullName, assignments, l.fullName, l.sameRow("t", "h"))
}

// historyType is the table's type, unless past versions hold values that it cannot.
func (l *load) historyType(kept *storedColumn, current sqlType) sqlType {
	if kept.sqlType.isNumber() && current.isNumber() {
		if past := l.s.measure(l.history.fullName, kept.name); !past.text && past.fits(current) {
			return current
		}
		return varchar
	}
	return widen(kept.sqlType, current, columnRequirements{}, nil)
}

// catchUpHistory adds the rows that were written while no history was kept.
func (l *load) catchUpHistory() {
	if l.history == nil {
		if len(l.segments) > 0 {
			l.setHistoryProgress(historyUnchecked)
		}
		return
	}
	if l.historyProgress() != historyUnchecked {
		return
	}
	l.setHistoryProgress(historyCaughtUp)
	behind := l.s.scratch(matches, `SELECT max(t.rowid) AS row_id FROM %s t ANTI JOIN (FROM %s WHERE _valid_to IS NULL) h
		ON %s AND h._synced_at = t._synced_at AND (h._deleted_at IS NULL) = (t._deleted_at IS NULL)
		WHERE t._synced_at IS NOT NULL AND %s IS NOT NULL GROUP BY %s`,
		l.fullName, l.history.fullName, l.sameRow("t", "h"), "t."+ident(l.table.Key[0]), l.keyColumns("t"))
	if behind > 0 {
		l.addVersionsFrom(fmt.Sprintf("(FROM %s WHERE rowid IN (FROM %s))", l.fullName, matches))
	}
}

// closeOrphanedVersions adds a deleted version for each row that left the table
// unseen by the history. It waits for the end of a read: until then a table that
// is being loaded again lacks rows that are still to come.
func (l *load) closeOrphanedVersions() {
	if l.history == nil || l.tableVanished || l.historyProgress() == historyLevel {
		return
	}
	l.setHistoryProgress(historyLevel)
	s := l.s
	orphans := s.scratch(matches, `SELECT h.rowid AS row_id FROM %s h ANTI JOIN %s t ON %s WHERE h._valid_to IS NULL AND h._deleted_at IS NULL`,
		l.history.fullName, l.fullName, l.sameRow("t", "h"))
	if orphans == 0 {
		return
	}
	l.versioned = true
	now := s.nextSyncedAt()
	end := fmt.Sprintf("greatest(%s, _valid_from + INTERVAL 1 MICROSECOND)", now)
	s.execf(`INSERT INTO %s SELECT * REPLACE ('true' AS %s, %s AS _synced_at, %[3]s AS _deleted_at, %s AS _deleted_by, %s AS _valid_from)
		FROM %[1]s WHERE rowid IN (FROM %[6]s)`, l.history.fullName, ident(flagOf(&l.table.Table)), now, literal(string(rows.BySweep)), end, matches)
	s.execf("UPDATE %s SET _valid_to = %s WHERE rowid IN (FROM %s)", l.history.fullName, end, matches)
}

// addVersions adds the rows that were written at the given time.
func (l *load) addVersions(syncedAt string) {
	if l.history != nil {
		l.addVersionsFrom(fmt.Sprintf("(FROM %s WHERE _synced_at = %s)", l.fullName, syncedAt))
	}
}

// addVersionsFrom makes the source's rows the current versions. A version
// starts when the org says that the row changed or, where that is not after the
// start of the version before, when the change was seen.
func (l *load) addVersionsFrom(source string) {
	s, history := l.s, l.history.fullName
	l.versioned = true
	stamp := "NULL::TIMESTAMPTZ"
	if l.cursor >= 0 && l.target.column(l.table.Cursor).sqlType == timestampTZ {
		stamp = "t." + ident(l.table.Cursor)
	}
	s.execf(`CREATE OR REPLACE TEMP TABLE %s AS SELECT %s, h.rowid AS rowid,
			CASE WHEN h.rowid IS NULL THEN coalesce(greatest(t._deleted_at, %s), t._synced_at)
				WHEN greatest(t._deleted_at, %[3]s) > h._valid_from THEN greatest(t._deleted_at, %[3]s)
				ELSE greatest(t._synced_at, h._valid_from + INTERVAL 1 MICROSECOND) END AS _valid_from
		FROM %s t LEFT JOIN (SELECT rowid, %s, _valid_from FROM %s h WHERE _valid_to IS NULL) h ON %s`,
		newVersions, l.keyColumns("t"), stamp, source, l.keyColumns("h"), history, l.sameRow("t", "h"))
	s.execf("UPDATE %s h SET _valid_to = v._valid_from FROM %s v WHERE h.rowid = v.rowid", history, newVersions)
	s.execf("INSERT INTO %s (%s, _valid_from) SELECT %s, v._valid_from FROM %s t JOIN %s v ON %s", history,
		list(l.target.columns, func(_ int, column storedColumn) string { return ident(column.name) }),
		list(l.target.columns, func(_ int, column storedColumn) string {
			return convert("t."+ident(column.name), column.sqlType, l.history.column(column.name).sqlType)
		}), source, newVersions, l.sameRow("t", "v"))
}

func (l *load) keyColumns(table string) string {
	return list(l.table.Key, func(_ int, name string) string { return table + "." + ident(name) })
}

func (l *load) sameRow(a, b string) string {
	return joined(l.table.Key, " AND ", func(_ int, name string) string { return a + "." + ident(name) + " = " + b + "." + ident(name) })
}
