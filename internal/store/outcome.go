package store

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// stream is what the store knows of a stream across all its writers. The
// queue's mutex guards it.
type stream struct {
	current *Writer
	changes Changes
	// lastCall is the stream's latest call that added work.
	lastCall Mark
	// waitsItself is set for a stream of OpenCopy, whose caller learns of its failure from Wait.
	waitsItself bool
	failure     *streamFailure
}

// streamFailure is the first write of a stream that could not be stored. Nothing
// written after it is stored either, so that no state gets ahead of its rows.
type streamFailure struct {
	err error
	// wholeFile is set where the table is not to blame, as with a full disk.
	wholeFile bool
	// reported is set once any call has returned err to the stream's caller.
	reported bool
	// ended is set once the caller knows that its run of the stream is over,
	// and so will start from the durable state if it opens the stream again.
	ended bool
}

// fail keeps the stream's first failure.
func (s *stream) fail(err error, wholeFile bool) {
	if s.failure == nil {
		s.failure = &streamFailure{err: err, wholeFile: wholeFile}
	}
}

// report returns the failure, if there is one, on its way to the stream's caller.
func (s *stream) report() error {
	if s.failure == nil {
		return nil
	}
	s.failure.reported = true
	return s.failure.err
}

// end is report for a call after which the caller cannot carry on writing.
func (s *stream) end() error {
	if s.failure != nil {
		s.failure.ended = true
	}
	return s.report()
}

func (q *queue) recordChanges(s *stream, changes Changes) {
	q.mu.Lock()
	defer q.mu.Unlock()
	s.changes.add(changes)
}

func (q *queue) recordFailure(s *stream, err error, wholeFile bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	s.fail(err, wholeFile)
}

func (q *queue) hasFailed(s *stream) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return s.failure != nil
}

func (q *queue) report(s *stream) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return s.report()
}

// Wait implements rows.Writer.
func (w *Writer) Wait(ctx context.Context) error {
	q := w.db.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	mark := w.stream.lastCall
	if q.done < mark && q.wanted < mark {
		q.want(false)
	}
	if err := q.until(ctx, func() bool { return q.done >= mark }); err != nil {
		return err
	}
	return w.stream.end()
}

// failures joins the failures of the whole file and those of streams that have no Wait to return them.
func (q *queue) failures() error {
	return q.joinFailures(func(s *stream) bool { return s.failure.wholeFile || !s.waitsItself })
}

// finalFailures adds those that no call has returned, so that none is lost at Close.
func (q *queue) finalFailures() error {
	return q.joinFailures(func(s *stream) bool { return s.failure.wholeFile || !s.waitsItself || !s.failure.reported })
}

// joinFailures gives each text once, since many streams may share one cause.
func (q *queue) joinFailures(include func(*stream) bool) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	byText := map[string]error{}
	for _, s := range q.streams {
		if s.failure != nil && include(s) {
			byText[s.failure.err.Error()] = s.failure.err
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
	c.Written += other.Written
	c.Deleted += other.Deleted
}

// Changes returns the stream's counts since Open. They are exact after Wait or Flush.
func (db *DB) Changes(stream string) Changes {
	db.queue.mu.Lock()
	defer db.queue.mu.Unlock()
	if s := db.queue.streams[qualifiedName{db.options.Schema, stream}.folded()]; s != nil {
		return s.changes
	}
	return Changes{}
}
