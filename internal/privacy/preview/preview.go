// Package preview adds to plan what each rule on personal data will do, and the
// fields that look personal and that no rule protects. It reads only the
// describes that plan already has.
package preview

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/local"
	"source-salesforce/internal/privacy"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// Feature returns the part that the rules play in plan.
func Feature() local.Feature {
	return local.Feature{Name: "personal_data", Plan: func(_ context.Context, run *local.Run, _ *local.Forecast) (local.Section, error) {
		report := newReport(run.Config.Privacy.Rules)
		for _, stream := range run.Streams {
			if stream.Protection() != nil && stream.Refusal == nil {
				report.add(stream.Protection(), stream.Object())
			}
		}
		if len(report.Rules)+len(report.Unprotected) == 0 {
			return nil, nil
		}
		return report, nil
	}}
}

// Report is the section of a forecast on personal data.
type Report struct {
	Rules []Rule `json:"rules"`
	// AlsoBlocked holds what no single rule accounts for: the fields that
	// allow_fields leaves out, and formulas that cannot be resolved.
	AlsoBlocked []Field       `json:"also_blocked"`
	Unprotected []Unprotected `json:"unprotected"`
}

// Rule is one rule with the fields that it fits, or protects by their sources.
type Rule struct {
	Setting string  `json:"setting"`
	Text    string  `json:"rule"`
	Fields  []Field `json:"fields"`

	rule config.Rule
}

// Field is what becomes of one field.
type Field struct {
	Object string `json:"object"`
	Field  string `json:"field"`
	// In names a history object, if this is about its rows on the field.
	In        string            `json:"in_history,omitempty"`
	Treatment privacy.Treatment `json:"treatment"`
	Reason    string            `json:"reason,omitempty"`
}

// Unprotected is a field that looks personal, and is read as it is.
type Unprotected struct {
	Object    string `json:"object"`
	Field     string `json:"field"`
	Type      string `json:"type"`
	Encrypted bool   `json:"encrypted"`
}

func newReport(rules []config.Rule) *Report {
	report := &Report{Rules: []Rule{}, AlsoBlocked: []Field{}, Unprotected: []Unprotected{}}
	for _, rule := range rules {
		report.Rules = append(report.Rules, Rule{Setting: rule.Setting, Text: rule.Text, Fields: []Field{}, rule: rule})
	}
	return report
}

func (r *Report) add(protection *privacy.Protection, object *schema.Object) {
	for i := range protection.Describe.Fields {
		field := &protection.Describe.Fields[i]
		verdict := protection.Field(field.Name)
		r.note(Field{Object: object.Name, Field: field.Name, Treatment: verdict.Treatment, Reason: verdict.Reason}, verdict, field)
		encrypted := field.Encrypted || field.Type == "encryptedstring"
		if (encrypted || field.Type == "email" || field.Type == "phone") && !verdict.Protected() && object.Column(field) != nil {
			r.Unprotected = append(r.Unprotected, Unprotected{Object: object.Name, Field: field.Name, Type: field.Type, Encrypted: encrypted})
		}
	}
	for _, effect := range protection.Effects() {
		if effect.History {
			parent, field, _ := strings.Cut(effect.Field, ".")
			r.note(Field{Object: parent, Field: field, In: object.Name, Treatment: effect.Treatment, Reason: effect.Reason}, effect.Verdict, nil)
		}
	}
}

// note lists a field under the rule that decides it, and under each other rule
// that fits it. described is nil for the rows of a history.
func (r *Report) note(field Field, verdict privacy.Verdict, described *salesforce.Field) {
	for i := range r.Rules {
		rule := r.Rules[i].rule
		if rule == verdict.Rule || described != nil && rule.FitsObject(field.Object) && rule.FitsField(described.Name, described.Type) {
			r.Rules[i].Fields = append(r.Rules[i].Fields, field)
		}
	}
	if verdict.Protected() && verdict.Rule.Text == "" {
		r.AlsoBlocked = append(r.AlsoBlocked, field)
	}
}

// Lines implements local.Section.
func (r *Report) Lines() []string {
	var lines []string
	for _, rule := range r.Rules {
		if len(rule.Fields) == 0 {
			lines = append(lines, fmt.Sprintf("%s fits no field of these objects.", rule.rule))
			continue
		}
		lines = append(lines, fmt.Sprintf("%s:", rule.rule))
		lines = append(lines, fieldLines(rule.Fields, rule.rule)...)
	}
	if len(r.AlsoBlocked) > 0 {
		lines = append(lines, "Also left out:")
		lines = append(lines, fieldLines(r.AlsoBlocked, config.Rule{})...)
	}
	if len(r.Unprotected) > 0 {
		lines = append(lines, "Unprotected email, phone and encrypted fields, which block_fields or hash_fields can keep out:")
		lines = append(lines, unprotectedLines(r.Unprotected)...)
	}
	return lines
}

// fieldLines gives a line to each group of an object's fields that are treated alike.
func fieldLines(fields []Field, under config.Rule) []string {
	var lines []string
	for len(fields) > 0 {
		first := fields[0]
		var names []string
		fields = slices.DeleteFunc(slices.Clone(fields), func(field Field) bool {
			alike := field.Object == first.Object && field.In == first.In && field.Treatment == first.Treatment && field.Reason == first.Reason
			if alike {
				names = append(names, field.Object+"."+field.Field)
			}
			return alike
		})
		line := fmt.Sprintf("  %s: %s", first.Treatment, strings.Join(names, ", "))
		if first.In != "" {
			line += " in the rows of " + first.In
		}
		switch {
		case first.Treatment == privacy.Kept && under.Setting != config.AllowFields:
			line += ", because the key, the cursor and IsDeleted are always read"
		case first.Reason != "" && first.Reason != privacy.Because(under):
			line += ", because " + first.Reason
		}
		lines = append(lines, line)
	}
	return lines
}

func unprotectedLines(fields []Unprotected) []string {
	var lines []string
	for i, field := range fields {
		kind := field.Type
		if field.Encrypted {
			kind = "encrypted"
		}
		name := fmt.Sprintf("%s.%s (%s)", field.Object, field.Field, kind)
		if i > 0 && fields[i-1].Object == field.Object {
			lines[len(lines)-1] += ", " + name
		} else {
			lines = append(lines, "  "+name)
		}
	}
	return lines
}
