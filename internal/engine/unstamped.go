package engine

import (
	"context"
	"slices"
	"time"

	"source-salesforce/internal/fetch"
)

// stampSlack is how far a restamped row's cursor may lie before the time that the log gives its delete.
const stampSlack = 5 * time.Second

// noteUnstamped reports whether the row went to the bin without moving its
// cursor, as a child that is deleted with its parent may. One query's worth of
// such rows is watched for an undelete; a sweep finds the others.
func (r *replication) noteUnstamped(id string, f fate, deletedAt time.Time) bool {
	unstamped := f.kind == binned && r.object.Cursor != nil && f.stamp.Before(deletedAt.Add(-stampSlack))
	if unstamped && len(r.State.Unstamped) < fetch.IDsPerQuery && !slices.Contains(r.State.Unstamped, id) {
		r.State.Unstamped = append(r.State.Unstamped, id)
	}
	return unstamped
}

// fetchRestored writes the watched rows that are back, and forgets those that have left the bin.
func (r *replication) fetchRestored(ctx context.Context) error {
	fates, err := r.fates(ctx, r.State.Unstamped)
	if err != nil {
		return err
	}
	restored := slices.DeleteFunc(slices.Clone(r.State.Unstamped), func(id string) bool { return fates[id].kind != present })
	if _, err := r.refetch(ctx, restored); err != nil {
		return err
	}
	r.State.Unstamped = slices.DeleteFunc(r.State.Unstamped, func(id string) bool { return fates[id].kind != binned })
	return nil
}
