package store

import "source-salesforce/internal/rows"

// removalMask is the tombstoneMask of a tombstone that removes its row.
const removalMask = "r"

// isTombstone is the condition for a staged row that has either mask.
const isTombstone = "(coalesce(keep, '') IN ('" + tombstoneMask + "', '" + removalMask + "'))"

func isTombstoneMask(keep string) bool { return keep == tombstoneMask || keep == removalMask }

// applyTombstones marks the rows of tombstones, without reading their values. A purge is
// final, so it applies whatever the stored cursor, which may lie in the future.
func (l *load) applyTombstones(tombstones string) {
	s, table, now := l.s, l.target.fullName, l.s.nextSyncedAt()
	if s.rehearsalFindsNone("FROM %s o JOIN %s s ON %s WHERE o._deleted_at IS NULL", table, tombstones, l.sameKey("o", "s")) {
		return
	}
	marked := s.execf(`UPDATE %s o SET %s = 'true', _deleted_at = coalesce(s."at", %s), _deleted_by = s.why, _synced_at = %[3]s
		FROM %s s WHERE %s AND o._deleted_at IS NULL AND (s.why = '%s' OR %s)`,
		table, ident(l.layout.columns[l.flag].Name), now, tombstones, l.sameKey("o", "s"), rows.ByDeleteLog, l.notOlder())
	if marked == 0 {
		return
	}
	l.changes.Deleted += marked
	l.addVersions(now)
	if l.db.options.HardDelete {
		l.replaced += s.execf("DELETE FROM %s WHERE _synced_at = %s", table, now)
	} else {
		l.replaced += s.execf("DELETE FROM %s o USING %s s WHERE o._synced_at = %s AND s.keep = '%s' AND %s", table, tombstones, now, removalMask, l.sameKey("o", "s"))
	}
}
