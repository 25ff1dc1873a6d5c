package local

import (
	"context"
	"time"

	"source-salesforce/internal/store"
)

// recentRuns is how many runs a Status lists.
const recentRuns = 5

// Held is one object's part of a Status. Its times are zero until a first load has finished.
type Held struct {
	Object  string `json:"object"`
	Table   string `json:"table"`
	Live    int64  `json:"live_rows"`
	Deleted int64  `json:"deleted_rows"`
	// SyncedAt is on the local clock, and the other times are on the server's.
	SyncedAt   time.Time `json:"synced_at,omitzero"`
	Through    time.Time `json:"synced_through,omitzero"`
	SweptAt    time.Time `json:"swept_at,omitzero"`
	FormulasAt time.Time `json:"formulas_refreshed_at,omitzero"`
	// Unfinished names the kind of read that the next sync carries on with.
	Unfinished string `json:"unfinished,omitempty"`
}

// Ran is one run of a Status.
type Ran struct {
	Command  string    `json:"command"`
	Started  time.Time `json:"started_at"`
	Ended    time.Time `json:"ended_at"`
	Rows     int64     `json:"rows"`
	Deletes  int64     `json:"deletes"`
	APICalls int64     `json:"api_calls"`
	Error    string    `json:"error,omitempty"`
}

// Status is what a file holds.
type Status struct {
	Objects []Held `json:"objects"`
	// Runs starts with the newest.
	Runs []Ran `json:"runs"`
	Failure
}

// ReadStatus makes no API call.
func ReadStatus(ctx context.Context, db *store.DB) (*Status, error) {
	held, err := readHoldings(ctx, db)
	if err != nil {
		return nil, err
	}
	status := &Status{Objects: []Held{}, Runs: []Ran{}}
	for _, object := range held.objects {
		state := object.state
		item := Held{Object: object.name, Table: object.table, SyncedAt: state.CurrentAt, Through: state.Through}
		if !state.Through.IsZero() {
			item.SweptAt, item.FormulasAt = state.SweptAt, state.FormulasAt
		}
		if state.Unfinished != nil {
			item.Unfinished = string(state.Unfinished.Kind)
		}
		if item.Live, item.Deleted, err = db.Count(ctx, object.table); err != nil {
			return nil, err
		}
		status.Objects = append(status.Objects, item)
	}
	runs, err := db.Runs(ctx, recentRuns)
	for _, run := range runs {
		status.Runs = append(status.Runs, Ran{run.Command, run.Started, run.Ended, run.Rows, run.Deletes, run.APICalls, run.Error})
	}
	return status, err
}

// OlderThan lists the objects that no sync has finished within age.
func (s *Status) OlderThan(age time.Duration) []string {
	var old []string
	for _, object := range s.Objects {
		if time.Since(object.SyncedAt) > age {
			old = append(old, object.Object)
		}
	}
	return old
}
