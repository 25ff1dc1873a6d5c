package engine

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fetch"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/reconcile"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// source asks the org about one described object, under today's settings.
type source struct {
	org       Org
	config    *config.Source
	log       logs.Logger
	stream    *Stream
	object    *schema.Object
	selection plan.Selection
	// prefetched holds answers that came with those of other objects. Each is
	// for the first step of its kind.
	prefetched map[plan.Kind]json.RawMessage
}

func (e *Engine) newSource(stream *Stream) *source {
	return &source{
		org:        e.org,
		config:     e.config,
		log:        e.log,
		stream:     stream,
		object:     stream.object,
		selection:  selectionOf(stream.object, e.config),
		prefetched: map[plan.Kind]json.RawMessage{},
	}
}

func selectionOf(object *schema.Object, cfg *config.Source) plan.Selection {
	selection := plan.Selection{Where: object.Settings.Where, Scope: object.Scope}
	selection.SkipDeleted = !cfg.IncludeDeleted && object.IsDeleted != nil && object.IsDeleted.Filterable.On()
	if object.Cursor != nil {
		selection.Cursor = object.Cursor.Name
		selection.Start = cfg.StartDate
		selection.End = cfg.EndDate
	}
	return selection
}

func (s *source) takePrefetched(kind plan.Kind) json.RawMessage {
	answer := s.prefetched[kind]
	delete(s.prefetched, kind)
	return answer
}

// task is the fetch of a step's ranges, without its callbacks.
func (s *source) task(step *plan.Step) fetch.Task {
	task := fetch.Task{Object: s.object, Columns: s.object.Columns, Selection: step.Selection, Read: &step.Read}
	switch step.Kind {
	case plan.Backfill, plan.Formulas:
		task.Columns = s.object.KeyAnd(func(field *salesforce.Field) bool { return step.Read.Fields[field.Name] != "" })
	case plan.FilterExits:
		task.Columns = s.object.KeyAndFields()
		task.Short = true
	case plan.Sweep:
		task.Columns = s.stampColumns()
	}
	return task
}

// allRows is the fetch of some columns of every selected row.
func (s *source) allRows(columns []schema.Column, each func(*rows.Batch) error) fetch.Task {
	read := &plan.Read{Ranges: []plan.Range{s.selection.AllRows()}}
	return fetch.Task{Object: s.object, Columns: columns, Selection: s.selection, Read: read, Rows: each}
}

// stampColumns is what tells, short of every value, whether a row is current.
func (s *source) stampColumns() []schema.Column {
	return s.object.KeyAndFields(s.object.Cursor, s.object.Stamp, s.object.IsDeleted)
}

// answer is what the org said about a row when it was asked for by Id.
type answer struct {
	lookup reconcile.Lookup
	// stamp is the row's cursor value, or zero if that is no time.
	stamp     time.Time
	hasCursor bool
	// matchesFilter is set for a row, in the recycle bin or not, that the row filter lets through.
	matchesFilter bool
}

// lookUp returns an answer for each of the Ids.
func (s *source) lookUp(ctx context.Context, ids []string) (map[string]answer, error) {
	answers := make(map[string]answer, len(ids))
	for _, id := range ids {
		answers[id] = answer{lookup: reconcile.Absent}
	}
	filter := plan.Selection{Where: s.selection.Where, Scope: s.selection.Scope}
	if err := s.find(ctx, ids, filter, reconcile.Present, answers); err != nil || !filter.HasRowFilter() {
		return answers, err
	}
	others := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return answers[id].lookup != reconcile.Absent })
	return answers, s.find(ctx, others, plan.Selection{}, reconcile.FilteredOut, answers)
}

// find gives the answer found to each row that the filter lets through, unless it is in the recycle bin.
func (s *source) find(ctx context.Context, ids []string, filter plan.Selection, found reconcile.Lookup, answers map[string]answer) error {
	columns := s.object.TrackingColumns()
	task := fetch.Task{Object: s.object, Columns: columns, Selection: filter, Read: &plan.Read{Ranges: []plan.Range{{}}}}
	task.Rows = func(batch *rows.Batch) error {
		for i := range batch.Len() {
			row := batch.Row(i)
			result := answer{lookup: found, hasCursor: s.object.Cursor != nil, matchesFilter: found == reconcile.Present}
			for c, column := range columns {
				text := string(batch.Text(row[c]))
				switch {
				case column.Field == s.object.Cursor:
					result.stamp, _ = time.Parse(rows.TimestampLayout, text) // A date or a null stays zero.
				case column.Field == s.object.IsDeleted && text == "true":
					result.lookup = reconcile.InRecycleBin
				}
			}
			answers[string(batch.Text(row[0]))] = result
		}
		return nil
	}
	return s.org.Fetcher.RunIDs(ctx, task, ids)
}

// refused reports that Salesforce turned one request down, while the org as a whole still answers.
func (s *source) refused(err error) bool {
	return salesforce.IsRefusal(err) && s.org.Client.Halted() == nil
}
