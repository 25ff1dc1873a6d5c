package schema

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
)

// Matches reports whether any of the glob patterns matches name, in any letter case.
func Matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name))
		return matched
	})
}

// Named reports whether the list holds name itself, rather than a pattern for it.
func Named(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return strings.EqualFold(pattern, name) })
}

// Barred says why the settings that go by name alone exclude an object, or returns "".
func Barred(name string, cfg *config.Source) string {
	switch {
	case Matches(cfg.ExcludeObjects, name):
		return "it matches exclude_objects"
	case cfg.OnlyIncluded && !Matches(cfg.IncludeObjects, name):
		return "only_included is set and it does not match include_objects"
	case len(cfg.StreamsCriteria) > 0 && !slices.ContainsFunc(cfg.StreamsCriteria, func(c config.Criterion) bool { return meets(c, name) }):
		return "it matches none of streams_criteria"
	}
	return ""
}

// LeftOut says why the filters leave an object out, or returns "".
// include_objects adds to what object_filter offers; exclude_objects wins over both.
func LeftOut(object salesforce.Summary, cfg *config.Source) string {
	name := object.Name
	if !object.Queryable.On() {
		return "it is not queryable"
	}
	// An object that include_objects names exactly is read even if it is known to fail.
	reason := Barred(name, cfg)
	if reason != "" || Named(cfg.IncludeObjects, name) {
		return reason
	}
	if Matches(cfg.IncludeObjects, name) || cfg.ObjectFilter == config.FilterMinimal {
		return Unreadable(name)
	}
	if cfg.ObjectFilter == config.FilterComprehensive {
		if businessObjects[name] || hasSuffix(name, "__c") {
			return ""
		}
		return "it is neither a business object nor a custom one (object_filter)"
	}
	if !object.Replicateable && !reportLookups[name] {
		return "it is not replicateable (object_filter)"
	}
	if class := systemClass(name); class != "" && cfg.ObjectFilter == config.FilterAuto {
		return fmt.Sprintf("it is %s object (object_filter)", class)
	}
	return Unreadable(name)
}

// AskedFor reports that the settings name the object itself, rather than a
// filter or a pattern that happens to fit it.
func AskedFor(name string, cfg *config.Source) bool {
	_, hasSettings := cfg.Objects[strings.ToLower(name)]
	exact := func(c config.Criterion) bool { return strings.EqualFold(c.Criteria, "exacts") && meets(c, name) }
	return hasSettings || Named(cfg.IncludeObjects, name) || slices.ContainsFunc(cfg.StreamsCriteria, exact)
}

// systemClass names the class of an object that the auto filter drops.
// Event itself, the calendar's, is business data.
func systemClass(name string) string {
	switch {
	case hasSuffix(name, "__c"):
		return ""
	case hasSuffix(name, "Feed") || strings.HasPrefix(name, "Feed"):
		return "a feed"
	case hasSuffix(name, "Share"):
		return "a share"
	case hasSuffix(name, "History"):
		return "a history"
	case hasSuffix(name, "Tag"):
		return "a tag"
	case name != "Event" && hasSuffix(name, "Event", "EventStore", "EventStream", "__e"):
		return "an event"
	}
	return ""
}

// meets applies a criterion such as "starts with" or "ends not with" to a name.
func meets(criterion config.Criterion, name string) bool {
	name = strings.ToLower(name)
	value := strings.ToLower(criterion.Value)
	test := strings.ToLower(criterion.Criteria)
	met := strings.Contains(name, value)
	switch {
	case strings.HasPrefix(test, "starts"):
		met = strings.HasPrefix(name, value)
	case strings.HasPrefix(test, "ends"):
		met = strings.HasSuffix(name, value)
	case strings.HasSuffix(test, "exacts"):
		met = name == value
	}
	return met != strings.Contains(test, "not")
}

// Omissions gathers the objects that were left out, to log a line for each reason.
type Omissions struct {
	reasons []string
	names   map[string][]string
}

// Add notes an object and why it was left out.
func (o *Omissions) Add(name, reason string) {
	if o.names == nil {
		o.names = map[string][]string{}
	}
	if o.names[reason] == nil {
		o.reasons = append(o.reasons, reason)
	}
	o.names[reason] = append(o.names[reason], name)
}

// Log prints the lines.
func (o *Omissions) Log(log logs.Logger) {
	for _, reason := range o.reasons {
		log.Infof("Left out because %s: %s", reason, strings.Join(o.names[reason], ", "))
	}
}

// Misspelt lists the names and patterns in the settings that fit no object of the org.
func Misspelt(objects []salesforce.Summary, cfg *config.Source) []string {
	var problems []string
	check := func(setting, pattern string) {
		if !slices.ContainsFunc(objects, func(o salesforce.Summary) bool { return Matches([]string{pattern}, o.Name) }) {
			problems = append(problems, fmt.Sprintf("%s names %q, which fits no object that the user can see", setting, pattern))
		}
	}
	for _, pattern := range cfg.IncludeObjects {
		check("include_objects", pattern)
	}
	for name := range cfg.Objects {
		check("objects", name)
	}
	slices.Sort(problems)
	return problems
}

// NothingOffered is the failure of filters that leave out every object.
func NothingOffered(objects int) error {
	return fault.Configf("the filters leave out all %d objects that the user can see", objects).
		Fix("Check object_filter, include_objects, exclude_objects, only_included and streams_criteria.")
}
