package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

const (
	maxParts = 64
	// maxJoinBytes bounds the rows that wait for their other parts.
	maxJoinBytes = 16 << 20
)

var errJoinFull = errors.New("the rows to be joined outgrew their buffer")

// splitColumns doubles the queries that the columns are spread over. It returns
// cause if that cannot help.
func (r *reading) splitColumns(cause error) error {
	if !r.Object.ByID || r.parts >= min(maxParts, len(r.projection.Fields)-1) {
		return cause
	}
	r.parts = 2 * r.parts
	r.restOnly = true
	r.log.Infof("%s: splitting the columns over %d queries, as Salesforce finds the query too wide", r.Object.Name, r.parts)
	return nil
}

// byColumnParts reads a range in slices of consecutive Ids, with one query for
// each part of the columns. The first part has a LIMIT, which decides where the
// slice ends, and the other parts ask for just those Ids.
func (r *reading) byColumnParts(ctx context.Context, span *plan.Range) error {
	j := newJoin(r)
	for limit := cmp.Or(r.limit, restPageRows); ; {
		last, more, err := j.read(ctx, *span, limit)
		if errors.Is(err, errJoinFull) {
			limit = max(limit/4, 1)
			continue
		}
		if err != nil || !more {
			return err
		}
		span.AfterID = last
		if err := r.progress(); err != nil {
			return err
		}
	}
}

// join puts rows together from their parts.
type join struct {
	*reading
	// places holds, for each part, where its fields lie in a whole row. Every
	// part starts with the Id, and ends with the object's
	// modification time (its Stamp) if it has one.
	places [][]int
	fields [][]*salesforce.Field
	batch  rows.Batch
	rows   map[string]*joined
}

// joined is one row as it is put together.
type joined struct {
	cells []rows.Cell
	// parts has a bit for each part that has come.
	parts uint64
	stamp rows.Cell
	// changed is set when two parts gave different modification times.
	changed bool
}

func newJoin(r *reading) *join {
	all := r.projection.Fields
	j := &join{reading: r, batch: rows.Batch{Width: len(all)}}
	var others []int
	for i := 1; i < len(all); i++ {
		if all[i] != r.Object.Stamp {
			others = append(others, i)
		}
	}
	// Assign the fields round-robin. Formula fields are what makes a query too
	// complicated, and they tend to be neighbours.
	j.places = make([][]int, max(min(r.parts, len(others)), 1))
	for p := range j.places {
		j.places[p] = []int{0}
		for i := p; i < len(others); i += len(j.places) {
			j.places[p] = append(j.places[p], others[i])
		}
		var fields []*salesforce.Field
		for _, place := range j.places[p] {
			fields = append(fields, all[place])
		}
		if stamp := r.Object.Stamp; stamp != nil {
			fields = append(fields, stamp)
		}
		j.fields = append(j.fields, fields)
	}
	return j
}

// read delivers the range's first rows, up to limit of them, and returns the last Id.
func (j *join) read(ctx context.Context, span plan.Range, limit int) (last string, more bool, err error) {
	j.batch.Reset()
	j.rows = map[string]*joined{}
	lead := j.ordered(span)
	lead.Limit = limit
	shortfall, err := j.readPart(ctx, 0, lead, limit > 1)
	if err == nil && len(j.rows) == 0 && shortfall > 0 {
		err = fault.Transientf("%w (0 of %d)", errShortfall, shortfall).Fix("Run again.")
	}
	if err != nil || len(j.rows) == 0 {
		return "", false, err
	}
	more = len(j.rows) >= limit || shortfall > 0 || j.limit > 0
	span.ToID = slices.Max(slices.Collect(maps.Keys(j.rows)))
	if !salesforce.IsID(span.ToID) {
		return "", false, ErrPlaceholderID
	}
	for p := 1; p < len(j.fields); p++ {
		if _, err := j.readPart(ctx, p, j.ordered(span), limit > 1); err != nil {
			return "", false, err
		}
	}
	if err := j.rereadIncomplete(ctx, span); err != nil {
		return "", false, err
	}
	for _, id := range slices.Sorted(maps.Keys(j.rows)) {
		j.batch.Cells = append(j.batch.Cells, j.rows[id].cells...)
	}
	j.expect(int64(j.batch.Len()), REST)
	if j.batch.Len() > 0 {
		err = j.deliver(&j.batch)
	}
	return span.ToID, more, err
}

// rereadIncomplete reads again the rows that lack a part, or that changed between
// their parts. A row that no longer matches is dropped.
func (j *join) rereadIncomplete(ctx context.Context, span plan.Range) error {
	whole := uint64(1)<<len(j.fields) - 1
	for attempt := 1; ; attempt++ {
		var incomplete []string
		for id, row := range j.rows {
			if row.parts != whole || row.changed {
				incomplete = append(incomplete, id)
			}
		}
		if len(incomplete) == 0 {
			return nil
		}
		if attempt == salesforce.Attempts {
			return fault.Transientf("%d rows, such as %s, kept changing between the queries for their columns", len(incomplete), incomplete[0]).
				Fix("Run again, or leave out formula fields with objects.<name>.exclude_fields so that one query is enough.")
		}
		for _, id := range incomplete {
			delete(j.rows, id)
		}
		for ids := range slices.Chunk(incomplete, cmp.Or(j.limit, IDsPerQuery)) {
			for p := range j.fields {
				if _, err := j.readPart(ctx, p, j.ordered(span).And(salesforce.In("Id", ids)), false); err != nil {
					return err
				}
			}
		}
	}
}

// readPart runs q for one part's fields, and again if its cursor is lost. With
// bounded, it gives up with errJoinFull once the rows pass maxJoinBytes.
func (j *join) readPart(ctx context.Context, part int, q salesforce.Query, bounded bool) (shortfall int64, err error) {
	q.Fields = j.fields[part]
	for range salesforce.Attempts {
		shortfall, err = j.client.Query(ctx, q, nil, salesforce.Receiver{Rows: func(batch *rows.Batch) error {
			for i := range batch.Len() {
				j.place(part, batch, batch.Row(i))
			}
			if bounded && len(j.batch.Buf)+8*j.batch.Width*len(j.rows) > maxJoinBytes {
				return errJoinFull
			}
			return nil
		}})
		if !salesforce.IsLostCursor(err) {
			break
		}
	}
	return shortfall, err
}

func (j *join) place(part int, from *rows.Batch, cells []rows.Cell) {
	id := from.Text(cells[0])
	stamp := cells[len(cells)-1]
	row := j.rows[string(id)]
	if row == nil {
		row = &joined{cells: slices.Repeat([]rows.Cell{rows.Null}, j.batch.Width)}
		j.rows[string(id)] = row
		if j.Object.Stamp != nil {
			row.stamp = j.batch.Adopt(from, stamp)
			if at := slices.Index(j.projection.Fields, j.Object.Stamp); at >= 0 {
				row.cells[at] = row.stamp
			}
		}
	}
	row.parts |= 1 << part
	row.changed = row.changed || j.Object.Stamp != nil && !bytes.Equal(j.batch.Text(row.stamp), from.Text(stamp))
	for i, place := range j.places[part] {
		row.cells[place] = j.batch.Adopt(from, cells[i])
	}
}
