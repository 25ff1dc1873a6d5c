package store

import "fmt"

// planHistory gives the history the table's columns and types.
func (l *load) planHistory() {
	p := l.place.beside("history")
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
		l.stream.historyCurrent = false
	}
	if !l.history.sameAs(stored) {
		l.reshapes = append(l.reshapes, func() { l.s.reshape(l.history) })
	}
}

// historyType is the table's type, unless past versions hold values that it cannot.
func (l *load) historyType(kept *storedColumn, current sqlType) sqlType {
	if kept.sqlType.isNumber() && current.isNumber() {
		if past := l.s.measure(l.history.place, kept.name); !past.text && past.fits(current) {
			return current
		}
		return varchar
	}
	return widen(kept.sqlType, current, columnRequirements{}, nil)
}

// catchUpHistory adds the rows that were written while no history was kept.
func (l *load) catchUpHistory() {
	behind := l.s.scratch(matches, `SELECT t.rowid AS row_id FROM %s t ANTI JOIN (FROM %s WHERE _valid_to IS NULL) h ON %s AND h._synced_at = t._synced_at`,
		l.place, l.history.place, l.sameRow("t", "h"))
	if behind > 0 {
		l.addVersionsFrom(fmt.Sprintf("(FROM %s WHERE rowid IN (FROM %s))", l.place, matches))
	}
}

// addVersions adds the rows that were written at the given time.
func (l *load) addVersions(syncedAt string) {
	if l.history != nil {
		l.addVersionsFrom(fmt.Sprintf("(FROM %s WHERE _synced_at = %s)", l.place, syncedAt))
	}
}

// addVersionsFrom makes the source's rows the current versions. A version
// starts when the org says that the row changed or, where that is not after the
// start of the version before, when the change was seen.
func (l *load) addVersionsFrom(source string) {
	s, history := l.s, l.history.place
	stamp := "NULL::TIMESTAMPTZ"
	if l.cursor >= 0 && l.target.column(l.table.Cursor).sqlType == timestampTZ {
		stamp = "t." + ident(l.table.Cursor)
	}
	keys := func(table string) string {
		return list(l.table.Key, func(_ int, name string) string { return table + "." + ident(name) })
	}
	s.execf(`CREATE OR REPLACE TEMP TABLE %s AS SELECT %s, h.rowid AS rowid,
			CASE WHEN h.rowid IS NULL THEN coalesce(greatest(t._deleted_at, %s), t._synced_at)
				WHEN greatest(t._deleted_at, %[3]s) > h._valid_from THEN greatest(t._deleted_at, %[3]s)
				ELSE greatest(t._synced_at, h._valid_from + INTERVAL 1 MICROSECOND) END AS _valid_from
		FROM %s t LEFT JOIN (SELECT rowid, %s, _valid_from FROM %s h WHERE _valid_to IS NULL) h ON %s`,
		newVersions, keys("t"), stamp, source, keys("h"), history, l.sameRow("t", "h"))
	s.execf("UPDATE %s h SET _valid_to = v._valid_from FROM %s v WHERE h.rowid = v.rowid", history, newVersions)
	s.execf("INSERT INTO %s (%s, _valid_from) SELECT %s, v._valid_from FROM %s t JOIN %s v ON %s", history,
		list(l.target.columns, func(_ int, column storedColumn) string { return ident(column.name) }),
		list(l.target.columns, func(_ int, column storedColumn) string {
			return convert("t."+ident(column.name), column.sqlType, l.history.column(column.name).sqlType)
		}), source, newVersions, l.sameRow("t", "v"))
}

func (l *load) sameRow(a, b string) string {
	return joined(l.table.Key, " AND ", func(_ int, name string) string { return a + "." + ident(name) + " = " + b + "." + ident(name) })
}
