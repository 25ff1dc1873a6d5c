package scrub

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"source-salesforce/internal/privacy"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/store"
)

// apply does the tasks and saves the ledger, in one transaction.
func (v *survey) apply(policy *privacy.Policy) {
	w := v.w
	changed := v.changedFields()
	var holdings []store.Holding
	for s := range changed {
		holdings = append(holdings, s.holding)
	}
	var altered []store.Place
	for i := range v.tasks {
		if v.tasks[i].alters() {
			altered = append(altered, *v.tasks[i].place)
		}
	}
	hash := w.TextFunction(typedHasher(policy))
	w.SetAsideIndexes(altered)
	w.Purge(holdings, func() {
		done := map[string]bool{}
		for i := range v.tasks {
			t := &v.tasks[i]
			if column := t.place.SQL() + t.column.Name; t.alters() && !done[column] {
				done[column] = true
				t.alter(w)
			}
		}
		for i := range v.tasks {
			v.tasks[i].update(w, hash)
		}
		for s, fields := range changed {
			if s.holding.Stream != "" {
				w.ReplaceState(&s.holding, s.state.WithoutFields(fields).JSON())
			}
		}
		v.ledger.save(w)
	})
}

// changedFields lists the fields that the tasks change, by their objects.
func (v *survey) changedFields() map[*subject][]string {
	changed := map[*subject][]string{}
	for i := range v.tasks {
		t := &v.tasks[i]
		changed[t.subject] = append(changed[t.subject], t.field)
	}
	return changed
}

func (t *task) hashes() bool { return t.step == hashAll || t.step == hashStrays }

// alters reports whether the task changes the column itself, rather than only values.
func (t *task) alters() bool {
	if t.hashes() {
		return t.column.Type != "VARCHAR"
	}
	return t.rows == ""
}

func (t *task) alter(w *store.Workbench) {
	switch {
	case t.hashes():
		w.MakeText(t.place, t.column)
	case t.step == remove:
		w.DropColumn(t.place, t.column.Name)
	default:
		w.EmptyColumn(t.place, t.declared())
	}
}

// declared is the column as the run's rows have it, or text if they lack it.
func (t *task) declared() rows.Column {
	columns := t.subject.stream.Table().Columns
	if i := slices.IndexFunc(columns, func(column rows.Column) bool { return strings.EqualFold(column.Name, t.column.Name) }); i >= 0 {
		return columns[i]
	}
	return rows.Column{Name: t.column.Name, Kind: rows.Text}
}

// update calls typedHasher by the name hash.
func (t *task) update(w *store.Workbench, hash string) {
	column := store.Ident(t.column.Name)
	value := "NULL"
	switch {
	case t.hashes():
		value = fmt.Sprintf("%s(%s || %s)", hash, store.Literal(t.fieldType+":"), column)
	case t.alters():
		return
	}
	w.Exec(fmt.Sprintf("UPDATE %s SET %s = %s WHERE %s", t.place.SQL(), column, value, t.condition()))
}

// typedHasher returns the function from TYPE:VALUE to the hash that the value gets when it arrives from the org.
func typedHasher(policy *privacy.Policy) func(string) string {
	var mu sync.Mutex
	var batch rows.Batch
	hasher := policy.NewHasher()
	return func(typed string) string {
		fieldType, value, _ := strings.Cut(typed, ":")
		mu.Lock()
		defer mu.Unlock()
		batch.Buf = batch.Buf[:0]
		cell := batch.Canonical(rows.KindOfSalesforce(fieldType), batch.Store([]byte(value)))
		return string(hasher.Append(nil, fieldType, batch.Text(cell)))
	}
}
