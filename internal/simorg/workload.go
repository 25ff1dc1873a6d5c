package simorg

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const workloadRowBytes = 780

// Workload is the benchmark's object: 50 fields of mixed types with an address,
// about 780 bytes of Bulk CSV a row.
//
// Rows are computed from their number and take no memory. Their stamps rise over
// the two years that end a day before the object is defined, and they come back in
// Id order even without ORDER BY. Each REST or Bulk page is kept as it went on the
// wire, so run the client once to warm the org before timing it.
type Workload struct {
	Name      string // default Account
	Rows      int
	TextBytes int // more text in each row, in long text fields of up to 131,072 characters
	// Parents is how many rows of the workload Account the field ParentId chooses
	// from, and then it is never null. By default it names a row of the same object.
	Parents int
}

// DefineWorkload adds workload objects. Their rows can be edited like any others.
func (o *Org) DefineWorkload(workloads ...Workload) {
	defer o.lock()()
	for _, w := range workloads {
		object := Object{Name: cmp.Or(w.Name, "Account")}
		object.KeyPrefix = o.newKeyPrefix(object.Name)
		var generators []generator
		for _, f := range workloadFields(w, object.KeyPrefix, o.stamp().Add(-day)) {
			object.Fields, generators = append(object.Fields, f.Field), append(generators, f.generator)
		}
		t := o.define(object, object.Fields)
		t.generated, t.generators, t.edited = w.Rows, generators, map[int]*record{}
		t.rowBytes = workloadRowBytes + w.TextBytes
	}
}

// TouchWorkload updates n rows spread over a workload object, and returns their
// Ids. It takes the same rows each time and gives them new values, so every
// incremental read that follows finds just those.
func (o *Org) TouchWorkload(object string, n int) []string {
	ids, round := o.spreadIDs(object, n)
	now := o.Now()
	o.editRows(object, ids, func(t *table, r *record) []Change {
		values := Values{"NumberOfEmployees": round, "Site": fmt.Sprint("Revision ", round)}
		t.restamp(r, now)
		t.assign(r, values)
		return o.changed(t, r, Updated, values)
	})
	return ids
}

func (o *Org) spreadIDs(object string, n int) (ids []string, round int) {
	defer o.lock()()
	t := o.table(object)
	n = min(n, t.generated)
	for i := range n {
		ids = append(ids, t.row(i*t.generated/n).id())
	}
	return ids, o.nextSerial()
}

// BulkPages yields the CSV pages of a queryAll job on an object, with every field
// that Bulk can read, in alphabetical order. It makes no request and no job.
func (o *Org) BulkPages(object string, pageRows int) iter.Seq[[]byte] {
	defer o.lock()()
	q := &query{table: o.table(object), filter: &filter{op: "AND"}, all: true}
	for _, c := range q.table.visibleColumns() {
		if c.class != classCompound && c.class != classBlob && c.class != classJSON {
			q.outputs = append(q.outputs, output{column: c})
		}
	}
	slices.SortFunc(q.outputs, func(a, b output) int { return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	layout, positions := q.layout(), q.match()
	rows := q.table.rowsToRender(layout).snapshot()
	format := csvFormat{",", "\n", o.settings.BulkOffsetZone}
	return func(yield func([]byte) bool) {
		for page := range slices.Chunk(positions, pageRows) {
			if !yield(layout.csv(format, rows, page)) {
				return
			}
		}
	}
}

// WriteBulkPages writes [Org.BulkPages] into a folder, and returns the files' paths.
func (o *Org) WriteBulkPages(dir, object string, pageRows int) ([]string, error) {
	var paths []string
	for page := range o.BulkPages(object, pageRows) {
		path := filepath.Join(dir, fmt.Sprintf("%s-%05d.csv", object, len(paths)))
		if err := os.WriteFile(path, page, 0o600); err != nil {
			return nil, fmt.Errorf("write a Bulk page: %w", err)
		}
		paths = append(paths, path)
	}
	return paths, nil
}
