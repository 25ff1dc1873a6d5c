package files

import (
	"context"

	"source-salesforce/internal/store"
)

// fileKey names the content of one field of one record.
type fileKey struct{ object, field, id string }

func (t *task) key() fileKey { return fileKey{t.source.Object, t.source.Field, t.id} }

// lane is the files of one source that are due for one reason.
type lane struct {
	source    *source
	condition string
	afterID   string
}

// queue hands out the files that are due, a page at a time.
type queue struct {
	lanes []lane
	page  []task
}

// newQueue puts earlier failures last, so that they cannot keep new files waiting.
func newQueue(ctx context.Context, db Database, sources []*source, maxBytes int64, round string) (q *queue, due Backlog, err error) {
	err = db.Work(ctx, func(w *store.Workbench) error {
		q = &queue{}
		due = Backlog{}
		fresh := isFresh(maxBytes)
		retry := isRetryIn(round)
		var retries []lane
		for _, s := range sources {
			if backlog := backlogOf(w, s, fresh+" OR "+retry, maxBytes); backlog.total() > 0 {
				due.add(backlog)
				q.lanes = append(q.lanes, lane{source: s, condition: fresh})
				retries = append(retries, lane{source: s, condition: retry})
			}
		}
		q.lanes = append(q.lanes, retries...)
		return nil
	})
	return q, due, err
}

// turnPage reads the next page of the first lane, which may be empty.
func (q *queue) turnPage(ctx context.Context, db Database) error {
	first := &q.lanes[0]
	err := db.Work(ctx, func(w *store.Workbench) error {
		q.page = tasksAfter(w, first.source, first.afterID, first.condition)
		return nil
	})
	if err == nil && len(q.page) == pageRows {
		first.afterID = q.page[pageRows-1].id
	} else {
		q.lanes = q.lanes[1:]
	}
	return err
}
