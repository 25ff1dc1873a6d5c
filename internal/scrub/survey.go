package scrub

import (
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/privacy"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/store"
)

// task is what has to happen to one column of one table.
type task struct {
	subject *subject
	place   *store.Place
	column  store.OwnColumn
	field   string
	step    step
	// rows is the condition for those whose values it is about, and empty for the whole column.
	rows string
	// of names the field whose history those rows are.
	of string
	// fieldType says how a value is spelt before it is hashed.
	fieldType string
	// values counts those that it changes.
	values int64
	reason string
}

// survey finds the tasks, and brings a ledger up to what holds once they are done. It changes nothing in the file.
type survey struct {
	w      *store.Workbench
	ledger ledger
	// newRules is set unless the whole file has been held to today's.
	newRules bool
	tasks    []task
	// untyped names the columns that a rule on a type may fit, for all that is known.
	untyped []string
}

func (v *survey) add(s *subject) {
	fields := s.fields()
	for i := range fields {
		f := &fields[i]
		if !strings.EqualFold(f.column, "isdeleted") {
			v.addField(s, f, fields)
		}
	}
}

func (v *survey) addField(s *subject, f *field, all []field) {
	verdict := s.verdict(f)
	history := s.protection.History
	byRow := history != nil && slices.ContainsFunc(history.Values, func(value *salesforce.Field) bool { return value.Name == f.name })
	name := ledgerName(s.name, f.name)
	now := situation{want: verdict.Treatment, held: v.ledger.Hashes[name], key: s.protection.Policy().Fingerprint(), inRun: s.stream != nil, isRead: f.definition != ""}
	if now.held.Key == "" && s.storedAsToday(f) && (byRow || verdict.Treatment == privacy.Hashed) {
		// The field appeared in the middle of a run, which the ledger does not hear of.
		now.held = hashes{Key: now.key, SomeRows: verdict.Treatment == privacy.Kept}
	}
	whole, after := now.decide()
	byRow = byRow && whole != remove && whole != forget
	if byRow && verdict.Treatment == privacy.Kept && now.key != "" && (now.inRun || after.Key == "") {
		after = hashes{Key: now.key, SomeRows: true}
	}
	v.ledger.note(name, after)
	for i := range s.holding.Places {
		place := &s.holding.Places[i]
		column := place.Column(f.column)
		if column == nil {
			continue
		}
		t := task{subject: s, place: place, column: *column, field: f.name, step: whole, fieldType: f.fieldType, reason: verdict.Reason}
		switch {
		case byRow:
			v.addHistoryRows(t, now, all)
		case whole != leave:
			v.addColumn(t)
		case f.fieldType == "" && len(s.typeRules()) > 0:
			v.untyped = append(v.untyped, place.String()+"."+column.Name)
		}
	}
}

// addColumn keeps a task that finds no value too, as the file and the targets have the bytes of earlier ones.
func (v *survey) addColumn(t task) {
	v.w.One(fmt.Sprintf("SELECT count(*) FROM %s WHERE %s", t.place.SQL(), t.condition()), &t.values)
	if t.values > 0 || t.step != hashStrays {
		v.tasks = append(v.tasks, t)
	}
}

// addHistoryRows judges a column of old or new values by the field that each row is about.
func (v *survey) addHistoryRows(column task, now situation, all []field) {
	history := column.subject.protection.History
	changedField, told := textOf(column.place, history.Field, all)
	changedObject, _ := textOf(column.place, history.Object, all)
	if !told && !v.newRules {
		// The rows were judged as they arrived, by a field that has no column.
		return
	}
	hashesColumn := now.want == privacy.Hashed
	var object, name string
	var values, strays int64
	query := fmt.Sprintf("SELECT %s, %s, count(*), count(*) FILTER (NOT %s) FROM %s WHERE %s IS NOT NULL GROUP BY 1, 2 ORDER BY 1, 2",
		changedObject, changedField, isHash(column.column), column.place.SQL(), store.Ident(column.column.Name))
	v.w.Each(query, []any{&object, &name, &values, &strays}, func() {
		change := history.Row(object, name)
		t := column
		switch {
		case change.Protected():
			t.reason = change.Reason
			now.want = change.Treatment
		case hashesColumn:
			now.want = privacy.Hashed
		default:
			return
		}
		if !hashesColumn && rows.KindOfSalesforce(column.fieldType) != rows.Text {
			now.want = privacy.Blocked // Its column has no room for a hash.
		}
		t.step, _ = now.decide()
		t.rows = fmt.Sprintf("%s = %s AND %s = %s", changedObject, store.Literal(object), changedField, store.Literal(name))
		t.of = name
		t.fieldType = change.Type
		t.values = values
		if t.step == hashStrays {
			t.values = strays
		}
		if t.values > 0 {
			v.tasks = append(v.tasks, t)
		}
	})
}

// textOf returns the SQL for a field's value, which is empty text where the place has no column for it.
func textOf(place *store.Place, described *salesforce.Field, all []field) (sql string, stored bool) {
	for _, f := range all {
		if column := place.Column(f.column); described != nil && f.name == described.Name && column != nil {
			return fmt.Sprintf("coalesce(%s::VARCHAR, '')", store.Ident(column.Name)), true
		}
	}
	return "''", false
}

func isHash(column store.OwnColumn) string {
	return fmt.Sprintf("regexp_full_match(%s::VARCHAR, '[0-9a-f]{64}')", store.Ident(column.Name))
}

// condition picks the rows whose values the task changes.
func (t *task) condition() string {
	condition := store.Ident(t.column.Name) + " IS NOT NULL"
	if t.step == hashStrays {
		condition += " AND NOT " + isHash(t.column)
	}
	if t.rows != "" {
		condition += " AND " + t.rows
	}
	return condition
}
