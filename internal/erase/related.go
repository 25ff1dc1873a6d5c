package erase

import (
	"slices"
	"strings"
)

// links returns the fields by which an object's rows belong to records of the
// erased objects: Id for their own rows, and the parent's field for rows of their
// history objects. Of the latter an object has one. erased has lowercase names.
func links(object string, erased []string) (fields []string) {
	name := strings.ToLower(object)
	if slices.Contains(erased, name) {
		fields = append(fields, "Id")
	}
	return append(fields, parentFields(name, erased)...)
}

// parentFields is empty unless the object keeps the past of one of the erased.
func parentFields(name string, erased []string) []string {
	switch {
	case name == "fieldhistoryarchive" && len(erased) > 0:
		return []string{"ParentId"}
	case name == "activityfieldhistory" && (slices.Contains(erased, "task") || slices.Contains(erased, "event")):
		return []string{"ActivityId"}
	}
	for _, parent := range erased {
		if stem, custom := strings.CutSuffix(parent, "__c"); custom && name == stem+"__history" {
			return []string{"ParentId"}
		}
		if suffix, related := strings.CutPrefix(name, parent); related && slices.Contains([]string{"history", "history2", "fieldhistory"}, suffix) {
			return []string{parent + "Id", "ParentId"}
		}
	}
	return nil
}
