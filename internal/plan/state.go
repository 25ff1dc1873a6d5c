package plan

import (
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// Version is the format of State. A change of meaning needs a new one, and a
// migration in Parse.
const Version = 1

// State says what has been delivered of one object, and under which org,
// settings and fields. Its times are the server's, other than CurrentAt.
type State struct {
	Version int `json:"version"`
	// Through promises that the rows whose cursor is earlier were delivered,
	// other than those of transactions that commit later than the lookback
	// allows. It is zero until a whole read has finished.
	Through   time.Time `json:"synced_through,omitzero"`
	Selection Selection `json:"selection,omitzero"`
	// Fields maps the fields that every delivered row holds to their definitions.
	Fields map[string]string `json:"fields,omitempty"`
	// Unfinished is the read under way.
	Unfinished *Read `json:"unfinished,omitempty"`
	// RereadDue is set when rows were written that the rest of the state does
	// not describe, so that only a whole read can be trusted.
	RereadDue bool `json:"reread_due,omitempty"`

	// DeletesThrough is where the next look at the delete log starts.
	DeletesThrough time.Time `json:"deletes_through,omitzero"`
	// Unstamped lists rows that went to the recycle bin without moving their
	// cursor, and so may come back without moving it.
	Unstamped []string  `json:"unstamped,omitempty"`
	SweptAt   time.Time `json:"swept_at,omitzero"`
	// SweepDue is set when rows may have gone that only a sweep can find.
	SweepDue   bool      `json:"sweep_due,omitempty"`
	Listing    *Listing  `json:"listing,omitempty"`
	FormulasAt time.Time `json:"formulas_at,omitzero"`

	// StaleColumns maps each field whose column is no longer refreshed to that column.
	StaleColumns map[string]string `json:"stale_columns,omitempty"`
	// Refused is the mass delete that the last sweep refused, if it did.
	Refused *MassDelete `json:"refused_mass_delete,omitempty"`

	// Org is the Id of the org that the rows came from. Only read sets it, as a
	// DuckDB file notes its org once for all objects.
	Org string `json:"org_id,omitempty"`
	// KeyPrefix starts the object's Ids. An object that is deleted and made
	// again under the same name gets another.
	KeyPrefix string `json:"key_prefix,omitempty"`
	// ClockLead is by how many minutes the server's clock was ahead of the local one.
	ClockLead *int64 `json:"clock_lead_minutes,omitempty"`
	// Keyed is set once deletes are tracked by Id, and Keyless once the rows are
	// stored without a key. Either choice then stands.
	Keyed   bool `json:"keyed,omitempty"`
	Keyless bool `json:"keyless,omitempty"`

	// CurrentAt is the start of the last sync that finished the object. It is on
	// the local clock, which is what a monitor compares it with.
	CurrentAt time.Time `json:"current_at,omitzero"`
	// Generation is the Airbyte generation that a full refresh was read for.
	Generation int64 `json:"generation,omitempty"`
	// Naming is how a DuckDB table and its columns were named.
	Naming Naming `json:"naming,omitzero"`
	// ReplayID is the last change event that was applied.
	ReplayID []byte `json:"replay_id,omitempty"`

	// imported marks another connector's state, which notes no settings.
	imported bool
}

// MassDelete is what a sweep found when it refused to delete.
type MassDelete struct {
	At time.Time `json:"at"`
	// Gone counts the live rows that the org no longer listed, out of Live.
	Gone int64 `json:"rows_gone"`
	Live int64 `json:"live_rows"`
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

func (s Selection) equal(other Selection) bool {
	return s.Start.Equal(other.Start) && s.End.Equal(other.End) && s.Cursor == other.Cursor &&
		s.Where == other.Where && s.Scope == other.Scope && s.SkipDeleted == other.SkipDeleted
}

// HasRowFilter reports whether an edit can take a row out of the selection.
func (s Selection) HasRowFilter() bool { return s.Where != "" || s.Scope != "" }

// AllRows is the range of every selected row.
func (s Selection) AllRows() Range { return Range{From: s.Start, To: s.End} }

// clip keeps ranges within the selection's dates, and drops the empty ones.
func (s Selection) clip(ranges ...Range) []Range {
	clipped := []Range{}
	for _, r := range ranges {
		if r.From.Before(s.Start) {
			r.From = s.Start
		}
		if !s.End.IsZero() && (r.To.IsZero() || r.To.After(s.End)) {
			r.To = s.End
		}
		if r.To.IsZero() || r.From.Before(r.To) {
			clipped = append(clipped, r)
		}
	}
	return clipped
}

// NamedByCatalog is the Style of records. Their Columns holds only the fields
// that the catalog gives another name than their API name.
const NamedByCatalog = "catalog"

// Naming keeps the names in a DuckDB file stable, and notes those of records.
type Naming struct {
	Style   string            `json:"style,omitempty"`
	Table   string            `json:"table,omitempty"`
	Columns map[string]string `json:"columns,omitempty"`
}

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
func (s State) JSON() json.RawMessage {
	s.Version = Version
	text, _ := json.Marshal(s) // only a year past 9999 could fail, and Parse takes none
	return text
}

// unfinishedRanges returns those of the read and of the sweep under way.
func (s State) unfinishedRanges() (all [][]Range) {
	if s.Unfinished != nil {
		all = append(all, s.Unfinished.Ranges)
	}
	if s.Listing != nil {
		all = append(all, s.Listing.Ranges)
	}
	return all
}

// Jobs lists the Bulk jobs that the state refers to.
func (s State) Jobs() []string {
	var jobs []string
	for _, r := range slices.Concat(s.unfinishedRanges()...) {
		if r.Job != nil {
			jobs = append(jobs, r.Job.ID)
		}
	}
	return jobs
}

// WithoutJobs returns a state that reads its unfinished ranges by new queries.
func (s State) WithoutJobs() State {
	s = s.clone()
	for _, ranges := range s.unfinishedRanges() {
		for i := range ranges {
			ranges[i].Job = nil
		}
	}
	return s
}

// Empty reports that the state claims no delivered row.
func (s State) Empty() bool { return s.Fields == nil && s.Through.IsZero() }

// clone returns a state that can be edited without changing s.
func (s State) clone() State {
	s.Fields = maps.Clone(s.Fields)
	s.StaleColumns = maps.Clone(s.StaleColumns)
	s.Unstamped = slices.Clone(s.Unstamped)
	if s.Unfinished != nil {
		s.Unfinished = new(s.Unfinished.clone())
	}
	if s.Listing != nil {
		s.Listing = new(*s.Listing)
		s.Listing.Ranges = cloneRanges(s.Listing.Ranges)
	}
	return s
}

// clone returns a read that can be edited without changing r.
func (r Read) clone() Read {
	r.Fields = maps.Clone(r.Fields)
	r.Ranges = cloneRanges(r.Ranges)
	return r
}

func cloneRanges(ranges []Range) []Range {
	ranges = append([]Range{}, ranges...)
	for i := range ranges {
		if job := ranges[i].Job; job != nil {
			copied := *job
			copied.Chunks = slices.Clone(job.Chunks)
			ranges[i].Job = &copied
		}
	}
	return ranges
}
