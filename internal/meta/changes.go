package meta

import (
	"strings"
	"time"
)

type changeRow struct {
	SeenAt time.Time `json:"seen_at"`
	Object string    `json:"object"`
	Field  string    `json:"field"`
	Change string    `json:"change"`
}

// changesBetween compares two lists of one object's fields. To Salesforce a
// name in another letter case is the same field.
func changesBetween(before, after []fieldRow, seenAt time.Time) []changeRow {
	types := make(map[string]string, len(before))
	for _, field := range before {
		types[strings.ToLower(field.Field)] = field.Type
	}
	var changes []changeRow
	note := func(field fieldRow, change string) {
		changes = append(changes, changeRow{SeenAt: seenAt, Object: field.Object, Field: field.Field, Change: change})
	}
	for _, field := range after {
		name := strings.ToLower(field.Field)
		switch was, existed := types[name]; {
		case !existed:
			note(field, "added")
		case was != field.Type:
			note(field, "retyped")
		}
		delete(types, name)
	}
	for _, field := range before {
		if _, unmatched := types[strings.ToLower(field.Field)]; unmatched {
			note(field, "removed")
		}
	}
	return changes
}
