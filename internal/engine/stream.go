package engine

import (
	"slices"
	"sync/atomic"
	"time"

	"source-salesforce/internal/fetch"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/privacy"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/schema"
)

// Stream is one object in a run. The caller fills in the first group of fields.
type Stream struct {
	// Name is the object's API name.
	Name string
	// State is the stored state, and after the run the last one that was written.
	State   plan.State
	Request plan.Request
	Proof   plan.Proof
	// Shape names and selects the object's columns, and declares its table. It
	// may update Naming. It runs again when the fields change, and never for two
	// streams at once during Describe.
	Shape  func(*schema.Object) rows.Table
	Naming plan.Naming
	// Stateless says that the next run ignores this one's state.
	Stateless bool
	// NeedsKey makes rows without Ids a failure, rather than a table without a key.
	NeedsKey bool
	// Optional makes it no failure if the user can never read the object.
	Optional bool

	// Rows and Deletes count what the destination was given, and Expected is
	// what Rows will reach, as far as is known.
	Rows, Deletes, Expected, Calls atomic.Int64
	// Checked counts the org's rows that were compared with the table.
	Checked atomic.Int64
	// API is Bulk if any rows came that way.
	API  fetch.API
	Took time.Duration
	Err  error
	// Refusal stands in place of Err when an optional stream was left out.
	Refusal error

	object     *schema.Object
	table      rows.Table
	protection *privacy.Protection
	// columnsRead holds the reads that the run has finished.
	columnsRead []plan.Read
}

// HasReadColumn reports that the run has read a field of every row.
func (s *Stream) HasReadColumn(field string) bool {
	return slices.ContainsFunc(s.columnsRead, func(read plan.Read) bool { return read.Kind == plan.Whole || read.Fields[field] != "" })
}

// Object is the stream's described object, or nil if it could not be described.
func (s *Stream) Object() *schema.Object { return s.object }

// Protection is what the rules on personal data do to the stream's object, or nil
// if it could not be described.
func (s *Stream) Protection() *privacy.Protection { return s.protection }

// Table is the table of a described stream.
func (s *Stream) Table() rows.Table { return s.table }

// Columns is the number of the stream's columns, once it is described.
func (s *Stream) Columns() int { return len(s.table.Columns) }

// Streamable reports whether a described stream can take a ChangeSet.
func (s *Stream) Streamable() bool { return s.object != nil && s.object.ByID }

// HasUnrefreshedViewDates reports that a described stream's LastViewedDate or LastReferencedDate may be old.
func (s *Stream) HasUnrefreshedViewDates() bool {
	return s.object != nil && s.object.HasUnrefreshedViewDates()
}

// Event is a moment in the life of a Stream.
type Event int

const (
	// Started comes first, for every stream.
	Started Event = iota
	// Estimated says that Expected has grown.
	Estimated
	// Advanced says that Rows has grown.
	Advanced
	// Ended comes last, for every stream, once its commit has ended. Err is set if it failed.
	Ended
)

// Options shape one run.
type Options struct {
	// AllowMassDelete turns the mass-delete guard off.
	AllowMassDelete bool
	// Watch, if set, is called from many goroutines, but from one at a time for each stream.
	Watch func(*Stream, Event)
}

func (o Options) tell(stream *Stream, event Event) {
	if o.Watch != nil {
		o.Watch(stream, event)
	}
}
