package erase

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/store"
)

const (
	// erasedTable, among the file's bookkeeping, has the object and the Id of each erased record.
	erasedTable = "erased"
	// dueKey lists the objects with Ids that are noted, but whose rows are yet to be removed.
	dueKey = "erase_due"
)

// Rows counts the rows of erased records in one table.
type Rows struct {
	Table string `json:"table"`
	Rows  int64  `json:"rows"`
}

// stored is the erased records and their rows, as the file has them.
type stored struct{ *store.Workbench }

func (s stored) table() string { return s.Name(store.ReservedPrefix, erasedTable) }

// count is the number of erased records.
func (s stored) count() (count int64) {
	if s.HasTable(store.ReservedPrefix, erasedTable) {
		s.One("SELECT count(*) FROM "+s.table(), &count)
	}
	return count
}

// objects returns the lowercase names of those that have erased records.
func (s stored) objects() (names []string) {
	if s.HasTable(store.ReservedPrefix, erasedTable) {
		var name string
		s.Each("SELECT DISTINCT lower(object) FROM "+s.table()+" ORDER BY 1", []any{&name}, func() { names = append(names, name) })
	}
	return names
}

func (s stored) list() *list {
	erased := &list{objects: s.objects(), ids: map[[shortLength]byte]bool{}}
	var id []byte
	s.Each(fmt.Sprintf("SELECT id FROM %s WHERE strlen(id) >= %d", s.table(), shortLength), []any{&id}, func() { erased.ids[[shortLength]byte(id)] = true })
	return erased
}

func (s stored) due() []string { return strings.Fields(s.Setting(dueKey)) }

// note durably adds the Ids that are new. From then on any writer finishes the erase.
func (s stored) note(object string, ids []string) {
	s.Define(func() {
		s.MakeBookkeeping(erasedTable, store.OwnColumn{Name: "object", Type: "VARCHAR"}, store.OwnColumn{Name: "id", Type: "VARCHAR"})
		added := s.Exec(fmt.Sprintf("INSERT INTO %s SELECT ?, id FROM (SELECT unnest(?::VARCHAR[]) AS id) given ANTI JOIN %[1]s USING (id)", s.table()), object, ids)
		if added > 0 {
			s.SetSetting(dueKey, strings.Join(append(s.due(), strings.ToLower(object)), " "))
		}
	})
}

// objectOf takes the table's name where the file has no state, as for one that write made.
func objectOf(h *store.Holding) string { return cmp.Or(h.Stream, h.Table) }

// stateOf is zero for a state that is another program's, or damaged.
func stateOf(h *store.Holding) plan.State {
	state, _ := plan.Parse(h.State)
	return state
}

// columnsOf returns the SQL for those of the fields that the place has a column for.
func columnsOf(place *store.Place, naming plan.Naming, fields []string) (columns []string) {
	for _, field := range fields {
		name := field
		for named, column := range naming.Columns {
			if strings.EqualFold(named, field) {
				name = column
			}
		}
		if column := place.Column(name); column != nil {
			columns = append(columns, store.Ident(column.Name)+"::VARCHAR")
		}
	}
	return columns
}

// hiding is a table in which rows of erased records may be.
type hiding struct {
	place *store.Place
	// condition picks those rows.
	condition string
}

func (s stored) hidings(h *store.Holding, objects []string) (all []hiding) {
	naming := stateOf(h).Naming
	for i := range h.Places {
		var conditions []string
		for _, column := range columnsOf(&h.Places[i], naming, links(objectOf(h), objects)) {
			conditions = append(conditions, fmt.Sprintf("left(%s, %d) IN (SELECT left(id, %[2]d) FROM %s)", column, shortLength, s.table()))
		}
		if len(conditions) > 0 {
			all = append(all, hiding{place: &h.Places[i], condition: strings.Join(conditions, " OR ")})
		}
	}
	return all
}

// affected returns the holdings that have, or once had, rows of the objects' records.
func affected(holdings []store.Holding, objects []string) []store.Holding {
	return slices.DeleteFunc(slices.Clone(holdings), func(h store.Holding) bool { return len(links(objectOf(&h), objects)) == 0 })
}

// find counts the rows of erased records, and returns the holdings that have any.
func (s stored) find() (found []Rows, within []store.Holding) {
	objects := s.objects()
	if len(objects) == 0 {
		return nil, nil
	}
	for _, h := range affected(s.Holdings(), objects) {
		before := len(found)
		for _, in := range s.hidings(&h, objects) {
			var count int64
			s.One(fmt.Sprintf("SELECT count(*) FROM %s WHERE %s", in.place.SQL(), in.condition), &count)
			if count > 0 {
				found = append(found, Rows{Table: in.place.String(), Rows: count})
			}
		}
		if len(found) > before {
			within = append(within, h)
		}
	}
	return found, within
}

// remove takes out the rows of all erased records. An object that is due is purged even if
// none is found, since the file and the targets keep the bytes of rows that left them earlier.
func (s stored) remove() (removed []Rows) {
	removed, holdings := s.find()
	if due := s.due(); len(due) > 0 {
		for _, h := range affected(s.Holdings(), due) {
			if !slices.ContainsFunc(holdings, func(other store.Holding) bool { return other.Schema == h.Schema && other.Table == h.Table }) {
				holdings = append(holdings, h)
			}
		}
	} else if len(holdings) == 0 {
		return nil
	}
	objects := s.objects()
	s.Purge(holdings, func() {
		for i := range holdings {
			for _, in := range s.hidings(&holdings[i], objects) {
				s.Exec(fmt.Sprintf("DELETE FROM %s WHERE %s", in.place.SQL(), in.condition))
			}
		}
		s.SetSetting(dueKey, "")
	})
	return removed
}
