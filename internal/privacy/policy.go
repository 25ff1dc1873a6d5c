// Package privacy decides what block_fields, hash_fields and allow_fields do to
// each field, and applies that to a schema.Object.
//
// A field is judged by a search (trace.go) through everything whose value it
// may show: its compound or its parts, the fields that its formula reads, the
// field that it mirrors, and its twin in a person account (sources.go). A
// history object's values are judged row by row (history.go). All of that is
// pure. A Guard fetches the describes that the search asks for, and checks the
// rules against the org (guard.go).
//
// Invariants:
//
//   - A blocked field has no column, and a hashed one has a mask, which
//     schema.Projection applies before a row reaches any destination.
//   - The key, the cursor and IsDeleted are always kept.
//   - What cannot be resolved counts as protected. But a describe that merely
//     failed to arrive is an error, so that an outage blocks no column.
//   - With no rule, nothing is asked of the org and no object is changed.
package privacy

import (
	"slices"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/salesforce"
)

// Treatment is what becomes of a field's values.
type Treatment string

// The treatments. A field that allow_fields leaves out is Blocked.
const (
	Kept    Treatment = "kept"
	Hashed  Treatment = "hashed"
	Blocked Treatment = "blocked"
)

// Verdict is a treatment with its cause.
type Verdict struct {
	Treatment Treatment
	// Reason can follow "because". It is empty for a field that is kept.
	Reason string
	// Rule is the cause. It has only a Setting where allow_fields leaves the value
	// out, and is the zero Rule where a reference could not be resolved.
	Rule config.Rule
	// Follows names the other field, as Object.Field, whose value this one may show.
	Follows string
}

// Protected reports that the value is blocked or hashed.
func (v Verdict) Protected() bool { return v.Treatment != Kept }

var kept = Verdict{Treatment: Kept}

// Policy is the rules of one config. It is safe for concurrent use.
type Policy struct {
	config *config.Source
	rules  []config.Rule
}

// New returns the policy of a config.
func New(cfg *config.Source) *Policy { return &Policy{config: cfg, rules: cfg.Privacy.Rules} }

// Empty reports that there is no rule.
func (p *Policy) Empty() bool { return len(p.rules) == 0 }

// Rules returns the rules, those that block first.
func (p *Policy) Rules() []config.Rule { return p.rules }

// ByName judges a field of which only the API name is known, in any letter
// case, such as one that the org no longer has. It follows the value as far as
// names show it. A rule on a type fits no such field.
func (p *Policy) ByName(object, field string) Verdict {
	return newTracer(p, nil).judge(node{object: object, field: field})
}

// rulesOf returns the rules that are about an object.
func (p *Policy) rulesOf(object string) objectRules {
	return slices.DeleteFunc(slices.Clone(p.rules), func(rule config.Rule) bool { return !rule.FitsObject(object) })
}

// objectRules is the rules that fit one object.
type objectRules []config.Rule

// first returns a rule of the setting that fits the field, by its name if there is one.
func (rules objectRules) first(setting string, field *salesforce.Field) (found config.Rule, ok bool) {
	for _, rule := range rules {
		if rule.Setting == setting && rule.FitsField(field.Name, field.Type) && (!ok || rule.NamesField() && !found.NamesField()) {
			found = rule
			ok = true
		}
	}
	return found, ok
}

func (rules objectRules) has(setting string) bool {
	return slices.ContainsFunc(rules, func(rule config.Rule) bool { return rule.Setting == setting })
}

// hide reports whether any of the rules blocks or hashes.
func (rules objectRules) hide() bool {
	return rules.has(config.BlockFields) || rules.has(config.HashFields)
}

// goByType reports whether a rule of one of the settings is on a type.
func (rules objectRules) goByType(settings ...string) bool {
	return slices.ContainsFunc(rules, func(rule config.Rule) bool { return rule.Type != "" && slices.Contains(settings, rule.Setting) })
}

func hasSuffixFold(name, suffix string) bool {
	_, found := cutSuffixFold(name, suffix)
	return found
}

func cutSuffixFold(name, suffix string) (string, bool) {
	if len(name) < len(suffix) || !strings.EqualFold(name[len(name)-len(suffix):], suffix) {
		return name, false
	}
	return name[:len(name)-len(suffix)], true
}

func cutPrefixFold(name, prefix string) (string, bool) {
	if len(name) < len(prefix) || !strings.EqualFold(name[:len(prefix)], prefix) {
		return name, false
	}
	return name[len(prefix):], true
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
