package privacy

import (
	"fmt"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/salesforce"
)

// node is a field that a search has reached.
type node struct {
	object, field string
	// asWhole is set for a compound that was reached from a part. Only a rule on
	// the compound itself then counts, not one on the other parts.
	asWhole bool
	// allowed is set once the way here has passed a field that allow_fields
	// lists. Such a field is read even though its sources are not listed.
	allowed bool
	// route says how the judged field comes by this one's value, as in "its formula reads".
	route string
}

func (n node) key() node {
	return node{object: strings.ToLower(n.object), field: strings.ToLower(n.field), asWhole: n.asWhole, allowed: n.allowed}
}

// ruling is what the rules say of one field by itself.
type ruling struct {
	// verdict is Kept, or comes from a rule that blocks or hashes.
	verdict Verdict
	// listed and unlisted are both false where allow_fields does not name the object.
	listed, unlisted bool
}

func (t *tracer) ruleOn(o *object, name string) ruling {
	t.consulted[strings.ToLower(o.name)] = true
	result := ruling{verdict: kept}
	if len(o.rules) == 0 || containsFold(o.essential, name) {
		return result
	}
	field := o.field(name)
	if field == nil {
		field = &salesforce.Field{Name: name}
	}
	if rule, ok := o.rules.first(config.BlockFields, field); ok {
		result.verdict = Verdict{Treatment: Blocked, Rule: rule, Reason: Because(rule)}
	} else if rule, ok := o.rules.first(config.HashFields, field); ok {
		result.verdict = Verdict{Treatment: Hashed, Rule: rule, Reason: Because(rule)}
	}
	if o.rules.has(config.AllowFields) {
		result.listed = t.isListed(o, field)
		// Without a describe, there is no telling whether a rule on a type lists the field.
		result.unlisted = !result.listed && (o.describe != nil || !o.rules.goByType(config.AllowFields))
	}
	return result
}

// Because is the Reason of a field that the rule itself fits.
func Because(rule config.Rule) string { return fmt.Sprintf("%s has %s", rule.Setting, rule.Text) }

// isListed reports that allow_fields lets a field through. Where addresses are
// flattened, the parts stand for the address.
func (t *tracer) isListed(o *object, field *salesforce.Field) bool {
	if _, listed := o.rules.first(config.AllowFields, field); listed {
		return true
	}
	whole := o.field(field.Compound)
	if whole == nil || !t.policy.config.FlattenCompounds || whole.Type != "address" && whole.Type != "location" {
		return false
	}
	_, listed := o.rules.first(config.AllowFields, whole)
	return listed
}

// findings holds the nearest source of each kind that a search met. One that it did not meet has no Treatment.
type findings struct {
	blocked, hashed, unlisted, unresolved Verdict
}

func note(finding *Verdict, verdict Verdict) {
	if finding.Treatment == "" {
		*finding = verdict
	}
}

// judge gives the verdict on a field that is not essential.
func (t *tracer) judge(start node) Verdict {
	o := t.object(start.object)
	if containsFold(o.essential, start.field) {
		return kept
	}
	own := t.ruleOn(o, start.field)
	// A rule that hashes this very field asks for it. A pattern lets no field past allow_fields.
	askedFor := own.verdict.Treatment == Hashed && own.verdict.Rule.NamesField()
	switch {
	case own.verdict.Treatment == Blocked:
		return own.verdict
	case own.unlisted && !askedFor:
		return Verdict{Treatment: Blocked, Rule: config.Rule{Setting: config.AllowFields}, Reason: "allow_fields does not list it"}
	}
	start.allowed = own.listed
	found := t.search(start)
	if field := o.field(start.field); own.verdict.Treatment == Hashed && field != nil && field.Type == "base64" {
		own.verdict.Treatment = Blocked
		own.verdict.Reason += ", and a file's contents cannot be hashed"
	}
	for _, verdict := range []Verdict{found.blocked, own.verdict, found.hashed, found.unlisted, found.unresolved} {
		if verdict.Treatment == Blocked || verdict.Treatment == Hashed {
			return verdict
		}
	}
	return kept
}

// search visits every field whose value the first one may show, the nearest first.
func (t *tracer) search(start node) findings {
	var found findings
	seen := map[node]bool{start.key(): true}
	for queue := []node{start}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		sources := t.sourcesOf(from)
		if sources.unresolved != "" && (!from.allowed || objectRules(t.policy.rules).hide()) {
			note(&found.unresolved, Verdict{Treatment: Blocked, Reason: unresolvedReason(from, sources.unresolved)})
		}
		for _, next := range sources.nodes {
			o := t.object(next.object)
			ruled := t.ruleOn(o, next.field)
			next.allowed = from.allowed || ruled.listed
			// Coming back to the first field, as from its twin, shows nothing new.
			if seen[next.key()] || strings.EqualFold(next.object, start.object) && strings.EqualFold(next.field, start.field) {
				continue
			}
			seen[next.key()] = true
			next.route = routeThrough(from, next, o)
			found.take(next, ruled, qualified(o, next.field))
			if !containsFold(o.essential, next.field) {
				queue = append(queue, next)
			}
		}
	}
	return found
}

// take notes what the rules say of a source. Whatever shows a hashed value is blocked.
func (f *findings) take(source node, ruled ruling, name string) {
	verdict := Verdict{Treatment: Blocked, Rule: ruled.verdict.Rule, Follows: name}
	switch {
	case ruled.verdict.Treatment == Blocked:
		verdict.Reason = fmt.Sprintf("%s, which is blocked (%s)", source.route, verdict.Rule)
		note(&f.blocked, verdict)
	case ruled.verdict.Treatment == Hashed:
		verdict.Reason = fmt.Sprintf("%s, which is hashed (%s)", source.route, verdict.Rule)
		note(&f.hashed, verdict)
	case ruled.unlisted && !source.allowed:
		verdict.Rule = config.Rule{Setting: config.AllowFields}
		verdict.Reason = source.route + ", which allow_fields does not list"
		note(&f.unlisted, verdict)
	}
}

// routeThrough completes the route to a source, whose own route has only the verb of its last step.
func routeThrough(from, source node, o *object) string {
	step := source.route + " " + qualified(o, source.field)
	if from.route == "" {
		return "it " + step
	}
	return from.route + ", which " + step
}

func unresolvedReason(at node, what string) string {
	if at.route == "" {
		return "it " + what
	}
	return at.route + ", which " + what
}

func qualified(o *object, name string) string {
	if field := o.field(name); field != nil {
		name = field.Name
	}
	return o.name + "." + name
}
