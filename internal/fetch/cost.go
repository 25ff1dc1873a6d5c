package fetch

import (
	"context"
	"errors"
	"strings"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

const (
	// longTextPageRows is the size of a REST page with two or more custom long text fields.
	longTextPageRows = 200
	// maxMeasuredRows bounds the Ids that Measure lists.
	maxMeasuredRows = 20 * largestLimit
)

var errMeasured = errors.New("the number of rows is known")

// Queries returns the query of each range of the task, for counting.
func (f *Fetcher) Queries(task Task) []salesforce.Query {
	if parent, _ := task.Object.Parent(); parent != "" {
		return []salesforce.Query{{Object: parent}}
	}
	r := f.reading(task)
	var queries []salesforce.Query
	for _, span := range task.Read.Ranges {
		queries = append(queries, r.query(span))
	}
	return queries
}

// Measure finds the number of rows of one of Queries that could not be counted,
// by beginning a read of one column. It fails as a read would, and returns -1
// where there are too many rows to tell.
func (f *Fetcher) Measure(ctx context.Context, task Task, query int) (int64, error) {
	if parent, _ := task.Object.Parent(); parent != "" {
		return uncounted, nil
	}
	task.Read = &plan.Read{Ranges: []plan.Range{task.Read.Ranges[query]}}
	task.Columns = task.Columns[:1]
	task.Short = true
	r := f.reading(task)
	r.learn(func(q *quirks) { q.countless = true })
	var announced int64
	r.Expect = func(rows int64, _ API) { announced = rows }
	r.Rows = func(*rows.Batch) error {
		if r.limit == 0 || r.delivered >= maxMeasuredRows {
			return errMeasured
		}
		return nil
	}
	err := r.readRange(ctx, &r.Read.Ranges[0])
	measured := errors.Is(err, errMeasured) || errors.Is(err, ErrPlaceholderID)
	switch {
	case measured && r.limit == 0:
		return announced, nil
	case measured || salesforce.IsTooLarge(err):
		return uncounted, nil
	}
	return r.delivered, err
}

// Cost forecasts how the rows of one of Queries would be read, and in how many
// calls, without the polls of a Bulk job. count is -1 if unknown, which gives the
// cost of a first page. probed says that the task's Probe would be sent.
func (f *Fetcher) Cost(task Task, count int64, probed bool) (API, int64) {
	pages := func(size int) int64 { return max((count+int64(size)-1)/int64(size), 1) }
	r := f.reading(task)
	if parent, _ := task.Object.Parent(); parent != "" {
		return REST, pages(restPageRows) + pages(parentsPerQuery)
	}
	if _, most := r.probe(); probed && count != uncounted && count <= most {
		return REST, 0
	}
	if r.limit > 0 {
		// A count and a plain query are refused, and an empty page ends the read.
		return REST, 3 + pages(r.limit)
	}
	counts := int64(0)
	if r.countsFirst() || r.countless || looksCapped(count) && !r.Short {
		counts = 1
	}
	if count == 0 {
		return REST, 1
	}
	if api, _ := r.apiFor(count); api == REST {
		return REST, counts + pages(restPageSize(r.projection.Fields))
	}
	// A job is created and deleted.
	calls := counts + 2 + pages(r.pageRows())
	if r.listsChunks(count) {
		calls++
	}
	return Bulk, calls
}

// restPageSize is the number of rows that Salesforce is documented to put in a page of these fields.
func restPageSize(fields []*salesforce.Field) int {
	longTexts := 0
	for _, field := range fields {
		if field.Type == "textarea" && field.Length > 255 && strings.HasSuffix(field.Name, "__c") {
			longTexts++
		}
	}
	switch {
	case schema.OneRowPerPage(fields):
		return 1
	case longTexts >= 2:
		return longTextPageRows
	}
	return restPageRows
}
