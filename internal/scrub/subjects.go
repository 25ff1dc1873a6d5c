package scrub

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/privacy"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/store"
)

// subject is one object of the org, with what the file has of it.
type subject struct {
	name string
	// holding has no places for an object that has not been stored yet.
	holding store.Holding
	state   plan.State
	// stream is nil unless the run has described the object.
	stream     *engine.Stream
	protection *privacy.Protection
}

// subjectsOf lists the objects that the file has synced, and the run's other
// streams. It passes over what write has stored, which may be from any source.
func subjectsOf(holdings []store.Holding, streams []*engine.Stream) []*subject {
	var subjects []*subject
	byName := map[string]*subject{}
	byTable := map[string]store.Holding{}
	for _, h := range holdings {
		if !strings.EqualFold(h.Schema, "main") {
			continue
		}
		// A state that cannot be parsed stops the run before this, unless its table is gone.
		state, _ := plan.Parse(h.State)
		if h.Stream == "" {
			byTable[strings.ToLower(h.Table)] = h
			continue
		}
		s := &subject{name: h.Stream, holding: h, state: state}
		byName[strings.ToLower(h.Stream)] = s
		subjects = append(subjects, s)
	}
	for _, stream := range streams {
		if stream.Protection() == nil {
			continue
		}
		s := byName[strings.ToLower(stream.Name)]
		if s == nil {
			s = &subject{name: stream.Name, holding: byTable[strings.ToLower(stream.Naming.Table)]}
			subjects = append(subjects, s)
		}
		s.stream = stream
		s.protection = stream.Protection()
	}
	return subjects
}

// field is one field of a subject, with the name of its column.
type field struct {
	name, column string
	// fieldType is empty for a field that neither the describe nor the state has.
	fieldType string
	described bool
	// definition is today's, and empty unless the run reads the field.
	definition string
}

// fields lists those that have a column in any place, or get one in this run.
func (s *subject) fields() []field {
	names := map[string]string{}
	for _, place := range s.holding.Places {
		for _, column := range place.Columns {
			// No field's column starts with an underscore.
			if !strings.HasPrefix(column.Name, "_") {
				names[strings.ToLower(column.Name)] = column.Name
			}
		}
	}
	for _, columns := range []map[string]string{s.state.StaleColumns, s.state.Naming.Columns} {
		for name, column := range columns {
			if names[strings.ToLower(column)] != "" {
				names[strings.ToLower(column)] = name
			}
		}
	}
	var today map[string]string
	if s.stream != nil {
		today = s.stream.Object().Definitions()
		for _, column := range s.stream.Object().Columns {
			names[strings.ToLower(column.Name)] = column.Field.Name
		}
	}
	types := s.storedTypes()
	described := map[string]*salesforce.Field{}
	if s.protection != nil {
		for i := range s.protection.Describe.Fields {
			described[strings.ToLower(s.protection.Describe.Fields[i].Name)] = &s.protection.Describe.Fields[i]
		}
	}
	var fields []field
	for _, column := range slices.Sorted(maps.Keys(names)) {
		f := field{name: names[column], column: column, fieldType: types[strings.ToLower(names[column])]}
		if known := described[strings.ToLower(f.name)]; known != nil {
			f = field{name: known.Name, column: column, fieldType: known.Type, described: true, definition: today[known.Name]}
		}
		fields = append(fields, f)
	}
	return fields
}

// storedTypes maps the fields of the state, in lower case, to the types that start their definitions.
func (s *subject) storedTypes() map[string]string {
	types := map[string]string{}
	for name, definition := range s.state.Fields {
		types[strings.ToLower(name)], _, _ = strings.Cut(definition, ":")
	}
	return types
}

// standIn is the describe by which an object is judged once the org no longer has it.
func (s *subject) standIn() *salesforce.Describe {
	describe := &salesforce.Describe{Summary: salesforce.Summary{Name: s.name}}
	spellings := map[string]string{}
	for name := range s.state.Fields {
		spellings[strings.ToLower(name)] = name
	}
	for _, f := range s.fields() {
		describe.Fields = append(describe.Fields, salesforce.Field{Name: cmp.Or(spellings[strings.ToLower(f.name)], f.name), Type: f.fieldType})
	}
	return describe
}

// verdict adds the rules on types for a field that has just left the describe.
func (s *subject) verdict(f *field) privacy.Verdict {
	verdict := s.protection.Field(f.name)
	if f.described || verdict.Treatment == privacy.Blocked {
		return verdict
	}
	for _, rule := range s.typeRules() {
		switch {
		case !rule.FitsField(f.name, f.fieldType):
		case rule.Setting == config.BlockFields:
			return privacy.Verdict{Treatment: privacy.Blocked, Reason: rule.String() + " fits it", Rule: rule}
		default:
			verdict = privacy.Verdict{Treatment: privacy.Hashed, Reason: rule.String() + " fits it", Rule: rule}
		}
	}
	return verdict
}

// typeRules returns the rules that block or hash by type.
func (s *subject) typeRules() []config.Rule {
	return slices.DeleteFunc(slices.Clone(s.protection.Policy().Rules()), func(rule config.Rule) bool {
		return rule.Type == "" || rule.Setting == config.AllowFields
	})
}

// storedAsToday reports that the state has the field's values, or is getting them, under today's definition.
func (s *subject) storedAsToday(f *field) bool {
	patch := s.state.Unfinished
	return f.definition != "" && (s.state.Fields[f.name] == f.definition || patch != nil && patch.Fields[f.name] == f.definition)
}
