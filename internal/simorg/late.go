package simorg

import (
	"sync"
	"time"
)

// InsertLate stamps a row now, but shows it only once commit is called. Like the
// other late changes, it holds latestDateCovered back until then.
func (o *Org) InsertLate(object string, values Values) (id string, commit func()) {
	var position int
	o.commit(object, func(t *table) []Change {
		r := o.newRecord(t, values)
		r.gone = true
		id, position = r.id, t.size()
		t.put(position, r)
		return nil
	})
	return id, o.begin(func(time.Time) {
		o.commit(object, func(t *table) []Change {
			r := t.draft(position)
			r.gone = false
			t.put(position, r)
			return o.changed(t, r, Created, values)
		})
	})
}

// UpdateLate stamps an update now, but applies it only once commit is called.
func (o *Org) UpdateLate(object, id string, values Values) (commit func()) {
	return o.begin(func(at time.Time) { o.updateAt(object, id, values, at) })
}

// DeleteLate stamps a delete now, but applies it only once commit is called.
func (o *Org) DeleteLate(object, id string) (commit func()) {
	return o.begin(func(at time.Time) { o.deleteAt(object, []string{id}, at) })
}

func (o *Org) begin(apply func(at time.Time)) (commit func()) {
	defer o.lock()()
	key, at := o.nextSerial(), o.stamp()
	o.open[key] = at
	return sync.OnceFunc(func() {
		apply(at)
		defer o.lock()()
		delete(o.open, key)
	})
}
