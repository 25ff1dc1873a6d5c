package engine

import (
	"context"
	"time"

	"source-salesforce/internal/fetch"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
)

// fate is what has become of a row in the org. No row is marked deleted on a
// log's or a listing's word alone where the org can be asked for it by Id.
type fate struct {
	kind fateKind
	// stamp is the row's cursor value, where it has one.
	stamp time.Time
}

type fateKind int

const (
	absent fateKind = iota
	binned
	// unmatched rows exist, but the row filter or the scope leaves them out.
	unmatched
	present
)

// by says how a row of this fate is marked, given what noticed it, or returns "" for one that stays.
func (f fate) by(noticed rows.DeletedBy) rows.DeletedBy {
	return [...]rows.DeletedBy{absent: noticed, binned: rows.ByRecycleBin, unmatched: rows.ByFilter, present: ""}[f.kind]
}

// fates looks the rows up. Those that the result lacks are absent, as are all
// of an object that cannot be queried by Id.
func (r *replication) fates(ctx context.Context, ids []string) (map[string]fate, error) {
	fates := map[string]fate{}
	if !r.object.ByID {
		return fates, nil
	}
	selection := r.selection()
	filter := plan.Selection{Where: selection.Where, Scope: selection.Scope}
	if err := r.lookUp(ctx, ids, filter, present, fates); err != nil || filter == (plan.Selection{}) {
		return fates, err
	}
	var others []string
	for _, id := range ids {
		if _, found := fates[id]; !found {
			others = append(others, id)
		}
	}
	return fates, r.lookUp(ctx, others, plan.Selection{}, unmatched, fates)
}

func (r *replication) lookUp(ctx context.Context, ids []string, filter plan.Selection, found fateKind, fates map[string]fate) error {
	columns := r.columnsOf(r.object.Cursor, r.object.IsDeleted)
	return r.fetcher.RunIDs(ctx, fetch.Task{
		Object: r.object, Columns: columns, Selection: filter, Read: &plan.Read{Ranges: []plan.Range{{}}},
		Rows: func(batch *rows.Batch) error {
			for i := range batch.Len() {
				row, f := batch.Row(i), fate{kind: found}
				for c, column := range columns {
					if text := string(batch.Text(row[c])); column.Field == r.object.Cursor {
						f.stamp, _ = time.Parse(rows.TimestampLayout, text) // a date or null stays zero
					} else if column.Field == r.object.IsDeleted && text == "true" {
						f.kind = binned
					}
				}
				fates[string(batch.Text(row[0]))] = f
			}
			return nil
		},
	}, ids)
}

// confirm marks those of the stored, live rows that the org no longer has or selects.
func (r *replication) confirm(ctx context.Context, ids []string, noticed rows.DeletedBy, at func(id string) time.Time) error {
	if len(ids) == 0 {
		return nil
	}
	stored, err := r.copy.Live(ctx, ids, "")
	if err != nil {
		return err
	}
	var live []string
	for _, row := range stored {
		live = append(live, row.ID)
	}
	fates, err := r.fates(ctx, live)
	if err != nil {
		return err
	}
	var gone []rows.Tombstone
	for _, id := range live {
		switch f := fates[id]; {
		case f.kind == absent && noticed == rows.ByDeleteLog && r.object.Expires():
			r.State.SweepDue = true // which can tell an expired row by its age
		case f.kind != present:
			r.noteUnstamped(id, f, at(id))
			gone = append(gone, rows.Tombstone{ID: id, At: at(id), By: f.by(noticed)})
		}
	}
	return r.delete(ctx, gone)
}

// discovered is the time of a delete that no log has dated.
func (r *replication) discovered(string) time.Time { return r.Client.Clock() }
