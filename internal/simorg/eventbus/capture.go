package eventbus

import (
	"slices"

	"source-salesforce/internal/simorg"
)

// maxEventBytes is the size past which an event becomes a gap event.
const maxEventBytes = 1 << 20

// Shape is how the changes of a transaction are reported.
type Shape int

const (
	// Merged joins identical changes into one event with many Ids.
	Merged Shape = iota
	// Gap sends GAP_ events, with Ids and no data.
	Gap
	// Overflow sends one GAP_OVERFLOW for each object.
	Overflow
	// Wildcard sends one update for each object, with an Id like 001*.
	Wildcard
	// Silent sends nothing.
	Silent
)

// Transact runs writes, and publishes the changes that the org makes meanwhile
// as one transaction of the given shape. Any other write is one event at once.
func (b *Bus) Transact(shape Shape, writes func()) {
	b.transacting.Lock()
	defer b.transacting.Unlock()
	var held []event
	b.update(func() { b.held = &held })
	defer b.update(func() {
		b.held = nil
		if shape == Silent {
			b.counters.Withheld += len(held)
			return
		}
		b.commit(reshape(shape, held))
	})
	writes()
}

// capture turns one of the org's writes into an event.
func (b *Bus) capture(change simorg.Change) {
	access := locked(b, func() Access { return b.topicOf(change.Object).access })
	if access != Enabled && access != Forbidden {
		return
	}
	schema := b.schemaOf(change.Object)
	values, _ := b.org.Row(change.Object, change.ID)
	e := event{object: change.Object, schemaID: schema.id, ids: []string{change.ID}, at: change.At, columns: len(schema.columns)}
	carries := func(simorg.Field) bool { return true }
	switch change.Kind {
	case simorg.Created:
		e.changeType = "CREATE"
	case simorg.Undeleted:
		e.changeType = "UNDELETE"
	case simorg.Deleted:
		e.changeType, values = "DELETE", nil
	case simorg.Updated:
		e.changeType = "UPDATE"
		carries = func(f simorg.Field) bool {
			return f.Name == "LastModifiedDate" || slices.Contains(change.Fields, f.Name)
		}
		e.changed = bitmaps(schema.columns, carries)
		e.nulled = bitmaps(schema.columns, func(f simorg.Field) bool { return carries(f) && values[f.Name] == "" })
	default:
		return
	}
	if e.body = encodeBody(schema.columns, values, carries); len(e.body) > maxEventBytes {
		e = e.asGap("GAP_" + e.changeType)
	}
	b.update(func() {
		if b.held != nil {
			*b.held = append(*b.held, e)
		} else {
			b.commit([]event{e})
		}
	})
}

// reshape joins only neighbours, so that each record's changes keep their order.
func reshape(shape Shape, events []event) (shaped []event) {
	seen := map[string]bool{}
	for _, e := range events {
		if (shape == Overflow || shape == Wildcard) && seen[e.object] {
			continue
		}
		seen[e.object] = true
		switch shape {
		case Overflow:
			e = e.asGap("GAP_OVERFLOW")
			e.ids = []string{"000000000000000AAA"}
		case Wildcard:
			e = e.asGap("UPDATE")
			e.ids = []string{e.ids[0][:3] + "*"}
		case Gap:
			if gap := "GAP_" + e.changeType; slices.Contains(changeTypes, gap) {
				e = e.asGap(gap)
			}
		case Merged, Silent:
		}
		if last := len(shaped) - 1; last >= 0 && shaped[last].sameChange(e) {
			shaped[last].ids = append(shaped[last].ids, e.ids...)
		} else {
			shaped = append(shaped, e)
		}
	}
	return shaped
}

func (e event) sameChange(other event) bool {
	return e.schemaID == other.schemaID && e.changeType == other.changeType &&
		slices.Equal(e.body, other.body) && slices.Equal(e.changed, other.changed)
}

// commit publishes a transaction's events. The caller holds the lock.
func (b *Bus) commit(events []event) {
	b.commits++
	for i, e := range events {
		b.store(e.object, e.schemaID, e.payload(b.commits, i+1), e.at)
		b.counters.Published[e.changeType]++
		if len(e.ids) > 1 {
			b.counters.Merged++
		}
		if id := e.ids[0]; id[len(id)-1] == '*' {
			b.counters.Wildcards++
		}
	}
}
