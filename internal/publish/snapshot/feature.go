package snapshot

import (
	"context"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/local"
	"source-salesforce/internal/store"
)

// Feature keeps a sync from taking a snapshot for its working file. A snapshot
// lacks the list of erased records, so the sync would bring them back.
func Feature() local.Feature {
	return local.Feature{Name: "snapshot", Resume: func(ctx context.Context, file local.File) error {
		return file.Work(ctx, func(w *store.Workbench) error {
			if !w.IsSnapshot() {
				return nil
			}
			return fault.Configf("%s is a published snapshot, which has neither a sync's progress nor its list of erased records", w.Path()).
				Fix("Give --db the file that it was published from, or a new one.")
		})
	}}
}
