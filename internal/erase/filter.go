package erase

import (
	"context"
	"slices"
	"strings"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/fetch"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// list is the erased records, as a run holds them in memory.
type list struct {
	// objects has lowercase names.
	objects []string
	ids     map[[shortLength]byte]bool
}

func (l *list) has(id []byte) bool {
	return len(id) >= shortLength && l.ids[[shortLength]byte(id)]
}

// filter is an org that lacks the erased records and the rows that belong
// to them. Every read, listing and look-up of the engine goes through it, after
// the rows have been counted and before they are written anywhere.
type filter struct {
	engine.Fetcher
	erased *list
}

func (f filter) Run(ctx context.Context, task fetch.Task) error {
	if err := f.erased.canJudge(task.Object); err != nil {
		return err
	}
	return f.Fetcher.Run(ctx, f.erased.without(task))
}

func (f filter) RunIDs(ctx context.Context, task fetch.Task, ids []string) error {
	if err := f.erased.canJudge(task.Object); err != nil {
		return err
	}
	return f.Fetcher.RunIDs(ctx, f.erased.without(task), ids)
}

// Probe has to ask for the same columns as the Run that gets its answer.
func (f filter) Probe(task fetch.Task) string { return f.Fetcher.Probe(f.erased.without(task)) }

// canJudge fails for an object whose rows do not show which record they belong to, as any of them may be erased.
func (l *list) canJudge(object *schema.Object) error {
	for _, link := range links(object.Name, l.objects) {
		isLink := func(field salesforce.Field) bool { return strings.EqualFold(field.Name, link) }
		inClear := func(column schema.Column) bool { return isLink(*column.Field) && !column.Hashed }
		if slices.ContainsFunc(object.Describe.Fields, isLink) && !slices.ContainsFunc(object.Columns, inClear) {
			return fault.Configf("its field %s is left out or hashed, so the rows of erased records cannot be kept out", link).
				Fix("Let that field be read in clear, or leave the object out.")
		}
	}
	return nil
}

// without returns the task that delivers none of the erased rows. A listing of a
// history object lacks the parent's field, so that is asked for too, and then cut off.
func (l *list) without(task fetch.Task) fetch.Task {
	width := len(task.Columns)
	var judged []int
	for _, field := range links(task.Object.Name, l.objects) {
		isLink := func(column schema.Column) bool { return strings.EqualFold(column.Field.Name, field) }
		if i := slices.IndexFunc(task.Columns, isLink); i >= 0 {
			judged = append(judged, i)
		} else if i := slices.IndexFunc(task.Object.Columns, isLink); i >= 0 {
			judged = append(judged, len(task.Columns))
			task.Columns = append(slices.Clip(task.Columns), task.Object.Columns[i])
		}
	}
	if len(judged) == 0 {
		return task
	}
	deliver := task.Rows
	kept := rows.Batch{Width: width}
	task.Rows = func(batch *rows.Batch) error {
		kept.Buf = batch.Buf
		kept.Cells = kept.Cells[:0]
		for i := range batch.Len() {
			row := batch.Row(i)
			if !slices.ContainsFunc(judged, func(column int) bool { return l.has(batch.Text(row[column])) }) {
				kept.Cells = append(kept.Cells, row[:width]...)
			}
		}
		if len(kept.Cells) == 0 {
			return nil
		}
		return deliver(&kept)
	}
	return task
}
