package modeltest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/fetch"
	"source-salesforce/internal/local"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

const (
	pageRows = 3
	// mistypedFilter is a row filter that the org refuses.
	mistypedFilter = "Teir = 'a'"
)

var errNotModelled = errors.New("the model org forecasts nothing")

// api answers one run's calls from the model org. It stands in for packages salesforce and fetch.
type api struct {
	objects []*object
	// start is the true time, and skew is how far ahead of it the server says it is.
	start time.Time
	skew  time.Duration

	mu    sync.Mutex
	slept time.Duration
}

func (a *api) connect(context.Context) (local.Client, engine.Org, error) {
	return a, engine.Org{Client: a, Fetcher: a, Start: a.start.Add(a.skew), LocalStart: a.start, Sleep: a.sleep}, nil
}

func (a *api) sleep(_ context.Context, d time.Duration) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.slept += d
	return nil
}

func (a *api) now() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.start.Add(a.slept)
}

func (a *api) object(name string) *object {
	return a.objects[slices.IndexFunc(a.objects, func(o *object) bool { return strings.EqualFold(o.name, name) })]
}

func (a *api) Objects(context.Context) ([]salesforce.Summary, error) {
	var summaries []salesforce.Summary
	for _, o := range a.objects {
		summaries = append(summaries, o.describe().Summary)
	}
	return summaries, nil
}

func (a *api) Describes(_ context.Context, names []string, _ func(string, json.RawMessage)) []salesforce.Described {
	var described []salesforce.Described
	for _, name := range names {
		described = append(described, salesforce.Described{Describe: a.object(name).describe()})
	}
	return described
}

// Deleted lists only the minutes that have ended.
func (a *api) Deleted(_ context.Context, window salesforce.DeleteWindow, _ json.RawMessage, each func(*salesforce.DeleteLog) error) error {
	o := a.object(window.Object)
	if err := o.beforeCall(a.start); err != nil {
		return err
	}
	var log salesforce.DeleteLog
	log.Earliest.Time = o.logTrimmedAt
	log.Covered.Time = a.now().Truncate(time.Minute)
	if window.End.Before(log.Covered.Time) {
		log.Covered.Time = window.End
	}
	for _, r := range o.records {
		kept := r.logged && r.deleted.After(o.logTrimmedAt) && a.start.Sub(r.deleted) <= binLife
		if kept && !r.deleted.Before(window.Start) && r.deleted.Before(log.Covered.Time) {
			log.Deletions = append(log.Deletions, salesforce.Deletion{ID: r.id, At: salesforce.Stamp{Time: r.deleted}})
		}
	}
	return each(&log)
}

func (a *api) Run(_ context.Context, task fetch.Task) error {
	o := a.object(task.Object.Name)
	for len(task.Read.Ranges) > 0 {
		span := &task.Read.Ranges[0]
		read := a.readPages
		if span.Job != nil || !o.keyless && o.random.IntN(3) == 0 {
			read = a.readJob
		}
		if err := read(o, task, span); err != nil {
			return err
		}
		task.Read.Ranges = task.Read.Ranges[1:]
	}
	return nil
}

func (a *api) RunIDs(_ context.Context, task fetch.Task, ids []string) error {
	o := a.object(task.Object.Name)
	if len(ids) == 0 {
		return nil
	}
	for _, span := range task.Read.Ranges {
		found, err := a.query(o, task, span)
		if err != nil {
			return err
		}
		if err := deliver(task, slices.DeleteFunc(found, func(row []string) bool { return !slices.Contains(ids, row[0]) })); err != nil {
			return err
		}
	}
	return nil
}

// readPages reads as REST does: each page shows the org as it is then.
func (a *api) readPages(o *object, task fetch.Task, span *plan.Range) error {
	for {
		found, err := a.query(o, task, *span)
		if err != nil || len(found) == 0 {
			return err
		}
		page := found[:min(len(found), pageRows)]
		if err := deliver(task, page); err != nil || len(page) == len(found) {
			return err
		}
		span.AfterID = page[len(page)-1][0]
		if err := progress(task); err != nil {
			return err
		}
	}
}

// readJob reads as Bulk does: a job shows the org as it was, also to a later run.
func (a *api) readJob(o *object, task fetch.Task, span *plan.Range) error {
	query := fmt.Sprint(task.Selection, span.From.Unix(), span.To.Unix(), span.AfterID)
	for _, column := range task.Columns {
		query += column.Field.Name
	}
	if span.Job == nil || span.Job.Query != query {
		found, err := a.query(o, task, *span)
		if err != nil {
			return err
		}
		span.Job = &plan.Job{ID: fmt.Sprint(o.name, len(o.jobs)), Query: query}
		o.jobs[span.Job.ID] = found
	}
	for page := range slices.Chunk(o.jobs[span.Job.ID][span.Job.Delivered:], pageRows) {
		if err := errors.Join(progress(task), o.beforeCall(a.start)); err != nil {
			return err
		}
		if err := deliver(task, page); err != nil {
			return err
		}
		span.Job.Delivered += int64(len(page))
	}
	return nil
}

// query returns the rows of a range in order of Id. Each has its Id, and then the task's columns.
func (a *api) query(o *object, task fetch.Task, span plan.Range) ([][]string, error) {
	if err := o.beforeCall(a.start); err != nil {
		return nil, err
	}
	selection := task.Selection
	if selection.Where == mistypedFilter {
		return nil, &salesforce.APIError{Status: 400, Code: "MALFORMED_QUERY", Message: mistypedFilter}
	}
	for _, column := range task.Columns {
		if !o.has(column.Field.Name) {
			return nil, &salesforce.APIError{Status: 400, Code: "INVALID_FIELD", Message: "No such column"}
		}
	}
	var found [][]string
	for _, r := range o.records {
		if !r.visible() || !r.matches(selection.Where, selection.Scope) || selection.SkipDeleted && !r.live() || r.id <= span.AfterID {
			continue
		}
		if cursor := task.Object.Cursor; cursor != nil && !within(r.time(cursor.Name), span.From, span.To) {
			continue
		}
		row := []string{r.id}
		for _, column := range task.Columns {
			row = append(row, o.value(r, column.Field.Name))
		}
		found = append(found, row)
	}
	slices.SortFunc(found, func(a, b []string) int { return strings.Compare(a[0], b[0]) })
	return found, nil
}

func within(t, from, to time.Time) bool { return !t.Before(from) && (to.IsZero() || t.Before(to)) }

func deliver(task fetch.Task, page [][]string) error {
	if len(page) == 0 {
		return nil
	}
	batch := &rows.Batch{Width: len(task.Columns)}
	for _, row := range page {
		for _, value := range row[1:] {
			batch.Cells = append(batch.Cells, batch.Store([]byte(value)))
		}
	}
	return task.Rows(batch)
}

func progress(task fetch.Task) error {
	if task.Progress == nil {
		return nil
	}
	return task.Progress()
}

func (a *api) Clock() time.Time                            { return a.now().Add(a.skew) }
func (*api) OrgID(context.Context) (string, error)         { return "00D000000000001", nil }
func (*api) Session(context.Context) (auth.Session, error) { return auth.Session{}, nil }

// The rest saves, counts or forecasts calls, of which the model has none.

func (*api) Halted() error                                               { return nil }
func (*api) Calls() int64                                                { return 0 }
func (*api) Limits() salesforce.Limits                                   { return salesforce.Limits{} }
func (*api) Permissions(context.Context) (salesforce.Permissions, error) { return nil, nil }

func (*api) Unguard()                                             {}
func (*api) Close()                                               {}
func (*api) Own(...string)                                        {}
func (*api) RemoveJobs(context.Context, []string)                 {}
func (*api) Probe(fetch.Task) string                              { return "" }
func (*api) DeletedPath(salesforce.DeleteWindow) string           { return "" }
func (*api) Prefetch(context.Context, []string) []json.RawMessage { return nil }
func (*api) Queries(fetch.Task) []salesforce.Query                { return nil }
func (*api) Cost(fetch.Task, int64, bool) (fetch.API, int64)      { return fetch.REST, 0 }

func (*api) Measure(context.Context, fetch.Task, int) (int64, error) { return 0, nil }

func (*api) Counts(context.Context, []salesforce.Query) ([]salesforce.Counted, error) {
	return nil, errNotModelled
}
