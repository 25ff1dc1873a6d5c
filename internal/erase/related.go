package erase

import (
	"slices"
	"strings"
)

// links returns the fields by which an object's rows belong to records of the
// erased objects: Id for their own rows, and the parent's field for the rows that
// hold their past or their files. erased has lowercase names.
func links(object string, erased []string) []string {
	return append(ownLinks(object, erased), sharedLinks(strings.ToLower(object), erased)...)
}

// ownLinks returns those of the links that hold no Id of another object.
func ownLinks(object string, erased []string) (fields []string) {
	name := strings.ToLower(object)
	if slices.Contains(erased, name) {
		fields = append(fields, "Id")
	}
	for _, parent := range erased {
		stem, custom := strings.CutSuffix(parent, "__c")
		suffix, related := strings.CutPrefix(name, parent)
		switch {
		case custom && name == stem+"__history":
			return append(fields, "ParentId")
		case related && slices.Contains([]string{"history", "history2", "fieldhistory"}, suffix):
			// The object has one of the two.
			return append(fields, parent+"Id", "ParentId")
		case isDocument(parent) && name == "contentversion":
			return append(fields, "ContentDocumentId")
		case isDocument(parent) && isDocument(name):
			return []string{"Id"}
		}
	}
	return fields
}

// isDocument covers notes, each of which is also a ContentDocument with the same Id.
func isDocument(name string) bool { return name == "contentdocument" || name == "contentnote" }

// sharedLinks is for the objects whose rows belong to records of several others.
func sharedLinks(name string, erased []string) []string {
	switch {
	case (name == "fieldhistoryarchive" || name == "attachment") && len(erased) > 0:
		return []string{"ParentId"}
	case name == "activityfieldhistory" && (slices.Contains(erased, "task") || slices.Contains(erased, "event")):
		return []string{"ActivityId"}
	}
	return nil
}
