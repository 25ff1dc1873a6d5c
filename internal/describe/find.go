package describe

import (
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"source-salesforce/internal/fault"
)

const (
	// A name is near if it takes at most one edit for every lettersPerEdit letters, and mostEdits in all.
	lettersPerEdit = 3
	mostEdits      = 3
	// longestName bounds the work of comparing, and the text that a message repeats.
	longestName = 255
)

func find(objects []Object, name string) (Object, error) {
	name = strings.TrimSpace(name)
	for _, object := range objects {
		if strings.EqualFold(object.Name, name) {
			return object, nil
		}
	}
	failure := fault.Configf("the org has no object %.*q that the user can see", longestName, name)
	if near := nearest(objects, name); near != "" {
		return Object{}, failure.Fix("Did you mean %s?", near)
	}
	return Object{}, failure.Fix("Run describe without a name to list the objects.")
}

// nearest returns the name of the object that was probably meant, or "". People
// also type an object's label, its name without the namespace or __c, or one of its fields.
func nearest(objects []Object, typed string) string {
	if len(typed) > longestName {
		return ""
	}
	typed, _, _ = strings.Cut(typed, ".")
	typed = stem(typed)
	best := ""
	fewest := min(utf8.RuneCountInString(typed)/lettersPerEdit, mostEdits) + 1
	// Names come first, as many objects can share a label.
	for _, spelling := range []func(Object) string{func(o Object) string { return o.Name }, func(o Object) string { return o.Label }} {
		for _, object := range objects {
			if edits := levenshtein.ComputeDistance(typed, stem(spelling(object))); edits < fewest && typed != "" {
				best, fewest = object.Name, edits
			}
		}
	}
	return best
}

// stem drops what many names share, and so makes none of them near: the
// namespace, the suffix, the letter case and the marks between words.
func stem(name string) string {
	if parts := strings.Split(name, "__"); len(parts) > 1 {
		name = parts[len(parts)-2]
	}
	return strings.NewReplacer("_", "", " ", "").Replace(strings.ToLower(name))
}
