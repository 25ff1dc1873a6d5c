package simorg

import (
	"maps"
	"slices"
	"sort"
	"strings"
	"time"
)

// record is one version of a row. It never changes once stored, so a Bulk job's
// snapshot is a copy of pointers.
type record struct {
	id       string
	cells    []string // by slot; empty is null
	revision int
	binnedAt time.Time // zero for a live row
	hidden   bool
	archived bool
	gone     bool // purged, or not committed yet
}

func (r *record) binned() bool { return !r.binnedAt.IsZero() }

// store holds rows by position. The first positions of a workload object are
// computed on demand, and take no memory until they are edited.
type store struct {
	generated  int
	generators []generator // by slot
	edited     map[int]*record
	stored     []*record
	object     string // its key in world
	world      *world
}

type generator struct {
	cell   func(position int) string
	sorted bool // never null, and never falls as the position rises
}

func (s *store) size() int { return s.generated + len(s.stored) }

// at gives nil for a generated row that was never edited.
func (s *store) at(position int) *record {
	if position < s.generated {
		return s.edited[position]
	}
	return s.stored[position-s.generated]
}

func (s *store) snapshot() *store {
	return &store{s.generated, s.generators, maps.Clone(s.edited), slices.Clone(s.stored), s.object, s.world}
}

func (s *store) row(position int) rowRef { return rowRef{s, position, s.at(position)} }

// rowRef reads a row, stored or generated.
type rowRef struct {
	store    *store
	position int
	record   *record
}

func (r rowRef) cell(c *column) string {
	var cell string
	if c.formula != nil {
		cell = r.compute(c)
	} else if r.record != nil && c.slot < len(r.record.cells) {
		cell = r.record.cells[c.slot]
	} else if r.record == nil && c.slot < len(r.store.generators) {
		cell = r.store.generators[c.slot].cell(r.position)
	}
	if cell == "" && c.class == classBool {
		return "false"
	}
	return cell
}

func (r rowRef) id() string {
	if r.record != nil {
		return r.record.id
	}
	return r.store.generators[0].cell(r.position)
}

// visible says whether query, or with all set queryAll, returns the row.
func (r rowRef) visible(all bool) bool {
	rec := r.record
	return rec == nil || (!rec.gone && !rec.hidden && (all || (!rec.binned() && !rec.archived)))
}

type table struct {
	Object
	store
	columns    []*column
	byName     map[string]*column
	slots      int
	positions  map[string]int // of stored rows, by Id
	deleteLog  map[string]time.Time
	hidden     bool
	rowBytes   int // of a generated row in CSV
	revision   int // of the schema
	schemaTime time.Time
	describe   []byte        // recorded, or rendered since the last change
	derive     func(*filter) // fills a metadata view for one query
	edits      int
	copied     *table // for frozen worlds, until the next change
}

func newTable(object Object, fields []Field) *table {
	t := &table{
		Object: object, byName: map[string]*column{},
		positions: map[string]int{}, deleteLog: map[string]time.Time{},
	}
	for _, f := range fields {
		t.addColumn(f)
	}
	return t
}

func (t *table) addColumn(f Field) {
	key := strings.ToLower(f.Name)
	if t.byName[key] != nil {
		misuse("%s already has a field %s", t.Name, f.Name)
	}
	c := newColumn(f, t.slots)
	t.slots++
	t.columns, t.byName[key] = append(t.columns, c), c
}

func (t *table) replaceColumn(old, with *column) {
	i := slices.Index(t.columns, old)
	delete(t.byName, strings.ToLower(old.Name))
	if with == nil {
		t.columns = slices.Delete(t.columns, i, i+1)
		return
	}
	t.columns[i], t.byName[strings.ToLower(with.Name)] = with, with
}

func (t *table) convert(from, to *column) {
	if from.slot < len(t.generators) {
		misuse("%s.%s is generated and keeps its type", t.Name, from.Name)
	}
	for position := range t.size() {
		if t.at(position) != nil {
			r := t.draft(position)
			r.cells[to.slot], _ = to.parse(from.canonical(t.row(position).cell(from)))
			t.put(position, r)
		}
	}
}

// column finds a field that the user can see.
func (t *table) column(name string) *column {
	if c := t.byName[strings.ToLower(name)]; c != nil && !c.Hidden {
		return c
	}
	return nil
}

func (t *table) mustColumn(name string) *column {
	c := t.byName[strings.ToLower(name)]
	if c == nil {
		misuse("%s has no field %q", t.Name, name)
	}
	return c
}

func (t *table) visibleColumns() []*column {
	return slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return c.Hidden })
}

// family is a field with its components, if it is a compound.
func (t *table) family(name string) []*column {
	head := t.mustColumn(name)
	return slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool {
		return c != head && (head.class != classCompound || c.Compound != head.Name)
	})
}

func (t *table) find(id string) (int, bool) {
	if position, ok := t.positions[id]; ok {
		return position, true
	}
	return sort.Find(t.generated, func(i int) int { return strings.Compare(id, t.generators[0].cell(i)) })
}

// draft copies a row for editing.
func (t *table) draft(position int) *record {
	row := t.row(position)
	r := record{id: row.id()}
	if row.record != nil {
		r = *row.record
	}
	r.cells = make([]string, t.slots)
	for _, c := range t.columns {
		if c.formula == nil {
			r.cells[c.slot] = row.cell(c)
		}
	}
	return &r
}

func (t *table) put(position int, r *record) {
	r.revision++
	t.edits++
	t.copied = nil
	switch {
	case position < t.generated:
		t.edited[position] = r
	case position == t.size():
		t.stored, t.positions[r.id] = append(t.stored, r), position
	default:
		t.stored[position-t.generated] = r
	}
}

// setSystem fills a system field, if the object has it.
func (t *table) setSystem(r *record, name, cell string) {
	if c := t.byName[strings.ToLower(name)]; c != nil {
		r.cells[c.slot] = cell
	}
}
