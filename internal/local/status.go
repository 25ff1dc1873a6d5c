package local

import (
	"context"
	"time"
)

// recentRuns is how many runs a Status lists.
const recentRuns = 5

// ObjectStatus is one object's part of a Status. Its times are zero until a first load has finished.
type ObjectStatus struct {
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
	Unfinished string  `json:"unfinished,omitempty"`
	Doubts     []Doubt `json:"doubts,omitempty"`
}

// RunStatus is one run of a Status.
type RunStatus struct {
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
	Objects  []ObjectStatus `json:"objects"`
	LeftOut  []LeftOut      `json:"left_out,omitempty"`
	Sections Sections       `json:"features,omitempty"`
	// Runs starts with the newest.
	Runs []RunStatus `json:"runs"`
	Failure
}

// ReadStatus makes no API call.
func ReadStatus(ctx context.Context, file File, features ...Feature) (*Status, error) {
	inv, err := readInventory(ctx, file)
	if err != nil {
		return nil, err
	}
	status := &Status{Objects: []ObjectStatus{}, LeftOut: inv.leftOutObjects(), Runs: []RunStatus{}}
	for _, item := range inv.objects {
		if item.leftOut {
			continue
		}
		object, err := statusOf(ctx, file, item)
		if err != nil {
			return nil, err
		}
		status.Objects = append(status.Objects, object)
	}
	if status.Sections, err = statusOfFeatures(ctx, file, features); err != nil {
		return nil, err
	}
	runs, err := file.Runs(ctx, recentRuns)
	for _, run := range runs {
		status.Runs = append(status.Runs, RunStatus{run.Command, run.Started, run.Ended, run.Rows, run.Deletes, run.APICalls, run.Error})
	}
	return status, err
}

func statusOf(ctx context.Context, file File, item inventoryItem) (object ObjectStatus, err error) {
	state := item.state
	object = ObjectStatus{Object: item.name, Doubts: doubtsOf(state, item.hasTable)}
	if !item.hasTable {
		return object, nil
	}
	object.Table = item.table
	object.SyncedAt = state.CurrentAt
	object.Through = state.Through
	if !state.Through.IsZero() {
		object.SweptAt = state.SweptAt
		object.FormulasAt = state.FormulasAt
	}
	if state.Unfinished != nil {
		object.Unfinished = string(state.Unfinished.Kind)
	}
	object.Live, object.Deleted, err = file.Count(ctx, item.table)
	return object, err
}

// SyncedAt gives the SyncedAt of each object of the file's Status, without counting any rows.
func (r *Replica) SyncedAt(ctx context.Context) (map[string]time.Time, error) {
	inv, err := readInventory(ctx, r.ends.File)
	if err != nil {
		return nil, err
	}
	times := map[string]time.Time{}
	for _, item := range inv.objects {
		if item.hasTable {
			times[item.name] = item.state.CurrentAt
		} else if !item.leftOut {
			times[item.name] = time.Time{}
		}
	}
	return times, nil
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
