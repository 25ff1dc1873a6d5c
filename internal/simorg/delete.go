package simorg

import "time"

type binEntry struct {
	table *table
	id    string
	at    time.Time
}

// Delete moves rows to the recycle bin for 15 days, restamps them and logs them for getDeleted.
func (o *Org) Delete(object string, ids ...string) { o.deleteAt(object, ids, o.stamp()) }

func (o *Org) deleteAt(object string, ids []string, at time.Time) {
	o.editRows(object, ids, func(t *table, r *record) []Change {
		if r.binned() {
			misuse("%s %s is deleted already", t.Name, r.id)
		}
		r.binnedAt, r.gone, t.deleteLog[r.id] = at, t.byName["isdeleted"] == nil, at
		t.setSystem(r, isDeleted, "true")
		if !o.settings.DeleteKeepsStamp {
			t.restamp(r, at)
		}
		o.bin = append(o.bin, binEntry{t, r.id, at})
		return o.changed(t, r, Deleted, nil)
	})
}

// Undelete restores rows from the recycle bin, restamps them and takes them out of the delete log.
func (o *Org) Undelete(object string, ids ...string) {
	o.editRows(object, ids, func(t *table, r *record) []Change {
		if !r.binned() {
			misuse("%s %s is not in the recycle bin", t.Name, r.id)
		}
		r.binnedAt = time.Time{}
		delete(t.deleteLog, r.id)
		t.setSystem(r, isDeleted, "false")
		if !o.settings.DeleteKeepsStamp {
			t.restamp(r, o.Now())
		}
		return o.changed(t, r, Undeleted, nil)
	})
}

// Purge removes live or binned rows for good, so that only getDeleted shows
// them. A binned row keeps the log entry of its delete.
func (o *Org) Purge(object string, ids ...string) {
	o.editRows(object, ids, func(t *table, r *record) []Change {
		if r.gone = true; r.binned() {
			return nil
		}
		t.deleteLog[r.id] = o.stamp()
		return o.changed(t, r, Deleted, nil)
	})
}

// Vanish removes live or binned rows and leaves no log entry. Watchers still hear of a live one.
func (o *Org) Vanish(object string, ids ...string) {
	o.editRows(object, ids, func(t *table, r *record) []Change {
		delete(t.deleteLog, r.id)
		if r.gone = true; r.binned() {
			return nil
		}
		return o.changed(t, r, Deleted, nil)
	})
}

// TrimDeleteLog empties every delete log and moves earliestDateAvailable to now.
func (o *Org) TrimDeleteLog() {
	defer o.lock()()
	o.logStart = o.Now()
	for _, t := range o.tables {
		clear(t.deleteLog)
	}
}

func (o *Org) expireBin() {
	for len(o.bin) > 0 && o.Now().Sub(o.bin[0].at) > binLife {
		entry := o.bin[0]
		o.bin = o.bin[1:]
		position, _ := entry.table.find(entry.id)
		if r := entry.table.draft(position); r.binnedAt.Equal(entry.at) {
			r.gone = true
			entry.table.put(position, r)
		}
	}
}
