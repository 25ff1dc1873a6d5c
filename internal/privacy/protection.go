package privacy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// Protection is what the rules do to one described object. It never changes.
type Protection struct {
	Describe *salesforce.Describe
	// History is set for a field history object of which some rows may be protected.
	History *History

	policy *Policy
	// verdicts holds every described field by its name in lower case. It is nil when there is no rule.
	verdicts map[string]Verdict
}

// Field returns the verdict on a field, named in any letter case, whether or not
// other settings give it a column. One that the describe lacks is judged by its name.
func (p *Protection) Field(name string) Verdict {
	if verdict, described := p.verdicts[strings.ToLower(name)]; described {
		return verdict
	}
	if p.policy.Empty() {
		return kept
	}
	return p.policy.ByName(p.Describe.Name, name)
}

// Policy returns the rules that the verdicts come from.
func (p *Protection) Policy() *Policy { return p.policy }

// protect judges every field of an object.
func (t *tracer) protect(name string) (*Protection, error) {
	o := t.object(name)
	p := &Protection{Describe: o.describe, policy: t.policy, verdicts: map[string]Verdict{}, History: t.historyOf(o)}
	for _, field := range o.describe.Fields {
		p.verdicts[strings.ToLower(field.Name)] = t.judge(node{object: name, field: field.Name})
	}
	if h := p.History; h != nil && (h.Field == nil || p.Field(h.Field.Name).Protected() || h.Object != nil && p.Field(h.Object.Name).Protected()) {
		for _, value := range h.Values {
			p.verdicts[strings.ToLower(value.Name)] = Verdict{Treatment: Blocked, Reason: "it may hold protected values, and the field that says which is not read"}
		}
		p.History = nil
	}
	return p, t.checkCursor(o)
}

// checkCursor refuses a cursor that shows a value which has to be hidden, as a formula may.
func (t *tracer) checkCursor(o *object) error {
	cursor := t.policy.config.Objects[strings.ToLower(o.name)].Cursor
	if o.field(cursor) == nil {
		return nil
	}
	found := t.search(node{object: o.name, field: cursor, allowed: true})
	if reason := cmp.Or(found.blocked.Reason, found.hashed.Reason); reason != "" {
		return fault.Configf("the cursor %s would have to be blocked, because %s", qualified(o, cursor), reason).Fix("Choose another cursor, or change the rule.")
	}
	return nil
}

// Build is schema.BuildWithKey under the rules: a blocked field has no column,
// and a column of hashed or historic values has a mask.
func (p *Protection) Build(key schema.Key, log logs.Logger) (*schema.Object, error) {
	object, err := schema.BuildWithKey(p.Describe, key, p.policy.config, log)
	if err != nil || p.policy.Empty() {
		return object, err
	}
	for i := range p.Describe.Fields {
		field := &p.Describe.Fields[i]
		switch verdict := p.Field(field.Name); {
		case verdict.Treatment == Blocked:
			object.Withhold(field, verdict.Reason)
		case p.History != nil && slices.Contains(p.History.Values, field):
			object.Mask(field, historyMask{p.History, field, verdict.Treatment == Hashed}, verdict.Treatment == Hashed)
		case verdict.Treatment == Hashed:
			object.Mask(field, hashMask{p.policy, field}, true)
		}
	}
	if len(object.Columns) == 0 {
		return nil, fault.Configf("the rules on personal data leave %s with %w", object.Name, schema.ErrNoFields).Fix("Loosen a rule, or leave the object out.")
	}
	return object, nil
}

// Effect is one protected field of an object, or the rows of a history object that are about one.
type Effect struct {
	Object string
	// Field is Object.Field for history rows.
	Field   string
	History bool
	Verdict
}

// Effects lists what is protected, in the order of the describe.
func (p *Protection) Effects() []Effect {
	if p.policy.Empty() {
		return nil
	}
	var effects []Effect
	for _, field := range p.Describe.Fields {
		if verdict := p.Field(field.Name); verdict.Protected() {
			effects = append(effects, Effect{Object: p.Describe.Name, Field: field.Name, Verdict: verdict})
		}
	}
	if p.History != nil {
		protected := p.History.Protected()
		for _, field := range slices.Sorted(maps.Keys(protected)) {
			effects = append(effects, Effect{Object: p.Describe.Name, Field: field, History: true, Verdict: protected[field]})
		}
	}
	return effects
}

// Log says what is protected because of what, in a line for each reason.
func (p *Protection) Log(log logs.Logger) {
	type cause struct {
		treatment Treatment
		reason    string
		history   bool
	}
	var causes []cause
	fields := map[cause][]string{}
	for _, effect := range p.Effects() {
		c := cause{effect.Treatment, effect.Reason, effect.History}
		if fields[c] == nil {
			causes = append(causes, c)
		}
		fields[c] = append(fields[c], effect.Field)
	}
	for _, c := range causes {
		names := strings.Join(fields[c], ", ")
		if c.history {
			names = "the old and new values of " + names
		}
		log.Infof("%s: %s %s, because %s", p.Describe.Name, c.treatment, names, c.reason)
	}
}

// checkField returns the problem with a rule that names a field of the object, or nil.
func checkField(rule config.Rule, o *object) error {
	field := o.field(rule.Field)
	switch {
	case o.describe == nil:
		return fault.Configf("%s cannot be checked, since Salesforce refuses to describe %s", rule, o.name).Fix("Give the user access to the object, or remove the rule.")
	case field == nil:
		var names []string
		for _, field := range o.describe.Fields {
			names = append(names, field.Name)
		}
		return fault.Configf("%s fits no field of %s that the user can see", rule, o.name).
			Fix("%sMend the name, or end it with * if the field may be absent.", suggest(rule.Field, names))
	case rule.Setting != config.AllowFields && containsFold(o.essential, field.Name):
		return fault.Configf("%s names %s, which keeps the copy right: the key, the cursor and IsDeleted are always read as they are", rule, field.Name).
			Fix("Remove the rule, or leave the object out.")
	}
	return nil
}
