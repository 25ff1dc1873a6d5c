package simorg

import (
	"maps"
	"slices"
	"time"
)

// ChangeKind says what happened to a row.
type ChangeKind int

// The kinds of change.
const (
	Created ChangeKind = iota
	Updated
	Deleted
	Undeleted
)

// Change is a committed change to a row.
type Change struct {
	Object string
	ID     string
	Kind   ChangeKind
	At     time.Time // of the commit
	Fields []string  // those given to an insert or update, sorted
}

// Watch calls a function after each change becomes visible, on the goroutine
// that made it and outside the org's lock. Silent edits, hiding, archiving and
// the removal of binned rows are not reported.
func (o *Org) Watch(watcher func(Change)) (stop func()) {
	defer o.lock()()
	key := o.nextSerial()
	o.watchers[key] = watcher
	return func() {
		defer o.lock()()
		delete(o.watchers, key)
	}
}

// commit runs an edit under the lock, and then tells the watchers.
func (o *Org) commit(object string, edit func(*table) []Change) {
	var watchers []func(Change)
	changes := func() []Change {
		defer o.lock()()
		watchers = slices.Collect(maps.Values(o.watchers))
		return edit(o.table(object))
	}()
	for _, change := range changes {
		for _, watcher := range watchers {
			watcher(change)
		}
	}
}

// editRows stores a new version of each row.
func (o *Org) editRows(object string, ids []string, edit func(*table, *record) []Change) {
	o.commit(object, func(t *table) (changes []Change) {
		for _, id := range ids {
			position, ok := t.find(id)
			if !ok || (t.at(position) != nil && t.at(position).gone) {
				misuse("%s has no row %s", t.Name, id)
			}
			r := t.draft(position)
			changes = append(changes, edit(t, r)...)
			t.put(position, r)
		}
		return changes
	})
}

func (o *Org) changed(t *table, r *record, kind ChangeKind, values Values) []Change {
	if len(o.watchers) == 0 {
		return nil
	}
	var fields []string
	for name := range values {
		fields = append(fields, t.mustColumn(name).Name)
	}
	slices.Sort(fields)
	return []Change{{Object: t.Name, ID: r.id, Kind: kind, At: o.Now(), Fields: fields}}
}

func (t *table) assign(r *record, values Values) {
	for name, value := range values {
		c := t.mustColumn(name)
		cell, err := c.encode(value)
		if err != nil {
			misuse("%s.%s: %v", t.Name, c.Name, err)
		}
		r.cells[c.slot] = cell
	}
}

func (t *table) restamp(r *record, at time.Time) {
	cell := dateTimeCell(at)
	t.setSystem(r, lastModifiedDate, cell)
	t.setSystem(r, systemModstamp, cell)
}

func (o *Org) newRecord(t *table, values Values) *record {
	r := &record{id: o.newRowID(t), cells: make([]string, t.slots)}
	now := o.Now()
	t.restamp(r, now)
	t.setSystem(r, createdDate, dateTimeCell(now))
	t.setSystem(r, "LoginTime", dateTimeCell(now))
	t.setSystem(r, idField, r.id)
	for _, name := range []string{createdBy, lastModifiedBy, "OwnerId"} {
		t.setSystem(r, name, UserID)
	}
	t.assign(r, values)
	if c := t.column(idField); c != nil {
		r.id = r.cells[c.slot]
	}
	if _, taken := t.find(r.id); taken {
		misuse("%s already has a row %s", t.Name, r.id)
	}
	if t.PlaceholderID {
		t.setSystem(r, idField, placeholderID)
	}
	return r
}

// Insert adds a row, stamped now, and returns its Id. Ids are not in the order of creation.
func (o *Org) Insert(object string, values Values) string {
	return o.InsertMany(object, 1, func(int) Values { return values })[0]
}

// InsertMany adds n rows in one transaction and returns their Ids. A nil function makes empty rows.
func (o *Org) InsertMany(object string, n int, values func(i int) Values) []string {
	rows, ids := make([]Values, n), make([]string, n)
	for i := 0; values != nil && i < n; i++ {
		rows[i] = values(i)
	}
	o.commit(object, func(t *table) (changes []Change) {
		for i, row := range rows {
			r := o.newRecord(t, row)
			t.put(t.size(), r)
			ids[i], changes = r.id, append(changes, o.changed(t, r, Created, row)...)
		}
		return changes
	})
	return ids
}

// Update changes a row and stamps it now, unless the values name the stamps.
func (o *Org) Update(object, id string, values Values) { o.updateAt(object, id, values, o.Now()) }

func (o *Org) updateAt(object, id string, values Values, at time.Time) {
	o.editRows(object, []string{id}, func(t *table, r *record) []Change {
		t.restamp(r, at)
		t.assign(r, values)
		return o.changed(t, r, Updated, values)
	})
}

// UpdateSilently changes values, such as a formula's, and moves no stamp.
func (o *Org) UpdateSilently(object, id string, values Values) {
	o.editRows(object, []string{id}, func(t *table, r *record) []Change {
		t.assign(r, values)
		return nil
	})
}

// Hide takes rows from the user, as lost sharing does. No stamp moves.
func (o *Org) Hide(object string, ids ...string) {
	o.editRows(object, ids, func(_ *table, r *record) []Change { r.hidden = true; return nil })
}

// Show gives hidden rows back. No stamp moves.
func (o *Org) Show(object string, ids ...string) {
	o.editRows(object, ids, func(_ *table, r *record) []Change { r.hidden = false; return nil })
}

// Archive leaves rows live, but visible only to queryAll. It sets IsArchived where there is one.
func (o *Org) Archive(object string, ids ...string) {
	o.editRows(object, ids, func(t *table, r *record) []Change {
		r.archived = true
		t.setSystem(r, "IsArchived", "true")
		return nil
	})
}
