package simorg

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	mutatorRows    = 30
	maxAddedFields = 12
	longestDelay   = 2 * time.Minute
)

// Mutator makes seeded random changes to objects of its own, for crash tests.
type Mutator struct {
	org     *Org
	mu      sync.Mutex
	dice    dice
	added   int
	pending []lateCommit // oldest first
}

type lateCommit struct {
	object, id string
	began      time.Time
	commit     func()
}

// NewMutator defines Alpha__c, Beta__c and Gamma__c, with mixed fields and 30 rows each.
func (o *Org) NewMutator(seed uint64) *Mutator {
	m := &Mutator{org: o, dice: dice(seed)}
	for _, name := range m.Objects() {
		o.Define(Object{Name: name, Fields: []Field{
			{Name: "Name", Length: 80}, {Name: "Count__c", Type: Int}, {Name: "Amount__c", Type: Currency, Precision: 10, Scale: 2},
			{Name: "Done__c", Type: Boolean}, {Name: "Due__c", Type: Date}, {Name: "Seen__c", Type: DateTime},
			{Name: "Notes__c", Type: TextArea, Length: 32_000},
		}})
		o.InsertMany(name, mutatorRows, func(int) Values { return m.values(name) })
	}
	return m
}

// Objects names the objects that the mutator changes.
func (*Mutator) Objects() []string { return []string{"Alpha__c", "Beta__c", "Gamma__c"} }

// Step advances the clock by up to 20 seconds and makes one change. A late change
// commits in the first step after two minutes, if not sooner. An added field has
// values in old rows, and a widened field keeps its values; neither moves a stamp.
func (m *Mutator) Step() Action {
	m.mu.Lock()
	defer m.mu.Unlock()
	o, d := m.org, &m.dice
	o.Advance(time.Duration(d.below(21)) * time.Second)
	for len(m.pending) > 0 && o.Now().Sub(m.pending[0].began) > longestDelay {
		m.commitOldest()
	}
	for {
		object := pick(d, m.Objects())
		what := pick(d, []string{
			"insert", "insert", "insert", "insert", "update", "update", "update", "update", "update", "delete", "delete",
			"undelete", "purge", "late insert", "late update", "late delete", "commit", "add field", "widen field",
		})
		if what == "commit" && len(m.pending) > 0 {
			return m.commitOldest()
		}
		if id := m.try(what, object); id != "" {
			return Action{what, object, id}
		}
	}
}

// Settle commits every late change. Call it before the last sync, and before advancing the clock yourself.
func (m *Mutator) Settle() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for len(m.pending) > 0 {
		m.commitOldest()
	}
}

func (m *Mutator) commitOldest() Action {
	late := m.pending[0]
	m.pending = m.pending[1:]
	late.commit()
	return Action{"commit", late.object, late.id}
}

// try returns what it changed, or nothing if the object offers no target.
func (m *Mutator) try(what, object string) (id string) {
	o := m.org
	on := func(ids []string, act func()) {
		// An open transaction locks its row.
		ids = slices.DeleteFunc(ids, func(id string) bool {
			return slices.ContainsFunc(m.pending, func(late lateCommit) bool { return late.id == id })
		})
		if len(ids) > 0 {
			id = pick(&m.dice, ids)
			act()
		}
	}
	later := func(commit func()) { m.pending = append(m.pending, lateCommit{object, id, o.Now(), commit}) }
	switch what {
	case "insert":
		id = o.Insert(object, m.values(object))
	case "update":
		on(o.LiveIDs(object), func() { o.Update(object, id, m.values(object)) })
	case "delete":
		on(o.LiveIDs(object), func() { o.Delete(object, id) })
	case "undelete":
		on(o.BinnedIDs(object), func() { o.Undelete(object, id) })
	case "purge":
		on(pick(&m.dice, [][]string{o.LiveIDs(object), o.BinnedIDs(object)}), func() { o.Purge(object, id) })
	case "late insert":
		var commit func()
		id, commit = o.InsertLate(object, m.values(object))
		later(commit)
	case "late update":
		on(o.LiveIDs(object), func() { later(o.UpdateLate(object, id, m.values(object))) })
	case "late delete":
		on(o.LiveIDs(object), func() { later(o.DeleteLate(object, id)) })
	case "add field":
		id = m.addField(object)
	case "widen field":
		id = m.widenField(object)
	}
	return id
}

// addField fills the field before the user can see it, as when access to an old field is granted.
func (m *Mutator) addField(object string) string {
	if m.added == maxAddedFields {
		return ""
	}
	m.added++
	f := Field{Name: fmt.Sprintf("Added_%d__c", m.added), Type: pick(&m.dice, []Type{String, Int, Currency, Date}), Hidden: true}
	m.org.AddField(object, f)
	for _, id := range m.org.LiveIDs(object) {
		m.org.UpdateSilently(object, id, Values{f.Name: m.value(f)})
	}
	m.org.HideField(object, f.Name, false)
	return f.Name
}

func (m *Mutator) widenField(object string) string {
	f := pick(&m.dice, m.org.Fields(object))
	switch {
	case f.Type == Int:
		f.Type = pick(&m.dice, []Type{Long, Double})
	case f.Type == Currency && f.Scale == 2:
		f.Precision, f.Scale = 18, 4
	case f.Type == String && isCustom(f.Name):
		f.Type, f.Length = TextArea, 32_000
	default:
		return ""
	}
	m.org.ChangeField(object, f.Name, func(old *Field) { *old = f })
	return f.Name
}

func (m *Mutator) values(object string) Values {
	values := Values{}
	for _, f := range m.org.Fields(object) {
		if isCustom(f.Name) || f.Name == "Name" {
			values[f.Name] = m.value(f)
		}
	}
	return values
}

func (m *Mutator) value(f Field) any {
	d := &m.dice
	if d.below(6) == 0 {
		return nil
	}
	switch f.Type {
	case Int:
		return d.below(2000) - 1000
	case Long:
		return d.below(1e15)
	case Double, Currency:
		return fmt.Sprintf("%d.%s", d.below(50_000_000), fmt.Sprint(10_000 + d.below(10_000))[1:1+max(f.Scale, 2)])
	case Boolean:
		return d.below(2) == 0
	case Date, DateTime:
		return time.Unix(int64(d.below(2e9)), 0).UTC()
	case TextArea:
		return d.text(20 + d.below(400))
	}
	return d.company()
}
