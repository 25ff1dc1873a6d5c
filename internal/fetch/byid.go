package fetch

import (
	"context"
	"errors"
	"slices"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

const (
	// IDsPerQuery fills a fifth of the longest statement, which leaves room for the widest object.
	IDsPerQuery = 1000
	// parentsPerQuery is what Salesforce is known to take in a filter on ContentDocumentId.
	parentsPerQuery = 200
	// idsPerURL is few enough to leave most of a URL to the fields.
	idsPerURL = 200
)

// RunIDs delivers those rows of the task's ranges that have one of the Ids.
// It reports no progress and leaves the task's Read as it is.
func (f *Fetcher) RunIDs(ctx context.Context, task Task, ids []string) error {
	return f.runWhereIn(ctx, task, "Id", ids, IDsPerQuery)
}

// runWhereIn reads the rows whose field is one of ids, perQuery of them at a time.
func (f *Fetcher) runWhereIn(ctx context.Context, task Task, field string, ids []string, perQuery int) error {
	ranges := task.Read.Ranges
	parts := 1
	task.Progress = nil
	task.Probed = nil
	task.Short = true
	for chunk := range slices.Chunk(ids, perQuery) {
		task.Read = &plan.Read{Ranges: slices.Clone(ranges)}
		r := f.reading(task, salesforce.In(field, chunk))
		r.parts = parts
		r.manyIDs = len(chunk) > idsPerURL
		err := r.run(ctx)
		if errors.Is(err, salesforce.ErrTooLongForURL) && len(chunk) > idsPerURL {
			task.Read = r.Read
			err = f.runWhereIn(ctx, task, field, chunk, idsPerURL)
		}
		if err != nil {
			return err
		}
		parts = r.parts
	}
	return nil
}

// throughParents reads an object that can only be queried for given parents.
func (f *Fetcher) throughParents(ctx context.Context, task Task, parent, field string) error {
	id := &salesforce.Field{Name: "Id", Type: "id"}
	var ids []string
	children := func() error {
		defer func() { ids = ids[:0] }()
		return f.runWhereIn(ctx, task, field, ids, parentsPerQuery)
	}
	// The children are read after each page of parents. Short keeps the parents on
	// REST, so ids never holds more than one small page.
	err := f.reading(Task{
		Short:   true,
		Object:  &schema.Object{Summary: salesforce.Summary{Name: parent}, ID: id, ByID: true},
		Columns: []schema.Column{{Name: id.Name, Field: id}},
		Read:    &plan.Read{Ranges: []plan.Range{{}}},
		Rows: func(batch *rows.Batch) error {
			ids = AppendIDs(ids, batch)
			return nil
		},
		Progress:      children,
		progressCalls: true,
	}).run(ctx)
	if err == nil {
		err = children()
	}
	if err == nil {
		task.Read.Ranges = []plan.Range{}
	}
	return err
}

// AppendIDs appends the first column of each row.
func AppendIDs(ids []string, batch *rows.Batch) []string {
	for i := range batch.Len() {
		ids = append(ids, string(batch.Text(batch.Row(i)[0])))
	}
	return ids
}
