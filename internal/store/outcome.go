package store

import (
	"errors"
	"maps"
	"slices"
)

// record notes how a stream's work went.
func (q *queue) record(s *stream, changes Changes, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	s.changes.add(changes)
	if s.err == nil {
		s.err = err
	}
}

func (q *queue) failure(s *stream) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return s.err
}

// failures joins the streams' errors, each text once.
func (q *queue) failures() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	byText := map[string]error{}
	for _, s := range q.streams {
		if s.err != nil {
			byText[s.err.Error()] = s.err
		}
	}
	var errs []error
	for _, text := range slices.Sorted(maps.Keys(byText)) {
		errs = append(errs, byText[text])
	}
	return errors.Join(errs...)
}

// Changes counts what has really changed in a stream's table.
type Changes struct {
	// Written counts the rows that were added or changed, other than by being deleted.
	Written int64
	// Deleted counts the rows that were newly marked as deleted, or removed.
	Deleted int64
}

func (c *Changes) add(other Changes) {
	c.Written, c.Deleted = c.Written+other.Written, c.Deleted+other.Deleted
}

// Changes returns the stream's counts since Open. They are exact after Flush.
func (db *DB) Changes(stream string) Changes {
	db.queue.mu.Lock()
	defer db.queue.mu.Unlock()
	if s := db.queue.streams[place{fold(db.options.Schema), stream}]; s != nil {
		return s.changes
	}
	return Changes{}
}
