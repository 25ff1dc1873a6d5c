package local

import (
	"source-salesforce/internal/plan"
	"source-salesforce/internal/store"
)

// StoredObject is an object that has a table, whether or not the run under way covers it.
type StoredObject struct {
	Name  string
	Table *store.OwnTable
	State plan.State
}

// StoredObjects returns those of the file's objects that wanted picks, in order of their names.
func StoredObjects(bench *store.Workbench, wanted func(store.Stream) bool) []*StoredObject {
	var objects []*StoredObject
	streams := bench.Streams()
	for _, stream := range streams {
		if stream.Gone || !wanted(stream) || tableWasTaken(stream, streams) {
			continue
		}
		// A run has read the inventory, which refuses a state that cannot be parsed.
		if state, err := plan.Parse(stream.State); err == nil {
			objects = append(objects, &StoredObject{Name: stream.Stream, Table: bench.Table(stream.Table), State: state})
		}
	}
	return objects
}
