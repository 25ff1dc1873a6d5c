package privacy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// History is what the rules do to the rows of a field history object, each of
// which holds the old and the new value of one field of another object.
type History struct {
	// Field is the field that names the changed one. It is nil if the user cannot see it.
	Field *salesforce.Field
	// Object is the field that names the changed row's object. Only an archive of many objects' histories has one.
	Object *salesforce.Field
	// Values is OldValue and NewValue, or the fields that stand for them.
	Values []*salesforce.Field

	policy *Policy
	// tracked holds the objects whose changes the rows may be, by name in lower case.
	tracked map[string]*tracked
}

// tracked is an object whose fields have a history.
type tracked struct {
	name string
	// changes is keyed by the values of History.Field, in lower case. It is nil for an object that has no describe.
	changes map[string]Change
}

// Change is the verdict on the values in the history rows of one field. Those
// of a blocked field are null, and those of a hashed one have the field's own hashes.
type Change struct {
	Verdict
	// Type is that of the changed field, where it is known.
	Type string
	// field is its name, as Object.Field.
	field string
}

// Row judges a history row by the values of its Object and Field, in any letter
// case. object is empty where the history has no such field.
func (h *History) Row(object, field string) Change {
	if h.Object != nil && object != "" {
		return h.change(cmp.Or(h.tracked[strings.ToLower(object)], &tracked{name: object}), field)
	}
	strictest := Change{Verdict: kept}
	for _, name := range slices.Sorted(maps.Keys(h.tracked)) {
		if change := h.change(h.tracked[name], field); change.Treatment == Blocked || !strictest.Protected() {
			strictest = change
		}
	}
	return strictest
}

// Protected maps each described field whose history is protected, as Object.Field, to its verdict.
func (h *History) Protected() map[string]Verdict {
	protected := map[string]Verdict{}
	for _, object := range h.tracked {
		for _, change := range object.changes {
			if change.Protected() {
				protected[change.field] = change.Verdict
			}
		}
	}
	return protected
}

func (h *History) change(object *tracked, field string) Change {
	if change, described := object.changes[strings.ToLower(field)]; described {
		return change
	}
	// The field is gone or hidden, or the row notes an event, such as created.
	verdict := h.policy.ByName(object.name, field)
	if !verdict.Protected() && strings.EqualFold(object.name, "Account") {
		verdict = h.policy.ByName("Contact", field) // A person account's history may name its contact's fields.
	}
	rules := h.policy.rulesOf(object.name)
	switch {
	case verdict.Protected():
		// Without the field's type, its hash might not be the one that it had.
		verdict.Treatment = Blocked
	case len(rules) > 0 && (field == "" || rules.goByType(config.BlockFields, config.HashFields, config.AllowFields)):
		verdict = Verdict{Treatment: Blocked, Reason: "its field is not described, and so may be protected"}
	}
	return Change{Verdict: verdict}
}

// historyOf returns nil unless the object is a field history of which the rules may protect a row.
func (t *tracer) historyOf(o *object) *History {
	h := &History{policy: t.policy, Field: cmp.Or(o.field("Field"), o.field("FieldName")), Object: o.field("FieldHistoryType"), tracked: map[string]*tracked{}}
	for i := range o.describe.Fields {
		field := &o.describe.Fields[i]
		name := strings.ToLower(field.Name)
		if (strings.HasPrefix(name, "oldvalue") || strings.HasPrefix(name, "newvalue")) && !isCustom(name) {
			h.Values = append(h.Values, field)
		}
	}
	if len(h.Values) == 0 {
		return nil
	}
	names := t.trackedBy(o)
	hasRules := h.Object != nil
	for _, name := range names {
		parent := t.object(name)
		h.tracked[strings.ToLower(name)] = &tracked{name: parent.name, changes: t.changesOf(parent)}
		hasRules = hasRules || len(parent.rules) > 0
	}
	if !hasRules && len(h.Protected()) == 0 {
		return nil
	}
	return h
}

// trackedBy names the objects whose changes a history object may hold.
func (t *tracer) trackedBy(history *object) []string {
	if stem, found := cutSuffixFold(history.name, "__History"); found {
		if t.known.has(stem+"__c") || !t.known.has(stem+"__ka") {
			return []string{stem + "__c"}
		}
		return []string{stem + "__ka", stem + "__kav"}
	}
	if strings.EqualFold(history.name, "ActivityFieldHistory") {
		return []string{"Task", "Event"}
	}
	for _, suffix := range []string{"FieldHistory", "History"} {
		if stem, found := cutSuffixFold(history.name, suffix); found && t.known.has(stem) {
			return []string{stem}
		}
	}
	if parent := history.field("ParentId"); parent != nil && len(parent.ReferenceTo) == 1 && history.field("FieldHistoryType") == nil {
		return parent.ReferenceTo
	}
	// It may hold the changes of any object that has a history, or that a rule names.
	var names []string
	for _, name := range t.known.names {
		stem, _ := cutSuffixFold(name, "c")
		hasHistory := t.known.has(name+"History") || t.known.has(name+"FieldHistory") || isCustom(name) && t.known.has(stem+"History")
		rules := t.policy.rulesOf(name)
		if hasHistory && len(rules) > 0 || slices.ContainsFunc(rules, config.Rule.NamesObject) || containsFold([]string{"Account", "Contact"}, name) {
			names = append(names, name)
		}
	}
	return names
}

// changesOf judges the history of each field of an object, under every name that a row may give it.
func (t *tracer) changesOf(o *object) map[string]Change {
	if o.describe == nil {
		return nil
	}
	changes := map[string]Change{}
	for i := range o.describe.Fields {
		field := &o.describe.Fields[i]
		change := Change{Verdict: t.judge(node{object: o.name, field: field.Name}), Type: field.Type, field: qualified(o, field.Name)}
		if !change.Protected() {
			change.Verdict = t.judgeNamesOf(field)
		}
		changes[strings.ToLower(field.Name)] = change
		// A standard lookup goes by its name without Id.
		stem, _ := cutSuffixFold(field.Name, "Id")
		for _, alias := range append([]string{stem}, historyAliases[field.Name]...) {
			if alias != "" && o.field(alias) == nil {
				changes[strings.ToLower(alias)] = change
			}
		}
	}
	return changes
}

// historyAliases holds the further names under which history rows show a field's values.
var historyAliases = map[string][]string{
	"Name":    {"TextName"},
	"OwnerId": {"ownerAccepted", "ownerAssignment", "ownerEscalated"},
}

// judgeNamesOf judges the history of a lookup, which has the names of the old and the new parent beside their Ids.
func (t *tracer) judgeNamesOf(lookup *salesforce.Field) Verdict {
	for _, name := range lookup.ReferenceTo {
		if len(t.policy.rulesOf(name)) == 0 && !containsFold([]string{"Account", "Contact"}, name) {
			continue
		}
		parent := t.object(name)
		if verdict := t.judge(node{object: name, field: "Name"}); verdict.Protected() && (parent.describe == nil || parent.field("Name") != nil) {
			verdict.Treatment = Blocked
			verdict.Follows = qualified(parent, "Name")
			verdict.Reason = fmt.Sprintf("its history shows %s, which is protected because %s", verdict.Follows, verdict.Reason)
			return verdict
		}
	}
	return kept
}

// definition changes whenever the treatment of any row may have.
func (h *History) definition() string {
	var lines []string
	hashes := false
	for name, object := range h.tracked {
		for field, change := range object.changes {
			if change.Protected() {
				lines = append(lines, fmt.Sprint(name, ".", field, " ", change.Treatment, " ", change.Type))
			}
			hashes = hashes || change.Treatment == Hashed
		}
	}
	// The rules themselves judge the fields that have no describe.
	for _, rule := range h.policy.rules {
		if h.Object != nil || slices.ContainsFunc(slices.Collect(maps.Keys(h.tracked)), rule.FitsObject) {
			lines = append(lines, strings.ToLower(rule.String()))
		}
	}
	if hashes {
		lines = append(lines, h.policy.Fingerprint())
	}
	slices.Sort(lines)
	return fmt.Sprintf("rows:%.8x", sha256.Sum256([]byte(strings.Join(slices.Compact(lines), "\n"))))
}

// historyMask protects one of a History's Values.
type historyMask struct {
	history *History
	field   *salesforce.Field
	// hashAll is set when a rule hashes the column itself.
	hashAll bool
}

func (m historyMask) Inputs() []*salesforce.Field {
	if m.history.Object == nil {
		return []*salesforce.Field{m.history.Field}
	}
	return []*salesforce.Field{m.history.Field, m.history.Object}
}

func (m historyMask) Definition() string {
	if m.hashAll {
		return hashMask{m.history.policy, m.field}.Definition() + ":" + m.history.definition()
	}
	return m.history.definition()
}

// maxRemembered bounds the verdicts that a read keeps, whatever the org sends.
const maxRemembered = 10_000

func (m historyMask) NewRewrite() schema.Rewrite {
	hasher := m.history.policy.NewHasher()
	remembered := map[string]Change{}
	var key []byte
	return func(b *rows.Batch, value rows.Cell, inputs []rows.Cell) rows.Cell {
		field := b.Text(inputs[0])
		var object []byte
		if len(inputs) > 1 {
			object = b.Text(inputs[1])
		}
		key = append(append(append(key[:0], object...), '.'), field...)
		change, found := remembered[string(key)]
		if !found {
			change = m.history.Row(string(object), string(field))
			if len(remembered) < maxRemembered {
				remembered[string(key)] = change
			}
		}
		switch {
		case change.Treatment == Kept && !m.hashAll:
			return value
		case change.Treatment == Blocked, m.field.Kind() != rows.Text && !m.hashAll:
			return rows.Null
		}
		// A history row has no type of its own, so it may spell 12 as 12.0.
		return hasher.cell(b, change.Type, b.Canonical(rows.KindOfSalesforce(change.Type), value))
	}
}
