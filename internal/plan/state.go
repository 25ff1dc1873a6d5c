// Package plan holds an object's state, and chooses what to read next. It does
// no I/O and takes the time as an argument.
package plan

import (
	"encoding/json"
	"time"
)

// Version is the format of State. A change of meaning needs a new one, and a
// migration in Parse.
const Version = 1

// State says what has been delivered of one object. All times are the server's.
type State struct {
	Version int `json:"version"`
	// Through promises that rows stamped earlier were delivered, late commits aside.
	// It is zero until a whole read has finished.
	Through   time.Time `json:"synced_through,omitzero"`
	Selection Selection `json:"selection,omitzero"`
	// Fields maps the fields that the delivered rows hold to their definitions.
	Fields map[string]string `json:"fields,omitempty"`
	// Unfinished is the read under way.
	Unfinished *Read `json:"unfinished,omitempty"`

	// DeletesThrough is where the next look at the delete log starts.
	DeletesThrough time.Time `json:"deletes_through,omitzero"`
	// Unstamped lists rows that went to the recycle bin without moving their
	// cursor, and so may come back without moving it.
	Unstamped []string  `json:"unstamped,omitempty"`
	SweptAt   time.Time `json:"swept_at,omitzero"`
	// SweepDue is set when rows may have gone that only a sweep can find.
	SweepDue   bool      `json:"sweep_due,omitempty"`
	FormulasAt time.Time `json:"formulas_at,omitzero"`

	// CurrentAt is the start of the last sync that finished the object. It alone
	// is on the local clock, which is what a monitor compares it with.
	CurrentAt time.Time `json:"current_at,omitzero"`
	// Generation is the Airbyte generation that a full refresh was read for.
	Generation int64 `json:"generation,omitempty"`
	// Keyless is set once the object's Ids have turned out to be placeholders.
	Keyless bool `json:"keyless,omitempty"`
	// Naming is how a DuckDB table and its columns were named.
	Naming Naming `json:"naming,omitzero"`
	// ReplayID is the last change event that was applied.
	ReplayID []byte `json:"replay_id,omitempty"`

	// imported marks another connector's state, which notes no settings.
	imported bool
}

// Selection is the settings that choose an object's rows.
type Selection struct {
	Cursor      string    `json:"cursor,omitempty"`
	Start       time.Time `json:"start_date,omitzero"`
	End         time.Time `json:"end_date,omitzero"`
	Where       string    `json:"where,omitempty"`
	Scope       string    `json:"scope,omitempty"`
	SkipDeleted bool      `json:"skip_deleted,omitempty"`
}

// Naming keeps the names in a DuckDB file stable.
type Naming struct {
	Style   string            `json:"style,omitempty"`
	Table   string            `json:"table,omitempty"`
	Columns map[string]string `json:"columns,omitempty"`
}

// Kind is the purpose of a Read.
type Kind string

const (
	// Whole reads every selected row.
	Whole Kind = "whole"
	// Changes reads the rows stamped since the last read.
	Changes Kind = "changes"
	// Gaps reads ranges that earlier settings, or another connector, left out.
	Gaps Kind = "gaps"
	// Backfill reads new or retyped fields of old rows.
	Backfill Kind = "backfill"
	// Formulas reads the derived fields of old rows.
	Formulas Kind = "formulas"
)

// Read is one pass over some of an object's rows.
type Read struct {
	Kind Kind `json:"kind"`
	// Through is what State.Through, or FormulasAt, becomes. It is fixed by the
	// first attempt.
	Through time.Time `json:"through,omitzero"`
	// Fields is what a Backfill or Formulas read covers, with their definitions.
	Fields map[string]string `json:"fields,omitempty"`
	// Ranges is what is left to read.
	Ranges []Range `json:"ranges"`
}

// Range is the rows with From <= cursor < To and AfterID < Id <= ToID. A zero
// bound is open.
type Range struct {
	From    time.Time `json:"from,omitzero"`
	To      time.Time `json:"to,omitzero"`
	AfterID string    `json:"after_id,omitempty"`
	ToID    string    `json:"to_id,omitempty"`
	// SkipNulls leaves out rows with no cursor value, which another range has.
	SkipNulls bool `json:"skip_nulls,omitempty"`
	Job       *Job `json:"job,omitempty"`
}

// Job is a Bulk job that is being read.
type Job struct {
	ID string `json:"id"`
	// Query is a checksum of the job's SOQL and API version.
	Query string `json:"query"`
	// Delivered counts the rows of the pages and chunks that are done.
	Delivered int64 `json:"delivered,omitempty"`
	// Locator is the next page, when the job is read page by page.
	Locator string `json:"locator,omitempty"`
	// Chunks is those that are left, when the job is read side by side.
	Chunks []string `json:"chunks,omitempty"`
}

// JSON returns the state as it is stored.
func (s *State) JSON() json.RawMessage {
	s.Version = Version
	text, _ := json.Marshal(s) // only a year past 9999 could fail, and Parse takes none
	return text
}

// Jobs lists the Bulk jobs that the state refers to.
func (s *State) Jobs() []string {
	var jobs []string
	if s.Unfinished != nil {
		for _, r := range s.Unfinished.Ranges {
			if r.Job != nil {
				jobs = append(jobs, r.Job.ID)
			}
		}
	}
	return jobs
}
